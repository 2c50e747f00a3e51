"""Top-N lists from a scorer, a block of users at a time: the users × items matrix is never built."""

from collections.abc import Iterator

import numpy as np

from factorscope.compute import memory
from factorscope.compute.csr import CSR
from factorscope.compute.pool import Pool, chunks
from factorscope.errors import SettingError
from factorscope.inference.candidates import CandidateFilter
from factorscope.inference.lists import Lists
from factorscope.inference.scorers.base import Scorer
from factorscope.inference.scorers.factors import Factors
from factorscope.kernels.arrays import Array, Codes, Floats
from factorscope.kernels.scoring import best_items

_MANY_USERS = 512  # for fewer, making shortlists costs more than it saves
_SHORTEST = 256
_NICHE_CANDIDATES = 200


def list_length(n: int, users: int, items: int) -> int:
    """`n`, or the number of items if that is less, once it is known to be a length that fits in memory."""
    if not isinstance(n, int | np.integer) or n < 1:
        raise SettingError(f"A list needs a length of 1 or more, not {n}.")
    n = min(n, items)
    memory.require(40 * users * n, f"{n:,} items for each of {users:,} users", "Ask for fewer at once.")
    return n


def top_n(scorer: Scorer, users: Codes, seen: CSR, candidates: CandidateFilter, n: int, pool: Pool) -> Lists:
    """The best `n` candidates for each of the scorer's `users`, without the items in that user's row of `seen`."""
    n = list_length(n, len(users), candidates.width)
    depth = min(max(n, _NICHE_CANDIDATES), candidates.width) if candidates.niche else n
    candidates = candidates.widened(scorer.width)
    if (own := scorer.top_n(users, seen, candidates, depth, pool)) is not None:
        return candidates.rerank(own, n) if candidates.niche else own
    lists = Lists.empty(len(users), n)

    def fill(rows: Array, among: Codes | None) -> Floats:
        """Make some users' lists from some of the items, or from all. Returns the lowest score in each list."""
        every = np.arange(scorer.width, dtype=np.int32)
        part, columns, masks, ties = scorer, every, candidates.masks, candidates.ties
        if among is not None:
            assert isinstance(scorer, Factors)
            part, masks, ties = scorer.only(among), masks[:1].take(among, 1), ties[among]
            columns = np.full_like(every, -1)
            columns[among] = every[: len(among)]

        def block(span: slice) -> Floats:
            these, shape = users[rows[span]], (span.stop - span.start, depth)
            best = Lists(np.full(shape, -1, np.int32), np.full(shape, -np.inf, np.float32))
            if len(users) == 1:
                _best_for_one(part.table(these)[0], seen.row(these[0])[0], masks, ties, best)
            else:
                best_items(part.table(these), these, seen.indptr, seen.indices, columns, masks, ties, *best)
            lowest = best.scores[:, -1].copy()
            best.scores[best.items < 0] = 0
            if among is not None:
                best.items[:] = among[best.items]  # a short list's lowest score is -inf, so it is made again
            lists.items[rows[span]], lists.scores[rows[span]] = candidates.rerank(best, n) if candidates.niche else best
            return lowest

        return np.concatenate([np.zeros(0, np.float32), *pool.map(block, chunks(len(rows), part.block))])

    rows = np.arange(len(users))
    if isinstance(scorer, Factors) and len(users) >= _MANY_USERS:
        lowest = np.full(len(users), -np.inf, np.float32)
        for among, bounds in shortlists(
            scorer, users, np.flatnonzero(candidates.masks[0] == 0), candidates.ties, depth
        ):
            # The lowest score of a user's first full list tells which shortlist is long enough for that user.
            due = rows[np.isneginf(lowest[rows]) | (lowest[rows] >= bounds[rows])]
            if len(due):
                lowest[due] = fill(due, among)
            if not len(rows := rows[lowest[rows] < bounds[rows]]):
                break
    fill(rows, None)
    return lists


def _best_for_one(scores: Floats, seen: Codes, masks: Floats, ties: Codes, best: Lists) -> None:
    """What the kernel `best_items` does, by sorting, so that one user's list does not wait for numba."""
    scores[seen[seen < len(scores)]] = -np.inf
    wanted, found = best.items.shape[1], np.zeros(0, np.int64)
    for mask in masks:
        items = np.flatnonzero((mask == 0) & (scores > -np.inf))
        if len(items) > wanted:
            items = items[scores[items] >= np.partition(scores[items], -wanted)[-wanted]]
        found = np.append(found, items[np.lexsort((ties[items], -scores[items]))])[:wanted]
    best.items[0, : len(found)], best.scores[0, : len(found)] = found, scores[found]


def shortlists(scorer: Factors, users: Codes, items: Array, ties: Codes, depth: int) -> Iterator[tuple[Codes, Floats]]:
    """Ever longer lists of the most promising items, each with a bound for each user on every other item's score.

    As p·q ≤ |p|·|q|, and the vectors of the long tail are short, most of a catalogue need never be scored.
    """
    user_norms, norms = _norms(scorer.P, users) * np.float32(1.001), _norms(scorer.Q, items)  # 0.1% for rounding
    order = np.lexsort((ties[items], -(scorer.item_bias[items] + user_norms.mean() * norms)))
    items, norms, biases = items[order].astype(np.int32), norms[order], scorer.item_bias[items[order]]
    base = np.float32(scorer.mean) + np.float32(scorer.unit) * scorer.user_bias[users]
    size = max(_SHORTEST, 4 * depth, len(items) // 64) if scorer.rank else 4 * depth
    while size < 0.7 * len(items):
        yield items[:size], base + np.float32(scorer.unit) * (biases[size:].max() + user_norms * norms[size:].max())
        size *= 2
    if 4 * depth < len(items) < 0.7 * scorer.width:
        yield items, np.full(len(users), np.finfo(np.float32).min)


def _norms(vectors: Floats, rows: Array) -> Floats:
    parts = (vectors[rows[some]] for some in chunks(len(rows), 8192))
    return np.concatenate([np.zeros(0, np.float32), *(np.sqrt(np.einsum("ik,ik->i", part, part)) for part in parts)])
