"""Funk SVD's stochastic gradient descent."""

import numpy as np

from factorscope.kernels.arrays import Codes, Floats
from factorscope.kernels.jit import plain_kernel
from factorscope.kernels.rng import randint
from factorscope.kernels.simd import LANES, fma, load, mul, prefetch, splat, store, total

_AHEAD = 6  # ratings between asking for a vector and using it


@plain_kernel
def descend(
    users: Codes, items: Codes, targets: Floats,
    P: Floats, Q: Floats, user_bias: Floats, item_bias: Floats, lr: np.float32, reg: np.float32,
) -> None:  # fmt: skip
    """One step for each rating, in order."""
    k, last = P.shape[1], len(users) - 1
    keep = np.float32(1) - lr * reg
    decay = splat(keep)
    for n in range(len(users)):
        u, i = np.uint32(users[n]), np.uint32(items[n])  # unsigned: no check for a negative index
        soon = np.uint64(min(n + _AHEAD, last))
        next_p, next_q = users[soon] * k, items[soon] * k
        dot = splat(np.float32(0))
        for f in range(0, k, LANES):
            prefetch(P, next_p + f)
            prefetch(Q, next_q + f)
            dot = fma(load(P, u * k + f), load(Q, i * k + f), dot)
        move = lr * (targets[n] - user_bias[u] - item_bias[i] - total(dot))
        user_bias[u] = keep * user_bias[u] + move
        item_bias[i] = keep * item_bias[i] + move
        step = splat(move)
        for f in range(0, k, LANES):
            p, q = load(P, u * k + f), load(Q, i * k + f)
            store(P, u * k + f, fma(step, q, mul(decay, p)))
            store(Q, i * k + f, fma(step, p, mul(decay, q)))


@plain_kernel
def shuffle(users: Codes, items: Codes, values: Floats, key: int) -> None:
    """Fisher and Yates's shuffle of the three arrays together."""
    for n in range(len(users) - 1, 0, -1):
        m = randint(key, n, n + 1)
        users[n], users[m] = users[m], users[n]
        items[n], items[m] = items[m], items[n]
        values[n], values[m] = values[m], values[n]
