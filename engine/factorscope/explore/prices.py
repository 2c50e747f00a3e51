"""The components of a table of returns."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from factorscope.compute import memory
from factorscope.dataset.ratings import Ratings
from factorscope.errors import DataError
from factorscope.kernels.arrays import Array

_MOST_RANKS = 20


@dataclass(frozen=True)
class Market:
    """Principal components of daily returns. A hole counts as the asset's mean return."""

    components: pd.DataFrame  # rank, variance (its share), test_error (RMSE on the last fifth of the days)
    correlation: float | None  # of the first component with the equal-weight market
    paths: pd.DataFrame  # by date: the running sums of the market's and of the first component's returns

    @staticmethod
    def suits(ratings: Ratings) -> bool:
        return ratings.kind == "prices" and ratings.shape[1] >= 2 and ratings.shape[0] >= 5

    @classmethod
    def of(cls, returns: Ratings) -> Market:
        if not cls.suits(returns):
            raise DataError("Components need prices of two or more assets over six or more dates.")
        returns = returns.observed
        matrix = as_matrix(returns)
        means, variances, axes = principal_axes(matrix)
        centred = np.nan_to_num(matrix - means)
        market, first = np.nanmean(matrix, axis=1), centred @ axes[:, 0]
        moves = market.std() > 0 and first.std() > 0
        correlation = abs(float(np.corrcoef(market, first)[0, 1])) if moves else None
        follower = np.polyval(np.polyfit(first, market, 1), first) if moves else market
        paths = pd.DataFrame({"market": market.cumsum(), "first": follower.cumsum()}, returns.users.values)

        cut = int(0.8 * len(matrix))
        past_means, _, past_axes = principal_axes(matrix[:cut])
        future, ranks = matrix[cut:] - past_means, np.arange(1, min(past_axes.shape[1], _MOST_RANKS) + 1)
        errors = [np.sqrt(np.nanmean(residuals(future, past_axes[:, :rank]) ** 2)) for rank in ranks]
        shares = variances[: len(ranks)] / max(variances.sum(), 1e-300)
        return cls(pd.DataFrame({"rank": ranks, "variance": shares, "test_error": errors}), correlation, paths)


def as_matrix(returns: Ratings) -> Array:
    """Dates by assets, with NaN for holes."""
    memory.require(40 * returns.shape[0] * returns.shape[1], "The table of returns", "Keep fewer assets or dates.")
    matrix = np.full(returns.shape, np.nan)
    matrix[returns.cells.users, returns.cells.items] = returns.cells.values
    return matrix


def principal_axes(matrix: Array) -> tuple[Array, Array, Array]:
    """Each column's mean, and the variances and axes of the components, the largest first."""
    means = np.nansum(matrix, axis=0) / np.maximum(np.isfinite(matrix).sum(axis=0), 1)
    _, singular, axes = np.linalg.svd(np.nan_to_num(matrix - means), full_matrices=False)
    return means, singular**2, axes.T


def residuals(centred: Array, axes: Array) -> Array:
    """What the axes leave unexplained of each known cell."""
    return np.asarray(centred - np.nan_to_num(centred) @ axes @ axes.T)
