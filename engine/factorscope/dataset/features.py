"""What is known about items or users apart from their events."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from factorscope.dataset.events import Events
from factorscope.dataset.vocabulary import Vocabulary
from factorscope.errors import DataError
from factorscope.kernels.arrays import Array

# Categories and free text are strings, and so are tags, joined by "|". A vector column holds float32 arrays.
# An "unused" column is kept to be shown or filtered by, and no model learns from it.
type FeatureKind = Literal["category", "tags", "number", "date", "text", "vector", "unused"]
USER_TAGS = "user_tags"  # the column that `Features.user_tags` fills


@dataclass(frozen=True, eq=False)
class Features:
    """A table whose row r describes the user or item with code r. Where nothing is known, a row is all missing."""

    frame: pd.DataFrame
    kinds: dict[str, FeatureKind] = field(default_factory=dict)  # of each column
    title: str | None = None  # the column to show as a name
    group: str | None = None  # the column to show as genres; the first tag is the primary one
    # Rows of user, item, tag and time, by id. They are events, so a split may learn only from its own: see `tagged`.
    user_tags: pd.DataFrame | None = None

    @cached_property
    def described(self) -> Array:
        """Whether each row has a feature that a model can learn from."""
        used = [name for name, kind in self.kinds.items() if kind != "unused"]
        return np.asarray(self.frame[used].notna().any(axis=1).to_numpy(bool))

    @cached_property
    def catalog(self) -> pd.DataFrame:
        """The columns that lists show or match by, under fixed names: any of title, year, genres and imdb."""
        sources = {"title": self.title, "year": "year", "genres": self.group, "imdb": "imdb"}
        columns = {shown: self.frame[name] for shown, name in sources.items() if name in self.frame}
        return pd.DataFrame(columns, self.frame.index)

    @property
    def categories(self) -> list[str]:
        """The columns whose values come from a fixed set: the group, then the other categories and tags."""
        others = [name for name, kind in self.kinds.items() if kind in ("category", "tags") and name != self.group]
        return [self.group, *others] if self.group else others

    @property
    def summary(self) -> str:
        """Each column with its kind, such as "name (text, the title), price (number)"."""
        roles = {self.group: ", the group", self.title: ", the title"}
        return ", ".join(f"{name} ({kind}{roles.get(name, '')})" for name, kind in self.kinds.items())

    def coverage(self) -> pd.DataFrame:
        """A row for each column: its kind, its role (title or group), and how much of the table it describes.

        `coverage` is the share of rows with a value. `distinct` counts the values or tags, or a vector's dimensions.
        """
        rows, roles = [], {self.group: "group", self.title: "title"}
        for name, kind in self.kinds.items():
            values = self.frame[name].dropna()
            if values.dtype == object:
                distinct = len(values.iloc[0]) if len(values) else 0
            else:
                distinct = len(self.values_of(name)) if kind == "tags" else values.nunique()
            rows.append((name, kind, roles.get(name, ""), len(values) / len(self.frame), distinct))
        return pd.DataFrame(rows, columns=["column", "kind", "role", "coverage", "distinct"])

    def values_of(self, name: str) -> pd.Series:
        """How many rows have each value of a category, or each tag, from the commonest down."""
        values = self.frame[name].dropna()
        return (values.str.split("|").explode() if self.kinds[name] == "tags" else values).value_counts()

    def tagged(self, users: Vocabulary, items: Vocabulary, events: Events) -> Features:
        """With a column of those `user_tags` that belong to `events`, each item's commonest first.

        A tag belongs to them if its user has an event with its item, and it is no later than the last event. Any
        other tag would tell of a held-out event, or of the future.
        """
        if (tags := self.user_tags) is None:
            return self
        by_user, by_item = (
            vocabulary.find(tags[name].cat.categories)[tags[name].cat.codes].astype(np.int64)
            for vocabulary, name in ((users, "user"), (items, "item"))
        )
        theirs = np.flatnonzero(np.isin(events.users, by_user))
        pairs = events.users[theirs].astype(np.int64) * len(items) + events.items[theirs]
        kept = (by_item >= 0) & np.isin(by_user * len(items) + by_item, pairs)
        if events.times is not None and len(events):
            kept &= tags["time"].to_numpy() <= events.times.max()
        counts = pd.DataFrame({"item": by_item[kept], "tag": tags["tag"].array[kept]}).value_counts(sort=False)
        ranked = counts.sort_index().sort_values(ascending=False, kind="stable").reset_index()
        column = (ranked["tag"] + "|").astype(object).groupby(ranked["item"]).sum().astype("str").str[:-1]
        frame = self.frame.assign(**{USER_TAGS: column})
        return replace(self, frame=frame, kinds=self.kinds | {USER_TAGS: "tags"})

    def take(self, codes: Array) -> Features:
        """The rows with these codes. A code of -1 gives a row that is all missing."""
        return replace(self, frame=self.frame.reindex(codes).reset_index(drop=True))

    def updated(self, newer: Features) -> Features:
        """Both tables, which use the same codes, as one. Where both have a value, `newer`'s is kept.

        `newer` may describe held-out events, so its users' tags are left out.
        """
        added = newer.frame if newer.user_tags is None else newer.frame.drop(columns=USER_TAGS)
        kinds = self.kinds | {name: newer.kinds[name] for name in added if name not in self.kinds}
        for name in added.columns.intersection(self.frame.columns):
            if len({_form(column) for column in (self.frame[name], added[name])} - {None}) > 1:
                raise DataError(
                    f"The column {name} holds {_form(self.frame[name])} in one table and {_form(added[name])} in the "
                    "other. Read both alike, with --item-features or --user-features."
                )
        frame = added.combine_first(self.frame)[list(kinds)]
        return Features(frame, kinds, self.title or newer.title, self.group or newer.group, self.user_tags)


def _form(column: pd.Series) -> str | None:
    """What a column's values are, in words; None if it has none."""
    if not len(values := column.dropna()):
        return None
    if isinstance(values.iloc[0], np.ndarray):
        return f"vectors of {len(values.iloc[0])} numbers"
    return {"O": "text", "M": "dates"}.get(values.dtype.kind, "numbers")
