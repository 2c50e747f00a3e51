"""The one place where the ids that people write meet the row numbers that the engine uses."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from rapidfuzz import fuzz, process

from factorscope.errors import UnknownIdError
from factorscope.kernels.arrays import Array, Codes

Id: TypeAlias = int | str


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The distinct users or items of a table, sorted: all int64, or all text."""

    values: pd.Index
    noun: str  # "user" or "item", for messages

    def __len__(self) -> int:
        return len(self.values)

    def __contains__(self, wanted: Id) -> bool:
        return bool(self.find([wanted])[0] >= 0)

    def take(self, codes: Array) -> "Ids":
        return Vocabulary(self.values.take(codes), self.noun)

    def find(self, wanted: Id | Iterable[Id]) -> Codes:
        """The row number of each id, or -1. `"1"` finds `1` and the reverse; `"007"` is not `7`."""
        asked = as_index(wanted)
        if asked.dtype == self.values.dtype or not len(asked):
            return np.asarray(self.values.get_indexer(asked), np.int32)
        places, distinct = pd.factorize(asked, use_na_sentinel=False)
        spelt = distinct if distinct.dtype == "str" else pd.Index([_spell(one) for one in distinct], dtype="str")
        return np.asarray(self._as_text.get_indexer(spelt)[places], np.int32)

    @cached_property
    def _as_text(self) -> pd.Index:
        return self.values.astype("str")

    def as_stored(self, wanted: Id | Iterable[Id]) -> pd.Index:
        """The ids as the table spells them or, if any is unknown, as they were given."""
        codes = self.find(asked := as_index(wanted))
        return self.values.take(codes) if (codes >= 0).all() else asked

    def require(self, wanted: Id | Iterable[Id]) -> Codes:
        """Like `find`, but an unknown id is an error that names near matches."""
        asked = as_index(wanted)
        codes = self.find(asked)
        if (codes < 0).any():
            text = _spell(asked[np.argmin(codes)])
            known = self._as_text.tolist()
            near = process.extract(text, known, scorer=fuzz.ratio, processor=str.casefold, limit=3)
            names = ", ".join(repr(match[0]) for match in near)
            raise UnknownIdError(f"There is no {self.noun} {text!r} in the data. Nearest: {names}.")
        return codes


def as_index(ids: Any) -> pd.Index:
    """One id, or any collection of ids, as an index."""
    if isinstance(ids, str) or not isinstance(ids, Iterable):
        ids = [ids]
    return pd.Index(ids if hasattr(ids, "dtype") else list(ids))


def _spell(value: Any) -> str:
    # pandas turns a column of whole numbers into floats at the first hole.
    whole = isinstance(value, Real) and float(value).is_integer()
    return str(int(value)) if whole else str(value)
