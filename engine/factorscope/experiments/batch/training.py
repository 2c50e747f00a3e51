"""Alternating least squares by blocks.

In each half-epoch, every worker loads all vectors of the fixed side and solves its own blocks of the other side, one
after another. The client only adds up their Gram matrices. The steps are those of `models/base/alternating.py`.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from factorscope.compute import memory
from factorscope.compute.pool import Pool
from factorscope.dataset.ratings import Ratings
from factorscope.errors import TooLargeError
from factorscope.experiments.batch.partition import Axis, Matrix
from factorscope.experiments.batch.workspace import Scratch, Workspace, in_task_order
from factorscope.kernels.arrays import Array, Floats
from factorscope.kernels.simd import LANES, aligned_zeros, padded
from factorscope.models.base import autotune
from factorscope.models.base.alternating import AlternatingModel, HalfEpoch, Side, gram_of, squared_norms

_PAUSE_SHARE = 0.8  # of its memory limit, at which Dask pauses a worker
_FEWER = "Use fewer factors, or fewer workers with more threads and memory each."


class Vectors(NamedTuple):
    """One side's vectors and biases after some half-epoch, in a file for each block."""

    axis: str
    half_epoch: int
    gram: Array
    longest: float = 0.0  # the greatest squared norm
    rotation: Floats | None = None  # that the other side has had since, and that loading makes up for

    @property
    def prefix(self) -> str:
        return f"vectors-{self.half_epoch}-{self.axis}-"

    def load(self, scratch: Scratch, block: int) -> tuple[Floats, Floats]:
        vectors, bias = scratch.load(f"{self.prefix}{block}")
        return padded(vectors if self.rotation is None else vectors @ self.rotation), bias

    def load_all(self, scratch: Scratch, axis: Axis) -> tuple[Floats, Floats]:
        vectors, bias = aligned_zeros(len(axis.codes), len(self.gram)), np.empty(len(axis.codes), np.float32)
        for block, rows in enumerate(axis.blocks):
            vectors[rows], bias[rows] = self.load(scratch, block)
        return vectors, bias


def require_memory(work: Workspace, model: AlternatingModel, users: int, items: int) -> None:
    """Refuse a job whose vectors alone are past a worker's memory limit, before the events are shuffled."""
    size, what = _vector_bytes(model, users + items), f"the vectors of {users + items:,} users and items"
    for worker in work.cluster.workers():
        if worker.memory_limit and size > _PAUSE_SHARE * worker.memory_limit:
            limit = f"a worker's memory limit is {worker.memory_limit / 1e9:,.1f} GB"
            raise TooLargeError(f"Each worker holds {what}, {size / 1e9:,.1f} GB, and {limit}. {_FEWER}")


def with_every_setting(work: Workspace, model: AlternatingModel, matrix: Matrix) -> AlternatingModel:
    """`model` with its unset settings chosen as `fit` chooses them, on a validation split of the matrix's sample."""
    if None not in model.given.values():
        return model
    work.progress("Choosing settings on a sample of the users", None)
    work.scratch.save("sample", matrix.sample)
    [chosen] = work.spread(partial(_choose, model), ["sample"])
    return replace(model, **model.scaled_up(chosen, matrix.sample.shape, matrix.shape))


def train(work: Workspace, model: AlternatingModel, matrix: Matrix) -> tuple[Vectors, Vectors]:
    """The users' and the items' trained vectors."""
    assert model.epochs
    work.progress("Training", 0.0)
    [(fixed, solved)] = work.map(partial(_initialize, model), [matrix.header])
    for number in range(1, 2 * model.epochs + 1):
        work.progress(f"Training: epoch {(number + 1) // 2} of {model.epochs}", (number - 1) / (2 * model.epochs))
        half = HalfEpoch.of(fixed.gram, model.factors, is_last=number == 2 * model.epochs)
        earlier, solved = solved, solved._replace(half_epoch=number, rotation=None)
        job = partial(_solve_blocks, model, matrix.header, half, fixed, earlier, solved.prefix)
        blocks = range(len(getattr(matrix, solved.axis).blocks))
        grams, longest = zip(*in_task_order(work.spread(job, blocks)), strict=True)
        work.scratch.delete(earlier.prefix)
        solved = solved._replace(gram=np.sum(grams, axis=0), longest=max(longest))
        fixed, solved = solved, fixed._replace(rotation=half.rotation)
    return fixed, solved


def _vector_bytes(model: AlternatingModel, rows: int) -> int:
    return 4 * rows * (-(-model.factors // LANES) * LANES + 1)


def _choose(model: AlternatingModel, scratch: Scratch, samples: Sequence[str], pool: Pool) -> autotune.Settings:
    choosing = autotune.choose(model, scratch.load(samples[0]), pool)
    try:
        while True:
            next(choosing)
    except StopIteration as end:
        chosen: autotune.Settings = end.value
        return chosen


def _initialize(model: AlternatingModel, scratch: Scratch, header: Ratings) -> tuple[Vectors, Vectors]:
    """One worker draws both sides, so that they are the vectors that a single machine starts from."""
    axes: list[Axis] = [scratch.load("axis-users"), scratch.load("axis-items")]
    shape = len(axes[0].codes), len(axes[1].codes)
    memory.require(_vector_bytes(model, sum(shape)), f"A worker with {sum(shape):,} users and items", _FEWER)
    start, sides = model.initial(header, shape), []
    for axis, vectors, bias in zip(axes, (start.P, start.Q), (start.user_bias, start.item_bias), strict=True):
        with Pool(1) as pool:
            sides.append(Vectors(axis.name, 0, gram_of(vectors, pool)))
        for block, rows in enumerate(axis.blocks):
            scratch.save(f"{sides[-1].prefix}{block}", (vectors[rows], bias[rows]))
    return sides[0], sides[1]


def _solve_blocks(
    model: AlternatingModel, header: Ratings, half: HalfEpoch, fixed: Vectors, earlier: Vectors, prefix: str,
    scratch: Scratch, blocks: Sequence[int], pool: Pool,
) -> list[tuple[Array, float]]:  # fmt: skip
    """Improve some blocks of `earlier`, and save them under `prefix`. Returns each one's Gram matrix and longest."""
    axis = scratch.load(f"axis-{fixed.axis}")
    other, results = half.fix(*fixed.load_all(scratch, axis), axis.counts, pool), []
    for block in blocks:
        cells = scratch.load(f"{earlier.axis}-{block}").mapped(partial(model.cell_values, header))
        side = Side(cells, *earlier.load(scratch, block))
        gram = half.solve(side, other, model.solve, pool) if len(side.vectors) else np.zeros_like(fixed.gram)
        scratch.save(f"{prefix}{block}", (side.vectors, side.bias))
        results.append((gram, float(squared_norms(side.vectors).max(initial=0))))
    return results
