"""User and item biases alone, by coordinate descent."""

import numpy as np

from factorscope.kernels.arrays import Array, Codes, Floats
from factorscope.kernels.jit import kernel


@kernel
def _solve_side(rows: Codes, columns: Codes, targets: Floats, divisors: Array, bias: Floats, other: Floats) -> None:
    sums = np.zeros(len(bias))
    for n in range(len(rows)):
        sums[np.uint32(rows[n])] += targets[n] - other[np.uint32(columns[n])]
    for row in range(len(bias)):
        bias[row] = sums[row] / divisors[row]


@kernel
def solve_biases(
    users: Codes, items: Codes, targets: Floats, user_divisors: Array, item_divisors: Array,
    user_bias: Floats, item_bias: Floats, sweeps: int,
) -> float:  # fmt: skip
    """A divisor is a row's count plus the ridge. Returns the mean squared error."""
    for _ in range(sweeps):
        _solve_side(items, users, targets, item_divisors, item_bias, user_bias)
        _solve_side(users, items, targets, user_divisors, user_bias, item_bias)
    squares = 0.0
    for n in range(len(users)):
        squares += (targets[n] - user_bias[np.uint32(users[n])] - item_bias[np.uint32(items[n])]) ** 2
    return squares / len(users)
