"""Building sparse rows by counting sort, and multiplying by them."""

import numpy as np

from factorscope.arrays import Array, Codes, Floats, Rows
from factorscope.kernels.jit import kernel


def group(rows: Codes, columns: Codes, values: Floats, counts: Array) -> Rows:
    """Cells gathered by row, each row in the order given. `counts` is the length of each row."""
    if (rows[1:] >= rows[:-1]).all():
        return Rows(starts_of(counts), columns, values)
    grouped = Rows(starts_of(counts), np.empty_like(columns), np.empty_like(values))
    _scatter(rows, columns, values, grouped.starts.copy(), grouped.columns, grouped.values)
    return grouped


def transpose(matrix: Rows, column_counts: Array) -> Rows:
    rows = np.repeat(np.arange(len(matrix.starts) - 1, dtype=np.int32), matrix.counts)
    return group(matrix.columns, rows, matrix.values, column_counts)


def starts_of(counts: Array) -> Array:
    return np.concatenate(([0], np.cumsum(counts, dtype=np.int64)))


@kernel
def _scatter(
    rows: Codes, columns: Codes, values: Floats, free: Array, to_columns: Codes, to_values: Floats
) -> None:
    for n in range(len(rows)):
        row = np.uint32(rows[n])  # unsigned: no check for a negative index
        at = np.uint64(free[row])
        free[row] += 1
        to_columns[at], to_values[at] = columns[n], values[n]
