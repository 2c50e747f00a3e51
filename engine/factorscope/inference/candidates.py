"""Which items a list may hold."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, TypedDict, Unpack

import numpy as np
import pandas as pd

from factorscope.dataset.ratings import Ratings
from factorscope.dataset.vocabulary import Id, as_index
from factorscope.errors import DataError, SettingError
from factorscope.inference.lists import Lists
from factorscope.kernels.arrays import Array, Codes, Floats

_NICHE_WEIGHT = 1.2  # at niche=1, popularity counts a little more than the score does


class ListOptions(TypedDict, total=False):
    """What shapes a list, in `recommend`, `recommend_for`, `similar` and `evaluate` alike."""

    only: Id | Iterable[Id] | None  # an allow list; it may name items that have no training events
    exclude: Id | Iterable[Id] | None  # a deny list
    include_seen: bool | None  # whether the user's own items may be listed; unset, only if the data has `repeats`
    genre: str | Iterable[str] | None  # only items of this genre, or of any of these
    having: Mapping[str, Any] | None  # for some feature columns, the value or values that an item must have
    years: int | tuple[int | None, int | None] | None  # only this year, or these, both ends included
    min_ratings: int | None  # items with fewer ratings come only after the others run out
    niche: float  # from -1 (favour the popular) through 0 (as scored) to 1 (favour the little known)


def plain_options(options: ListOptions) -> dict[str, Any]:
    """The options that are set, as JSON values that are equal for equal options."""
    plain: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    lists = {name: sorted(as_index(plain[name]).astype("str")) for name in ("only", "exclude") if name in plain}
    return plain | lists


@dataclass(frozen=True)
class CandidateFilter:
    """The items that a list may hold, in tiers: a list turns to the next tier only when one has run out."""

    masks: Floats  # a row for each tier, with 0 for its items and -inf for the others
    ties: Codes  # each item's popularity rank, which orders equal scores
    log_popularity: Array
    niche: float = 0.0
    include_seen: bool = False

    @classmethod
    def of(cls, train: Ratings, new_items: bool = False, **options: Unpack[ListOptions]) -> CandidateFilter:
        """`new_items` lets in the items that have features but no events; `only` lets in those that it names.

        The filter spans the items with events or, if it lets in any other, the whole vocabulary.
        """
        if unknown := options.keys() - ListOptions.__annotations__.keys():
            raise TypeError(f"There is no list option {min(unknown)!r}.")
        if not -1 <= (niche := options.get("niche", 0.0)) <= 1:
            raise SettingError(f"niche must be from -1 (popular) to 1 (niche), not {niche}.")
        counts, features = train.item_counts, train.item_features
        described = features.described if features else np.zeros(len(counts), bool)
        allowed = (counts > 0) | (described & new_items)
        if (only := options.get("only")) is not None and not (allowed := _among(train, only)).any():
            raise DataError(f"None of the allowed items is in the data, whose ids look like {train.items.values[0]}.")
        if (exclude := options.get("exclude")) is not None:
            allowed &= ~_among(train, exclude)
        if genre := options.get("genre"):
            if train.catalog is None or "genres" not in train.catalog:
                raise DataError("This data has no genres to filter by. Load it with an items table that has them.")
            allowed &= _tagged(train.catalog["genres"], genre, "genre")
        for name, wanted in (options.get("having") or {}).items():
            if features is None or name not in features.frame:
                known = f"It has: {', '.join(features.frame)}." if features else "Load it with an items table."
                raise SettingError(f"This data has no item feature {name!r}. {known}")
            allowed &= _tagged(features.frame[name].astype("str"), wanted, name)
        if years := options.get("years"):
            allowed &= _in_years(train, years)
        # An allowed item of which nothing at all is known has no meaningful score, so it comes last.
        tier = np.where((counts > 0) | described, counts < (options.get("min_ratings") or 0), 2)
        width = len(counts) if allowed[train.shape[1] :].any() else train.shape[1]
        tiers = [mask for number in range(3) if (mask := (allowed & (tier == number))[:width]).any()]
        masks = np.where(tiers or [allowed[:width]], np.float32(0), np.float32(-np.inf))
        include_seen = train.repeats if (asked := options.get("include_seen")) is None else asked
        return cls(masks, train.item_ranks[:width], np.log(np.maximum(counts[:width], 0.5)), niche, include_seen)

    @property
    def width(self) -> int:
        return len(self.ties)

    @property
    def is_empty(self) -> bool:
        return not (self.masks == 0).any()

    def widened(self, width: int) -> CandidateFilter:
        """For a scorer of at least `width` items. Those that the filter did not span are not allowed."""
        if (more := width - self.width) <= 0:
            return self
        masks = np.pad(self.masks, ((0, 0), (0, more)), constant_values=-np.inf)
        ties = np.append(self.ties, np.arange(self.width, width, dtype=np.int32))
        return replace(self, masks=masks, ties=ties, log_popularity=np.pad(self.log_popularity, (0, more)))

    def rerank(self, candidates: Lists, n: int) -> Lists:
        """The best `n` once score is traded against popularity. Both are standardized, so any model will do."""
        listed = candidates.items >= 0
        score = _standardized(candidates.scores, listed)
        popularity = _standardized(self.log_popularity[candidates.items], listed)
        tier = np.where(listed, self.masks[0][candidates.items] < 0, 2)
        order = np.lexsort((_NICHE_WEIGHT * self.niche * popularity - score, tier))[:, :n]
        return Lists(np.take_along_axis(candidates.items, order, 1), np.take_along_axis(candidates.scores, order, 1))


def _standardized(values: Array, listed: Array) -> Array:
    count = np.maximum(listed.sum(axis=1, keepdims=True), 1)
    centred = (values - (values * listed).sum(axis=1, keepdims=True) / count) * listed
    return np.asarray(centred / (np.sqrt((centred**2).sum(axis=1, keepdims=True) / count) + 1e-12))


def _among(train: Ratings, items: Id | Iterable[Id]) -> Array:
    if isinstance(items, pd.DataFrame):
        raise SettingError("A list of items is a collection of ids. Give the DataFrame's column of ids.")
    mask, codes = np.zeros(len(train.items), bool), train.items.find(items)
    mask[codes[codes >= 0]] = True
    return mask


def _tagged(column: pd.Series, wanted: Any, noun: str) -> Array:
    """Which rows of a column of categories, or of tags joined by "|", have any of the wanted values."""
    tags, mask = column.fillna(""), np.zeros(len(column), bool)
    for one in as_index(wanted).astype("str"):
        found = tags.str.contains(rf"(?:^|\|){re.escape(one.strip())}(?:\||$)", case=False).to_numpy(bool)
        if not found.any():
            names = sorted({name for joined in tags.unique() for name in joined.split("|") if name})
            raise SettingError(f"There is no {noun} {one!r}. There are: {', '.join(names[:40])}.")
        mask |= found
    return mask


def _in_years(train: Ratings, span: object) -> Array:
    match (span, span) if isinstance(span, Real) else span:
        case (Real() | None as first, Real() | None as last):
            low, high = -np.inf if first is None else float(first), np.inf if last is None else float(last)
        case _:
            raise SettingError(f"years is a year or a pair, such as 1995 or (1990, 1999), not {span!r}.")
    if train.catalog is None or "year" not in train.catalog:
        raise DataError("This data has no years to filter by. Load it with an items table that has them.")
    if low > high:
        raise SettingError(f"The years run backwards, from {first} to {last}. Put the earlier one first.")
    years = train.catalog["year"].to_numpy(np.float64, na_value=np.nan)
    return np.asarray((years >= low) & (years <= high))
