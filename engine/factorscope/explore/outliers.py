"""The cells that a low-rank model explains worst."""

from dataclasses import replace

import numpy as np
import pandas as pd

from factorscope.compute.pool import Pool
from factorscope.dataset.ratings import Ratings
from factorscope.errors import SettingError
from factorscope.explore import prices
from factorscope.models.als import ALS


def anomalies(ratings: Ratings, rank: int = 3, n: int = 10, threads: int | None = None) -> pd.DataFrame:
    """Columns user, item, rating, expected and residual (rating − expected), the largest residual first.

    Returns are explained by their principal components, and ratings by ALS. Counts are explained on a log scale:
    they have a further column, log_ratio = ln((1 + count) / (1 + expected)), and are ordered by that.
    """
    if rank < 1 or n < 1:
        raise SettingError(f"The rank and the number of rows must be 1 or more, not {min(rank, n)}.")
    ratings = ratings.observed
    ratings = replace(ratings, events=ratings.cells, repeats=False)
    values = np.log1p(ratings.cells.values) if ratings.kind == "counts" else ratings.cells.values
    with Pool(threads) as pool:
        if ratings.kind == "prices":
            means, _, axes = prices.principal_axes(matrix := prices.as_matrix(ratings))
            left = prices.residuals(matrix - means, axes[:, :rank])[ratings.cells.users, ratings.cells.items]
        else:
            plain = (
                replace(ratings, events=replace(ratings.cells, values=values), kind="ratings")
                if ratings.kind == "counts"
                else ratings
            )
            scorer = ALS(factors=rank, epochs=10, reg=0.1).fit(plain, threads).fitted.scorer
            left = values - scorer.pairs(ratings.cells.users, ratings.cells.items, pool).clip(
                values.min(), values.max()
            )
    worst = np.argpartition(-np.abs(left), min(n, len(left)) - 1)[:n]
    worst = worst[np.argsort(-np.abs(left[worst]), kind="stable")]
    expected = (values[worst] - left[worst]).astype(np.float64)
    found = ratings.take(worst).to_frame().drop(columns="time", errors="ignore")
    residuals = left[worst].astype(np.float64)
    if ratings.kind != "counts":
        return found.assign(expected=expected, residual=residuals)
    return found.assign(expected=np.expm1(expected), residual=found["rating"] - np.expm1(expected), log_ratio=residuals)
