"""Least squares for each row of a sparse matrix by preconditioned conjugate gradients.

Both ALS models solve, for a row with n cells,

    (diag(ridge) + n·ridge_per_cell·I + Σ w·y·yᵀ) x = Σ t·y

For explicit feedback, w = 1, t is the rating minus the other side's bias, and x has a bias as one more unknown.
For implicit feedback, w = |cell| is the confidence minus 1, and t = 1 + w, negated for a dislike (a cell below 0).
`ridge` then holds all of YᵀY: the caller has rotated Y to make that diagonal.
"""

import numpy as np

from factorscope.kernels.arrays import Array, Codes, Floats
from factorscope.kernels.jit import inline, plain_kernel
from factorscope.kernels.simd import LANES, fma, load, mul, prefetch, splat, store, total

_ZERO, _ONE = np.float32(0), np.float32(1)
_GROUP = 4  # cells taken at once, to hide the latency of their dot products
_AHEAD = 8
_TINY = np.float32(1e-9)


@plain_kernel
def _accumulate_gradient(
    out: Floats, v: Floats, v_bias: np.float32, Y: Floats, offsets: Array, weights: Floats, targets: Floats,
    count: int, with_targets: np.float32,
) -> np.float32:  # fmt: skip
    """out += Σ e·y, where e = w·(y·v + v_bias) - with_targets·t. Returns Σ e."""
    k, moved = Y.shape[1], _ZERO
    for group in range(0, count, _GROUP):
        n = np.uint64(group)
        m, o, p = n + np.uint64(1), n + np.uint64(2), n + np.uint64(3)
        a, b, c, d = offsets[n], offsets[m], offsets[o], offsets[p]
        dot_a = dot_b = dot_c = dot_d = splat(_ZERO)
        for f in range(0, k, LANES):
            x = load(v, f)
            dot_a, dot_b = fma(load(Y, a + f), x, dot_a), fma(load(Y, b + f), x, dot_b)
            dot_c, dot_d = fma(load(Y, c + f), x, dot_c), fma(load(Y, d + f), x, dot_d)
        e_a = weights[n] * (total(dot_a) + v_bias) - with_targets * targets[n]
        e_b = weights[m] * (total(dot_b) + v_bias) - with_targets * targets[m]
        e_c = weights[o] * (total(dot_c) + v_bias) - with_targets * targets[o]
        e_d = weights[p] * (total(dot_d) + v_bias) - with_targets * targets[p]
        moved += (e_a + e_b) + (e_c + e_d)
        soon = np.uint64(_AHEAD)
        next_a, next_b, next_c, next_d = offsets[n + soon], offsets[m + soon], offsets[o + soon], offsets[p + soon]
        for f in range(0, k, LANES):
            prefetch(Y, next_a + f)
            prefetch(Y, next_b + f)
            prefetch(Y, next_c + f)
            prefetch(Y, next_d + f)
            x = fma(splat(e_a), load(Y, a + f), fma(splat(e_b), load(Y, b + f), load(out, f)))
            store(out, f, fma(splat(e_c), load(Y, c + f), fma(splat(e_d), load(Y, d + f), x)))
    return moved


@inline
def _dot(a: Floats, b: Floats) -> np.float32:
    sums = splat(_ZERO)
    for f in range(0, len(a), LANES):
        sums = fma(load(a, f), load(b, f), sums)
    return total(sums)  # type: ignore[no-any-return]


def solve_rows(
    indptr: Array, indices: Codes, values: Floats, X: Floats, x_bias: Floats, Y: Floats, y_bias: Floats,
    implicit: bool, ridge: Floats, ridge_per_cell: np.float32, bias_ridge: np.float32, typical: Floats,
    steps: int, tolerance: np.float32,
) -> None:  # fmt: skip
    """Improve each row of X in place. `typical` is the mean of y² over all cells, for the preconditioner.

    A row is left once its residual, against the size of x, is below `tolerance`.
    """
    room = np.diff(indptr).max(initial=0) + _GROUP + _AHEAD
    offsets, (weights, targets) = np.zeros(room, np.int64), np.zeros((2, room), np.float32)
    _solve_rows(
        indptr, indices, values, X, x_bias, Y, y_bias, implicit, ridge, ridge_per_cell, bias_ridge, typical,
        steps, tolerance, offsets, weights, targets, np.zeros((6, X.shape[1]), np.float32),
    )  # fmt: skip


@plain_kernel
def _solve_rows(
    indptr: Array, indices: Codes, values: Floats, X: Floats, x_bias: Floats, Y: Floats, y_bias: Floats,
    implicit: bool, ridge: Floats, ridge_per_cell: np.float32, bias_ridge: np.float32, typical: Floats,
    steps: int, tolerance: np.float32, offsets: Array, weights: Floats, targets: Floats, work: Floats,
) -> None:  # fmt: skip
    k = X.shape[1]
    diagonal, inverse, gradient, scaled, direction, product = work[0], work[1], work[2], work[3], work[4], work[5]
    for row in range(len(X)):
        first, count = indptr[row], indptr[row + 1] - indptr[row]
        weight = _ZERO
        for n in range(count):
            column, value = np.uint32(indices[np.uint64(first + n)]), values[np.uint64(first + n)]
            offsets[n] = column * k
            if implicit:
                weights[n], targets[n] = abs(value), value - _ONE if value < _ZERO else value + _ONE
            else:
                weights[n], targets[n] = _ONE, value - y_bias[column]
            weight += weights[n]
        for n in range(count, count + _GROUP):
            weights[n] = targets[n] = _ZERO

        size = _ZERO
        for f in range(k):
            diagonal[f] = ridge[f] + np.float32(count) * ridge_per_cell
            curvature = diagonal[f] + weight * typical[f] + _TINY
            inverse[f] = _ONE / curvature
            scaled[f] = X[row, f]
            gradient[f] = diagonal[f] * scaled[f]
            size += curvature * scaled[f] * scaled[f]
        bias, bias_inverse = x_bias[row], _ZERO if implicit else _ONE / (bias_ridge + weight + _TINY)
        bias_gradient = bias_ridge * bias + _accumulate_gradient(
            gradient, scaled, bias, Y, offsets, weights, targets, count, _ONE
        )

        before, bias_direction = _ONE, _ZERO
        for step in range(steps):
            for f in range(0, k, LANES):
                store(scaled, f, mul(load(inverse, f), load(gradient, f)))
            residual = _dot(scaled, gradient) + bias_inverse * bias_gradient * bias_gradient
            if residual <= tolerance * tolerance * size + _TINY * _TINY:
                break
            beta, before = residual / before if step else _ZERO, residual
            for f in range(0, k, LANES):
                store(direction, f, fma(splat(beta), load(direction, f), load(scaled, f)))
                store(product, f, mul(load(diagonal, f), load(direction, f)))
            bias_direction = beta * bias_direction + bias_inverse * bias_gradient
            bias_product = bias_ridge * bias_direction
            bias_product += _accumulate_gradient(
                product, direction, bias_direction, Y, offsets, weights, targets, count, _ZERO
            )
            curvature = _dot(direction, product) + bias_direction * bias_product
            if curvature <= _ZERO:  # only rounding, and only with no ridge
                break
            step_size = -residual / curvature
            for f in range(0, k, LANES):
                store(X, row * k + f, fma(splat(step_size), load(direction, f), load(X, row * k + f)))
                store(gradient, f, fma(splat(step_size), load(product, f), load(gradient, f)))
            x_bias[row] += step_size * bias_direction
            bias_gradient += step_size * bias_product
