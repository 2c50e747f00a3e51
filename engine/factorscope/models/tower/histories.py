"""What the user tower reads: each history as a few weighted sums of its events, called pools."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from factorscope.compute.csr import CSR
from factorscope.dataset.ratings import Ratings
from factorscope.kernels.arrays import Array, Codes, Floats, evenly
from factorscope.kernels.tower import pool_weights

_TIME_RANKS = 1_000


@dataclass(frozen=True, eq=False)
class Histories:
    """Each user's events, oldest first. Event e has no order among those in `tie_starts[e]:tie_stops[e]`."""

    indptr: Array
    items: Codes
    strengths: Floats  # negative for a dislike
    tie_starts: Codes
    tie_stops: Codes
    times: Array | None
    in_order: bool  # if not, each history is one tie
    cumulative: Array  # for each pool, the running sum of its weights by age
    is_new: Array | None = None  # in an update, whether each event came after the earlier fit

    @classmethod
    def of(cls, log: Ratings, strengths: Callable[[Floats], Floats], decays: Sequence[float]) -> Histories:
        """In each pool, an event weighs its decay to the power of the number of later events.

        Unless items can be taken again, a pair counts once, with its latest rating or the sum of its counts.
        """
        in_order = min(decays) < 1
        whole = log.repeats or log.cells is log.events
        indptr, items, values, steps, times = (
            log.sequences if whole else log.cells.sequences(len(log.users), log.ordered)
        )
        counts = np.diff(indptr)
        is_first = np.diff(steps, prepend=-1) != 0 if in_order else np.zeros(len(items), bool)
        is_first[indptr[:-1][counts > 0]] = True
        bounds = np.append(np.flatnonzero(is_first), len(items)).astype(np.int32)
        tie_starts, tie_stops = (np.repeat(side, np.diff(bounds)) for side in (bounds[:-1], bounds[1:]))
        by_age = np.array(decays, float)[:, None] ** np.arange(counts.max(initial=0))
        cumulative = np.pad(by_age.cumsum(axis=1), ((0, 0), (1, 0)))
        return cls(
            indptr, items, strengths(values).astype(np.float32), tie_starts, tie_stops, times, in_order, cumulative
        )

    def marking_new(self, log: Ratings, known: int) -> Histories:
        """With `is_new` for the events of `log`, which these were made of, that follow its first `known`."""
        marked = replace(log.events, values=(np.arange(len(log.events)) >= known).astype(np.float32))
        if not (log.repeats or log.cells is log.events):
            marked = marked.take(log.events.is_latest)
        return replace(self, is_new=marked.sequences(len(log.users), log.ordered).values > 0)

    def shuffled(self, rng: np.random.Generator) -> Histories:
        """With the events of each tie in random order, so that nothing can be learnt from the order they came in."""
        if not len(tied := np.flatnonzero(self.tie_stops - self.tie_starts > 1)):
            return self
        order = np.arange(len(self.items), dtype=np.int32)
        order[tied] = tied[np.argsort(self.tie_starts[tied] + rng.random(len(tied)) / 2)]
        is_new = None if self.is_new is None else self.is_new[order]
        return replace(self, items=self.items[order], strengths=self.strengths[order], is_new=is_new)

    @cached_property
    def ages(self) -> Floats:
        """How old each event is: the log of its rank from the end of its user's history, and from the log's end."""
        ages = np.log(np.repeat(self.indptr[1:], np.diff(self.indptr)) - self.tie_starts, dtype=np.float32)
        if self.times is not None:
            marks = np.sort(self.times)[evenly(len(self.times), _TIME_RANKS)]
            ages += np.log(len(marks) + 1 - np.searchsorted(marks, self.times, "right"), dtype=np.float32)
        return np.asarray(ages)

    def pools(self, starts: Array, stops: Array, exact: int = 2**31, phase: int = 0) -> CSR:
        """A row for each history `starts[h]:stops[h]` and pool, with the weight of each event by its position.

        Beyond the latest `exact` events, a sample of as many stands for the rest, and `phase` says which.
        """
        most = len(self.cumulative) * int(np.minimum(stops - starts, 2 * exact).sum())
        indptr = np.zeros(len(starts) * len(self.cumulative) + 1, np.int64)
        events, weights = np.empty(most, np.int32), np.empty(most, np.float32)
        ties = self.tie_starts, self.tie_stops
        pool_weights(starts, stops, *ties, self.strengths, self.cumulative, exact, phase, indptr, events, weights)
        return CSR(indptr, events[: indptr[-1]], weights[: indptr[-1]])
