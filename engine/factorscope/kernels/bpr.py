"""Bayesian personalized ranking's stochastic gradient ascent."""

import numpy as np

from factorscope.kernels.arrays import Codes, Floats
from factorscope.kernels.jit import inline, kernel
from factorscope.kernels.rng import randint
from factorscope.kernels.simd import LANES, fma, load, mul, prefetch, splat, store, total

_ONE = np.float32(1)


@inline
def _misorder_probability(margin: np.float32) -> np.float32:
    """1 / (1 + exp(margin)), with the exponential as a 32nd power: libm's is the slowest part of a step."""
    x = min(max(margin, np.float32(-16)), np.float32(16)) * np.float32(1 / 32)
    power = _ONE + x * (_ONE + x * (np.float32(1 / 2) + x * np.float32(1 / 6)))
    for _ in range(5):
        power *= power
    return _ONE / (_ONE + power)


@kernel
def ascend(
    users: Codes, items: Codes, signs: Floats, band: Codes, key: int, P: Floats, Q: Floats, bias: Floats,
    lr: np.float32, reg: np.float32, users_only: bool,
) -> None:  # fmt: skip
    """One step for each rating, against a negative sample from `band`; none if the user has rated that too.

    A sign of -1 marks a dislike, which is moved below the sample. With `users_only`, the items are held fixed.

    The input is grouped by user, and has all their ratings in this band. Marking each item with its latest user
    then tells what a user has rated, with no users × items table.
    """
    k, keep = P.shape[1], _ONE - lr * reg
    decay, rated_by = splat(keep), np.full(len(Q), -1, np.int32)
    start, upcoming = 0, band[randint(key, 0, len(band))]
    while start < len(users):
        u, stop = users[start], start
        while stop < len(users) and users[stop] == u:
            rated_by[np.uint32(items[stop])] = u
            stop += 1
        for n in range(start, stop):
            i, j = np.uint32(items[np.uint64(n)]), np.uint32(upcoming)
            upcoming = band[np.uint64(randint(key, n + 1, len(band)))]
            next_i = items[np.uint64(min(n + 1, len(items) - 1))]
            if rated_by[j] == u:
                continue
            dot = splat(np.float32(0))
            for f in range(0, k, LANES):
                prefetch(Q, next_i * k + f)
                prefetch(Q, upcoming * k + f)
                dot = fma(load(P, u * k + f), fma(splat(-_ONE), load(Q, j * k + f), load(Q, i * k + f)), dot)
            sign = signs[np.uint64(n)]
            move = sign * lr * _misorder_probability(sign * (total(dot) + bias[i] - bias[j]))
            up, down = splat(move), splat(-move)
            if not users_only:
                bias[i], bias[j] = keep * bias[i] + move, keep * bias[j] - move
            for f in range(0, k, LANES):
                p, liked, other = load(P, u * k + f), load(Q, i * k + f), load(Q, j * k + f)
                store(P, u * k + f, fma(up, liked, fma(down, other, mul(decay, p))))
                if not users_only:
                    store(Q, i * k + f, fma(up, p, mul(decay, liked)))
                    store(Q, j * k + f, fma(down, p, mul(decay, other)))
        start = stop
