"""The epoch that both ALS models share: solve for every item, then for every user."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from factorscope.compute.csr import CSR
from factorscope.compute.pool import Pool, chunks, row_chunks
from factorscope.inference.scorers.factors import Factors
from factorscope.kernels.arrays import Array, Floats
from factorscope.kernels.cg import solve_rows
from factorscope.kernels.simd import padded
from factorscope.models.base.trainer import Step

_STEPS = 2  # warm-started and preconditioned, two steps do better than three plain ones
_ROUGH, _EXACT = np.float32(3e-3), np.float32(1e-4)


class Side(NamedTuple):
    cells: CSR
    vectors: Floats
    bias: Floats


class Job(NamedTuple):
    """Rows to solve for against the other side, whose Gram matrix is diag(`spectrum`)."""

    side: Side
    other: Side
    spectrum: Floats
    mean_squares: Floats  # of the other side's vectors over all cells, for the preconditioner
    steps: int  # of conjugate gradients, at most
    tolerance: np.float32

    def solve(self, *, implicit: bool, ridge: Floats, ridge_per_cell: float = 0.0, bias_ridge: float = 0.0) -> None:
        """Improve the rows in place. `kernels/cg.py` has the equations."""
        solve_rows(
            *self.side.cells, X=self.side.vectors, x_bias=self.side.bias, Y=self.other.vectors, y_bias=self.other.bias,
            implicit=implicit, ridge=ridge, ridge_per_cell=np.float32(ridge_per_cell),
            bias_ridge=np.float32(bias_ridge), typical=self.mean_squares, steps=self.steps, tolerance=self.tolerance,
        )  # fmt: skip


def alternate(
    learnt: Factors, by_user: CSR, by_item: CSR, epochs: int, solve: Callable[[Job], None], pool: Pool
) -> Iterator[Step]:
    users, items = Side(by_user, learnt.P, learnt.user_bias), Side(by_item, learnt.Q, learnt.item_bias)
    gram = np.sum(pool.map(lambda rows: _gram(learnt.P[rows]), chunks(len(learnt.P), 4096)), axis=0)
    for epoch in range(1, epochs + 1):
        gram = _half_epoch(items, users, gram, learnt.rank, _STEPS, _ROUGH, solve, pool)
        # The users end fully solved, so that a score is exactly the sum of what each rating adds.
        effort = (2 * learnt.rank + 8, _EXACT) if epoch == epochs else (_STEPS, _ROUGH)
        gram = _half_epoch(users, items, gram, learnt.rank, *effort, solve, pool)
        yield Step(epoch, epochs, learnt)


def _half_epoch(
    side: Side, other: Side, other_gram: Array, rank: int, steps: int, tolerance: np.float32,
    solve: Callable[[Job], None], pool: Pool,
) -> Array:  # fmt: skip
    """Solve for `side`, and return its Gram matrix.

    Rotating both sides alike changes no score. Rotated to the eigenvectors of the other side's Gram matrix, the
    dense part of each row's system is diagonal: cheap to multiply by, and a good preconditioner.
    """
    eigenvalues, eigenvectors = np.linalg.eigh(other_gram[:rank, :rank])
    rotation = np.eye(len(other_gram), dtype=np.float32)
    rotation[:rank, :rank] = eigenvectors[:, ::-1]
    spectrum = padded(np.maximum(eigenvalues[None, ::-1], 0))[0]
    shares = (other.cells.counts / len(other.cells.indices)).astype(np.float32)

    def rotate_other(rows: slice) -> Array:
        rotated = other.vectors[rows] = other.vectors[rows] @ rotation
        return np.asarray(shares[rows] @ np.square(rotated, out=rotated))

    typical = np.sum(pool.map(rotate_other, chunks(len(shares), 1024)), axis=0)

    def solve_chunk(rows: slice) -> Array:
        vectors, cells = side.vectors[rows], side.cells._replace(indptr=side.cells.indptr[rows.start : rows.stop + 1])
        vectors[:] = vectors @ rotation
        solve(Job(Side(cells, vectors, side.bias[rows]), other, spectrum, typical, steps, tolerance))
        return _gram(vectors)

    return np.asarray(np.sum(pool.map(solve_chunk, row_chunks(side.cells.indptr)), axis=0, dtype=np.float64))


def _gram(vectors: Floats) -> Array:
    return np.asarray(vectors.T @ vectors)
