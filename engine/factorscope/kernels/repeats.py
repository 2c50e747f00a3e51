"""Finding the events that have the same user and item, in linear time and with no table of all pairs."""

import numpy as np

from factorscope.kernels.arrays import Array, Codes
from factorscope.kernels.jit import kernel


@kernel
def point_to_latest(indptr: Array, items: Codes, rows: Codes, width: int, times: Array, latest: Codes) -> int:
    """Set `latest[row]` to the row of the latest event of the same pair, and return the number of repeats.

    `indptr`, `items` and `rows` are the events grouped by user, in order of row. The latest is the one with the
    highest time and then the highest row; `times` may be empty. Only users with a repeat are written.
    """
    owner, newest, repeats = np.full(width, -1, np.int32), np.empty(width, np.int32), 0
    for user in range(len(indptr) - 1):
        before = repeats
        for n in range(np.uint64(indptr[user]), np.uint64(indptr[user + 1])):
            item, row = np.uint32(items[n]), rows[n]
            if owner[item] != user:
                owner[item], newest[item] = user, row
                continue
            repeats += 1
            if len(times) == 0 or times[row] >= times[newest[item]]:
                newest[item] = row
        if repeats > before:
            for n in range(indptr[user], indptr[user + 1]):
                latest[rows[n]] = newest[items[n]]
    return repeats


@kernel
def has_repeats(indptr: Array, items: Codes, users: Array, width: int) -> bool:
    """Whether any of some rows of a CSR matrix has an item twice."""
    owner = np.full(width, -1, np.int32)
    for user in users:
        for n in range(np.uint64(indptr[user]), np.uint64(indptr[user + 1])):
            if owner[np.uint32(items[n])] == user:
                return True
            owner[np.uint32(items[n])] = user
    return False
