"""A split at a glance: when the events of each side happened, and how many users it would evaluate."""

from dataclasses import dataclass

import numpy as np

from factorscope.evaluation.split import Split, few_users_caution
from factorscope.kernels.arrays import Array

_BINS = 4096


@dataclass(frozen=True, eq=False)
class Timeline:
    """The events of both sides over time. Times are seconds since 1970."""

    first: int
    last: int
    cut: int | None  # the first moment that is held out, in a split by time
    _cumulative: tuple[Array, Array]  # training and test events before the edge of each bin

    @classmethod
    def of(cls, split: Split) -> Timeline | None:
        """None unless the events have more than one time."""
        train, test = split.train.events.times, split.test.events.times
        if train is None or test is None:
            return None
        first, last = int(test.min(initial=train.min())), int(test.max(initial=train.max()))
        if first == last:
            return None
        before, after = (np.append(0, np.histogram(times, _BINS, (first, last))[0].cumsum()) for times in (train, test))
        return cls(first, last, split.test.split_rule.at if split.test.split_rule else None, (before, after))

    def counts(self, periods: int) -> list[list[int]]:
        """The number of training events, and that of test events, in each of some equal periods."""
        edges = np.linspace(0, _BINS, periods + 1).round().astype(int)
        return [np.diff(side[edges]).tolist() for side in self._cumulative]

    def period_of(self, moment: int, periods: int) -> int:
        return min((moment - self.first) * periods // (self.last - self.first), periods - 1)


@dataclass(frozen=True, eq=False)
class SplitSummary:
    sizes: str  # in words
    users: int  # with events, on either side
    evaluated: int | None  # the users whose top-N lists would be evaluated; None for prices
    caution: str | None
    timeline: Timeline | None

    @classmethod
    def of(cls, split: Split) -> SplitSummary:
        users = int(np.count_nonzero(split.train.user_events + split.test.user_events))
        if split.train.kind == "prices":
            return cls(split.describe(), users, None, None, Timeline.of(split))
        evaluated = len(split.holdout.evaluation_users(history=split.history))
        caution = few_users_caution({"users_judged": evaluated}, split.by)
        if not evaluated:
            caution = "No user has both training events and a liked held-out item, so no list can be evaluated."
        return cls(split.describe(), users, evaluated, caution, Timeline.of(split))
