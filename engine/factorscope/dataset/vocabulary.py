"""The one place where the ids that people write meet the codes (row numbers) that the engine uses."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
lazy from rapidfuzz import fuzz, process

from factorscope.errors import UnknownIdError
from factorscope.kernels.arrays import Array, Codes

type Id = int | str

_MANY_IDS, _MOST_SCANS = 20_000, 20


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The distinct ids of users or of items: all int64, or all text. An id's position is its code."""

    values: pd.Index
    noun: str  # "user" or "item", for messages

    def __len__(self) -> int:
        return len(self.values)

    def __contains__(self, wanted: Id) -> bool:
        return bool(self.find([wanted])[0] >= 0)

    def take(self, codes: Array | slice) -> Vocabulary:
        return Vocabulary(self.values[codes], self.noun)

    def extended(self, ids: pd.Index) -> Vocabulary:
        """With those of `ids` that it lacks appended, sorted. Every existing code keeps its meaning."""
        if not len(new := ids[self.find(ids) < 0].unique()):
            return self
        if new.dtype == self.values.dtype:
            return Vocabulary(self.values.append(new[sorted_order(new)]), self.noun)
        return Vocabulary(self._as_text.append((text := new.astype("str"))[sorted_order(text)]), self.noun)

    @cached_property
    def sorted_codes(self) -> Array:
        """The codes in the order of their ids."""
        return sorted_order(self.values)

    def find(self, wanted: Id | Iterable[Id]) -> Codes:
        """The code of each id, or -1.

        `"1"` finds `1` and the reverse, but `"007"` is not `7`. Composed and decomposed accents find each other.
        """
        if wanted is self.values:
            return np.arange(len(self), dtype=np.int32)
        asked = as_index(wanted)
        if len(asked) == 1 and len(self) > _MANY_IDS and (code := self._scan(asked[0])) is not None:
            return np.array([code], np.int32)
        if asked.dtype == self.values.dtype or not len(asked):
            codes = np.array(self.values.get_indexer(asked), np.int32)
        else:
            places, distinct = pd.factorize(asked, use_na_sentinel=False)
            spelt = distinct if distinct.dtype == "str" else pd.Index([_spell(one) for one in distinct], dtype="str")
            codes = np.array(self._as_text.get_indexer(spelt)[places], np.int32)
        if asked.dtype == self.values.dtype == "str" and len(missed := np.flatnonzero(codes < 0)):
            missed = missed[~asked[missed].str.isascii()]
            if len(missed):
                found = self._normalized.reindex(asked[missed].str.normalize("NFC"), fill_value=-1)
                codes[missed] = found.to_numpy()
        return codes

    def as_stored(self, wanted: Id | Iterable[Id]) -> pd.Index:
        """The ids as the vocabulary spells them or, if any is unknown, as they were given."""
        codes = self.find(asked := as_index(wanted))
        return self.values.take(codes) if (codes >= 0).all() else asked

    def require(self, wanted: Id | Iterable[Id]) -> Codes:
        """Like `find`, but an unknown id is an error that names near matches."""
        codes = self.find(asked := as_index(wanted))
        if (codes < 0).any():
            raise self.unknown(asked[np.argmin(codes)])
        return codes

    def unknown(self, wanted: Id, advice: str = "") -> UnknownIdError:
        """The error for an id that is not here."""
        text = _spell(wanted)
        near = process.extract(text, self._as_text.tolist(), scorer=fuzz.ratio, processor=str.casefold, limit=3)
        names = ", ".join(repr(match[0]) for match in near)
        return UnknownIdError(f"There is no {self.noun} {text!r} in the data. Nearest: {names}. {advice}".strip())

    def _scan(self, wanted: Id) -> int | None:
        """One id's code, found without the hash table, which takes as long to build as some dozens of scans."""
        vars(self)["_scans"] = scans = vars(self).get("_scans", 0) + 1
        text = _spell(wanted)
        if scans > _MOST_SCANS or not text.isascii():
            return None
        if self.values.dtype == "str":
            equal = self.values == text
        elif re.fullmatch(r"0|-?[1-9]\d{0,18}", text):
            equal = self.values.to_numpy() == int(text)
        else:
            return -1
        return int(equal.argmax()) if equal.any() else -1

    @cached_property
    def _as_text(self) -> pd.Index:
        return self.values.astype("str")

    @cached_property
    def _normalized(self) -> pd.Series:
        codes = pd.Series(np.arange(len(self)), self.values.str.normalize("NFC"))
        return codes[~codes.index.duplicated()]


def sorted_order(ids: pd.Index) -> Array:
    """The positions that sort some ids. Shorter text comes first, so that numbers keep their order as text."""
    order = np.arange(len(ids)) if ids.is_monotonic_increasing else np.asarray(ids.argsort())
    return order[np.argsort(ids.str.len().to_numpy()[order], kind="stable")] if ids.dtype == "str" else order


def as_index(ids: Any) -> pd.Index:
    """One id, or any collection of ids, as an index."""
    if isinstance(ids, str) or not isinstance(ids, Iterable):
        ids = [ids]
    return pd.Index(ids if hasattr(ids, "dtype") else list(ids))


def _spell(value: Any) -> str:
    # pandas turns a column of whole numbers into floats at the first missing value.
    whole = isinstance(value, Real) and float(value).is_integer()
    return str(int(value)) if whole else str(value)
