"""Each item's nearest neighbours among the items that share a user with it."""

import numpy as np

from factorscope.arrays import Array, Codes, Floats
from factorscope.kernels import heap
from factorscope.kernels.jit import kernel


@kernel
def nearest(
    first: int, item_starts: Array, raters: Codes, item_values: Floats,
    user_starts: Array, rated: Codes, user_values: Floats,
    shrink: np.float32, ties: Codes, neighbours: Codes, weights: Floats,
) -> None:  # fmt: skip
    """Fill a row of `neighbours` and `weights` for each item from `first` on. Columns must have length 1.

    A weight is the dot product times n / (n + shrink), for n shared users. Only positive ones are kept.
    """
    sums = np.zeros((len(ties), 2), np.float32)  # the product and n, side by side in the cache
    touched = np.empty(len(ties) + 1, np.int32)
    for row in range(len(neighbours)):
        item, met = first + row, np.uint64(0)
        for n in range(item_starts[item], item_starts[item + 1]):
            user, value = raters[n], item_values[n]
            for m in range(np.uint64(user_starts[user]), np.uint64(user_starts[user + 1])):
                other = np.uint32(rated[m])
                touched[met] = other
                met += np.uint64(sums[other, 1] == 0)
                sums[other, 0] += value * user_values[m]
                sums[other, 1] += np.float32(1)
        best, best_weights, size, floor = neighbours[row], weights[row], 0, np.float32(1e-7)
        for place in range(met):
            other = np.uint32(touched[place])
            weight = sums[other, 0] * sums[other, 1] / (sums[other, 1] + shrink)
            sums[other, 0] = sums[other, 1] = 0
            if weight >= floor and other != item:
                size = heap.offer(best_weights, best, size, weight, np.int64(other), ties)
                if size == len(best):
                    floor = best_weights[0]
