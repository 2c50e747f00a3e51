"""An event log with its vocabularies and feature tables, and the operations that change which codes it uses."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from factorscope.compute.csr import tally
from factorscope.dataset.events import Events
from factorscope.dataset.features import Features
from factorscope.dataset.splits import SplitRule
from factorscope.dataset.vocabulary import Vocabulary
from factorscope.errors import DataError
from factorscope.kernels.arrays import Array, Codes

type Kind = Literal["ratings", "counts", "prices"]
type Side = Literal["user", "item"]


@dataclass(frozen=True, eq=False, repr=False)
class EventLog:
    """The stored fields of `Ratings`.

    A vocabulary may hold ids with no events: those of a feature table, or of the other side of a split. In a
    loaded, filtered or training set the ids with events have the lowest codes, so that a model learns dense
    arrays for codes below `shape` and everything from there up is new to it.
    """

    users: Vocabulary
    items: Vocabulary
    events: Events
    kind: Kind = "ratings"
    name: str = "ratings"
    user_features: Features | None = None
    item_features: Features | None = None
    repeats: bool = False  # whether an item can be taken again, so that lists may hold seen items
    ordered: bool = False  # whether each user's rows are in order although they have no times
    read_notes: dict[str, Any] = field(default_factory=dict)  # how the source was read
    filters: tuple[dict[str, Any], ...] = ()  # the arguments of each `filter` that it went through
    split_rule: SplitRule | None = None  # how it was split off, if it is one side of a split

    @cached_property
    def user_events(self) -> Array:
        """The number of events of each user, repeats included."""
        return tally(self.events.users, len(self.users))

    @cached_property
    def item_events(self) -> Array:
        return tally(self.events.items, len(self.items))

    @cached_property
    def shape(self) -> tuple[int, int]:
        """How many users and how many items have events."""
        return int(np.count_nonzero(self.user_events)), int(np.count_nonzero(self.item_events))

    def take(self, rows: Array | slice) -> Self:
        """The events that a mask, an array of positions or a slice picks, with the same vocabularies."""
        return replace(self, events=self.events.take(rows))

    def observed_first(self) -> Self:
        """With the ids that have events at the lowest codes."""
        if self.user_events[: self.shape[0]].all() and self.item_events[: self.shape[1]].all():
            return self
        return self.renumbered(order_of(self.users, self.user_events), order_of(self.items, self.item_events))

    def renumbered(self, users: Array, items: Array) -> Self:
        """With only these user and item codes, numbered in the order given. Others' events are left out."""
        changes: dict[str, Any] = {}
        new_codes: list[Codes | None] = []
        for side, kept in (("user", users), ("item", items)):
            vocabulary, features = getattr(self, f"{side}s"), getattr(self, f"{side}_features")
            is_prefix = np.array_equal(kept, np.arange(len(kept)))
            if not (is_prefix and len(kept) == len(vocabulary)):
                changes |= {f"{side}s": vocabulary.take(kept), f"{side}_features": features and features.take(kept)}
            codes = np.full(len(vocabulary), -1, np.int32)
            codes[kept] = np.arange(len(kept))
            new_codes.append(None if is_prefix and not getattr(self, f"{side}_events")[len(kept) :].any() else codes)
        unchanged = all(codes is None for codes in new_codes)
        return replace(self, events=self.events if unchanged else self.events.recoded(*new_codes), **changes)

    def with_features(self, side: Side, ids: pd.Index, features: Features | None) -> Self:
        """With a table whose row r describes `ids[r]`. Ids that the log lacks join its vocabulary, with no events.

        Where it has a table already, the new one's values take the place of the old one's.
        """
        before, old = getattr(self, f"{side}s"), getattr(self, f"{side}_features")
        vocabulary = before.extended(ids)
        if old and vocabulary is not before:
            old = old.take(np.arange(len(vocabulary)))
        if features:
            rows = np.full(len(vocabulary), -1)
            rows[vocabulary.find(ids)] = np.arange(len(ids))
            features = old.updated(features.take(rows)) if old else features.take(rows)
        changes: dict[str, Any] = {f"{side}s": vocabulary, f"{side}_features": features or old}
        return replace(self, **changes)

    def with_own_tags(self) -> Self:
        """With only the users' tags that belong to these events. Call it wherever events are held out."""
        if self.item_features is None or self.item_features.user_tags is None:
            return self
        return replace(self, item_features=self.item_features.tagged(self.users, self.items, self.events))

    def aligned(self, other: Self) -> tuple[Self, Self]:
        """Both logs on shared vocabularies and feature tables, in which this one's codes are unchanged."""
        if other.users is self.users and other.items is self.items:
            return self, other
        grown = self.with_features("user", other.users.values, other.user_features)
        grown = grown.with_features("item", other.items.values, other.item_features)
        events = other.events.recoded(grown.users.find(other.users.values), grown.items.find(other.items.values))
        shared = {name: getattr(grown, name) for name in ("users", "items", "user_features", "item_features")}
        return grown, replace(other, events=events, **shared)

    def followed_by(self, later: Self) -> Self:
        """One log of these events and then `later`'s, with the users, items and features of both."""
        if (self.events.times is None) != (later.events.times is None):
            lacking, having = (self, later) if self.events.times is None else (later, self)
            raise DataError(f"{having.name} has times and {lacking.name} has none. Read both with the same columns.")
        first, second = self.aligned(later)
        return replace(first, events=first.events.followed_by(second.events)).observed_first()


def order_of(vocabulary: Vocabulary, counts: Array) -> Array:
    """The codes with a count above 0 and then the others, each part in the order of its ids.

    The order of the second part must not depend on held-out events, since it breaks ties between new items.
    """
    by_id = vocabulary.sorted_codes
    return np.take(by_id, np.argsort(counts[by_id] == 0, kind="stable"))
