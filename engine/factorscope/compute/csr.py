"""Sparse matrices in compressed sparse row (CSR) form, in the dtypes that the kernels are compiled for."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse import csr_array

from factorscope.kernels.arrays import Array, Codes, Floats
from factorscope.kernels.sparse import scatter

_FEW_ENTRIES = 10_000  # so few are sorted sooner than numba is imported


class CSR(NamedTuple):
    """Row r holds the columns `indices[indptr[r]:indptr[r + 1]]`, in any order, and their values."""

    indptr: NDArray[np.int64]
    indices: Codes
    values: Array  # float32 in a matrix; `group` moves other 4-byte types too

    @classmethod
    def group(cls, rows: Codes, columns: Codes, values: Array, counts: Array) -> CSR:
        """Entries gathered by row with a stable counting sort. `counts` is the length of each row.

        Entries that are in row order already are not copied.
        """
        if (rows[1:] >= rows[:-1]).all():
            return cls(indptr_of(counts), columns, values)
        if len(rows) < _FEW_ENTRIES:
            order = np.argsort(rows, kind="stable")
            return cls(indptr_of(counts), columns[order], values[order])
        grouped = cls(indptr_of(counts), np.empty_like(columns), np.empty_like(values))
        # Values move as int32, so that one compiled kernel serves every type.
        source, target = values.view(np.int32), grouped.values.view(np.int32)
        scatter(rows, columns, source, grouped.indptr.copy(), grouped.indices, target)
        return grouped

    @classmethod
    def identity(cls, size: int) -> CSR:
        return cls(np.arange(size + 1), np.arange(size, dtype=np.int32), np.ones(size, np.float32))

    @classmethod
    def empty(cls, rows: int) -> CSR:
        return cls(np.zeros(rows + 1, np.int64), np.zeros(0, np.int32), np.zeros(0, np.float32))

    @classmethod
    def from_scipy(cls, matrix: Any) -> CSR:
        matrix = matrix.tocsr()
        return cls(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data.astype(np.float32))

    @property
    def counts(self) -> NDArray[np.int64]:
        """The number of entries in each row."""
        return np.diff(self.indptr)

    @property
    def rows(self) -> Codes:
        """The row of each entry."""
        return np.repeat(np.arange(len(self.indptr) - 1, dtype=np.int32), self.counts)

    def row(self, index: int) -> tuple[Codes, Floats]:
        span = slice(self.indptr[index], self.indptr[index + 1])
        return self.indices[span], self.values[span]

    def take(self, rows: Array) -> CSR:
        """Some rows, in the order given."""
        counts = self.indptr[rows + 1] - self.indptr[rows]
        indptr = indptr_of(counts)
        entries = np.arange(indptr[-1]) + np.repeat(self.indptr[rows] - indptr[:-1], counts)
        return CSR(indptr, self.indices[entries], self.values[entries])

    def extended(self, more: CSR) -> CSR:
        """With the entries of each row of `more` after its own. `more` may have further rows."""
        indptr = np.pad(self.indptr, (0, len(more.indptr) - len(self.indptr)), "edge")
        places = np.repeat(indptr[1:], more.counts)
        indices, values = (np.insert(mine, places, theirs) for mine, theirs in zip(self[1:], more[1:], strict=True))
        return CSR(indptr + more.indptr, indices, values)

    def mapped(self, function: Callable[[Floats], Array]) -> CSR:
        """The same entries, with `function` applied to their values."""
        return self._replace(values=function(self.values).astype(np.float32, copy=False))

    def scaled(self, by_row: Floats, by_column: Floats) -> CSR:
        return self._replace(values=self.values * np.repeat(by_row, self.counts) * by_column[self.indices])

    def transposed(self, column_counts: Array) -> CSR:
        return CSR.group(self.indices, self.rows, self.values, column_counts)

    def to_scipy(self, width: int) -> Any:
        indptr = self.indptr.astype(np.int32)  # with two index types, scipy would copy the indices to the wider one
        return csr_array((self.values, self.indices, indptr), shape=(len(indptr) - 1, width))


def indptr_of(counts: Array) -> NDArray[np.int64]:
    return np.concatenate(([0], np.cumsum(counts, dtype=np.int64)))


def tally(codes: Codes, size: int) -> NDArray[np.int64]:
    """How often each of `size` codes occurs."""
    counts = np.zeros(size, np.int64)
    np.add.at(counts, codes, 1)  # bincount would copy the codes to int64 first
    return counts
