"""Alternating least squares for implicit feedback."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from factorscope.compute.pool import Pool
from factorscope.dataset.ratings import Ratings
from factorscope.inference.scorers.base import Scorer
from factorscope.inference.scorers.factors import Factors
from factorscope.kernels.arrays import Codes, Floats, evenly
from factorscope.kernels.cg import solve_rows
from factorscope.kernels.exact import solve_implicit_rows
from factorscope.models.base.alternating import Job, alternate
from factorscope.models.base.factor import Contributions, FactorModel
from factorscope.models.base.implicit import ImplicitModel
from factorscope.models.base.settings import epochs_setting, factors_setting, setting
from factorscope.models.base.trainer import SearchAxis, SearchSpace, Step

_FADED = 1e-4  # of the longest vector, or of 1 where a large `reg` has faded them all


@dataclass(kw_only=True, eq=False, repr=False)
class ImplicitALS(FactorModel, ImplicitModel):
    """Hu, Koren and Volinsky's model of who takes up what. Over every cell, rated or not, it minimizes

        Σ c·(t - p_u·q_i)² + reg·(Σ |p_u|² + Σ |q_i|²)

    where t = 1 and c = 1 + alpha·r for a rated cell, and t = 0 and c = 1 elsewhere. r is the rating out of
    five, or the count.
    """

    id, title, summary = "ials", "Implicit ALS", "Learns who takes up what; quick, with good lists"
    gives, exact = "score", True

    factors: int = factors_setting(128)
    epochs: int | None = epochs_setting(most=30)
    alpha: float | None = setting(
        "Extra weight of a rated cell, times its rating or count", limits=(0.0, 1e4), search=(0.05, 20.0)
    )
    reg: float | None = setting("Pull of vectors towards zero", limits=(1e-6, 1e6), search=(1.0, 1000.0))
    solver: str = setting("Conjugate gradients, or the exact solve", "cg", choices=("cg", "exact"))

    def plan(self, train: Ratings) -> SearchSpace:
        """A `reg` past a singular value of the weighted matrix wipes out its factor, so a small table starts lower."""
        rows = evenly(len(train), 10_000)
        counts = train.user_counts[train.user_codes[rows]] * train.item_counts[train.item_codes[rows]]
        strength = self.mean_strength(train)
        alpha = 1.75 / strength if self.alpha is None else self.alpha
        largest = (1 + alpha * strength) * float(np.sqrt(counts.mean()))  # roughly
        thin = np.median(train.user_counts) < 3  # then all factors but the first are noise, and better wiped out
        return SearchSpace(
            {"reg": SearchAxis(60 if thin else min(largest / 3, 30), 2), "alpha": SearchAxis(alpha, 2)}, (8, 12, 18)
        )

    def learn(self, train: Ratings, pool: Pool) -> Iterator[Step]:
        assert self.epochs and self.reg is not None
        learnt = Factors.unbiased(*self.random_vectors(train.shape, 0.1), self.factors)
        reg, zero = np.float32(self.reg), np.float32(0)

        def solve(job: Job) -> None:
            if self.solver == "exact":
                solve_implicit_rows(*job.rows[:4], job.other[0], job.spectrum + reg)
            else:
                solve_rows(*job.rows, *job.other, True, job.spectrum + reg, zero, zero, *job.effort)

        by_user, by_item = (rows.mapped(lambda r: self._weights(train, r)) for rows in (train.by_user, train.by_item))
        for step in alternate(learnt, by_user, by_item, self.epochs, solve, pool):
            if step.done == step.total:
                pool.map(_clear_faded, (learnt.P, learnt.Q))
            yield step

    def measure_loss(self, train: Ratings, scorer: Scorer, pool: Pool) -> float:
        """The sum above for each rating; its part over rated cells is taken from a sample of a large table."""
        assert isinstance(scorer, Factors) and self.reg is not None
        rows = evenly(len(train), 200_000)
        scores = scorer.pairs(train.user_codes[rows], train.item_codes[rows], pool)
        rated = (1 + self._weights(train, train.values[rows])) * (1 - scores) ** 2 - scores**2
        users, items = scorer.P.T @ scorer.P, scorer.Q.T @ scorer.Q
        everywhere = np.vdot(users, items) + self.reg * (users.trace() + items.trace())
        return float(rated.mean(dtype=np.float64) + everywhere / len(train))

    def shares(self, train: Ratings, learnt: Factors, items: Codes, values: Floats) -> Contributions:
        assert self.reg is not None
        Y, weights = learnt.Q[items, : self.factors].astype(np.float64), self._weights(train, values)
        gram = (learnt.Q.T @ learnt.Q)[: self.factors, : self.factors]
        A = gram + (Y.T * weights) @ Y + self.reg * np.eye(self.factors)
        return Contributions(np.linalg.solve(A, Y.T * (1 + weights)).T)

    def _weights(self, train: Ratings, values: Floats) -> Floats:
        return np.float32(self.alpha) * self.strengths(train, values)


def _clear_faded(vectors: Floats) -> None:
    """A row with no ties to the rest fades towards zero, and what is left of its start would list items by lot.

    At zero all items tie, so the most rated come first.
    """
    squares = np.einsum("ik,ik->i", vectors, vectors)
    vectors[squares < _FADED**2 * max(squares.max(), 1)] = 0
