"""Funk SVD."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from factorscope.compute import grid
from factorscope.compute.pool import Pool
from factorscope.dataset.ratings import Ratings
from factorscope.inference.scorers.factors import Factors
from factorscope.kernels.arrays import Codes, Floats
from factorscope.kernels.sgd import descend, shuffle
from factorscope.models.base.factor import (
    Contributions,
    ExplicitModel,
    FactorModel,
    require_convergence,
    ridge_contributions,
)
from factorscope.models.base.settings import epochs_setting, setting
from factorscope.models.base.trainer import SearchAxis, SearchSpace, Step
from factorscope.models.base.updating import WarmStart


@dataclass(kw_only=True, eq=False, repr=False)
class FunkSVD(FactorModel, ExplicitModel):
    """Biased matrix factorization by stochastic gradient descent on the known ratings.

        r̂ = μ + b_u + b_i + p_u·q_i

    For each rating, with e = r - r̂:

        b_u += lr·(e - reg·b_u)        p_u += lr·(e·q_i - reg·p_u)
        b_i += lr·(e - reg·b_i)        q_i += lr·(e·p_u - reg·q_i), with p_u from before its step

    Ratings are counted in standard deviations, so `lr` and `reg` mean the same on any scale.
    """

    id, title, summary = "funk", "Funk SVD", "Gradient descent on the known ratings"

    epochs: int | None = epochs_setting(most=120)
    lr: float = setting("Learning rate", 0.01, limits=(1e-6, 100.0), search=(0.002, 0.03))
    reg: float | None = setting("L2 regularization of every parameter", limits=(0.0, 100.0), search=(0.005, 0.4))

    def search_space(self, train: Ratings) -> SearchSpace:
        """Biases are learnt in ten epochs, but where users have few ratings the vectors take fifty to grow."""
        checkpoints = (6, 9, 12, 16, 20, 25, 30, 36, 43, 51, 60, 70, 85, 100, 120)
        return SearchSpace(
            {"reg": SearchAxis(0.1 * min(1e5 / len(train.cells), 1) ** 0.15, 1.45)},
            checkpoints,
            overfits=True,
            stalls=True,
        )

    def learn(self, train: Ratings, pool: Pool) -> Iterator[Step]:
        assert self.epochs
        learnt = Factors.unbiased(*self.random_vectors(train.shape, 0.03), self.factors, train.scale)
        return self._train(learnt, train, self.epochs, pool)

    def resume(self, train: Ratings, start: WarmStart, pool: Pool) -> Iterator[Step]:
        """A few more epochs; many would overfit."""
        assert self.epochs
        return self._train(start.factors(train, standardized=True), train, max(self.epochs // 12, 1), pool)

    def _train(self, learnt: Factors, train: Ratings, epochs: int, pool: Pool) -> Iterator[Step]:
        assert self.reg is not None
        side = grid.side_for(len(train.cells))
        bands = grid.bands(train.user_counts, side), grid.bands(train.item_counts, side)
        blocks = grid.cut(
            train.cells.users, train.cells.items, train.scale.standardize(train.cells.values), *bands, side
        )
        pool.map(lambda block: shuffle(*blocks.block(block), (self.seed << 10) + block), range(side**2))
        state = (learnt.P, learnt.Q, learnt.user_bias, learnt.item_bias, np.float32(self.lr), np.float32(self.reg))
        for epoch in range(1, epochs + 1):
            for diagonal in blocks.diagonals():
                pool.map(lambda block: descend(*blocks.block(block), *state), diagonal)
            require_convergence(learnt, self.lr, epoch)
            yield Step(epoch, epochs, learnt)

    def contributions(self, train: Ratings, learnt: Factors, items: Codes, values: Floats) -> Contributions:
        """The point that the steps tend to: ridge regression, with `reg` counted once for each rating."""
        assert self.reg is not None
        precision = (self.reg * len(items) + 2) * np.eye(self.factors + 1)
        return ridge_contributions(learnt, items, train.scale.standardize(values), precision)
