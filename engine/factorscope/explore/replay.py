"""One user's events in order, and the list that a model would have given before each of them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, Unpack

import numpy as np
import pandas as pd

from factorscope.dataset.ratings import Ratings
from factorscope.dataset.vocabulary import Id
from factorscope.errors import DataError
from factorscope.evaluation.split import Split
from factorscope.inference.candidates import ListOptions
from factorscope.kernels.arrays import Array
from factorscope.models.base.model import Model

SEARCHED_RANKS = 100

# What the training set holds of an event: the event itself; or, for one that is held out, events that are no
# earlier, of the same user or only of others; or nothing from that moment on.
type Leak = Literal["event", "user's future", "others' future", "none"]


class ReplayStep(NamedTuple):
    top: pd.DataFrame  # the list, with titles; `hit` marks the items that were taken next
    earlier: int  # how many events it goes by
    taken: int  # how many items were taken next, at one moment
    rank: int | None  # of the event's own item, if that is within SEARCHED_RANKS
    leak: Leak


@dataclass(frozen=True, eq=False)
class Replay:
    """A user's training and test events, oldest first. Events with equal times are one moment, with no order."""

    train: Ratings
    user: Id
    log: Ratings
    held_out: Array
    moments: Array  # for each event, the number of its moment, from 0

    @classmethod
    def of(cls, split: Split, user: Id) -> Replay:
        train, code = split.train, split.train.users.require(user)[0]
        if not train.has_order:
            raise DataError(f"These events have no times, so a history has no order. {train.events.time_advice}.")
        trained, tested = (side.events.take(side.events.users == code) for side in (train, split.test))
        events = trained.followed_by(tested)
        if events.times is None and len(tested) and split.by not in ("last", "file", "new-users"):
            raise DataError("These events have no times, and this split loses their order. Split by last.")
        times = np.arange(len(events)) if events.times is None else events.times
        order = np.argsort(times, kind="stable")
        moments = np.unique(times[order], return_inverse=True)[1]
        return cls(train, user, replace(train, events=events.take(order)), order >= len(trained), moments)

    @cached_property
    def frame(self) -> pd.DataFrame:
        """A row for each event: the columns of `Ratings.timeline`, titles, held_out and new."""
        return self.train.titled(self.log.timeline(self.user).assign(held_out=self.held_out), new=True)

    @property
    def start(self) -> int:
        """The event to look at first: the earliest that is held out or, with none, the last."""
        return int(self.held_out.argmax()) if self.held_out.any() else max(len(self.held_out) - 1, 0)

    def moved(self, event: int, moments: int) -> int:
        """The first event of a later or, for a negative number, an earlier moment."""
        return int(np.searchsorted(self.moments, min(self.moments[event] + moments, self.moments[-1])))

    def before(self, event: int) -> Ratings:
        """The user's events that are earlier than this one."""
        return self.log.take(slice(self.moved(event, 0)))

    def step(self, model: Model, event: int, n: int = 10, **options: Unpack[ListOptions]) -> ReplayStep:
        """The list from the events before `event`, by fold-in. The model itself is the same at every step."""
        history = self.before(event)

        def top(length: int) -> pd.DataFrame:
            if not len(history.events):  # an empty history would stand for the user's training events
                return model.recommend_for({}, length, **options)
            return model.recommend([self.user], length, history=history, unknown="popular", stars=True, **options)

        listed, longer = top(n), top(SEARCHED_RANKS)
        taken = self.frame["item"][self.moments == self.moments[event]]
        ranks = pd.concat([listed, longer]).loc[lambda rows: rows["item"] == taken[event], "rank"]
        listed = self.train.titled(listed.assign(hit=listed["item"].isin(taken)), new=True)
        rank = int(ranks.iloc[0]) if len(ranks) else None
        return ReplayStep(listed, len(history.events), taken.nunique(), rank, self._leak(event))

    def _leak(self, event: int) -> Leak:
        if not self.held_out[event]:
            return "event"
        if not self.held_out[self.moved(event, 0) :].all():
            return "user's future"
        trained, own = self.train.events.times, self.log.events.times
        return "none" if trained is not None and own is not None and trained.max() < own[event] else "others' future"
