"""Top-N lists, a block of users at a time: the users × items matrix is never built."""

import re
from dataclasses import dataclass
from typing import NamedTuple, TypedDict

import numpy as np

from factorscope import memory
from factorscope.arrays import Array, Codes, Floats, Rows
from factorscope.errors import DataError, SettingError
from factorscope.kernels.scoring import best_items
from factorscope.pool import Pool, chunks
from factorscope.ratings import Ratings
from factorscope.scorers.base import Scorer

_DIAL_CANDIDATES = 200
_DIAL_REACH = 1.2  # at the end of the dial, fame counts a little more than score


class ListOptions(TypedDict, total=False):
    """What shapes a list, in `recommend`, `recommend_for` and `evaluate` alike."""

    genre: str | None  # only this genre
    years: tuple[int | None, int | None] | None  # only these years, both ends included
    min_ratings: int | None  # items with fewer ratings come only after the others run out
    niche: float  # from -1 (lean to the popular) through 0 (as scored) to 1 (lean to the little known)


class Lists(NamedTuple):
    """A row for each user, best first. Where the unseen items have run out, the item is -1."""

    items: Codes
    scores: Floats


@dataclass(frozen=True)
class Shelf:
    """The items that a list may hold, and the order in which it turns to them."""

    gates: Floats  # for each tier, 0 for its items and -inf for the others
    ties: Codes  # of equal scores, the most rated item comes first
    fame: Array
    niche: float

    @classmethod
    def of(
        cls,
        train: Ratings,
        genre: str | None = None,
        years: tuple[int | None, int | None] | None = None,
        min_ratings: int | None = None,
        niche: float = 0.0,
    ) -> "Shelf":
        if not -1 <= niche <= 1:
            raise SettingError(f"niche must be from -1 (popular) to 1 (niche), not {niche}.")
        counts = train.item_counts
        allowed = np.ones(len(counts), bool)
        if genre:
            allowed &= _in_genre(train, genre)
        if years:
            allowed &= _in_years(train, *years)
        known = counts >= (min_ratings or 0)
        tiers = [tier for tier in (allowed & known, allowed & ~known) if tier.any()] or [allowed]
        gates = np.where(tiers, np.float32(0), np.float32(-np.inf))
        return cls(gates, train.item_ranks, np.log(counts), niche)

    def pick(self, table: Floats, users: Codes, seen: Rows, n: int) -> Lists:
        """The best `n` unseen items of each row of scores. `table` is overwritten."""
        depth = min(max(_DIAL_CANDIDATES, n), table.shape[1]) if self.niche else n
        lists = Lists(np.full((len(users), depth), -1, np.int32), np.zeros((len(users), depth), np.float32))
        best_items(table, users, seen.starts, seen.columns, self.gates, self.ties, *lists)
        return self._lean(lists, n) if self.niche else lists

    def _lean(self, candidates: Lists, n: int) -> Lists:
        """Trade score against fame among the best candidates. Both are standardized, so any model will do."""
        listed = candidates.items >= 0
        score, fame = (_standard(values, listed) for values in (candidates.scores, self.fame[candidates.items]))
        worth = score - _DIAL_REACH * self.niche * fame
        tier = np.where(listed, self.gates[0][candidates.items] < 0, 2)
        order = np.lexsort((-worth, tier))[:, :n]
        return Lists(*(np.take_along_axis(column, order, axis=1) for column in candidates))


def top_n(scorer: Scorer, users: Codes, seen: Rows, shelf: Shelf, n: int, pool: Pool) -> Lists:
    if n < 1:
        raise SettingError(f"A list needs a length of 1 or more, not {n}.")
    n = min(n, scorer.width)
    memory.require(40 * len(users) * n, f"{n:,} items for each of {len(users):,} users", "Ask for fewer at once.")
    lists = Lists(np.empty((len(users), n), np.int32), np.empty((len(users), n), np.float32))

    def fill(block: slice) -> None:
        lists.items[block], lists.scores[block] = shelf.pick(scorer.table(users[block]), users[block], seen, n)

    pool.map(fill, chunks(len(users), scorer.block))
    return lists


def _standard(values: Array, listed: Array) -> Array:
    count = np.maximum(listed.sum(axis=1, keepdims=True), 1)
    centred = (values - (values * listed).sum(axis=1, keepdims=True) / count) * listed
    return np.asarray(centred / (np.sqrt((centred**2).sum(axis=1, keepdims=True) / count) + 1e-12))


def _in_genre(train: Ratings, genre: str) -> Array:
    if train.catalog is None or "genres" not in train.catalog:
        raise DataError("This data has no genres to filter by. Load it with an items table that has them.")
    genres = train.catalog["genres"].fillna("")
    found = genres.str.contains(rf"(?:^|\|){re.escape(genre.strip())}(?:\||$)", case=False).to_numpy(bool)
    if not found.any():
        names = sorted({name for joined in genres.unique() for name in joined.split("|") if name})
        raise SettingError(f"There is no genre {genre!r}. The genres are: {', '.join(names[:40])}.")
    return np.asarray(found)


def _in_years(train: Ratings, first: int | None, last: int | None) -> Array:
    if train.catalog is None or "year" not in train.catalog:
        raise DataError("This data has no years to filter by. Load it with an items table that has them.")
    low, high = -np.inf if first is None else first, np.inf if last is None else last
    if low > high:
        raise SettingError(f"The years run backwards, from {first} to {last}. Put the earlier one first.")
    years = train.catalog["year"].to_numpy(np.float64, na_value=np.nan)
    return np.asarray((years >= low) & (years <= high))
