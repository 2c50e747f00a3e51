"""Cutting the ratings into a grid of blocks, so that SGD runs on threads with no locks.

Blocks on one diagonal of the grid share no user and no item. The grid follows from the data, never from the
thread count, so the result is the same on any number of threads.
"""

from typing import NamedTuple

import numpy as np

from factorscope.compute.csr import CSR, tally
from factorscope.kernels.arrays import Array, Codes, Floats

_BLOCK_ROWS = 30_000  # enough work to be worth handing to a thread


class Grid(NamedTuple):
    """Block b, in user band b // side and item band b % side, is rows `indptr[b]:indptr[b + 1]`."""

    side: int
    indptr: Array
    users: Codes
    items: Codes
    values: Floats

    def diagonals(self) -> list[list[int]]:
        bands = range(self.side)
        return [[band * self.side + (band + shift) % self.side for band in bands] for shift in bands]

    def block(self, index: int) -> tuple[Codes, Codes, Floats]:
        span = slice(self.indptr[index], self.indptr[index + 1])
        return self.users[span], self.items[span], self.values[span]


def side_for(rows: int) -> int:
    return int(2 ** int(np.clip(np.log2(rows / _BLOCK_ROWS) / 2, 0, 5)))


def bands(counts: Array, side: int) -> Codes:
    """The band of each row, such that bands are runs of rows with about the same number of ratings."""
    running = np.cumsum(counts)
    return np.asarray(running * side // (running[-1] + 1), np.int32)


def cut(users: Codes, items: Codes, values: Floats, user_bands: Codes, item_bands: Codes, side: int) -> Grid:
    """Sort the ratings into blocks. Within a block they keep their order, and the arrays are copies."""
    blocks = (user_bands * np.int32(side))[users]
    blocks += item_bands[items]
    counts = tally(blocks, side**2)
    values = CSR.group(blocks, users, values, counts).values
    pairs = CSR.group(blocks, users, items, counts)
    columns = pairs.indices, pairs.values, values
    return Grid(side, pairs.indptr, *(column.copy() if pairs.indices is users else column for column in columns))  # type: ignore[arg-type]
