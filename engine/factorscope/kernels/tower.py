"""The sparse steps of the two-tower model. Its dense ones are matrix products, which BLAS does."""

import numpy as np

from factorscope.kernels.arrays import Array, Codes, Floats
from factorscope.kernels.jit import kernel
from factorscope.kernels.simd import LANES, fma, load, mul, prefetch, splat, store, total

NEGLIGIBLE = 0.02  # of the latest event's weight; a pool ends where its weights fall below this
_AHEAD = 4
_ZERO, _TINY = np.float32(0), np.float32(1e-12)


@kernel
def pool_weights(
    starts: Array, stops: Array, tie_starts: Codes, tie_stops: Codes, strengths: Floats, cumulative: Array,
    exact: int, phase: int, indptr: Array, events: Codes, weights: Floats,
) -> None:  # fmt: skip
    """Fill a CSR matrix with a row for each history `starts[h]:stops[h]` and pool, of the weight of each event.

    `cumulative[pool, a]` is the sum of a pool's weights for the ages below a. Events with one time share the mean
    weight of their ages. Each row has length 1. The latest `exact` events are all taken; of the older ones, an
    evenly spaced sample of at most `exact` stands for the rest, and `phase` says which.
    """
    filled = 0
    for history in range(len(starts)):
        start, stop, spacing = starts[history], stops[history], 1
        while spacing * exact < stop - start - exact:
            spacing *= 2  # so that a user's consecutive histories draw the same events
        for pool in range(len(cumulative)):
            first, event, stands_for, squares, least = filled, stop - 1, 1, 1e-30, 0.0
            while event >= start:
                youngest, oldest = max(stop - tie_stops[event], 0), stop - tie_starts[event]
                decay = (cumulative[pool, oldest] - cumulative[pool, youngest]) / (oldest - youngest)
                least = max(least, NEGLIGIBLE * decay)
                if decay < least:
                    break
                weight = decay * strengths[event]
                events[filled], weights[filled] = event, stands_for * weight
                squares += stands_for * weight * weight
                filled += 1
                event -= stands_for
                if event == stop - exact - 1 and stands_for == 1:
                    stands_for = spacing
                    event -= (event + phase) % spacing
            for entry in range(first, filled):
                weights[entry] /= np.sqrt(squares)
            indptr[history * len(cumulative) + pool + 1] = filled


@kernel
def weighted_sums(indptr: Array, indices: Codes, values: Floats, vectors: Floats, out: Floats) -> None:
    """out = a CSR matrix × vectors, whose width is a multiple of `LANES`."""
    k = vectors.shape[1]
    for row in range(len(indptr) - 1):
        for f in range(0, k, LANES):
            store(out, row * k + f, splat(_ZERO))
        for n in range(indptr[row], indptr[row + 1]):
            source, soon, value = indices[n] * k, indices[min(n + _AHEAD, len(indices) - 1)] * k, splat(values[n])
            for f in range(0, k, LANES):
                prefetch(vectors, soon + f)
                store(out, row * k + f, fma(value, load(vectors, source + f), load(out, row * k + f)))


@kernel
def normalize(vectors: Floats, lengths: Floats) -> None:
    """Scale each row to length 1, and write the length that it had. A row of zeros stays so."""
    k = vectors.shape[1]
    for row in range(len(vectors)):
        squares = splat(_ZERO)
        for f in range(row * k, row * k + k, LANES):
            squares = fma(load(vectors, f), load(vectors, f), squares)
        lengths[row] = np.sqrt(total(squares) + _TINY)
        scale = splat(np.float32(1) / lengths[row])
        for f in range(row * k, row * k + k, LANES):
            store(vectors, f, mul(scale, load(vectors, f)))


@kernel
def normalize_backward(gradients: Floats, units: Floats, lengths: Floats) -> None:
    """Turn gradients by the output of `normalize` into gradients by its input: (g - (g·u)·u) / length."""
    k = units.shape[1]
    for row in range(len(units)):
        dot = splat(_ZERO)
        for f in range(row * k, row * k + k, LANES):
            dot = fma(load(gradients, f), load(units, f), dot)
        along, scale = splat(-total(dot)), splat(np.float32(1) / lengths[row])
        for f in range(row * k, row * k + k, LANES):
            store(gradients, f, mul(scale, fma(along, load(units, f), load(gradients, f))))


@kernel
def exclude(starts: Array, stops: Array, items: Codes, columns: Codes, table: Floats) -> None:
    """Zero the columns of `items[starts[r]:stops[r]]` in each row r. `columns` counts from 1, and has 0 for none."""
    for row in range(len(starts)):
        for event in range(starts[row], stops[row]):
            column = columns[np.uint32(items[event])]
            if column:
                table[row, column - 1] = 0


@kernel
def adagrad(rows: Codes, gradients: Floats, lr: np.float32, vectors: Floats, squares: Floats) -> None:
    """A step of row-wise Adagrad for some distinct rows. `squares` sums each row's squared gradient norms."""
    k = vectors.shape[1]
    for n in range(len(rows)):
        row, soon, norm = np.int64(rows[n]), np.int64(rows[min(n + 1, len(rows) - 1)]), splat(_ZERO)
        for f in range(0, k, LANES):
            prefetch(vectors, soon * k + f)
            norm = fma(load(gradients, n * k + f), load(gradients, n * k + f), norm)
        squares[row] += total(norm)
        step = splat(-lr / np.sqrt(squares[row] + _TINY))
        for f in range(0, k, LANES):
            store(vectors, row * k + f, fma(step, load(gradients, n * k + f), load(vectors, row * k + f)))
