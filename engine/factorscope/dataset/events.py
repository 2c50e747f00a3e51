"""The event log as columns of codes, and its two views: one entry for each pair, and each user's sequence."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from factorscope.compute.csr import CSR, tally
from factorscope.kernels.arrays import Array, Codes, Floats
lazy from factorscope.kernels.repeats import point_to_latest

_FEW_EVENTS = 500_000  # so few are checked for repeats in less time than numba takes to import


class OtherColumns(Mapping[str, Any]):
    """The source's columns that have no role, for `filter(where=...)`. Each is read only when it is asked for."""

    def __init__(self, readers: Mapping[str, Callable[[], Any]] | None = None, times: Sequence[str] = ()) -> None:
        """Each reader returns a numpy or pandas array with a value for each event. `times` names those with dates."""
        self._readers, self.times = dict(readers or {}), times

    def __getitem__(self, name: str) -> Any:
        return self._readers[name]()

    def __contains__(self, name: object) -> bool:
        return name in self._readers

    def __iter__(self) -> Iterator[str]:
        return iter(self._readers)

    def __len__(self) -> int:
        return len(self._readers)

    def __reduce__(self) -> tuple[Any, ...]:
        return OtherColumns, ()  # another process, such as a Dask worker, may have no access to the source

    def take(self, rows: Array | slice) -> OtherColumns:
        return OtherColumns({name: partial(self._some, name, rows) for name in self}, self.times)

    def _some(self, name: str, rows: Array | slice) -> Any:
        return self[name][rows]


class Sequences(NamedTuple):
    """Each user's events, oldest first, laid out as in a CSR matrix. Repeats are separate events.

    `steps` numbers a user's distinct moments from 0. Events with the same step have no order: they are sorted by
    item code only to make results independent of the file. In a log with no order, every step is 0.
    """

    indptr: Array
    items: Codes
    values: Floats
    steps: Codes
    times: Array | None


@dataclass(frozen=True, eq=False)
class Events:
    """Rows of (user, item, value) in the order of their source. Every value is finite; a pair may repeat."""

    users: Codes
    items: Codes
    values: Floats
    times: Array | None = None  # int64 seconds since 1970, in UTC
    types: pd.Categorical | None = None  # such as "view" and "purchase"
    baskets: Codes | None = None  # equal for the events of one order, receipt or session; -1 where unknown
    other: OtherColumns = field(default_factory=OtherColumns)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def time_advice(self) -> str:
        """For an error about a missing time: the option that names one, with the columns that could be it."""
        options = " or ".join(f"--columns time={name}" for name in self.other.times[:4])
        return f"Name one with {options or '--columns time=NAME'}"

    def take(self, rows: Array | slice) -> Events:
        """The events that a mask, an array of positions or a slice picks."""
        columns = {name: getattr(self, name) for name in ("users", "items", "values", "times", "types", "baskets")}
        picked = {name: column[rows] for name, column in columns.items() if column is not None}
        return Events(**picked, other=self.other.take(rows))._inheriting(self)

    def recoded(self, users: Codes | None, items: Codes | None) -> Events:
        """With `users[code]` for each user's code, and the same for items. Events that get a -1 are left out."""
        new_users = self.users if users is None else users[self.users]
        new_items = self.items if items is None else items[self.items]
        events = replace(self, users=new_users, items=new_items)._inheriting(self)
        if all(codes is None or codes.min(initial=0) >= 0 for codes in (users, items)):
            return events
        return events.take((new_users >= 0) & (new_items >= 0))

    def followed_by(self, later: Events) -> Events:
        """Both logs, which use the same codes, as one. It has the optional columns that both have."""
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(self, name), getattr(later, name)])
            for name in ("users", "items", "values", "times")
            if getattr(self, name) is not None and getattr(later, name) is not None
        }
        if self.types is not None and later.types is not None:
            joined["types"] = pd.api.types.union_categoricals([self.types, later.types])
        if self.baskets is not None and later.baskets is not None:
            moved = np.where(later.baskets < 0, later.baskets, later.baskets + self.baskets.max(initial=-1) + 1)
            joined["baskets"] = np.concatenate([self.baskets, moved], dtype=np.int32)
        return Events(**joined)

    @cached_property
    def latest(self) -> Codes | None:
        """For each event, the row of the latest event with its user and item. None if no pair repeats."""
        if not len(self):
            return None
        width = int(self.items.max()) + 1
        if len(self) < _FEW_EVENTS and pd.Index(self.users.astype(np.int64) * width + self.items).is_unique:
            return None
        rows = np.arange(len(self), dtype=np.int32)
        by_user = CSR.group(self.users, self.items, rows, tally(self.users, int(self.users.max()) + 1))
        # `rows` can be the output too: where it was not copied, a user's part is read before it is written.
        times = np.empty(0, np.int64) if self.times is None else self.times
        return rows if point_to_latest(*by_user, width, times, rows) else None

    @property
    def is_latest(self) -> Array:
        """Whether each event is the latest of its pair."""
        return np.ones(len(self), bool) if self.latest is None else np.asarray(self.latest == np.arange(len(self)))

    def merged(self, add: bool) -> Events:
        """The latest event of each pair. With `add`, its value is the sum over the pair's events."""
        if self.latest is None:
            return self
        if add not in (known := vars(self).setdefault("_merged", {})):
            values = np.bincount(self.latest, self.values, len(self)).astype(np.float32) if add else self.values
            known[add] = Events(self.users, self.items, values, self.times).take(self.is_latest).known_distinct()
        merged: Events = known[add]
        return merged

    def sequences(self, users: int, ordered: bool) -> Sequences:
        """The events of `users` users. `ordered` says that the rows are in order although they have no times."""
        if self.times is None and ordered:
            order = np.arange(len(self))
        else:
            age = 0 if self.times is None else self.times - self.times.min(initial=2**62)
            order = np.argsort(age * (np.int64(self.items.max(initial=0)) + 1) + self.items, kind="stable")
        indptr, items, rows = CSR.group(
            self.users[order], self.items[order], order.astype(np.int32), counts := tally(self.users, users)
        )
        times = None if self.times is None else self.times[rows]
        is_later = np.full(len(self), ordered) if times is None else np.diff(times, prepend=0) != 0
        steps = np.cumsum(is_later, dtype=np.int32)
        steps -= np.repeat(steps[indptr[:-1][counts > 0]], counts[counts > 0])
        return Sequences(indptr, items, self.values[rows], steps, times)

    def known_distinct(self) -> Events:
        """Record that no pair repeats, which saves the search for repeats."""
        vars(self)["latest"] = None
        return self

    def _inheriting(self, source: Events) -> Events:
        return self.known_distinct() if vars(source).get("latest", True) is None else self
