"""Names for the array types that pass between the engine's parts."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float32]
Codes: TypeAlias = NDArray[np.int32]  # row numbers of users or items; -1 is "unknown"


class CSR(NamedTuple):
    """A sparse matrix: row r holds `columns[starts[r]:starts[r + 1]]`, in any order, and their values."""

    starts: NDArray[np.int64]
    columns: Codes
    values: Floats

    @classmethod
    def single(cls, columns: Codes, values: Floats) -> "CSR":
        return cls(np.array([0, len(columns)], np.int64), columns, values)

    @property
    def counts(self) -> NDArray[np.int64]:
        return np.diff(self.starts)

    def row(self, index: int) -> tuple[Codes, Floats]:
        span = slice(self.starts[index], self.starts[index + 1])
        return self.columns[span], self.values[span]

    def mapped(self, function: Callable[[Floats], Array]) -> "CSR":
        """The same cells with other values."""
        return self._replace(values=function(self.values).astype(np.float32, copy=False))

    def scaled(self, by_row: Floats, by_column: Floats) -> "CSR":
        return self._replace(values=self.values * np.repeat(by_row, self.counts) * by_column[self.columns])

    def to_scipy(self, width: int) -> Any:
        from scipy.sparse import csr_array

        # Indices of one type spare scipy a wider copy of the columns.
        starts = self.starts.astype(np.int32)
        return csr_array((self.values, self.columns, starts), shape=(len(starts) - 1, width))


def evenly(length: int, most: int) -> Array:
    """Up to `most` positions, spread over a sequence."""
    count = min(length, most)
    return np.arange(count) * length // max(count, 1)
