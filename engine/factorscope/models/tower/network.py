"""The two towers' weights in training, and one step of gradient descent on the sampled softmax.

Work is cut into jobs by the data alone, and each job writes rows of its own, so threads change no result.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from factorscope.compute.csr import CSR
from factorscope.compute.pool import Pool, chunks
from factorscope.kernels.arrays import Floats
from factorscope.kernels.simd import LANES, aligned_zeros, padded
from factorscope.kernels.tower import adagrad, exclude, normalize, normalize_backward, weighted_sums
from factorscope.models.tower.batches import Batch, Lookup

_EXAMPLES_A_JOB = 256
_ROWS_A_JOB = 512
_START_LENGTH = 0.15  # of a random vector
_START_SQUARES = 1e-3  # keeps a row's first step short if its gradient is next to nothing
_MIXING_RATE = 0.2  # of the learning rate


class Table(NamedTuple):
    """Rows of weights, with Adagrad's sum of squared gradients for each."""

    vectors: Floats
    squares: Floats

    @classmethod
    def of(cls, vectors: Floats) -> Table:
        return cls(vectors, np.full(len(vectors), _START_SQUARES, np.float32))

    @classmethod
    def random(cls, rows: int, factors: int, rng: np.random.Generator) -> Table:
        vectors, width = aligned_zeros(rows, factors), np.float32(_START_LENGTH * (12 / factors) ** 0.5)
        for some in (vectors[part, :factors] for part in chunks(rows, 4096)):
            some[:] = (rng.random(some.shape, np.float32) - 0.5) * width
        return cls.of(vectors)

    def sums(self, lookup: Lookup, rows: slice, out: Floats) -> Floats:
        """Some of the lookup's sums, in `out`."""
        indptr, indices, values = lookup.forward
        entries = slice(indptr[rows.start], indptr[rows.stop])
        sums = CSR(indptr[rows.start : rows.stop + 1] - entries.start, lookup.rows[indices[entries]], values[entries])
        weighted_sums(*sums, self.vectors, out)
        return out

    def descend(self, lookup: Lookup, gradients: Floats, lr: float, pool: Pool) -> None:
        """Update the rows that `lookup` read, from the gradients of its sums."""

        def update(rows: slice) -> None:
            adagrad(lookup.rows[rows], product(lookup.backward, gradients, rows), np.float32(lr), *self)

        pool.map(update, chunks(len(lookup.rows), _ROWS_A_JOB))


@dataclass(frozen=True, eq=False)
class Network:
    items: Table  # a row for each item, then one for each item feature
    profiles: Table  # a row for each user feature
    mixing: Table  # a square matrix for each pool, one above the other
    temperature: float

    @classmethod
    def random(cls, sizes: tuple[int, int, int], factors: int, temperature: float, rng: np.random.Generator) -> Network:
        """`sizes` counts the rows of the two tables, and the pools. At first it lists items like the user's."""
        items, profiles = (Table.random(rows, factors, rng) for rows in sizes[:2])
        mixing = np.tile(np.eye(items.vectors.shape[1], factors) / 2, (sizes[2], 1))
        return cls(items, profiles, Table.of(padded(mixing)), temperature)

    @property
    def tables(self) -> tuple[Table, Table, Table]:
        return self.items, self.profiles, self.mixing

    def step(self, batch: Batch, lr: float, pool: Pool) -> None:
        """One step of Adagrad on the batch's loss. It reads and writes only the rows that the batch touches."""
        (size, width), mixing = batch.kept.shape, self.mixing.vectors
        touched, scale = len(batch.inputs.rows), np.float32(1 / self.temperature)
        items, lengths = empty(touched, width), np.empty(touched, np.float32)
        item_jobs = chunks(touched, _ROWS_A_JOB)
        pool.map(lambda rows: normalize(self.items.sums(batch.items, rows, items[rows]), lengths[rows]), item_jobs)

        # A name with d_ is the gradient of the loss by the thing named, times the temperature.
        pools = len(mixing) // width
        first_target, first_negative = size * pools, size * (pools + 1)
        d_inputs, d_users = empty(first_negative + len(batch.stands_for), width), empty(size, width)
        negatives = product(batch.inputs.forward, items, slice(first_negative, len(d_inputs)))
        weighted_negatives = negatives * batch.stands_for[:, None]
        pooled, weighted_users = empty(first_target, width), empty(size, width)
        odds = np.empty((size, len(negatives)), np.float32)

        def through_examples(rows: slice) -> None:
            pool_rows = slice(rows.start * pools, rows.stop * pools)
            target_rows = slice(first_target + rows.start, first_target + rows.stop)
            kept = batch.kept[rows, None].astype(np.float32)
            inputs = product(batch.inputs.forward, items, pool_rows, pooled[pool_rows]).reshape(-1, pools, width)
            inputs *= kept
            users = inputs.reshape(len(inputs), -1) @ mixing
            if batch.profiles:
                users += self.profiles.sums(batch.profiles, rows, np.empty_like(users)) * kept[:, 0]
            user_lengths = to_unit(users)

            targets = product(batch.inputs.forward, items, target_rows)
            hits = np.exp(scale * np.einsum("ek,ek->e", users, targets))
            misses = np.exp(np.matmul(scale * users, negatives.T, out=odds[rows]), out=odds[rows])
            starts, stops, *whose = batch.exclusions
            exclude(starts[rows], stops[rows], *whose, misses)
            missed = misses @ batch.stands_for
            per_odds = (batch.weights[rows] / (hits + missed))[:, None]
            d_hits = -per_odds * missed[:, None]

            d_users[rows] = per_odds * (misses @ weighted_negatives) + d_hits * targets
            normalize_backward(d_users[rows], users, user_lengths)
            np.multiply(users, d_hits, out=d_inputs[target_rows])
            np.multiply(users, per_odds, out=weighted_users[rows])
            d_pooled = np.matmul(d_users[rows], mixing.T, out=d_inputs[pool_rows].reshape(len(users), -1))
            d_pooled.reshape(inputs.shape)[:] *= kept

        def to_negatives(rows: slice) -> None:
            d_negatives = np.matmul(odds[:, rows].T, weighted_users, out=d_inputs[first_negative:][rows])
            d_negatives *= batch.stands_for[rows, None]

        def to_mixing(rows: slice) -> None:
            d_mixing = pooled.reshape(size, -1)[:, rows].T @ d_users
            codes = np.arange(rows.start, rows.stop, dtype=np.int32)
            adagrad(codes, d_mixing, np.float32(_MIXING_RATE * lr), *self.mixing)

        def to_items(rows: slice) -> None:
            product(batch.inputs.backward, d_inputs, rows, d_items[rows])
            normalize_backward(d_items[rows], items[rows], lengths[rows])

        d_items = empty(touched, width)
        pool.map(through_examples, chunks(size, _EXAMPLES_A_JOB))
        jobs = [(to_negatives, rows) for rows in chunks(len(negatives), _EXAMPLES_A_JOB)]
        jobs += [(to_mixing, rows) for rows in chunks(len(mixing), _EXAMPLES_A_JOB // 2)]
        pool.map(lambda job: job[0](job[1]), jobs)
        pool.map(to_items, item_jobs)
        self.items.descend(batch.items, d_items, lr, pool)
        if batch.profiles:
            self.profiles.descend(batch.profiles, d_users * batch.kept, lr, pool)


def product(matrix: CSR, vectors: Floats, rows: slice | None = None, out: Floats | None = None) -> Floats:
    """Some rows of matrix × vectors, by default all."""
    indptr = matrix.indptr if rows is None else matrix.indptr[rows.start : rows.stop + 1]
    out = empty(len(indptr) - 1, vectors.shape[1]) if out is None else out
    weighted_sums(indptr, matrix.indices, matrix.values, vectors, out)
    return out


def to_unit(vectors: Floats) -> Floats:
    """Scales each row to length 1 in place, and returns the lengths that they had."""
    normalize(vectors, lengths := np.empty(len(vectors), np.float32))
    return lengths


def empty(rows: int, width: int) -> Floats:
    """An unfilled matrix whose rows start on a cache line."""
    buffer = np.empty(rows * width + LANES, np.float32)
    start = -buffer.ctypes.data % 64 // 4
    return buffer[start : start + rows * width].reshape(rows, width)
