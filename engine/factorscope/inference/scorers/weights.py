"""Scores that add up a weight from each item that the user has rated: score = x·W, with no self-weights."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from factorscope.compute.csr import CSR
from factorscope.inference.scorers.base import Scorer, stored_as
from factorscope.kernels.arrays import Codes, Floats
from factorscope.kernels.sparse import rows_times_dense, rows_times_sparse


@dataclass(frozen=True, eq=False)
class Weights(Scorer):
    histories: CSR  # x for each user

    @abstractmethod
    def into(self, item: int) -> Floats:
        """What each item adds to the score of one: a column of W."""

    @property
    def similarities(self) -> Scorer:
        return _Columns(self)

    def _times(self, users: Codes, dense: Floats) -> Floats:
        out = np.zeros((len(users), dense.shape[1]), np.float32)
        if len(users) == 1:  # one user is answered with no kernel, and so without importing numba
            items, values = self.histories.row(users[0])
            out[0] = values @ dense[items]
        else:
            rows_times_dense(users, *self.histories, dense, out)
        return out

    def _add_times(self, users: Codes, sparse: CSR, out: Floats) -> None:
        if len(users) == 1:
            items, values = self.histories.row(users[0])
            rows = sparse.take(items)
            np.add.at(out[0], rows.indices, rows.values * np.repeat(values, rows.counts))
        else:
            rows_times_sparse(users, *self.histories, *sparse, out)


@dataclass(frozen=True, eq=False)
class _Columns(Scorer):
    """The transpose of W, as a scorer of items against items."""

    weights: Weights

    @property
    def width(self) -> int:
        return self.weights.width

    def table(self, users: Codes) -> Floats:
        return np.stack([self.weights.into(item) for item in users])


@stored_as("dense-weights", W="weights")
@dataclass(frozen=True, eq=False)
class DenseWeights(Weights):
    W: Floats

    @property
    def width(self) -> int:
        return len(self.W)

    def table(self, users: Codes) -> Floats:
        return self._times(users, self.W)

    def into(self, item: int) -> Floats:
        return self.W[:, item].copy()


@stored_as("low-rank-weights", L="factor")
@dataclass(frozen=True, eq=False)
class LowRankWeights(Weights):
    """W = L·Lᵀ·diag(gain), with its diagonal set to zero."""

    L: Floats
    gain: Floats
    diagonal: Floats

    @property
    def width(self) -> int:
        return len(self.L)

    @cached_property
    def _minus_diagonal(self) -> CSR:
        return CSR.identity(self.width)._replace(values=-self.diagonal)

    def table(self, users: Codes) -> Floats:
        table: Floats = self._times(users, self.L) @ self.L.T
        table *= self.gain
        self._add_times(users, self._minus_diagonal, table)
        return table

    def into(self, item: int) -> Floats:
        column: Floats = self.L @ self.L[item] * self.gain[item]
        column[item] = 0
        return column


@stored_as("sparse-weights", W="weights")
@dataclass(frozen=True, eq=False)
class SparseWeights(Weights):
    W: CSR

    @property
    def width(self) -> int:
        return len(self.W.indptr) - 1

    def table(self, users: Codes) -> Floats:
        table = np.zeros((len(users), self.width), np.float32)
        self._add_times(users, self.W, table)
        return table

    def into(self, item: int) -> Floats:
        column, cells = np.zeros(self.width, np.float32), self.W.indices == item
        column[self.W.rows[cells]] = self.W.values[cells]
        return column

    @property
    def similarities(self) -> Scorer:
        """The rows of W: each item's own neighbours."""
        return SparseWeights(CSR.identity(self.width), self.W)
