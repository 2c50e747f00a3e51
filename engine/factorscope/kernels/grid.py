"""Cutting the ratings into a grid of blocks, so that SGD runs on threads with no locks.

Blocks on one diagonal of the grid share no user and no item. The grid follows from the data, never from the
thread count, so the result is the same on any number of threads.
"""

from typing import NamedTuple

import numpy as np

from factorscope.kernels.arrays import Array, Codes, Floats
from factorscope.kernels.jit import kernel
from factorscope.kernels.rng import roll

_BLOCK_ROWS = 30_000  # enough work to be worth handing to a thread


class Grid(NamedTuple):
    """Block b, in user band b // side and item band b % side, is rows `starts[b]:starts[b + 1]`."""

    side: int
    starts: Array
    users: Codes
    items: Codes
    values: Floats

    def diagonals(self) -> list[list[int]]:
        bands = range(self.side)
        return [[band * self.side + (band + shift) % self.side for band in bands] for shift in bands]

    def block(self, index: int) -> tuple[Codes, Codes, Floats]:
        span = slice(self.starts[index], self.starts[index + 1])
        return self.users[span], self.items[span], self.values[span]


def side_for(rows: int) -> int:
    return int(2 ** int(np.clip(np.log2(rows / _BLOCK_ROWS) / 2, 0, 5)))


def bands(counts: Array, side: int) -> Codes:
    """The band of each row, such that bands are runs of rows with about the same number of ratings."""
    running = np.cumsum(counts)
    return np.asarray(running * side // (running[-1] + 1), np.int32)


def cut(users: Codes, items: Codes, values: Floats, user_bands: Codes, item_bands: Codes, side: int) -> Grid:
    """Within a block, the ratings keep their order."""
    grid = Grid(side, np.zeros(side**2 + 1, np.int64), *map(np.empty_like, (users, items, values)))  # type: ignore[arg-type]
    _sort(users, items, values, user_bands, item_bands, *grid)
    return grid


@kernel
def _sort(
    users: Codes, items: Codes, values: Floats, user_bands: Codes, item_bands: Codes,
    side: int, starts: Array, to_users: Codes, to_items: Codes, to_values: Floats,
) -> None:  # fmt: skip
    for n in range(len(users)):
        starts[user_bands[np.uint32(users[n])] * side + item_bands[np.uint32(items[n])] + 1] += 1
    free = np.empty(side * side, np.uint64)
    for block in range(side * side):
        starts[block + 1] += starts[block]
        free[block] = starts[block]
    for n in range(len(users)):
        block = user_bands[np.uint32(users[n])] * side + item_bands[np.uint32(items[n])]
        at = free[block]
        free[block] += 1
        to_users[at], to_items[at], to_values[at] = users[n], items[n], values[n]


@kernel
def shuffle(users: Codes, items: Codes, values: Floats, key: int) -> None:
    for n in range(len(users) - 1, 0, -1):
        m = roll(key, n, n + 1)
        users[n], users[m] = users[m], users[n]
        items[n], items[m] = items[m], items[n]
        values[n], values[m] = values[m], values[n]
