"""Each row's normal equations, built in full: for the exact implicit solve, and for Gibbs sampling."""

import numpy as np

from factorscope.kernels.arrays import Array, Codes, Floats
from factorscope.kernels.jit import kernel
from factorscope.kernels.rng import randint
from factorscope.kernels.simd import LANES, add, fma, load, mul, prefetch, splat, store, total

_ZERO = np.float32(0)
_BATCH = 64  # cells whose vectors stay in the nearest cache while each tile passes over them
_AHEAD = 12


@kernel
def _add_gram(A: Floats, Y: Floats, indices: Codes, weights: Floats) -> None:
    """A[:k] += Σ w·y·yᵀ, in tiles of 4 × 16 that stay in registers."""
    k = Y.shape[1]
    for f in range(0, k, 4):
        for g in range(0, k, LANES):
            a = b = c = d = splat(_ZERO)
            for n in range(len(indices)):
                j = np.uint32(indices[n])
                y = mul(splat(weights[n]), load(Y, j * k + g))
                a, b = fma(splat(Y[j, f]), y, a), fma(splat(Y[j, f + 1]), y, b)
                c, d = fma(splat(Y[j, f + 2]), y, c), fma(splat(Y[j, f + 3]), y, d)
            at = f * k + g
            store(A, at, add(a, load(A, at)))
            store(A, at + k, add(b, load(A, at + k)))
            store(A, at + 2 * k, add(c, load(A, at + 2 * k)))
            store(A, at + 3 * k, add(d, load(A, at + 3 * k)))


@kernel
def solve_implicit_rows(indptr: Array, indices: Codes, weights: Floats, X: Floats, Y: Floats, ridge: Floats) -> None:
    """x = (diag(ridge) + Σ |w|·y·yᵀ)⁻¹ Σ ±(1 + |w|)·y for each row, with the sign of w, by Cholesky's method."""
    k = X.shape[1]
    A, x = np.empty((k, k), np.float32), np.empty(k, np.float32)
    for row in range(len(X)):
        A[:], x[:] = _ZERO, _ZERO
        _add_gram(A, Y, indices[indptr[row] : indptr[row + 1]], np.abs(weights[indptr[row] : indptr[row + 1]]))
        for n in range(indptr[row], indptr[row + 1]):
            target = weights[n] + np.float32(-1 if weights[n] < _ZERO else 1)
            for f in range(0, k, LANES):
                store(x, f, fma(splat(target), load(Y, indices[n] * k + f), load(x, f)))
        for f in range(k):
            A[f, f] += ridge[f]
            for g in range(f + 1):
                rest = A[f, g]
                for h in range(g):
                    rest -= A[f, h] * A[g, h]
                A[f, g] = np.sqrt(max(rest, np.float32(1e-12))) if g == f else rest / A[g, g]
            for h in range(f):
                x[f] -= A[f, h] * x[h]
            x[f] /= A[f, f]
        for f in range(k - 1, -1, -1):
            X[row, f] = x[f] / A[f, f]
            for h in range(f):
                x[h] -= A[f, h] * X[row, f]


@kernel
def sample_rows(
    indptr: Array, indices: Codes, targets: Floats, X: Floats, x_bias: Floats, x_weight: Floats,
    precision_mean: Floats, row_stats: Floats, Y: Floats, y_bias: Floats, y_weight: Floats, y_squares: Floats,
    precision: Floats, rank: int, normals: Floats, key: int,
) -> None:  # fmt: skip
    """Move each row of X, and its bias, by two Gibbs sweeps over its Gaussian conditional.

    A cell has the precision x_weight × y_weight. The prior comes as its `precision` and, in `precision_mean`, that
    times each row's prior mean; in both, the bias is at index k, past the padded vector, and the last row of
    `precision` holds the bias's own. `normals` are the quantiles to draw from. `row_stats` gets each row's
    squared errors, weighted by `y_weight`, and the variance that its posterior adds to a prediction.
    """
    k, longest, draws = X.shape[1], 0, 0
    for row in range(len(X)):
        longest = max(longest, indptr[row + 1] - indptr[row])
    A, gradient, deviation = np.empty((k + 1, k), np.float32), np.empty(k, np.float32), np.empty(k, np.float32)
    weights, residuals = np.empty(longest, np.float32), np.empty(longest, np.float32)
    for row in range(len(X)):
        seen, cells = indices[indptr[row] : indptr[row + 1]], targets[indptr[row] : indptr[row + 1]]
        bias_precision, bias_gradient = precision[k + 1, 0], precision_mean[row, k]
        for f in range(0, k * k + k, LANES):
            store(A, f, load(precision, f))
        for f in range(0, k, LANES):
            store(gradient, f, load(precision_mean, row * (k + 1) + f))
        for first in range(0, len(seen), _BATCH):
            last = min(first + _BATCH, len(seen))
            for n in range(np.uint64(first), np.uint64(last)):
                j = np.uint32(seen[n])
                for f in range(0, k, LANES):
                    prefetch(Y, j * k + f)
                weights[n], residuals[n] = x_weight[row] * y_weight[j], cells[n] - y_bias[j]
                bias_precision += weights[n]
                bias_gradient += weights[n] * residuals[n]
            _add_gram(A, Y, seen[first:last], weights[first:last])
            for f in range(0, k, LANES):
                partial, coupling = load(gradient, f), load(A, k * k + f)
                for n in range(np.uint64(first), np.uint64(last)):
                    y = mul(splat(weights[n]), load(Y, seen[n] * k + f))
                    partial, coupling = fma(splat(residuals[n]), y, partial), add(y, coupling)
                store(gradient, f, partial)
                store(A, k * k + f, coupling)
        for f in range(0, k, LANES):
            partial = fma(splat(-x_bias[row]), load(A, k * k + f), load(gradient, f))
            for g in range(rank):
                partial = fma(splat(-X[row, g]), load(A, g * k + f), partial)
            store(gradient, f, partial)
        bias_gradient -= bias_precision * x_bias[row]
        variance = np.float32(1) / bias_precision
        for f in range(rank):
            bias_gradient -= A[k, f] * X[row, f]
            deviation[f] = np.float32(1) / np.sqrt(A[f, f])
            variance += y_squares[f] * deviation[f] * deviation[f]

        for _ in range(2):
            for f in range(rank + 1):
                draws += 1
                noise = normals[np.uint64(randint(key, draws, len(normals)))]
                if f < rank:
                    line, move = f, deviation[f] * (deviation[f] * gradient[f] + noise)
                    X[row, f] += move
                    bias_gradient -= A[k, f] * move
                else:
                    line, move = k, bias_gradient / bias_precision + noise / np.sqrt(bias_precision)
                    x_bias[row] += move
                    bias_gradient -= bias_precision * move
                for g in range(0, k, LANES):
                    store(gradient, g, fma(splat(-move), load(A, line * k + g), load(gradient, g)))

        squares = _ZERO
        for n in range(len(seen)):
            dot, soon = splat(_ZERO), seen[np.uint64(min(n + _AHEAD, len(seen) - 1))]
            for f in range(0, k, LANES):
                prefetch(Y, soon * k + f)
                dot = fma(load(X, row * k + f), load(Y, seen[n] * k + f), dot)
            error = residuals[n] - x_bias[row] - total(dot)
            squares += weights[n] * error * error
        row_stats[row, 0], row_stats[row, 1] = squares / x_weight[row], variance
