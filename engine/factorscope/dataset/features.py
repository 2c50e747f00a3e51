"""What is known about items or users apart from their events."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from factorscope.kernels.arrays import Array

# Categories and free text are strings, and so are tags, joined by "|". A vector column holds float32 arrays.
# An "unused" column is kept to be shown or filtered by, and no model learns from it.
FeatureKind: TypeAlias = Literal["category", "tags", "number", "date", "text", "vector", "unused"]


@dataclass(frozen=True, eq=False)
class Features:
    """A table whose row r describes the user or item with code r. Where nothing is known, a row is all missing."""

    frame: pd.DataFrame
    kinds: dict[str, FeatureKind] = field(default_factory=dict)  # of each column
    title: str | None = None  # the column to show as a name
    group: str | None = None  # the column to show as genres; the first tag is the primary one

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

    def take(self, codes: Array) -> "Features":
        """The rows with these codes. A code of -1 gives a row that is all missing."""
        return replace(self, frame=self.frame.reindex(codes).reset_index(drop=True))

    def updated(self, newer: "Features") -> "Features":
        """Both tables, which use the same codes, as one. Where both have a value, `newer`'s is kept."""
        kinds = newer.kinds | self.kinds
        frame = newer.frame.combine_first(self.frame)[list(dict.fromkeys([*self.frame, *newer.frame]))]
        return Features(frame, kinds, self.title or newer.title, self.group or newer.group)
