"""Whether one evaluation is really better than another: a paired bootstrap over users."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from factorscope.evaluation.report import Evaluation
from factorscope.kernels.arrays import Array

_RESAMPLES = 2_000
_MOST_UNITS = 2_000  # more users than this are resampled in groups, which leaves the interval as it is
_RMSE_BY_SEED = 0.002  # about the share by which another seed moves RMSE


@dataclass(frozen=True)
class Difference:
    """The first run's metric minus the second's, and its 95% interval."""

    measure: str
    first: float
    second: float
    difference: float
    low: float
    high: float
    users: int
    better: str | None  # the label of the run that is ahead by more than noise

    @property
    def verdict(self) -> str:
        if self.better:
            return f"{self.better} is better, by more than noise"
        return "no more than noise" if self.low <= 0 <= self.high else "no more than another seed could change"


def paired_differences(
    first: Evaluation, second: Evaluation, labels: tuple[str, str], seed: int = 0
) -> list[Difference]:
    """The difference in RMSE and in NDCG, where both evaluations have them. They must be on the same split.

    One is better if the interval excludes 0 and the gap is more than another training seed could cause. A seed
    moves all users at once, so resampling users cannot see it.
    """
    a, b = first.by_user(), second.by_user()
    found = []
    for measure in ("rmse", f"ndcg@{first.k}"):
        if measure not in a or measure not in b:
            continue
        is_error = measure == "rmse"
        pairs = pd.DataFrame({"a": a[measure], "b": b[measure], "weight": a["rows"] if is_error else 1}).dropna()
        values, weights = pairs[["a", "b"]].to_numpy(np.float64), pairs["weight"].to_numpy(np.float64)
        (ours, theirs), drawn = _bootstrap(values, weights, is_error, seed)
        low, high = np.quantile(drawn[:, 0] - drawn[:, 1], [0.025, 0.975]).tolist()
        seed_noise = _RMSE_BY_SEED * max(ours, theirs) if is_error else _item_noise(first, second)
        clear = (low > 0 or high < 0) and abs(ours - theirs) > seed_noise and len(pairs) >= 10
        better = labels[(ours < theirs) != is_error] if clear else None
        found.append(Difference(measure, ours, theirs, ours - theirs, low, high, len(pairs), better))
    return found


def intervals(evaluation: Evaluation, seed: int = 0) -> dict[str, tuple[float, float]]:
    """The 95% bootstrap interval of each metric that has a value for every user."""
    by_user, found = evaluation.by_user(), {}
    for measure in by_user.columns.drop("rows"):
        known = by_user[by_user[measure].notna()]
        weights = known["rows"].to_numpy(np.float64) if measure in ("rmse", "mae") else np.ones(len(known))
        drawn = _bootstrap(known[[measure]].to_numpy(np.float64), weights, measure == "rmse", seed)[1]
        found[measure] = tuple(np.quantile(drawn, [0.025, 0.975]).tolist())
    return found


def _item_noise(*evaluations: Evaluation) -> float:
    """Two standard errors of the gap in NDCG over items: one item that moves up in every list is one event."""
    by_item = []
    for evaluation in evaluations:
        assert evaluation.lists
        lists = evaluation.lists.at(evaluation.k)
        ids = evaluation.train.items.values.take(lists.items[lists.hits])
        by_item.append(pd.Series(lists.gains[lists.hits] / len(lists.users), ids).groupby(level=0).sum())
    return 2 * float(np.linalg.norm(by_item[0].sub(by_item[1], fill_value=0)))


def _bootstrap(values: Array, weights: Array, quadratic: bool, seed: int) -> tuple[list[float], Array]:
    """The weighted mean, or root mean square, of each column: over all users, and a row for each resample."""
    rng, power = np.random.default_rng(seed), 2 if quadratic else 1
    units = rng.permutation(len(values)) % _MOST_UNITS
    sums = np.array([np.bincount(units, weights * part) for part in (*(values**power).T, 1)])
    drawn = rng.integers(sums.shape[1], size=(_RESAMPLES, sums.shape[1]))
    resampled = np.column_stack([part[drawn].sum(axis=1) for part in sums])
    overall = (sums[:-1].sum(axis=1) / weights.sum()) ** (1 / power)
    return overall.tolist(), (resampled[:, :-1] / resampled[:, -1:]) ** (1 / power)
