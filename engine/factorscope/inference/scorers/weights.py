"""Scores that add up a weight from each item that the user has rated: score = x·W, with no self-weights."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from factorscope.inference.scorers.base import Scorer
from factorscope.kernels.arrays import CSR, Codes, Floats
from factorscope.kernels.sparse import row_numbers, rows_times_dense, rows_times_sparse


@dataclass(frozen=True, eq=False)
class Weights(Scorer):
    histories: CSR  # x for each user

    @abstractmethod
    def into(self, item: int) -> Floats:
        """What each item adds to the score of one: a column of W."""

    def likeness(self, item: int) -> Floats:
        return self.into(item)

    def _times(self, users: Codes, dense: Floats) -> Floats:
        out = np.zeros((len(users), dense.shape[1]), np.float32)
        rows_times_dense(users, *self.histories, dense, out)
        return out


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


@dataclass(frozen=True, eq=False)
class ThinWeights(Weights):
    """W = L·Lᵀ·diag(gain), less its diagonal."""

    L: Floats
    gain: Floats
    diagonal: Floats

    @property
    def width(self) -> int:
        return len(self.L)

    @cached_property
    def _less_diagonal(self) -> CSR:
        return CSR(np.arange(self.width + 1), np.arange(self.width, dtype=np.int32), -self.diagonal)

    def table(self, users: Codes) -> Floats:
        table: Floats = self._times(users, self.L) @ self.L.T
        table *= self.gain
        rows_times_sparse(users, *self.histories, *self._less_diagonal, table)
        return table

    def into(self, item: int) -> Floats:
        column: Floats = self.L @ self.L[item] * self.gain[item]
        column[item] = 0
        return column


@dataclass(frozen=True, eq=False)
class SparseWeights(Weights):
    W: CSR

    @property
    def width(self) -> int:
        return len(self.W.starts) - 1

    def table(self, users: Codes) -> Floats:
        table = np.zeros((len(users), self.width), np.float32)
        rows_times_sparse(users, *self.histories, *self.W, table)
        return table

    def into(self, item: int) -> Floats:
        column, cells = np.zeros(self.width, np.float32), self.W.columns == item
        column[row_numbers(self.W)[cells]] = self.W.values[cells]
        return column

    def likeness(self, item: int) -> Floats:
        row, (neighbours, weights) = np.zeros(self.width, np.float32), self.W.row(item)
        row[neighbours] = weights
        return row
