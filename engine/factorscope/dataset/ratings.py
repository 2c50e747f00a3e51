"""`Ratings`: a data set as users meet it. The event log is primary, and the users × items matrix is a view of it."""

import copy
import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd

from factorscope.compute.csr import CSR, tally
from factorscope.dataset import filters, moments, splits
from factorscope.dataset.events import Events, Sequences
from factorscope.dataset.log import EventLog, order_of
from factorscope.dataset.scale import Scale, as_written
from factorscope.dataset.splits import SplitBy, SplitRule
from factorscope.dataset.vocabulary import Id
from factorscope.errors import DataError, SettingError
from factorscope.kernels.arrays import Array, Codes, Floats
lazy from factorscope.kernels.repeats import has_repeats

_SIDES = "users", "items"


@dataclass(frozen=True, eq=False, repr=False)
class Ratings(EventLog):
    """Who rated, played or bought what, and when. Make one with `fs.load`.

    Its length is the number of distinct (user, item) pairs or, with `repeats`, of events. In a price table the
    users are dates, the items are assets and the values are returns.
    """

    def __len__(self) -> int:
        return len(self.events if self.repeats else self.cells)

    def __repr__(self) -> str:
        return f"<Ratings {self.name!r}: {len(self):,} {self.kind}, {self.shape[0]:,} × {self.shape[1]:,}>"

    @cached_property
    def cells(self) -> Events:
        """The matrix in coordinate form: each pair once, with its latest rating or the sum of its counts."""
        return self.events.merged(add=self.kind == "counts")

    @cached_property
    def by_user(self) -> CSR:
        """The matrix with a row for each user."""
        if (observed := vars(self).get("_observed")) is not None and observed.events is self.events:
            indptr, indices, values = observed.by_user
            return CSR(np.pad(indptr, (0, len(self.users) - len(observed.users)), "edge"), indices, values)
        return CSR.group(self.cells.users, self.cells.items, self.cells.values, self.user_counts)

    @cached_property
    def _observed(self) -> Self:
        """It shares this data set's scale and, if the codes are the same, the arrays of its matrix."""
        observed = self.renumbered(np.flatnonzero(self.user_events), np.flatnonzero(self.item_events))
        vars(observed)["scale"] = self.scale
        if observed.events is self.events:
            for name in vars(self).keys() & {"user_events", "user_counts", "item_events", "item_counts"}:
                vars(observed)[name] = vars(self)[name][: self.shape[name.startswith("item")]]
        if observed.events is self.events and (matrix := vars(self).get("by_user")):
            vars(observed)["by_user"] = matrix._replace(indptr=matrix.indptr[: len(observed.users) + 1])
        return observed

    @property
    def observed(self) -> Self:
        """Without the ids that have no events. This is what a model is trained on: no row or column is empty."""
        return self if self.shape == (len(self.users), len(self.items)) else self._observed

    @cached_property
    def by_item(self) -> CSR:
        return self.by_user.transposed(self.item_counts)

    @cached_property
    def sequences(self) -> Sequences:
        return self.events.sequences(len(self.users), self.ordered)

    @cached_property
    def user_counts(self) -> Array:
        """The number of distinct items of each user."""
        return self.user_events if self.cells is self.events else tally(self.cells.users, len(self.users))

    @cached_property
    def item_counts(self) -> Array:
        return self.item_events if self.cells is self.events else tally(self.cells.items, len(self.items))

    @cached_property
    def item_ranks(self) -> Codes:
        """Each item's rank by its number of users: 0 for the most popular."""
        ranks = np.empty(len(self.items), np.int32)
        ranks[np.argsort(-self.item_counts, kind="stable")] = np.arange(len(ranks))
        return ranks

    @cached_property
    def scale(self) -> Scale:
        return Scale.of(self.cells.values)

    @property
    def has_order(self) -> bool:
        return self.ordered or self.events.times is not None

    @property
    def has_dislikes(self) -> bool:
        """Whether the values are likes and dislikes."""
        return self.kind == "ratings" and self.scale.is_binary

    def signs(self, values: Floats) -> Floats:
        """For ranking models: -1 for each of `values` that is a dislike, and 1 for any other."""
        return np.where(values < 0.5, np.float32(-1), np.float32(1)) if self.has_dislikes else np.ones_like(values)

    def liked_from(self, liked: float | None = None) -> float:
        """The least value that counts as liked: the one given, or the scale's own, or for counts any."""
        if liked is None:
            liked = -np.inf if self.kind == "counts" else self.scale.liked
        elif not liked <= self.scale.high + self.scale.step:
            raise SettingError(f"liked={liked} is past the top of the scale, {self.scale.high:g}. Give a rating.")
        return float(np.float32(liked))

    @property
    def notes(self) -> dict[str, Any]:
        """How the source was read, and in `repeats` how many events repeat an earlier pair."""
        repeated = len(self.events) - len(self.cells)
        return self.read_notes | ({"repeats": repeated} if repeated else {})

    @property
    def catalog(self) -> pd.DataFrame | None:
        """A row for each item, with any of the columns title, year, genres and imdb."""
        return self.item_features.catalog if self.item_features and self.item_features.catalog.shape[1] else None

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the events, whatever file they came from. Stored runs and searches are matched by it."""
        digest, replaced = self._digest(self.cells), self.cells is not self.events
        if replaced and (self.has_order or self.repeats):
            digest.update(self._digest(self.events.take(~self.events.is_latest)).hexdigest()[:16].encode())
        return str(digest.hexdigest()[:16])

    def to_frame(self) -> pd.DataFrame:
        """A row for each pair or, with `repeats`, each event: user, item, rating and, where known, time and type."""
        return self._frame(self.events if self.repeats else self.cells)

    def timeline(self, user: Id) -> pd.DataFrame:
        """Every event of one user, oldest first, with the columns of `to_frame` but user."""
        frame = self._frame(self.events.take(self.events.users == self.users.require(user)[0])).drop(columns="user")
        return frame.sort_values("time", kind="stable", ignore_index=True) if "time" in frame else frame

    def history(self, user: Id) -> pd.DataFrame:
        """Columns item and rating for one user: the highest rating first, then the most popular item."""
        items, values = self.by_user.row(self.users.require(user)[0])
        order = np.lexsort((-self.item_counts[items], -values))
        return pd.DataFrame({"item": self.items.values.take(items[order]), "rating": as_written(values[order])})

    def is_new(self, items: Iterable[Id]) -> Array:
        """Whether each item has no events here."""
        return np.asarray(np.append(self.item_events, 0)[self.items.find(items)] == 0)

    def titled(self, frame: pd.DataFrame, new: bool = False) -> pd.DataFrame:
        """`frame`, which has an `item` column, with any title, year and genres and, if asked, `is_new` as `new`."""
        frame = frame.assign(new=self.is_new(frame["item"])) if new else frame
        if self.catalog is None:
            return frame
        about = self.catalog.reindex(self.items.find(frame["item"])).filter(["title", "year", "genres"])
        return pd.concat([frame, about.set_axis(frame.index)], axis=1)

    def about(self, items: Iterable[Id]) -> pd.DataFrame:
        """Columns item and ratings (how many it has), with titles."""
        codes = self.items.require(items)
        return self.titled(pd.DataFrame({"item": self.items.values.take(codes), "ratings": self.item_counts[codes]}))

    def followed_by(self, later: Self) -> Self:
        """Where the codes stay and no pair repeats, the matrix is extended, which is quicker than building it anew."""
        joined, known = super().followed_by(later), len(self.events)
        codes = (np.array_equal(getattr(joined.events, side)[:known], getattr(self.events, side)) for side in _SIDES)
        if "by_user" in vars(self.observed) and self.observed.cells is self.events and all(codes):
            added = joined.take(slice(known, None)).events
            more = CSR.group(added.users, added.items, added.values, tally(added.users, len(joined.users)))
            by_user = self.observed.by_user.extended(more)
            if not has_repeats(by_user.indptr, by_user.indices, np.flatnonzero(more.counts), len(joined.items)):
                joined.events.known_distinct()
                vars(joined)["by_user"] = by_user
        return joined

    def filter(
        self,
        *,
        min_user: int | None = None,
        min_item: int | None = None,
        since: Any = None,
        until: Any = None,
        where: str | None = None,
        sample: float | None = None,
        seed: int = 42,
    ) -> Self:
        """The events that pass, without the users and items that lose all theirs.

        In this order: the events at or after `since` and before `until`; those that meet the condition `where`,
        in the syntax of `DataFrame.query`; those of a `sample` of the users (a share, or a number); and the
        k-core in which each user has `min_user` distinct items and each item `min_item` users.
        """
        dates = {name: date for name, date in (("since", since), ("until", until)) if date is not None}
        asked = {name: moments.as_text(moments.as_seconds(date, name)) for name, date in dates.items()}
        others = {"where": where or None, "sample": sample, "min_user": min_user or None, "min_item": min_item or None}
        if not (given := asked | {name: value for name, value in others.items() if value is not None}):
            return self
        kept = self.take(filters.between(self.events, since, until)) if dates else self
        if where:
            kept = kept.take(filters.matching(where, kept._columns()))
        if sample is not None:
            kept = kept.take(filters.sampled_users(kept.events, sample, seed))
        if min_user or min_item:
            kept = kept.take(filters.k_core(kept.events, min_user or 0, min_item or 0))
        if not len(kept.events):
            shown = ", ".join(f"{name}={value!r}" for name, value in given.items())
            raise DataError(f"No event of {self.name} passes {shown}. Loosen the filter.")
        users = np.flatnonzero((kept.user_events > 0) | (self.user_events == 0))
        items = np.flatnonzero((kept.item_events > 0) | (self.item_events == 0))
        return replace(kept, filters=(*self.filters, given)).renumbered(users, items).observed_first().with_own_tags()

    @property
    def natural_split(self) -> SplitBy:
        """The split that is used unless another is asked for."""
        return "time" if self.kind == "prices" or (self.kind == "counts" and self.spans_time) else "random"

    @cached_property
    def spans_time(self) -> bool:
        """Whether the events have more than one time."""
        return self.events.times is not None and len(self.events) > 0 and bool(np.ptp(self.events.times) > 0)

    def split(
        self, test: float | None = None, by: SplitBy | None = None, seed: int = 42, *, at: Any = None
    ) -> tuple[Self, Self]:
        """The training and the test set, which share their vocabularies.

        `by` is "random", "time", "last" (each user's last events), "new-items" or "new-users". Unset, it is "time"
        for prices and for counts with times, and otherwise "random". `test` is a share or, for "random" and "last",
        a whole number of events for each user; unset, it is 0.2, or 1 for "last". `at` cuts by time at a date.
        """
        rule = self.rule_for(test, by, seed, at)
        if at is None and round(rule.test * len(self)) == 0:
            return self, self.take(np.arange(0))
        return self._sides(*splits.split_masks(self.events, rule, self.repeats))

    def rule_for(self, test: float | None, by: SplitBy | None, seed: int, at: Any) -> SplitRule:
        """The rule that `split` follows for these arguments."""
        if at is not None and test is not None:
            raise SettingError("A split takes a test share or a date to cut at, not both. Leave one of them out.")
        by = by or ("time" if at is not None else self.natural_split)
        test = (1 if by == "last" else 0.2) if test is None else test
        return SplitRule(by, test, seed, None if at is None else moments.as_seconds(at, "at"))

    def fold(self, fold: int, folds: int, seed: int = 42) -> tuple[Self, Self]:
        """The training and the test set of one fold of a cross-validation. Every user stays in training."""
        rule = SplitRule("random", seed=seed)
        held_out = splits.fold_mask(self.events, fold, folds, seed, self.repeats)
        return self._sides(~held_out, held_out, replace(rule, test=1 / folds))

    def window(self, window: int, windows: int, test: float = 0.1) -> tuple[Self, Self]:
        """The training and the test set of one of several cuts in a row, each followed by `test` of the events."""
        if not (0 <= window < windows and 0 < windows * test < 1):
            raise SettingError(f"{windows} windows of {test:g} of the events each do not fit. Use fewer or shorter.")
        shares = [test * left for left in (windows - window, windows - window - 1) if left]
        start, *stop = splits.cut_moments(self.events, shares, self.repeats)
        if stop and stop[0] <= start:
            raise DataError("So many events have one time that a window is empty. Use fewer or longer windows.")
        log = self.take(filters.between(self.events, None, stop[0])) if stop else self
        return log._sides(*splits.split_masks(log.events, SplitRule("time", test, at=start), self.repeats))

    def validated_by(self, by: SplitBy | None) -> Self:
        """The same data, whose validation splits are of the kind `by`; unchanged for None."""
        if by is None or (self.split_rule and self.split_rule.by == by):
            return self
        marked = copy.copy(self)  # unlike `replace`, this keeps the views that are built already
        vars(marked).pop("_observed", None)
        vars(marked)["split_rule"] = SplitRule(by, 1 if by == "last" else 0.2)
        if by == "last" and not self.has_order:
            return replace(marked, ordered=True)
        return marked

    def _sides(self, train: Array, test: Array, rule: SplitRule) -> tuple[Self, Self]:
        ordered = self.ordered or (rule.by == "last" and self.events.times is None)
        training = replace(self.take(train), split_rule=rule, ordered=ordered)
        users, items = order_of(self.users, training.user_events), order_of(self.items, training.item_events)
        training = training.renumbered(users, items).with_own_tags()  # a side at a time, to hold fewer copies
        return training, replace(training, events=self.take(test).renumbered(users, items).events)

    def _columns(self, events: Events | None = None) -> dict[str, Callable[[], Any]]:
        """A reader for each column of some events, by default of all."""
        rows = self.events if events is None else events
        columns: dict[str, Callable[[], Any]] = {
            "user": lambda: self.users.values.take(rows.users),
            "item": lambda: self.items.values.take(rows.items),
            "rating": lambda: as_written(rows.values),
        }
        if (times := rows.times) is not None:
            columns["time"] = lambda: times.astype("datetime64[s]")
        if rows.types is not None:
            columns["type"] = lambda: rows.types
        if events is None:
            columns = {name: partial(rows.other.__getitem__, name) for name in rows.other} | columns
            for features, codes in ((self.item_features, rows.items), (self.user_features, rows.users)):
                for name, column in features.frame.items() if features else ():
                    columns.setdefault(name, partial(column.array.take, codes))
        return columns

    def _frame(self, events: Events) -> pd.DataFrame:
        return pd.DataFrame({name: read() for name, read in self._columns(events).items()})

    def _digest(self, events: Events) -> Any:
        """The digest of some events, with only their own ids, numbered in sorted order."""
        part = replace(self, events=events, user_features=None, item_features=None)
        users, items = order_of(part.users, part.user_events), order_of(part.items, part.item_events)
        part = part.renumbered(users[: part.shape[0]], items[: part.shape[1]])
        digest = hashlib.sha256(self.kind.encode())
        for ids in (part.users, part.items):
            digest.update("\0".join(ids.values.astype("str").tolist()).encode())
        for column in (part.events.users, part.events.items, events.values, events.times):
            if column is not None:
                digest.update(np.ascontiguousarray(column).data)
        return digest
