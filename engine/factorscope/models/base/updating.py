"""Updating a fitted model: joining further events to its training set, and starting from what it learnt."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from factorscope.dataset.events import Events
from factorscope.dataset.ratings import Ratings
from factorscope.dataset.vocabulary import Vocabulary
from factorscope.errors import DataError, UpdateWarning
from factorscope.inference.fitted import Fitted
from factorscope.inference.query import fits_scale, on_scale
from factorscope.inference.scorers.base import Scorer
from factorscope.inference.scorers.factors import Factors
from factorscope.kernels.arrays import Array, Codes, Floats
from factorscope.kernels.simd import aligned_zeros
lazy from factorscope.read.loading import load


@dataclass(frozen=True, eq=False)
class WarmStart:
    """What an earlier fit learnt, and where its users and items are in a larger training set."""

    scorer: Scorer
    users: Codes  # for each user of the larger set, their row in `scorer`; -1 for a new one
    items: Codes
    events: int  # how many events it was trained on. They are the first of the larger set.

    @classmethod
    def of(cls, earlier: Fitted, train: Ratings) -> WarmStart:
        def rows(before: Vocabulary, trained: int, now: Vocabulary) -> Codes:
            codes = before.find(now.values)
            return np.where(codes < trained, codes, np.int32(-1))

        old, (users, items) = earlier.train, earlier.train.shape
        return cls(
            earlier.scorer, rows(old.users, users, train.users), rows(old.items, items, train.items), len(old.events)
        )

    def factors(self, train: Ratings, standardized: bool) -> Factors:
        """A copy of the learnt factors in `train`'s codes, with zeros for new users and items."""
        old = self.scorer
        assert isinstance(old, Factors)
        P, Q = reindexed(old.P, self.users), reindexed(old.Q, self.items)
        learnt = Factors.unbiased(P, Q, old.rank, train.scale if standardized else None)
        learnt.user_bias[:] = np.where(self.users < 0, 0, old.user_bias[self.users])
        learnt.item_bias[:] = np.where(self.items < 0, 0, old.item_bias[self.items])
        return learnt


def reindexed(vectors: Floats, rows: Codes) -> Floats:
    """Some rows of a matrix in the layout that kernels take, with zeros for each -1."""
    taken = aligned_zeros(len(rows), vectors.shape[1])
    np.take(vectors, rows, axis=0, out=taken[:, : vectors.shape[1]], mode="clip")
    taken[rows < 0] = 0
    return taken


def load_new_events(train: Ratings, events: Any) -> Ratings:
    """Further events for `train`, from anything that `fs.load` reads, or an error if they mean something else."""
    if not isinstance(events, Ratings):
        events = load(events, kind=train.kind, repeats=train.repeats)
    assert isinstance(events, Ratings)
    if events.kind != train.kind:
        raise DataError(
            f"The model learnt {train.kind}, and {events.name} holds {events.kind}. Load it with kind={train.kind!r}."
        )
    if train.kind == "ratings" and not (fits := fits_scale(events.events.values, train)).all():
        on_scale([float(events.events.values[np.argmin(fits)])], train)  # raises, and names the scale
    return events


def joined(train: Ratings, later: Ratings) -> Ratings:
    """`train` and then `later`. An event that both have, at the same time, counts once, with a warning."""
    later = train.aligned(later)[1]
    if (repeated := is_among(later.events, train.events)).any():
        message = f"{repeated.sum():,} of the {len(repeated):,} events are known already, and do not count again."
        warnings.warn(message, UpdateWarning, stacklevel=3)
        later = replace(later, events=later.events.take(~repeated))
    return train.followed_by(later)


def is_among(events: Events, known: Events) -> Array:
    """Whether each event has the user, item, value and time of a known one. With no times, all are false."""
    if events.times is None or known.times is None or not len(events):
        return np.zeros(len(events), bool)
    rows = np.flatnonzero(known.times >= events.times.min())
    if not len(rows := rows[pd.Index(known.times[rows]).isin(events.times)]):
        return np.zeros(len(events), bool)
    ours, theirs = (
        pd.MultiIndex.from_arrays([one.users, one.items, one.values, one.times]) for one in (events, known.take(rows))
    )
    return np.asarray(ours.isin(theirs))
