"""What a model is asked: some users, with their histories in order, at one moment."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from factorscope.dataset.events import Events
from factorscope.dataset.ratings import Ratings
from factorscope.dataset.vocabulary import Vocabulary, as_index
from factorscope.errors import ColdStartWarning, DataError
from factorscope.kernels.arrays import Array, Codes, Floats


@dataclass(frozen=True, eq=False)
class Query:
    """Users to answer for. A trained user, a newcomer and a user with newer events differ only in these fields.

    `history` is a data set whose user with code r is the r-th user of the query. Its items have the codes of the
    training set. `history.by_user`, `history.sequences` and `history.user_features` are what a model goes by; the
    scale and the popularity of items are those of `train`, never of `history`.
    """

    train: Ratings
    history: Ratings

    def __len__(self) -> int:
        return len(self.history.users)

    @classmethod
    def of(cls, train: Ratings, log: Ratings, users: Array) -> Query:
        """The distinct `users`, which are codes of `log`, with their events there as their histories.

        Items that `train`'s vocabulary lacks say nothing to a model, and are left out.
        """
        if log.kind != train.kind and "counts" in (log.kind, train.kind):
            raise DataError(f"The model learnt {train.kind}, and {log.name} holds {log.kind}. Load it with kind=.")
        rows = np.full(len(log.users), -1, np.int32)
        rows[users] = np.arange(len(users))
        events = log.events.take((rows >= 0)[log.events.users])
        events = events.recoded(rows, None if log.items is train.items else train.items.find(log.items.values))
        ids, features = log.users.take(users), log.user_features and log.user_features.take(users)
        if log.user_features is None and train.user_features:
            features = train.user_features.take(train.users.find(ids.values))
        ordered = log.ordered or train.ordered
        return cls(train, replace(train, users=ids, user_features=features, events=events, ordered=ordered))

    @classmethod
    def newcomer(cls, train: Ratings, ratings: Mapping[Any, float]) -> Query:
        """Someone who is not in the data, from their ratings by item, the latest last."""
        pairs = dict(ratings)
        items, values = train.items.find(list(pairs)), on_scale(list(pairs.values()), train)
        if len(pairs) and (items < 0).all():
            train.items.require(list(pairs))  # raises, with near matches
        if unknown := int((items < 0).sum()):
            message = f"{unknown:,} of {len(items):,} rated items are unknown to the model, and are left out."
            warnings.warn(message, ColdStartWarning, stacklevel=3)
        kept = (items >= 0) & ~pd.Index(items).duplicated(keep="last")  # 1 and "1" are one item
        events = Events(np.zeros(kept.sum(), np.int32), items[kept], values[kept])
        user = Vocabulary(as_index("you"), "user")
        return cls(train, replace(train, users=user, user_features=None, events=events, ordered=True))

    @cached_property
    def moment(self) -> int | None:
        """The time for which the lists are made: that of the latest event in training or in the histories."""
        if self.train.events.times is None:
            return None
        times = (log.events.times for log in (self.train, self.history))
        return max(int(some.max()) for some in times if some is not None and len(some))

    def row(self, user: int = 0) -> tuple[Codes, Floats]:
        """The distinct items of one user, and their ratings or counts."""
        return self.history.by_user.row(user)

    def only_users(self, rows: Array) -> Query:
        return self if len(rows) == len(self) else Query.of(self.train, self.history, rows)

    def only_items_of(self, train: Ratings) -> Query:
        """For a model over `train`, whose items are the first of this query's training set."""
        if train is self.train:
            return self
        events = self.history.events.take(self.history.events.items < len(train.items))
        return Query(train, replace(self.history, items=train.items, item_features=train.item_features, events=events))

    def without_low_ratings(self) -> Query:
        """Only the upper half of the scale. Counts all stay, and so do dislikes, which every model knows as such."""
        if self.train.kind != "ratings" or self.train.has_dislikes:
            return self
        return replace(self, history=self.history.take(self.history.events.values >= self.train.scale.middle))


def fits_scale(numbers: Floats, train: Ratings) -> Array:
    """Whether each number can be a rating or a count in this data, with room for an end that nobody happened to use."""
    scale = train.scale
    low, high = (0, np.inf) if train.kind == "counts" else (scale.floor, scale.high + scale.step)
    return np.asarray((numbers >= low) & (numbers <= high) & np.isfinite(numbers))


def on_scale(given: list[float], train: Ratings) -> Floats:
    """Someone's own ratings or counts as numbers, or an error for the first that does not fit the data's scale."""
    numbers, scale = pd.to_numeric(pd.Series(given, dtype=object), errors="coerce").to_numpy(np.float32), train.scale
    if not (fits := fits_scale(numbers, train)).all():
        allowed = "0 or more" if train.kind == "counts" else f"from {scale.low:g} to {scale.high:g}"
        raise DataError(f"{given[np.argmin(fits)]!r} does not fit this data. Give {train.kind} {allowed}.")
    return np.asarray(numbers)
