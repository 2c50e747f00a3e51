"""The epoch that both ALS models share: solve for every item, then for every user."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from factorscope.compute.pool import Pool, chunks, row_chunks
from factorscope.inference.scorers.factors import Factors
from factorscope.kernels.arrays import CSR, Array, Floats
from factorscope.kernels.simd import padded
from factorscope.models.base.trainer import Step

_STEPS = 2  # warm-started and preconditioned, two steps do better than three plain ones
_ROUGH, _EXACT = np.float32(3e-3), np.float32(1e-4)


class Side(NamedTuple):
    cells: CSR
    vectors: Floats
    bias: Floats


class Job(NamedTuple):
    """Rows to solve for, against the other side, whose Gram matrix is diag(`spectrum`)."""

    rows: tuple[Array, Array, Floats, Floats, Floats]  # starts, columns, values, vectors, biases
    other: tuple[Floats, Floats]  # vectors, biases
    spectrum: Floats
    effort: tuple[Floats, int, np.float32]  # the preconditioner's mean squares, most steps, tolerance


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

    Turning both sides alike changes no score. Turned to the eigenvectors of the other side's Gram matrix, the
    dense part of each row's system is diagonal: cheap to multiply by, and a good preconditioner.
    """
    eigenvalues, eigenvectors = np.linalg.eigh(other_gram[:rank, :rank])
    turn = np.eye(len(other_gram), dtype=np.float32)
    turn[:rank, :rank] = eigenvectors[:, ::-1]
    spectrum = padded(np.maximum(eigenvalues[None, ::-1], 0))[0]
    shares = (other.cells.counts / len(other.cells.columns)).astype(np.float32)

    def turn_other(rows: slice) -> Array:
        turned = other.vectors[rows] = other.vectors[rows] @ turn
        return np.asarray(shares[rows] @ np.square(turned, out=turned))

    typical = np.sum(pool.map(turn_other, chunks(len(shares), 1024)), axis=0)

    def solve_rows(rows: slice) -> Array:
        vectors, (starts, columns, values) = side.vectors[rows], side.cells
        vectors[:] = vectors @ turn
        mine = starts[rows.start : rows.stop + 1], columns, values, vectors, side.bias[rows]
        solve(Job(mine, (other.vectors, other.bias), spectrum, (typical, steps, tolerance)))
        return _gram(vectors)

    return np.asarray(np.sum(pool.map(solve_rows, row_chunks(side.cells.starts)), axis=0, dtype=np.float64))


def _gram(vectors: Floats) -> Array:
    return np.asarray(vectors.T @ vectors)
