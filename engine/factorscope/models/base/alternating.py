"""The epoch that both ALS models share: solve for every item, then for every user."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from factorscope.compute.csr import CSR
from factorscope.compute.pool import Pool, chunks, row_chunks
from factorscope.dataset.ratings import Ratings
from factorscope.inference.scorers.factors import Factors
from factorscope.kernels.arrays import Array, Floats
from factorscope.kernels.cg import solve_rows
from factorscope.kernels.simd import aligned_zeros, padded
from factorscope.models.base.autotune import Settings
from factorscope.models.base.factor import FactorModel
from factorscope.models.base.settings import epochs_setting
from factorscope.models.base.trainer import Step
from factorscope.models.base.updating import WarmStart

_STEPS = 2  # warm-started and preconditioned, two steps do better than three plain ones
_ROUGH, _EXACT = np.float32(3e-3), np.float32(1e-4)


class Side(NamedTuple):
    cells: CSR
    vectors: Floats
    bias: Floats


class Fixed(NamedTuple):
    """The side that is held fixed in a half-epoch."""

    vectors: Floats
    bias: Floats
    mean_squares: Floats  # of each factor over all cells, for the preconditioner


class Job(NamedTuple):
    """Rows to solve for against the other side, whose Gram matrix is diag(`spectrum`)."""

    side: Side
    other: Fixed
    spectrum: Floats
    steps: int  # of conjugate gradients, at most
    tolerance: np.float32

    def solve(self, *, implicit: bool, ridge: Floats, ridge_per_cell: float = 0.0, bias_ridge: float = 0.0) -> None:
        """Improve the rows in place. `kernels/cg.py` has the equations."""
        solve_rows(
            *self.side.cells, X=self.side.vectors, x_bias=self.side.bias, Y=self.other.vectors, y_bias=self.other.bias,
            implicit=implicit, ridge=ridge, ridge_per_cell=np.float32(ridge_per_cell),
            bias_ridge=np.float32(bias_ridge), typical=self.other.mean_squares, steps=self.steps,
            tolerance=self.tolerance,
        )  # fmt: skip


@dataclass(kw_only=True, eq=False, repr=False)
class AlternatingModel(FactorModel):
    """A model that is trained by alternating least squares, here or by blocks on a cluster.

    Since a cluster has no whole data set, the methods below use only the kind and the scale of `train`.
    """

    epochs: int | None = epochs_setting(most=30)

    @abstractmethod
    def initial(self, train: Ratings, shape: tuple[int, int]) -> Factors:
        """The vectors that training starts from."""

    @abstractmethod
    def cell_values(self, train: Ratings, values: Floats) -> Floats:
        """Ratings or counts as `solve` takes them."""

    @abstractmethod
    def solve(self, job: Job) -> None:
        """Improve the job's rows in place."""

    def scaled_up(self, chosen: Settings, sample: tuple[int, int], shape: tuple[int, int]) -> Settings:
        """The settings for a matrix of `shape`, from those chosen on a sample of its users with the shape `sample`."""
        return chosen

    def finish(self, vectors: Floats, longest: float) -> None:
        """Adjust some trained vectors in place. `longest` is the greatest squared norm on their side."""

    def learn(self, train: Ratings, pool: Pool) -> Iterator[Step]:
        assert self.epochs
        return self._train(self.initial(train, train.shape), train, self.epochs, pool)

    def resume(self, train: Ratings, start: WarmStart, pool: Pool) -> Iterator[Step]:
        """One epoch. New users are solved for before it, since the items are solved for from them."""
        learnt = start.factors(train, standardized=self.gives == "stars")
        if len(new := np.flatnonzero(start.users < 0)):
            cells = train.by_user.take(new).mapped(partial(self.cell_values, train))
            users = Side(cells, aligned_zeros(len(new), learnt.rank), np.zeros(len(new), np.float32))
            half = HalfEpoch.of(gram_of(learnt.Q, pool), learnt.rank, is_last=False)
            items = half.fix(padded(learnt.Q), learnt.item_bias, train.item_counts, pool)
            half.solve(users, items, self.solve, pool)
            learnt.P[new], learnt.user_bias[new] = users.vectors @ half.rotation.T, users.bias
        return self._train(learnt, train, 1, pool)

    def _train(self, learnt: Factors, train: Ratings, epochs: int, pool: Pool) -> Iterator[Step]:
        by_user, by_item = (rows.mapped(partial(self.cell_values, train)) for rows in (train.by_user, train.by_item))
        for step in alternate(learnt, by_user, by_item, epochs, self.solve, pool):
            if step.done == step.total:
                pool.map(lambda side: self.finish(side, float(squared_norms(side).max())), (learnt.P, learnt.Q))
            yield step


def alternate(
    learnt: Factors, by_user: CSR, by_item: CSR, epochs: int, solve: Callable[[Job], None], pool: Pool
) -> Iterator[Step]:
    """Train `learnt` in place."""
    users, items = Side(by_user, learnt.P, learnt.user_bias), Side(by_item, learnt.Q, learnt.item_bias)
    gram = gram_of(learnt.P, pool)
    for epoch in range(1, epochs + 1):
        for side, other in ((items, users), (users, items)):
            half = HalfEpoch.of(gram, learnt.rank, is_last=side is users and epoch == epochs)
            gram = half.solve(side, half.fix(other.vectors, other.bias, other.cells.counts, pool), solve, pool)
        yield Step(epoch, epochs, learnt)


class HalfEpoch(NamedTuple):
    """The solving of one side, with the other held fixed.

    Rotating both sides alike changes no score. Rotated to the eigenvectors of the fixed side's Gram matrix, the
    dense part of each row's system is diagonal: cheap to multiply by, and a good preconditioner.
    """

    rotation: Floats
    spectrum: Floats
    steps: int
    tolerance: np.float32

    @classmethod
    def of(cls, fixed_gram: Array, rank: int, is_last: bool) -> HalfEpoch:
        """The last one solves the users fully, so that a score is exactly the sum of what each rating adds."""
        eigenvalues, eigenvectors = np.linalg.eigh(fixed_gram[:rank, :rank])
        rotation = np.eye(len(fixed_gram), dtype=np.float32)
        rotation[:rank, :rank] = eigenvectors[:, ::-1]
        effort = (2 * rank + 8, _EXACT) if is_last else (_STEPS, _ROUGH)
        return cls(rotation, padded(np.maximum(eigenvalues[None, ::-1], 0))[0], *effort)

    def fix(self, vectors: Floats, bias: Floats, counts: Array, pool: Pool) -> Fixed:
        """Rotate the whole fixed side in place. `counts` is the number of cells in each of its rows."""
        shares = (counts / counts.sum()).astype(np.float32)

        def rotate(rows: slice) -> Array:
            rotated = vectors[rows] = vectors[rows] @ self.rotation
            return np.asarray(shares[rows] @ np.square(rotated, out=rotated))

        return Fixed(vectors, bias, np.sum(pool.map(rotate, chunks(len(shares), 1024)), axis=0))

    def solve(self, side: Side, other: Fixed, solve: Callable[[Job], None], pool: Pool) -> Array:
        """Rotate and solve a side, or a block of its rows, in place. Returns the Gram matrix of those rows."""

        def solve_chunk(rows: slice) -> Array:
            cells = side.cells._replace(indptr=side.cells.indptr[rows.start : rows.stop + 1])
            vectors = side.vectors[rows]
            vectors[:] = vectors @ self.rotation
            solve(Job(Side(cells, vectors, side.bias[rows]), other, self.spectrum, self.steps, self.tolerance))
            return np.asarray(vectors.T @ vectors)

        return np.asarray(np.sum(pool.map(solve_chunk, row_chunks(side.cells.indptr)), axis=0, dtype=np.float64))


def gram_of(vectors: Floats, pool: Pool) -> Array:
    return np.asarray(np.sum(pool.map(lambda rows: vectors[rows].T @ vectors[rows], chunks(len(vectors), 4096)), 0))


def squared_norms(vectors: Floats) -> Floats:
    return np.asarray(np.einsum("ik,ik->i", vectors, vectors))
