"""The components of a table of returns, and how a model is scored on days that it has not seen."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from factorscope.compute import memory
from factorscope.compute.pool import Pool
from factorscope.dataset.ratings import Ratings
from factorscope.errors import DataError
from factorscope.kernels.arrays import Array

if TYPE_CHECKING:
    from factorscope.models.base.model import Model

_MOST_RANKS = 20


@dataclass(frozen=True)
class Market:
    """Principal components of daily returns. A hole counts as the asset's mean return."""

    components: pd.DataFrame  # rank, variance (its share), test_error (RMSE on the last fifth of the days)
    correlation: float | None  # of the first component with the equal-weight market
    paths: pd.DataFrame  # by date: the running sums of the market's and of the first component's returns

    @staticmethod
    def suits(ratings: Ratings) -> bool:
        return ratings.kind == "prices" and len(ratings.items) >= 2 and len(ratings.users) >= 5

    @classmethod
    def of(cls, returns: Ratings) -> "Market":
        if not cls.suits(returns):
            raise DataError("Components need prices of two or more assets over six or more dates.")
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
    matrix[returns.user_codes, returns.item_codes] = returns.values
    return matrix


def principal_axes(matrix: Array) -> tuple[Array, Array, Array]:
    """Each column's mean, and the variances and axes of the components, the largest first."""
    means = np.nansum(matrix, axis=0) / np.maximum(np.isfinite(matrix).sum(axis=0), 1)
    _, singular, axes = np.linalg.svd(np.nan_to_num(matrix - means), full_matrices=False)
    return means, singular**2, axes.T


def residuals(centred: Array, axes: Array) -> Array:
    """What the axes leave unexplained of each known cell."""
    return np.asarray(centred - np.nan_to_num(centred) @ axes @ axes.T)


def hidden_half_errors(model: "Model", days: Ratings, pool: Pool) -> Array:
    """The error for each return of some new days. Every other asset of a day is folded in to predict the rest."""
    train, trainer, scorer = model.fitted
    items = train.codes_of(days)[1]
    predicted = np.full(len(days), train.scale.mean)
    for rows in np.split(np.argsort(days.user_codes, kind="stable"), np.cumsum(days.user_counts)[:-1]):
        rows = rows[items[rows] >= 0]
        for shown, hidden in ((rows[::2], rows[1::2]), (rows[1::2], rows[::2])):
            if len(shown):
                day = trainer.fold_in(train, scorer, items[shown], days.values[shown])
                predicted[hidden] = day.stars(np.zeros(len(hidden), np.int32), items[hidden], pool)
    return np.asarray(predicted - days.values)
