"""`TwoTower`: its settings, its training loop, and its answers for other histories and new items."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from factorscope.compute import memory
from factorscope.compute.csr import CSR
from factorscope.compute.pool import Pool, chunks, row_chunks
from factorscope.dataset.encoding import Encoder
from factorscope.dataset.features import Features
from factorscope.dataset.ratings import Ratings
from factorscope.inference.explanation import Attribution
from factorscope.inference.query import Query
from factorscope.inference.scorers.base import Scorer
from factorscope.inference.scorers.towers import Towers
from factorscope.kernels.arrays import Array, Floats, evenly
from factorscope.kernels.simd import LANES, aligned_zeros
from factorscope.models.base.implicit import ImplicitModel
from factorscope.models.base.settings import Value, epochs_setting, seed_setting, setting
from factorscope.models.base.trainer import Step
from factorscope.models.tower.batches import Examples
from factorscope.models.tower.histories import Histories
from factorscope.models.tower.network import Network, product, to_unit

_SEQUENCE_DECAYS = [0.0, 0.6, 0.95]
_SET_DECAYS = [1.0]
_LARGEST_BATCH = 1024
_FEWEST_STEPS = 32  # in an epoch, which makes the batches of a small log smaller
_LOSS_USERS = 500


@dataclass(kw_only=True, eq=False, repr=False)
class TwoTower(ImplicitModel):
    """Predicts a user's next item from their history, with features on both sides where there are any.

        item tower   v_i = unit(e_i + Σ x_if·e_f)                over the item's features f
        user tower   u   = unit(Σ pool_d·W_d + Σ x_ug·e_g)       over three decays d, and the user's features g
        score        u·v_i / temperature

    pool_d sums the history's v, each times its rating or count and d to the power of the number of later events. The
    weights of a pool have length 1, events with one time share theirs, and a dislike's is negative. A history with
    no order has one pool, with d = 1.

    Training lowers the cross-entropy of the softmax over the items that the user could take, whose sum is estimated
    from negative samples that a batch shares. The steps are Adagrad's.
    """

    id, title, summary, gives = "tower", "Two-tower", "Predicts the next item from the history and features", "score"

    factors: int = setting("Length of each user's and item's vector", 256, limits=(1, 1024), search=(32, 256))
    epochs: int | None = epochs_setting(most=40)
    lr: float = setting("Learning rate", 0.5, limits=(1e-6, 100.0), search=(0.1, 1.5))
    temperature: float = setting("Divides the cosine in the softmax", 0.055, limits=(0.02, 10.0), search=(0.03, 0.2))
    dropout: float = setting("Share of the factors hidden in each example", 0.4, limits=(0.0, 0.9), search=(0.0, 0.7))
    negatives: int = setting("Negative samples that a batch shares", 512, limits=(1, 16_384))
    order: str | None = setting("Whether a history is read in order, or as a set", choices=("sequence", "set"))
    seed: int = seed_setting()

    def derived(self, train: Ratings) -> dict[str, Value]:
        """A random split hides events from anywhere in a history, so the latest ones say no more than the others."""
        in_order = train.has_order and not (train.split_rule and train.split_rule.by == "random")
        return super().derived(train) | {"order": "sequence" if in_order else "set", "epochs": 6}

    def idle(self, train: Ratings) -> list[str]:
        return [] if train.has_order else ["order"]

    def require_memory(self, train: Ratings) -> None:
        users, items = train.shape
        size = 4 * (users + 2 * items) * (self.factors + LANES) + 70 * len(train.events)
        memory.require(size, f"{self.title} on {users + items:,} users and items", "Use fewer factors.")

    def learn(self, train: Ratings, pool: Pool) -> Iterator[Step]:
        from scipy import sparse

        assert self.epochs
        rng, (users, items) = np.random.default_rng(self.seed), train.shape
        in_order = self.order == "sequence" and (train.ordered or train.spans_time)
        decays = _SEQUENCE_DECAYS if in_order else _SET_DECAYS
        item_encoder, user_encoder = Encoder.fit(train.item_features), Encoder.fit(train.user_features)
        item_rows, user_rows = CSR.identity(items), _profiles(user_encoder, train.user_features, users)
        if train.item_features and item_encoder.width:
            features = item_encoder.transform(train.item_features)
            item_rows = CSR.from_scipy(sparse.hstack([sparse.eye_array(items, format="csr"), features], format="csr"))
        sizes = items + item_encoder.width, user_encoder.width + 1, len(decays), self.factors
        network = Network.random(*sizes, self.temperature, rng)
        learnt = Towers(
            aligned_zeros(users, self.factors), aligned_zeros(items, self.factors),
            np.zeros(users, np.float32), np.zeros(items, np.float32), self.factors, unit=1 / self.temperature,
            decays=decays, mixing=network.mixing.vectors,
            item_encoder=item_encoder, item_feature_vectors=network.items.vectors[items:],
            user_encoder=user_encoder, user_feature_vectors=network.profiles.vectors,
        )  # fmt: skip
        histories = self._histories(train, train, decays)
        width = learnt.Q.shape[1]
        examples = Examples(histories, item_rows, user_rows, train.repeats, self.negatives, self.dropout, width)
        size = int(np.clip(len(histories.items) // _FEWEST_STEPS, 32, _LARGEST_BATCH))
        for epoch in range(self.epochs):
            for batch in examples.epoch(size, rng, pool):
                network.step(batch, self.lr, pool)
            to_unit(product(item_rows, network.items.vectors, out=learnt.Q))
            _user_tower(learnt, histories, user_rows, learnt.P, pool)
            yield Step(epoch + 1, self.epochs, learnt)

    def training_loss(self, train: Ratings, scorer: Scorer, pool: Pool) -> float | None:
        """The mean cross-entropy, over the whole catalogue, of the last event of a sample of users."""
        from scipy.special import logsumexp

        assert isinstance(scorer, Towers)
        if not len(users := np.flatnonzero(train.user_counts > 1)):
            return None
        sample = Query.of(train, train, users[evenly(len(users), _LOSS_USERS)]).history
        histories = self._histories(train, sample, scorer.decays).shuffled(np.random.default_rng(0))
        profiles = _profiles(scorer.user_encoder, sample.user_features, len(sample.users))

        def losses(rows: slice) -> Array:
            to_unit(vectors := _user_sums(scorer, histories, profiles, rows, without_last=True))
            scores = np.float32(scorer.unit) * vectors @ scorer.Q.T
            last = histories.items[histories.indptr[1:][rows] - 1]
            return np.asarray(logsumexp(scores, axis=1) - scores[np.arange(len(last)), last])

        return float(np.concatenate(pool.map(losses, chunks(len(sample.users), scorer.block))).mean())

    def fold_in(self, scorer: Scorer, query: Query, pool: Pool) -> Scorer:
        assert isinstance(scorer, Towers)
        histories = self._histories(query.train, query.history, scorer.decays)
        profiles = _profiles(scorer.user_encoder, query.history.user_features, len(query))
        _user_tower(scorer, histories, profiles, vectors := aligned_zeros(len(query), scorer.rank), pool)
        return replace(scorer, P=vectors, user_bias=np.zeros(len(query), np.float32))

    def score_new_users(self, scorer: Scorer, query: Query, pool: Pool) -> Scorer:
        assert isinstance(scorer, Towers)
        features = query.history.user_features
        if scorer.user_encoder.width and features and features.described.all():
            return self.fold_in(scorer, query, pool)
        return super().score_new_users(scorer, query, pool)

    def place_items(self, train: Ratings, scorer: Scorer, pool: Pool) -> Scorer | None:
        assert isinstance(scorer, Towers)
        if not (train.item_features and scorer.item_encoder.width):
            return None
        new = train.item_features.take(np.arange(scorer.width, len(train.items)))
        vectors = aligned_zeros(len(train.items), scorer.rank)
        vectors[: scorer.width] = scorer.Q
        features = CSR.from_scipy(scorer.item_encoder.transform(new))
        to_unit(product(features, scorer.item_feature_vectors, out=vectors[scorer.width :]))
        return replace(scorer, Q=vectors, item_bias=np.zeros(len(vectors), np.float32))

    def attribute(self, scorer: Scorer, query: Query, user: int, item: int) -> Attribution:
        """The user's vector is a sum over their events and features, divided by its length, so the parts are exact."""
        assert isinstance(scorer, Towers)
        histories = self._histories(query.train, query.history, scorer.decays)
        profiles = _profiles(scorer.user_encoder, query.history.user_features, 1)
        vector = _user_sums(scorer, histories, profiles, slice(0, 1))
        towards = scorer.Q[item] * (scorer.unit / to_unit(vector)[0])
        pools = histories.pools(histories.indptr[:1], histories.indptr[1:])
        items, by_pool = histories.items[pools.indices], (scorer.mixing @ towards).reshape(len(scorer.decays), -1)
        parts = pools.values * np.einsum("ek,ek->e", scorer.Q[items], by_pool[pools.rows])
        effects = np.bincount(items, parts, scorer.width)[query.row()[0]]
        from_features = 0.0 if profiles is None else float(product(profiles, scorer.user_feature_vectors)[0] @ towards)
        return Attribution(effects, True, user_bias=from_features)

    def _histories(self, train: Ratings, log: Ratings, decays: list[float]) -> Histories:
        return Histories.of(log, lambda values: self.strengths(train, values) / self.mean_strength(train), decays)


def _profiles(encoder: Encoder, features: Features | None, users: int) -> CSR | None:
    """Each user's features, and a last one that all users have. None for a model that has no user features."""
    from scipy import sparse

    if not encoder.width:
        return None
    known = encoder.transform(features) if features else sparse.csr_array((users, encoder.width))
    return CSR.from_scipy(sparse.hstack([known, np.ones((users, 1))]))


def _user_sums(
    learnt: Towers, histories: Histories, profiles: CSR | None, users: slice, without_last: bool = False
) -> Floats:
    """Some users' vectors before they are scaled to length 1."""
    pools = histories.pools(histories.indptr[:-1][users], histories.indptr[1:][users] - without_last)
    pooled = product(pools._replace(indices=histories.items[pools.indices]), learnt.Q)
    sums: Floats = pooled.reshape(-1, len(learnt.mixing)) @ learnt.mixing
    return sums if profiles is None else sums + product(profiles, learnt.user_feature_vectors, users)


def _user_tower(learnt: Towers, histories: Histories, profiles: CSR | None, out: Floats, pool: Pool) -> None:
    def encode(users: slice) -> None:
        out[users] = _user_sums(learnt, histories, profiles, users)
        to_unit(out[users])

    pool.map(encode, row_chunks(histories.indptr))
