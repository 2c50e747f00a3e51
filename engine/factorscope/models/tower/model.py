"""`TwoTower`: its settings, its training loop, and its answers for other histories and new items."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
lazy from scipy.special import logsumexp

from factorscope.compute import memory
from factorscope.compute.csr import CSR
from factorscope.compute.pool import Pool, chunks
from factorscope.dataset.encoding import Encoder
from factorscope.dataset.ratings import Ratings
from factorscope.inference.explanation import Attribution
from factorscope.inference.query import Query
from factorscope.inference.scorers.base import Scorer
from factorscope.inference.scorers.towers import Towers
from factorscope.kernels.arrays import Array, evenly
from factorscope.kernels.simd import LANES, aligned_zeros
from factorscope.models.base.implicit import ImplicitModel
from factorscope.models.base.settings import Value, epochs_setting, seed_setting, setting
from factorscope.models.base.trainer import Step
from factorscope.models.base.updating import WarmStart
from factorscope.models.tower.batches import Examples
from factorscope.models.tower.histories import Histories
from factorscope.models.tower.network import Network, product, to_unit
from factorscope.models.tower.towers import encode_users, item_rows, user_rows, user_sums
from factorscope.models.tower.training import Training

_SEQUENCE_DECAYS = [0.0, 0.6, 0.95]
_SET_DECAYS = [1.0]
_MANY_EVENTS = 500_000  # a larger log gets fewer epochs
_REPLAY = 0.12  # the share of a fit's examples that an update goes over again, so that the new ones do not take over
_UPDATE_EPOCHS = 3  # after a single one, the new events weigh far less than in a fit, and trends are missed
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
    from negative samples that a batch shares. The steps are Adagrad's, and each epoch goes roughly from old events to
    new ones.
    """

    id, title, summary, gives = "tower", "Two-tower", "Predicts the next item from the history and features", "score"

    factors: int = setting("Length of each user's and item's vector", 256, limits=(1, 1024), search=(32, 256))
    epochs: int | None = epochs_setting(most=40)
    lr: float = setting("Learning rate", 0.6, limits=(1e-6, 100.0), search=(0.1, 1.5))
    temperature: float | None = setting("Divides the cosine in the softmax", limits=(0.02, 10.0), search=(0.03, 0.2))
    dropout: float = setting("Share of the factors hidden in each example", 0.4, limits=(0.0, 0.9), search=(0.0, 0.7))
    negatives: int = setting("Negative samples that a batch shares", 512, limits=(1, 16_384))
    order: str | None = setting("Whether a history is read in order, or as a set", choices=("sequence", "set"))
    seed: int = seed_setting()

    def derived(self, train: Ratings) -> dict[str, Value]:
        """A random split hides events from anywhere in a history, so the latest ones say no more than the others."""
        in_order = _has_sequences(train) and not (train.split_rule and train.split_rule.by == "random")
        order = self.order or ("sequence" if in_order else "set")
        epochs, temperature = (6, 0.065) if order == "sequence" and _has_sequences(train) else (10, 0.1)
        epochs = max(round(epochs * min(_MANY_EVENTS / len(train.events), 1) ** 0.4), 2)
        return super().derived(train) | {"order": order, "epochs": epochs, "temperature": temperature}

    def inactive_settings(self, train: Ratings) -> list[str]:
        return [] if _has_sequences(train) else ["order"]

    def require_memory(self, train: Ratings) -> None:
        users, items = train.shape
        size = 4 * (users + 3 * items) * (self.factors + LANES) + 70 * len(train.events)
        memory.require(size, f"{self.title} on {users + items:,} users and items", "Use fewer factors.")

    def learn(self, train: Ratings, pool: Pool) -> Iterator[Step]:
        assert self.epochs
        decays = _SEQUENCE_DECAYS if self.order == "sequence" and _has_sequences(train) else _SET_DECAYS
        encoders = Encoder.fit(train.item_features), Encoder.fit(train.user_features)
        training = self._training(train, self._histories(train, train, decays), encoders, decays)
        return training.steps(self.epochs, self.lr, pool)

    def resume(self, train: Ratings, start: WarmStart, pool: Pool) -> Iterator[Step] | None:
        """A few epochs over the new events and samples of the others. A first feature table needs a new fit."""
        old = start.scorer
        assert self.epochs and isinstance(old, Towers)
        encoders = old.item_encoder, old.user_encoder
        for encoder, features in zip(encoders, (train.item_features, train.user_features), strict=True):
            if not encoder.width and Encoder.fit(features).width:
                return None
        histories = self._histories(train, train, old.decays).marking_new(train, start.events)
        training = self._training(train, histories, encoders, old.decays)
        epochs = min(self.epochs, _UPDATE_EPOCHS)
        training = replace(training, examples=replace(training.examples, replay=_REPLAY * self.epochs / epochs))
        training.start_from(start)
        return training.steps(epochs, self.lr, pool)

    def training_loss(self, train: Ratings, scorer: Scorer, pool: Pool) -> float | None:
        """The mean cross-entropy, over the whole catalogue, of the last event of a sample of users."""
        assert isinstance(scorer, Towers)
        if not len(users := np.flatnonzero(train.user_counts > 1)):
            return None
        sample = Query.of(train, train, users[evenly(len(users), _LOSS_USERS)]).history
        histories = self._histories(train, sample, scorer.decays).shuffled(np.random.default_rng(0))
        profiles = user_rows(scorer.user_encoder, sample.user_features, len(sample.users))

        def losses(rows: slice) -> Array:
            to_unit(vectors := user_sums(scorer, histories, profiles, rows, without_last=True))
            scores = np.float32(scorer.unit) * vectors @ scorer.Q.T
            last = histories.items[histories.indptr[1:][rows] - 1]
            return np.asarray(logsumexp(scores, axis=1) - scores[np.arange(len(last)), last])

        return float(np.concatenate(pool.map(losses, chunks(len(sample.users), scorer.block))).mean())

    def fold_in(self, scorer: Scorer, query: Query, pool: Pool) -> Scorer:
        assert isinstance(scorer, Towers)
        histories = self._histories(query.train, query.history, scorer.decays)
        profiles = user_rows(scorer.user_encoder, query.history.user_features, len(query))
        encode_users(scorer, histories, profiles, vectors := aligned_zeros(len(query), scorer.rank), pool)
        return replace(scorer, P=vectors, user_bias=np.zeros(len(query), np.float32))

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
        profiles = user_rows(scorer.user_encoder, query.history.user_features, 1)
        vector = user_sums(scorer, histories, profiles, slice(0, 1))
        towards = scorer.Q[item] * (scorer.unit / to_unit(vector)[0])
        pools = histories.pools(histories.indptr[:1], histories.indptr[1:])
        items, by_pool = histories.items[pools.indices], (scorer.mixing @ towards).reshape(len(scorer.decays), -1)
        parts = pools.values * np.einsum("ek,ek->e", scorer.Q[items], by_pool[pools.rows])
        effects = np.bincount(items, parts, scorer.width)[query.row()[0]]
        from_features = 0.0 if profiles is None else float(product(profiles, scorer.user_feature_vectors)[0] @ towards)
        return Attribution(effects, True, user_bias=from_features)

    def _training(
        self, train: Ratings, histories: Histories, encoders: tuple[Encoder, Encoder], decays: list[float]
    ) -> Training:
        assert self.temperature
        rng, (users, items) = np.random.default_rng(self.seed), train.shape
        sizes = items + encoders[0].width, encoders[1].width + 1, len(decays)
        network = Network.random(sizes, self.factors, self.temperature, rng)
        rows = item_rows(encoders[0], train.item_features, items), user_rows(encoders[1], train.user_features, users)
        width = network.items.vectors.shape[1]
        examples = Examples(histories, *rows, train.repeats, self.negatives, self.dropout, width)
        return Training(network, examples, encoders, decays, self.factors, rng)

    def _histories(self, train: Ratings, log: Ratings, decays: list[float]) -> Histories:
        return Histories.of(log, lambda values: self.strengths(train, values) / self.mean_strength(train), decays)


def _has_sequences(train: Ratings) -> bool:
    return train.spans_time or (train.ordered and train.events.times is None)
