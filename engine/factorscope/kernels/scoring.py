"""Scores of pairs, and the best items in a table of scores."""

import numpy as np

from factorscope.kernels import heap
from factorscope.kernels.arrays import Array, Codes, Floats
from factorscope.kernels.jit import plain_kernel
from factorscope.kernels.rng import randint
from factorscope.kernels.simd import LANES, add, any_at_least, load, splat

_NEVER = np.float32(-np.inf)
_LOWEST = np.finfo(np.float32).min


@plain_kernel
def pair_scores(
    users: Codes, items: Codes, P: Floats, Q: Floats, user_bias: Floats, item_bias: Floats, out: Floats
) -> None:
    """b_u + b_i + p·q, less the terms of an unknown (-1) user or item.

    Sums are in float64, so that the order in which they are taken does not show in the result.
    """
    for n in range(len(users)):
        u, i = np.uint32(users[n]), np.uint32(items[n])
        score = np.float64(0)
        if users[n] >= 0 and items[n] >= 0:
            for f in range(P.shape[1]):
                score += np.float64(P[u, f]) * Q[i, f]
        if users[n] >= 0:
            score += user_bias[u]
        if items[n] >= 0:
            score += item_bias[i]
        out[n] = score


@plain_kernel
def shift(table: Floats, by_row: Floats, by_column: Floats) -> None:
    for row in range(table.shape[0]):
        offset = by_row[row]
        for column in range(table.shape[1]):
            table[row, column] += offset + by_column[column]


@plain_kernel
def random_scores(table: Floats, users: Codes, seed: int) -> None:
    for row in range(len(users)):
        for item in range(table.shape[1]):
            table[row, item] = np.float32(randint(seed, (int(np.int64(users[row])) << 32) + item, 2**24)) * np.float32(
                2**-24
            )


@plain_kernel
def best_items(
    table: Floats, users: Codes, seen_indptr: Array, seen: Codes, columns: Codes, masks: Floats, ties: Codes,
    items: Codes, scores: Floats,
) -> None:  # fmt: skip
    """Fill a row of `items` and `scores` for each row of `table`, best first, with items not seen.

    `columns` has the column of each item, or -1, and it is columns that are listed.
    A row of `masks` is 0 for the items that it allows and -inf for the others. Each is used only once the
    items of those before it have run out. Places that cannot be filled are left as they are. `table` is overwritten.
    """
    width, wanted = table.shape[1], items.shape[1]
    for row in range(len(users)):
        for n in range(seen_indptr[users[row]], seen_indptr[users[row] + 1]):
            if seen[n] < len(columns) and columns[np.uint32(seen[n])] >= 0:
                table[row, np.uint32(columns[np.uint32(seen[n])])] = _NEVER
        filled = 0
        for tier in range(len(masks)):
            best, best_scores = items[row, filled:], scores[row, filled:]
            size, floor, start = np.int64(0), _LOWEST, 0  # for a literal 0, `offer` would be compiled twice
            while start < width:
                while start + LANES < width and not any_at_least(
                    add(load(table, row * width + start), load(masks, tier * width + start)), splat(floor)
                ):
                    start += LANES
                for place in range(start, min(start + LANES, width)):
                    item = np.uint64(place)
                    if table[row, item] + masks[tier, item] >= floor:
                        size = heap.push(best_scores, best, size, table[row, item], place, ties)
                        if size == len(best):
                            floor = best_scores[0]
                start += LANES
            heap.sort(best_scores, best, size, ties)
            filled += int(size)
            if filled == wanted:
                break


@plain_kernel
def mark_hits(lists: Codes, users: Codes, indptr: Array, liked: Codes, owner: Codes, hits: Array) -> None:
    """Whether each listed item is in its user's row of `liked`. `owner` is work space: a -1 for each item."""
    for row in range(len(users)):
        for n in range(indptr[users[row]], indptr[users[row] + 1]):
            if liked[n] >= 0:
                owner[liked[n]] = row
        for place in range(lists.shape[1]):
            hits[row, place] = lists[row, place] >= 0 and owner[lists[row, place]] == row
