"""Alternating least squares for explicit feedback."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from factorscope.compute.pool import Pool
from factorscope.dataset.ratings import Ratings
from factorscope.inference.scorers.factors import Factors
from factorscope.kernels.arrays import Codes, Floats
from factorscope.models.base.alternating import Job, alternate
from factorscope.models.base.factor import Contributions, ExplicitModel, FactorModel, ridge_contributions
from factorscope.models.base.settings import Value, epochs_setting, setting
from factorscope.models.base.trainer import SearchAxis, SearchSpace, Step
from factorscope.models.baselines import bias_shrinkage


@dataclass(kw_only=True, eq=False, repr=False)
class ALS(FactorModel, ExplicitModel):
    """Funk SVD's model, r̂ = μ + b_u + b_i + p_u·q_i, by alternating least squares. It minimizes

        Σ (r - r̂)² + reg·(Σ n_u·|p_u|² + Σ n_i·|q_i|²) + bias_reg·(Σ b_u² + Σ b_i²)

    where n is a row's number of ratings, and ratings are counted in standard deviations.
    """

    id, title, summary = "als", "ALS", "Funk SVD's model, solved one side at a time"
    exact = True

    epochs: int | None = epochs_setting(most=30)
    reg: float | None = setting(
        "L2 regularization of a vector, times its number of ratings", limits=(0.0, 100.0), search=(0.01, 1.0)
    )
    bias_reg: float | None = setting(
        "L2 regularization of the biases, in ratings", limits=(0.0, 1e6), search=(0.5, 30.0)
    )

    def derived(self, train: Ratings) -> dict[str, Value]:
        return {"bias_reg": bias_shrinkage(train)} if self.bias_reg is None else {}

    def search_space(self, train: Ratings) -> SearchSpace:
        return SearchSpace({"reg": SearchAxis(0.14 * min(1e5 / len(train.cells), 1) ** 0.2, 1.5)}, (6, 10, 15, 22))

    def learn(self, train: Ratings, pool: Pool) -> Iterator[Step]:
        assert self.epochs and self.reg is not None and self.bias_reg is not None
        learnt = Factors.unbiased(*self.random_vectors(train.shape, 0.05), self.factors, train.scale)
        ridge = np.zeros(learnt.P.shape[1], np.float32)
        solve = partial(Job.solve, implicit=False, ridge=ridge, ridge_per_cell=self.reg, bias_ridge=self.bias_reg)
        by_user, by_item = (rows.mapped(train.scale.standardize) for rows in (train.by_user, train.by_item))
        return alternate(learnt, by_user, by_item, self.epochs, solve, pool)

    def contributions(self, train: Ratings, learnt: Factors, items: Codes, values: Floats) -> Contributions:
        assert self.reg is not None and self.bias_reg is not None
        precision = np.diag([self.reg * len(items)] * self.factors + [self.bias_reg])
        return ridge_contributions(learnt, items, train.scale.standardize(values), precision)
