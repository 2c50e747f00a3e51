"""Top-N lists, a block of users at a time: the users × items matrix is never built."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple, TypedDict

import numpy as np

from factorscope.compute import memory
from factorscope.compute.pool import Pool, chunks
from factorscope.dataset.ratings import Ratings
from factorscope.errors import DataError, SettingError
from factorscope.inference.scorers.base import Scorer
from factorscope.inference.scorers.factors import Factors
from factorscope.kernels.arrays import CSR, Array, Codes, Floats
from factorscope.kernels.scoring import best_items

_MANY_USERS = 512  # for fewer, making shortlists costs more than it saves
_SHORTEST = 256
_DIAL_CANDIDATES = 200
_DIAL_REACH = 1.2  # at the end of the dial, fame counts a little more than score


class ListOptions(TypedDict, total=False):
    """What shapes a list, in `recommend`, `recommend_for` and `evaluate` alike."""

    genre: str | None  # only this genre
    years: int | tuple[int | None, int | None] | None  # only this year, or these, both ends included
    min_ratings: int | None  # items with fewer ratings come only after the others run out
    niche: float  # from -1 (lean to the popular) through 0 (as scored) to 1 (lean to the little known)


class Lists(NamedTuple):
    """A row for each user, best first. Where the unseen items have run out, the item is -1."""

    items: Codes
    scores: Floats


@dataclass(frozen=True)
class CandidateFilter:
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
        years: int | tuple[int | None, int | None] | None = None,
        min_ratings: int | None = None,
        niche: float = 0.0,
    ) -> "Shelf":
        if not -1 <= niche <= 1:
            raise SettingError(f"niche must be from -1 (popular) to 1 (niche), not {niche}.")
        counts = train.item_counts
        allowed = np.ones(len(counts), bool)
        if genre:
            if not isinstance(genre, str):
                raise SettingError(f"genre is one name, such as 'Drama', not {genre!r}.")
            allowed &= _in_genre(train, genre)
        if years:
            allowed &= _in_years(train, years)
        known = counts >= (min_ratings or 0)
        tiers = [tier for tier in (allowed & known, allowed & ~known) if tier.any()] or [allowed]
        gates = np.where(tiers, np.float32(0), np.float32(-np.inf))
        return cls(gates, train.item_ranks, np.log(counts), niche)

    @property
    def is_empty(self) -> bool:
        return not (self.gates == 0).any()

    def lean(self, candidates: Lists, n: int) -> Lists:
        """Trade score against fame among the best candidates. Both are standardized, so any model will do."""
        listed = candidates.items >= 0
        score, fame = (_standard(values, listed) for values in (candidates.scores, self.fame[candidates.items]))
        tier = np.where(listed, self.gates[0][candidates.items] < 0, 2)
        order = np.lexsort((_DIAL_REACH * self.niche * fame - score, tier))[:, :n]
        return Lists(np.take_along_axis(candidates.items, order, 1), np.take_along_axis(candidates.scores, order, 1))


def top_n(scorer: Scorer, users: Codes, seen: CSR, shelf: CandidateFilter, n: int, pool: Pool) -> Lists:
    if not isinstance(n, int | np.integer) or n < 1:
        raise SettingError(f"A list needs a length of 1 or more, not {n}.")
    depth = min(max(n, _DIAL_CANDIDATES) if shelf.niche else n, scorer.width)
    n = min(n, scorer.width)
    memory.require(40 * len(users) * n, f"{n:,} items for each of {len(users):,} users", "Ask for fewer at once.")
    lists = Lists(np.empty((len(users), n), np.int32), np.empty((len(users), n), np.float32))

    def fill(rows: Array, among: Codes | None) -> Floats:
        """List for some users from some of the items, or from all. Returns the score that it took to get in."""
        every = np.arange(scorer.width, dtype=np.int32)
        part, columns, gates, ties = scorer, every, shelf.gates, shelf.ties
        if among is not None:
            assert isinstance(scorer, Factors)
            part, gates, ties = scorer.only(among), gates[:1].take(among, 1), ties[among]
            columns = np.full_like(every, -1)
            columns[among] = every[: len(among)]

        def block(span: slice) -> Floats:
            these, shape = users[rows[span]], (span.stop - span.start, depth)
            best = Lists(np.full(shape, -1, np.int32), np.full(shape, -np.inf, np.float32))
            best_items(part.table(these), these, seen.starts, seen.columns, columns, gates, ties, *best)
            floor = best.scores[:, -1].copy()
            best.scores[best.items < 0] = 0
            if among is not None:
                best.items[:] = among[best.items]  # a short list has no floor, and is made again
            lists.items[rows[span]], lists.scores[rows[span]] = shelf.lean(best, n) if shelf.niche else best
            return floor

        return np.concatenate([np.zeros(0, np.float32), *pool.map(block, chunks(len(rows), part.block))])

    rows = np.arange(len(users))
    if isinstance(scorer, Factors) and len(users) >= _MANY_USERS:
        floors = np.full(len(users), -np.inf, np.float32)
        for among, ceilings in shortlists(scorer, users, np.flatnonzero(shelf.gates[0] == 0), shelf.ties, depth):
            # A user's first full list has a floor, and that tells which shortlist is long enough for them.
            due = rows[np.isneginf(floors[rows]) | (floors[rows] >= ceilings[rows])]
            if len(due):
                floors[due] = fill(due, among)
            if not len(rows := rows[floors[rows] < ceilings[rows]]):
                break
    fill(rows, None)
    return lists


def shortlists(scorer: Factors, users: Codes, items: Array, ties: Codes, depth: int) -> Iterator[tuple[Codes, Floats]]:
    """Ever longer lists of the most promising items, each with a score for each user that no other item reaches.

    As p·q ≤ |p|·|q|, and the vectors of a long tail are short, most of a catalogue need never be scored.
    """
    reach, lengths = _lengths(scorer.P, users) * np.float32(1.001), _lengths(scorer.Q, items)  # 0.1% for rounding
    order = np.lexsort((ties[items], -(scorer.item_bias[items] + reach.mean() * lengths)))
    items, lengths, biases = items[order].astype(np.int32), lengths[order], scorer.item_bias[items[order]]
    base = np.float32(scorer.mean) + np.float32(scorer.unit) * scorer.user_bias[users]
    size = max(_SHORTEST, 4 * depth, len(items) // 64) if scorer.rank else 4 * depth
    while size < 0.7 * len(items):
        yield items[:size], base + np.float32(scorer.unit) * (biases[size:].max() + reach * lengths[size:].max())
        size *= 2
    if 4 * depth < len(items) < 0.7 * scorer.width:
        yield items, np.full(len(users), np.finfo(np.float32).min)


def _lengths(vectors: Floats, rows: Array) -> Floats:
    parts = (vectors[rows[some]] for some in chunks(len(rows), 8192))
    return np.concatenate([np.zeros(0, np.float32), *(np.sqrt(np.einsum("ik,ik->i", part, part)) for part in parts)])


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
