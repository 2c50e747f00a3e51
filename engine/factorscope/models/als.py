"""Alternating least squares for explicit feedback."""

from dataclasses import dataclass

import numpy as np

from factorscope.dataset.ratings import Ratings
from factorscope.inference.scorers.factors import Factors
from factorscope.kernels.arrays import Codes, Floats
from factorscope.models.base.alternating import AlternatingModel, Job
from factorscope.models.base.factor import Contributions, ExplicitModel, ridge_contributions
from factorscope.models.base.settings import Value, setting
from factorscope.models.base.trainer import SearchAxis, SearchSpace
from factorscope.models.baselines import bias_shrinkage


@dataclass(kw_only=True, eq=False, repr=False)
class ALS(AlternatingModel, ExplicitModel):
    """Funk SVD's model, r̂ = μ + b_u + b_i + p_u·q_i, by alternating least squares. It minimizes

        Σ (r - r̂)² + reg·(Σ n_u·|p_u|² + Σ n_i·|q_i|²) + bias_reg·(Σ b_u² + Σ b_i²)

    where n is a row's number of ratings, and ratings are counted in standard deviations.
    """

    id, title, summary = "als", "ALS", "Funk SVD's model, solved one side at a time"
    exact = True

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

    def initial(self, train: Ratings, shape: tuple[int, int]) -> Factors:
        return Factors.unbiased(*self.random_vectors(shape, 0.05), self.factors, train.scale)

    def cell_values(self, train: Ratings, values: Floats) -> Floats:
        return train.scale.standardize(values)

    def solve(self, job: Job) -> None:
        assert self.reg is not None and self.bias_reg is not None
        job.solve(implicit=False, ridge=np.zeros_like(job.spectrum), ridge_per_cell=self.reg, bias_ridge=self.bias_reg)

    def contributions(self, train: Ratings, learnt: Factors, items: Codes, values: Floats) -> Contributions:
        assert self.reg is not None and self.bias_reg is not None
        precision = np.diag([self.reg * len(items)] * self.factors + [self.bias_reg])
        return ridge_contributions(learnt, items, train.scale.standardize(values), precision)
