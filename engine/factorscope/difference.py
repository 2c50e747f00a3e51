"""Whether one run is really better than another: a paired bootstrap over users."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from factorscope.arrays import Array
from factorscope.comparison import require_comparable
from factorscope.evaluation import Evaluation
from factorscope.settings import Value
from factorscope.store.runs import Run

_RESAMPLES = 2_000
_MOST_UNITS = 2_000  # more users than this are resampled in groups, which leaves the interval as it is
# Another seed moves a measure by about this share for all users at once, which resampling users cannot see.
_SEED_NOISE = {"rmse": 0.002, "ndcg": 0.01}


@dataclass(frozen=True)
class Difference:
    """The first run's measure less the second's, and its 95% interval."""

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
        return f"{self.better} is better, by more than noise" if self.better else "no more than noise"


def differences(first: Run, second: Run, seed: int = 0) -> list[Difference]:
    """For RMSE and for NDCG, where both runs have them."""
    require_comparable([first, second])
    a, b = (Evaluation(run.model, first.test, run.k, run.liked).by_user() for run in (first, second))
    found = []
    for name, measure in (("rmse", "rmse"), ("ndcg", f"ndcg@{first.k}")):
        if measure not in a or measure not in b:
            continue
        pairs = pd.DataFrame({"a": a[measure], "b": b[measure], "weight": a["rows"] if name == "rmse" else 1}).dropna()
        ours, theirs, low, high = _bootstrap(pairs.to_numpy(np.float64), 2 if name == "rmse" else 1, seed)
        clear = (
            (low > 0 or high < 0) and abs(ours - theirs) > _SEED_NOISE[name] * max(ours, theirs) and len(pairs) >= 10
        )
        better = (first if (ours < theirs) == (name == "rmse") else second).label if clear else None
        found.append(Difference(measure, ours, theirs, ours - theirs, low, high, len(pairs), better))
    return found


def differing_settings(first: Run, second: Run) -> dict[str, tuple[Value | None, Value | None]]:
    both = {name: (first.settings.get(name), second.settings.get(name)) for name in first.settings | second.settings}
    return {name: pair for name, pair in both.items() if pair[0] != pair[1]}


def _bootstrap(pairs: Array, power: int, seed: int) -> tuple[float, float, float, float]:
    """Both weighted power means of the rows (a, b, weight), and the interval of their difference."""
    rng, weights = np.random.default_rng(seed), pairs[:, 2]
    units = rng.permutation(len(pairs)) % _MOST_UNITS
    sums = np.array([np.bincount(units, weights * part) for part in (pairs[:, 0] ** power, pairs[:, 1] ** power, 1)])
    drawn = rng.integers(sums.shape[1], size=(_RESAMPLES, sums.shape[1]))
    a, b, weight = (part[drawn].sum(axis=1) for part in sums)
    low, high = np.quantile((a / weight) ** (1 / power) - (b / weight) ** (1 / power), [0.025, 0.975])
    ours, theirs = (sums[:2].sum(axis=1) / weights.sum()) ** (1 / power)
    return float(ours), float(theirs), float(low), float(high)
