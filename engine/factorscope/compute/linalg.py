"""Large matrix operations, cut into jobs for the pool so that no result depends on the thread count."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from factorscope.compute.csr import CSR
from factorscope.compute.pool import Pool, chunks, row_chunks
from factorscope.kernels.arrays import Array, Floats
from factorscope.kernels.sparse import rows_times_dense, rows_times_sparse

_PANEL = 384


def product(left: CSR, right: Floats | CSR, width: int, pool: Pool) -> Floats:
    """A sparse matrix times a dense or sparse one of `width` columns, as a dense one."""
    out = np.zeros((len(left.indptr) - 1, width), np.float32)
    rows = np.arange(len(out), dtype=np.int32)

    def multiply(span: slice) -> None:
        if isinstance(right, CSR):
            rows_times_sparse(rows[span], *left, *right, out[span])
        else:
            rows_times_dense(rows[span], *left, right, out[span])

    pool.map(multiply, row_chunks(left.indptr))
    return out


def invert(A: Floats, pool: Pool) -> Iterator[float]:
    """Invert a positive definite matrix in place, and yield the share that is done.

    This is the sweep operator on the lower triangle, a panel at a time: as few operations as Cholesky's
    method, and nearly all of them in matrix products.
    """
    panels = chunks(len(A), _PANEL)

    def sweep(pivot: slice, column: Floats, inverse: Floats, rows: slice) -> None:
        scaled = column[rows] @ inverse
        A[rows, : rows.stop] -= scaled @ column[: rows.stop].T
        if rows.start > pivot.start:
            A[rows, pivot] = scaled
        else:
            swept[rows] = scaled

    def mirror(rows: slice) -> None:
        A[rows, : rows.stop] *= -1
        A[: rows.start, rows] = A[rows, : rows.start].T

    for done, pivot in enumerate(panels, 1):
        column = np.concatenate([A[pivot, : pivot.start].T, A[pivot.start :, pivot]])
        inverse = np.linalg.inv(column[pivot].astype(np.float64)).astype(np.float32)
        swept = np.empty((pivot.start, len(inverse)), np.float32)
        pool.map(partial(sweep, pivot, column, inverse), [rows for rows in panels[::-1] if rows != pivot])
        A[pivot, : pivot.start], A[pivot, pivot] = swept.T, -inverse
        yield done / len(panels)
    pool.map(mirror, panels)


def square_root(gram: Array) -> Array:
    """L with L·Lᵀ = gram, which may be singular."""
    eigenvalues, eigenvectors = np.linalg.eigh(gram.astype(np.float64))
    return np.asarray(eigenvectors * np.sqrt(np.maximum(eigenvalues, 0)))


def leading_subspace(matrix: CSR, transposed: CSR, rank: int, seed: int, pool: Pool) -> tuple[Floats, Floats]:
    """Roughly U·S and V·S for the largest singular values, by a few rounds of subspace iteration."""
    width = min(rank + 16, len(matrix.indptr) - 1, len(transposed.indptr) - 1)
    right = np.random.default_rng(seed).standard_normal((len(transposed.indptr) - 1, width), np.float32)
    for _ in range(4):
        right, squares = _orthonormal(product(transposed, product(matrix, right, width, pool), width, pool))
    right = np.ascontiguousarray(right[:, :rank])
    return product(matrix, right, right.shape[1], pool), right * np.sqrt(squares[:rank])


def _orthonormal(tall: Floats) -> tuple[Floats, Floats]:
    """The left singular vectors and the singular values, largest first; a vector with no weight is zero."""
    squares, turn = np.linalg.eigh((tall.T @ tall).astype(np.float64))
    singular = np.sqrt(np.maximum(squares[::-1], 0))
    scaled = turn[:, ::-1] / np.where(singular > 1e-3 * singular[0], singular, np.inf)
    return tall @ scaled.astype(np.float32), singular.astype(np.float32)
