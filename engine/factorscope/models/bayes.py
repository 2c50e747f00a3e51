"""Bayesian matrix factorization."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from factorscope.compute import linalg
from factorscope.compute.pool import Pool
from factorscope.dataset.ratings import Ratings
from factorscope.inference.query import Query
from factorscope.inference.scorers.base import Scorer
from factorscope.inference.scorers.factors import Factors, Posterior
from factorscope.kernels.arrays import Array, Codes, Floats
from factorscope.models.base.factor import Contributions, ExplicitModel, FactorModel, ridge_contributions
from factorscope.models.base.settings import epochs_setting, factors_setting
from factorscope.models.base.trainer import Step
from factorscope.models.baselines import bias_shrinkage, fit_biases
from factorscope.models.gibbs import Side, side_information

_BATCH = 5  # sweeps; so few that the vectors have not rotated, and can be averaged as they are


@dataclass(kw_only=True, eq=False, repr=False)
class BayesianMF(FactorModel, ExplicitModel):
    """Matrix factorization by Gibbs sampling, with a standard deviation for each prediction.

        r = μ + b_u + b_i + p_u·q_i + e,   e ~ Normal(0, 1 / (τ·a_u·a_i))
        (p_u, b_u) ~ Normal(f_u·W, Λ⁻¹), and the same for items

    f holds the row's features and an embedding of who rated what, so a row with few ratings starts from the rows
    that it resembles. τ, the noise levels a, W and Λ are sampled too: there is no `reg` to set. A prediction is the
    mean over the sweeps, which is kept as one pair of factor matrices, so memory does not grow with `epochs`.
    """

    id, title, summary = "bayes", "Bayesian MF", "The best rating predictions, each with its uncertainty"

    factors: int = factors_setting(32)
    epochs: int = epochs_setting(most=400, default=200)

    def require_memory(self, train: Ratings, copies: int = 16) -> None:
        super().require_memory(train, copies)

    def learn(self, train: Ratings, pool: Pool) -> Iterator[Step]:
        users, items = self._sides(train, pool)
        _start_biases(train, users, items, pool)
        average, noise_precision, burn_in = _Average(train, users, items), 1.5, min(self.epochs // 5, 15)
        for epoch in range(1, self.epochs + 1):
            users.sample_prior()
            items.sample_prior()
            noise_precision = items.sample_rows(users, noise_precision, pool)
            noise_precision = users.sample_rows(items, noise_precision, pool)
            average.add_sample()
            if epoch == 1 or (self.epochs - epoch) % _BATCH == 0:
                learnt = average.update(noise_precision, pool, restart=epoch <= burn_in + _BATCH)
            yield Step(epoch, self.epochs, learnt)

    def _sides(self, train: Ratings, pool: Pool) -> list[Side]:
        cells = (rows.mapped(train.scale.standardize) for rows in (train.by_user, train.by_item))
        vectors, covariates = self.random_vectors(train.shape, 0.1), side_information(train, self.seed, pool)
        rngs = np.random.default_rng(self.seed).spawn(2)
        return [Side(*start, self.factors) for start in zip(cells, vectors, covariates, rngs, strict=True)]

    def place_items(self, train: Ratings, scorer: Scorer, pool: Pool) -> Scorer | None:
        """A new item is as uncertain as an unknown one."""
        if not isinstance(placed := super().place_items(train, scorer, pool), Posterior):
            return None
        variance = np.pad(placed.item_variance, ((0, placed.width - scorer.width), (0, 0)), "edge")
        return replace(placed, item_variance=variance)

    def contributions(self, train: Ratings, learnt: Factors, items: Codes, values: Floats) -> Contributions:
        """The posterior mean, under a normal prior with the mean and covariance of the trained users."""
        assert isinstance(learnt, Posterior)
        return ridge_contributions(learnt, items, train.scale.standardize(values), *learnt.user_prior)

    def fold_in(self, scorer: Scorer, query: Query, pool: Pool) -> Scorer:
        """Each user gets the mean variance of the trained users with about as many ratings."""
        folded = super().fold_in(scorer, query, pool)
        assert isinstance(folded, Posterior)
        trained = query.train.user_counts[: query.train.shape[0]]
        counts, places = np.unique(query.history.user_counts, return_inverse=True)
        peers = (np.argsort(np.abs(np.log(trained / count)), kind="stable")[:30] for count in counts)
        variance = np.array([folded.user_variance[some].mean(axis=0) for some in peers])[places]
        return replace(folded, user_variance=np.vstack([variance, folded.user_variance[-1:]]))


def _start_biases(train: Ratings, users: Side, items: Side, pool: Pool) -> None:
    """Start near the baseline's biases. From 0, their prior variance would be drawn near 0 for many sweeps."""
    reg = bias_shrinkage(train)
    baseline, error = fit_biases(train, reg, sweeps=3)
    for side, bias in ((users, baseline.user_bias), (items, baseline.item_bias)):
        side.bias[:] = side.rng.normal(bias, np.sqrt(error / (side.counts + reg)))
        side.measure(pool)


class _Average:
    """The running mean of the sampled predictions, cut back to a fixed rank at each update."""

    def __init__(self, train: Ratings, users: Side, items: Side) -> None:
        self.train, self.sides, self.rank = train, (users, items), users.rank
        self.batch = [np.zeros((len(side.bias), self.rank + 1), np.float32) for side in self.sides]
        self.batch_size = self.size = 0
        self.mean: Posterior | None = None

    def add_sample(self) -> None:
        for sums, side in zip(self.batch, self.sides, strict=True):
            sums[:, :-1] += side.vectors[:, : self.rank]
            sums[:, -1] += side.bias
        self.batch_size += 1

    def update(self, noise_precision: float, pool: Pool, restart: bool) -> Posterior:
        (users, items), old = self.sides, None if restart else self.mean
        self.size = self.batch_size + (self.size if old else 0)
        share = np.float32(self.batch_size / self.size)
        P, Q = (sums[:, :-1] / np.float32(self.batch_size) for sums in self.batch)
        rest: list[Array] = [sums[:, -1] / np.float32(self.batch_size) for sums in self.batch]
        rest += [users.variance(items) / np.array([noise_precision, 1], np.float32), items.variance(users)]
        if old:
            P, Q = np.hstack([old.P, P]), np.hstack([(1 - share) * old.Q, share * Q])
            before = old.user_bias, old.item_bias, old.user_variance, old.item_variance
            rest = [was + share * (now - was) for was, now in zip(before, rest, strict=True)]
        P, Q = _truncate(P, Q, users.counts, items.counts, max(2 * self.rank, 48), pool)
        scale = self.train.scale
        self.mean = Posterior(
            P, Q, rest[0], rest[1], P.shape[1], scale.mean, scale.spread, user_variance=rest[2], item_variance=rest[3]
        )
        for sums in self.batch:
            sums[:] = 0
        self.batch_size = 0
        return self.mean


def _truncate(P: Floats, Q: Floats, user_counts: Array, item_counts: Array, rank: int, pool: Pool) -> list[Floats]:
    """The closest product of at most `rank` columns, where a row counts by its number of ratings."""

    def root(side: tuple[Floats, Array]) -> Array:
        weighted = side[0] * np.sqrt(side[1] / side[1].sum()).astype(np.float32)[:, None]
        return linalg.square_root(weighted.T @ weighted)

    user_root, item_root = pool.map(root, [(P, user_counts), (Q, item_counts)])
    U, singular, Vt = np.linalg.svd(user_root.T @ item_root)
    kept = min(rank, max(np.count_nonzero(singular > 1e-5 * singular[0]), 1))
    balance = np.maximum(singular[:kept], 1e-20) ** -0.5
    rotations = item_root @ Vt[:kept].T * balance, user_root @ U[:, :kept] * balance
    return pool.map(
        lambda side: np.asarray(side[0] @ side[1].astype(np.float32)), list(zip((P, Q), rotations, strict=True))
    )
