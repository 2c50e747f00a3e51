"""Alternating least squares for implicit feedback."""

from dataclasses import dataclass

import numpy as np

from factorscope.compute.pool import Pool, row_chunks
from factorscope.dataset.ratings import Ratings
from factorscope.inference.query import Query
from factorscope.inference.scorers.base import Scorer
from factorscope.inference.scorers.factors import Factors
from factorscope.kernels.arrays import Codes, Floats, evenly
from factorscope.kernels.exact import solve_implicit_rows
from factorscope.kernels.simd import aligned_zeros, padded
from factorscope.models.base.alternating import AlternatingModel, Job, squared_norms
from factorscope.models.base.autotune import Settings
from factorscope.models.base.factor import Contributions
from factorscope.models.base.implicit import ImplicitModel
from factorscope.models.base.settings import factors_setting, setting
from factorscope.models.base.trainer import SearchAxis, SearchSpace

_NEGLIGIBLE_NORM = 1e-4  # of the longest vector, or of 1 where a large `reg` has faded them all


@dataclass(kw_only=True, eq=False, repr=False)
class ImplicitALS(AlternatingModel, ImplicitModel):
    """Hu, Koren and Volinsky's model of implicit feedback. Over every cell, rated or not, it minimizes

        Σ c·(t - p_u·q_i)² + reg·(Σ |p_u|² + Σ |q_i|²)

    where t = 1 and c = 1 + alpha·r for a rated cell, and t = 0 and c = 1 elsewhere. r is the rating out of
    five, or the count. A dislike has t = -1.
    """

    id, title, summary = "ials", "Implicit ALS", "Implicit feedback by least squares; quick, with good lists"
    gives, exact = "score", True

    factors: int = factors_setting(128)
    alpha: float | None = setting(
        "Extra weight of a rated cell, times its rating or count", limits=(0.0, 1e4), search=(0.05, 20.0)
    )
    reg: float | None = setting("L2 regularization of the vectors", limits=(1e-6, 1e6), search=(1.0, 1000.0))
    solver: str = setting("Conjugate gradients, or the exact solve", "cg", choices=("cg", "exact"))

    def search_space(self, train: Ratings) -> SearchSpace:
        """A `reg` past a singular value of the weighted matrix wipes out its factor, so the start follows the largest.

        That matters most on a large table, whose budget has too few trials to climb far.
        """
        rows = evenly(len(train.cells), 10_000)
        counts = train.user_counts[train.cells.users[rows]] * train.item_counts[train.cells.items[rows]]
        strength = self.mean_strength(train)
        alpha = 1.75 / strength if self.alpha is None else self.alpha
        largest = (1 + alpha * strength) * float(np.sqrt(counts.mean()))  # roughly
        thin = np.median(train.user_counts) < 3  # then all factors but the first are noise, and better wiped out
        reg = max(60 if thin else min(largest / 3, 30), largest / 14)
        return SearchSpace({"reg": SearchAxis(reg, 2), "alpha": SearchAxis(alpha, 2)}, (8, 12, 18))

    def scaled_up(self, chosen: Settings, sample: tuple[int, int], shape: tuple[int, int]) -> Settings:
        """`reg` has to outweigh the singular values of noise, which grow as √users + √items."""
        growth = np.sqrt(shape).sum() / np.sqrt(sample).sum()
        return chosen | {"reg": float(f"{chosen['reg'] * growth:.3g}")} if "reg" in chosen else chosen

    def initial(self, train: Ratings, shape: tuple[int, int]) -> Factors:
        return Factors.unbiased(*self.random_vectors(shape, 0.1), self.factors)

    def cell_values(self, train: Ratings, values: Floats) -> Floats:
        """alpha·r, with the sign of the target. It is kept off 0 so that a dislike keeps its sign."""
        return np.float32(self.alpha or 1e-30) * self.strengths(train, values)

    def solve(self, job: Job) -> None:
        ridge = job.spectrum + np.float32(self.reg)
        if self.solver == "exact":
            solve_implicit_rows(*job.side.cells, job.side.vectors, job.other.vectors, ridge)
        else:
            job.solve(implicit=True, ridge=ridge)

    def finish(self, vectors: Floats, longest: float) -> None:
        """Set to zero the vectors of rows that are not connected to the rest.

        They fade towards zero, and what is left of their random start would order items at random. At zero all items
        tie, so the most popular come first.
        """
        vectors[squared_norms(vectors) < _NEGLIGIBLE_NORM**2 * max(longest, 1)] = 0

    def training_loss(self, train: Ratings, scorer: Scorer, pool: Pool) -> float:
        """The objective divided by the number of ratings. On large data its part over rated cells is from a sample."""
        assert isinstance(scorer, Factors) and self.reg is not None
        rows = evenly(len(train.cells), 200_000)
        scores = scorer.pairs(train.cells.users[rows], train.cells.items[rows], pool)
        values = train.cells.values[rows]
        rated = (1 + np.abs(self.cell_values(train, values))) * (train.signs(values) - scores) ** 2 - scores**2
        users, items = scorer.P.T @ scorer.P, scorer.Q.T @ scorer.Q
        everywhere = np.vdot(users, items) + self.reg * (users.trace() + items.trace())
        return float(rated.mean(dtype=np.float64) + everywhere / len(train.cells))

    def fold_in(self, scorer: Scorer, query: Query, pool: Pool) -> Scorer:
        """The exact solve of training, for all the users at once."""
        assert isinstance(scorer, Factors) and self.reg is not None
        if len(query) == 1:  # quicker than rotating every item's vector
            return super().fold_in(scorer, query, pool)
        spectrum, rotation = np.linalg.eigh(self._gram(query.train, scorer).astype(np.float64))
        items, users = (
            padded(scorer.Q[:, : scorer.rank] @ rotation.astype(np.float32)),
            aligned_zeros(len(query), scorer.rank),
        )
        ridge = padded(np.maximum(spectrum, 0)[None])[0] + np.float32(self.reg)
        indptr, indices, weights = query.history.by_user.mapped(lambda values: self.cell_values(query.train, values))

        def solve(rows: slice) -> None:
            solve_implicit_rows(indptr[rows.start : rows.stop + 1], indices, weights, users[rows], items, ridge)

        pool.map(solve, row_chunks(indptr))
        return scorer.for_users(users[:, : scorer.rank] @ rotation.T, np.zeros(len(query)))

    def contributions(self, train: Ratings, learnt: Factors, items: Codes, values: Floats) -> Contributions:
        assert self.reg is not None
        Y, weights = learnt.Q[items, : self.factors].astype(np.float64), np.abs(self.cell_values(train, values))
        A = self._gram(train, learnt) + (Y.T * weights) @ Y + self.reg * np.eye(self.factors)
        return Contributions(np.linalg.solve(A, Y.T * (train.signs(values) * (1 + weights))).T)

    def _gram(self, train: Ratings, learnt: Factors) -> Floats:
        trained = learnt.Q[: train.shape[1]]  # not the items that were placed by their features
        return (trained.T @ trained)[: self.factors, : self.factors]
