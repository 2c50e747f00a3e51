"""Several runs on one split at a glance: their names, their intervals, and where their lists differ."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import isclose
from typing import NamedTuple

import numpy as np
import pandas as pd

from factorscope.compute.pool import Pool
from factorscope.evaluation.metrics import RankedLists, ndcg
from factorscope.evaluation.report import Evaluation
from factorscope.evaluation.significance import Difference, intervals, paired_differences
from factorscope.experiments.comparison import require_comparable
from factorscope.experiments.run import Run
from factorscope.kernels.arrays import Array, evenly
from factorscope.models.registry import stored_kind

_UNTESTED_USERS = 5_000  # whose lists are compared where nothing is held out


def run_names(runs: Sequence[Run]) -> dict[str, str]:
    """By id: a run's own name, or else its model and the settings in which it differs from that model's other runs."""
    names, taken = {}, Counter[str]()
    for model in dict.fromkeys(run.model_id for run in runs):
        siblings = [run for run in runs if run.model_id == model]
        distinct = {name: len({run.settings.get(name) for run in siblings}) for name in siblings[-1].settings}
        # A long name is cut short. So first come the settings that were changed by hand, and that tell most runs apart.
        automatic = {name: len({run.given.get(name) for run in siblings}) == 1 for name in distinct}
        differing = sorted(
            (name for name in distinct if distinct[name] > 1), key=lambda n: (automatic[n], -distinct[n])
        )
        title = kind.title if (kind := stored_kind(model)) else model
        for run in siblings:
            values = ((name, run.settings[name]) for name in differing if run.settings.get(name) is not None)
            settings = (
                f"{name}={value:g}" if isinstance(value, float) else f"{name}={value}" for name, value in values
            )
            taken[name := run.name or " ".join([title, *settings])] += 1
            names[run.id] = name if taken[name] == 1 else f"{name} #{taken[name]}"
    return names


def is_duplicate(run: Run, other: Run) -> bool:
    """Whether two runs are one training done twice. The metrics count too, since the features may have changed."""
    alike = (run.model_id, run.settings, run.protocol) == (other.model_id, other.settings, other.protocol)
    shared = run.metrics.keys() & other.metrics.keys()
    return alike and all(isclose(run.metrics[name], other.metrics[name], rel_tol=1e-6) for name in shared)


class Standing(NamedTuple):
    """One run on one metric, with its 95% bootstrap interval."""

    run: Run
    value: float
    low: float
    high: float
    behind: Difference | None  # this run minus the best one, paired by user; None for the best itself

    @property
    def ties(self) -> bool:
        """Whether it cannot be told from the best run."""
        return self.behind is not None and self.behind.better is None


@dataclass(eq=False)
class Standings:
    """Runs that were evaluated alike, set against each other. Each is evaluated again, once."""

    runs: Sequence[Run]

    def __post_init__(self) -> None:
        require_comparable(self.runs)

    @cached_property
    def _evaluations(self) -> dict[Run, Evaluation]:
        return {run: run.evaluation() for run in self.runs}

    def by_metric(self) -> dict[str, list[Standing]]:
        """For NDCG and for RMSE: the runs that have that metric, the best first."""
        bounds = {run: intervals(evaluation) for run, evaluation in self._evaluations.items() if run.metrics}
        found = {}
        for metric in (f"ndcg@{self.runs[0].k}", "rmse"):
            values = {run: self._evaluations[run].metrics[metric] for run in bounds if metric in bounds[run]}
            if ranked := sorted(values, key=values.__getitem__, reverse=metric != "rmse"):
                found[metric] = [
                    Standing(run, values[run], *bounds[run][metric], self._gap(run, ranked[0], metric))
                    for run in ranked
                ]
        return found

    def _gap(self, run: Run, best: Run, metric: str) -> Difference | None:
        if run is best:
            return None
        gaps = paired_differences(self._evaluations[run], self._evaluations[best], (run.label, best.label))
        return next(gap for gap in gaps if gap.measure == metric)

    def disagreement(self) -> pd.DataFrame:
        """Columns user and overlap: the share of their items that two of the user's lists have in common, on average.

        The least overlap comes first, and among equals the user on whom the runs' NDCG differs most.
        """
        lists = [self._lists(one) for run, one in self._evaluations.items() if run.fitted.algorithm.ranks]
        if len(lists) < 2:
            return pd.DataFrame({"user": [], "overlap": []})
        overlap = np.mean([_shared_share(*pair) for pair in combinations(lists, 2)], axis=0)
        spread = np.ptp([ndcg(one) for one in lists], axis=0) if lists[0].liked.all() else np.zeros(len(overlap))
        order = np.lexsort((-spread, overlap.round(6)))
        users = self.runs[0].fitted.train.users.values.take(lists[0].users[order])
        return pd.DataFrame({"user": users, "overlap": overlap[order]})

    @staticmethod
    def _lists(evaluation: Evaluation) -> RankedLists:
        if evaluation.lists:
            return evaluation.lists.at(evaluation.k)
        assert evaluation.fitted
        users = evenly(evaluation.train.shape[0], _UNTESTED_USERS).astype(np.int32)
        with Pool() as pool:
            return evaluation.holdout.rank(evaluation.fitted, users, evaluation.k, pool)


def _shared_share(first: RankedLists, second: RankedLists) -> Array:
    """For each user, the share of the longer list that is in both. A list holds an item once, and -1 pads it."""
    both = np.sort(np.hstack([first.items, second.items]), axis=1)
    shared = ((both[:, 1:] == both[:, :-1]) & (both[:, 1:] >= 0)).sum(axis=1)
    longer = np.maximum(*((one.items >= 0).sum(axis=1) for one in (first, second)))
    return np.where(longer > 0, shared / longer.clip(1), 1.0)
