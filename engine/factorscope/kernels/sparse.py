"""Building CSR matrices by counting sort, and multiplying by them."""

import numpy as np

from factorscope.kernels.arrays import Array, Codes, Floats
from factorscope.kernels.jit import plain_kernel
from factorscope.kernels.simd import LANES, prefetch

_AHEAD = 6


@plain_kernel
def scatter(rows: Codes, columns: Codes, values: Codes, free: Array, to_columns: Codes, to_values: Codes) -> None:
    """Move each entry to the next free position of its row. `free` starts as a copy of the indptr."""
    for n in range(len(rows)):
        row = np.uint32(rows[n])  # unsigned: no check for a negative index
        at = np.uint64(free[row])
        free[row] += 1
        to_columns[at], to_values[at] = columns[n], values[n]


@plain_kernel
def rows_times_dense(rows: Codes, indptr: Array, indices: Codes, values: Floats, dense: Floats, out: Floats) -> None:
    """out += some rows of a sparse matrix, times a dense one."""
    width = dense.shape[1]
    for place in range(len(rows)):
        for n in range(indptr[rows[place]], indptr[rows[place] + 1]):
            column, value, soon = np.uint32(indices[n]), values[n], indices[min(n + _AHEAD, len(indices) - 1)]
            for f in range(0, min(width, 8 * LANES), LANES):  # the processor itself follows a longer row
                prefetch(dense, soon * width + f)
            for f in range(width):
                out[place, f] += value * dense[column, f]


@plain_kernel
def rows_times_sparse(
    rows: Codes, indptr: Array, indices: Codes, values: Floats,
    other_indptr: Array, other_indices: Codes, other_values: Floats, out: Floats,
) -> None:  # fmt: skip
    """out += some rows of a sparse matrix, times another sparse one."""
    for place in range(len(rows)):
        for n in range(indptr[rows[place]], indptr[rows[place] + 1]):
            column, value = indices[n], values[n]
            for m in range(np.uint64(other_indptr[column]), np.uint64(other_indptr[column + 1])):
                out[place, np.uint32(other_indices[m])] += value * other_values[m]
