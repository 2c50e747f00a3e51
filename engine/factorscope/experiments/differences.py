"""Whether one run is really better than another: a paired bootstrap over users."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from factorscope.evaluation.report import Evaluation
from factorscope.experiments.comparison import require_comparable
from factorscope.experiments.runs import Run
from factorscope.kernels.arrays import Array
from factorscope.models.base.settings import Value

_RESAMPLES = 2_000
_MOST_UNITS = 2_000  # more users than this are resampled in groups, which leaves the interval as it is
_RMSE_BY_SEED = 0.002  # about the share by which another seed moves RMSE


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
        if self.better:
            return f"{self.better} is better, by more than noise"
        return "no more than noise" if self.low <= 0 <= self.high else "no more than another seed could change"


def differences(first: Run, second: Run, seed: int = 0) -> list[Difference]:
    """For RMSE and for NDCG, where both runs have them.

    A run is better if the interval leaves out 0 and the gap is more than luck in training could give. That luck
    moves all users at once, so resampling users cannot see it.
    """
    require_comparable([first, second])
    cards = [Evaluation(run.model, first.test, run.k, run.liked) for run in (first, second)]
    a, b = (card.by_user() for card in cards)
    found = []
    for measure, stars in (("rmse", True), (f"ndcg@{first.k}", False)):
        if measure not in a or measure not in b:
            continue
        pairs = pd.DataFrame({"a": a[measure], "b": b[measure], "weight": a["rows"] if stars else 1}).dropna()
        ours, theirs, low, high = _bootstrap(pairs.to_numpy(np.float64), 2 if stars else 1, seed)
        luck = _RMSE_BY_SEED * max(ours, theirs) if stars else _luck_of_items(*cards)
        clear = (low > 0 or high < 0) and abs(ours - theirs) > luck and len(pairs) >= 10
        better = (first if (ours < theirs) == stars else second).label if clear else None
        found.append(Difference(measure, ours, theirs, ours - theirs, low, high, len(pairs), better))
    return found


def _luck_of_items(*cards: Evaluation) -> float:
    """Two standard errors of the gap in NDCG over items: one item that moves up in every list is one event."""
    by_item = []
    for card in cards:
        assert card.judged
        hits, gains = card.judged.hits, card.judged.gains / len(card.judged.users)
        by_item.append(np.bincount(card.judged.items[hits], gains[hits], len(card.train.items)))
    return 2 * float(np.linalg.norm(by_item[0] - by_item[1]))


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
