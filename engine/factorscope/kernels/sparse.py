"""Building sparse rows by counting sort, and multiplying by them."""

import numpy as np

from factorscope.kernels.arrays import CSR, Array, Codes, Floats
from factorscope.kernels.jit import kernel
from factorscope.kernels.simd import LANES, prefetch

_AHEAD = 6


def group(rows: Codes, columns: Codes, values: Floats, counts: Array) -> CSR:
    """Cells gathered by row, each row in the order given. `counts` is the length of each row."""
    if (rows[1:] >= rows[:-1]).all():
        return CSR(starts_of(counts), columns, values)
    grouped = CSR(starts_of(counts), np.empty_like(columns), np.empty_like(values))
    _scatter(rows, columns, values, grouped.starts.copy(), grouped.columns, grouped.values)
    return grouped


def transpose(matrix: CSR, column_counts: Array) -> CSR:
    return group(matrix.columns, row_numbers(matrix), matrix.values, column_counts)


def join(matrix: CSR, rows: Codes, columns: Codes, values: Floats) -> CSR:
    """`matrix` with more cells; those with a row or column of -1 are left out."""
    known = (rows >= 0) & (columns >= 0)
    counts = matrix.counts + np.bincount(rows[known], minlength=len(matrix.starts) - 1)
    rows, columns = np.append(row_numbers(matrix), rows[known]), np.append(matrix.columns, columns[known])
    return group(rows, columns, np.append(matrix.values, values[known]), counts)


def row_numbers(matrix: CSR) -> Codes:
    return np.repeat(np.arange(len(matrix.starts) - 1, dtype=np.int32), matrix.counts)


def starts_of(counts: Array) -> Array:
    return np.concatenate(([0], np.cumsum(counts, dtype=np.int64)))


@kernel
def _scatter(rows: Codes, columns: Codes, values: Floats, free: Array, to_columns: Codes, to_values: Floats) -> None:
    for n in range(len(rows)):
        row = np.uint32(rows[n])  # unsigned: no check for a negative index
        at = np.uint64(free[row])
        free[row] += 1
        to_columns[at], to_values[at] = columns[n], values[n]


@kernel
def rows_times_dense(rows: Codes, starts: Array, columns: Codes, values: Floats, dense: Floats, out: Floats) -> None:
    """out += some rows of a sparse matrix, times a dense one."""
    width = dense.shape[1]
    for place in range(len(rows)):
        for n in range(starts[rows[place]], starts[rows[place] + 1]):
            column, value, soon = np.uint32(columns[n]), values[n], columns[min(n + _AHEAD, len(columns) - 1)]
            for f in range(0, min(width, 8 * LANES), LANES):  # the processor itself follows a longer row
                prefetch(dense, soon * width + f)
            for f in range(width):
                out[place, f] += value * dense[column, f]


@kernel
def rows_times_sparse(
    rows: Codes, starts: Array, columns: Codes, values: Floats,
    other_starts: Array, other_columns: Codes, other_values: Floats, out: Floats,
) -> None:  # fmt: skip
    """out += some rows of a sparse matrix, times another sparse one."""
    for place in range(len(rows)):
        for n in range(starts[rows[place]], starts[rows[place] + 1]):
            column, value = columns[n], values[n]
            for m in range(np.uint64(other_starts[column]), np.uint64(other_starts[column + 1])):
                out[place, np.uint32(other_columns[m])] += value * other_values[m]
