"""Each item's nearest neighbours, among the items that share a user with it."""

import numpy as np

from factorscope.kernels import heap
from factorscope.kernels.arrays import Array, Codes, Floats
from factorscope.kernels.jit import inline, kernel


@kernel
def nearest(
    first: int, item_indptr: Array, raters: Codes, item_values: Floats,
    user_indptr: Array, rated: Codes, user_values: Floats,
    shrink: np.float32, ties: Codes, wanted: Codes, neighbours: Codes, weights: Floats,
) -> None:  # fmt: skip
    """Fill a row of `neighbours` and `weights` for each item from `first` on. Columns must have length 1.

    A weight is the dot product times n / (n + shrink), for n shared users. Each item keeps its `wanted`
    largest positive ones.
    """
    sums = np.zeros((len(ties), 2), np.float32)  # the product and n, side by side in the cache
    touched = np.empty(len(ties) + 1, np.int32)
    for row in range(len(neighbours)):
        item, n_touched = first + row, np.uint64(0)
        for n in range(item_indptr[item], item_indptr[item + 1]):
            user, value = raters[n], item_values[n]
            for m in range(np.uint64(user_indptr[user]), np.uint64(user_indptr[user + 1])):
                n_touched = _accumulate(sums, touched, n_touched, rated[m], value * user_values[m])
        _keep_best(
            item, touched[:n_touched], sums, shrink, ties, neighbours[row, : wanted[item]], weights[row, : wanted[item]]
        )


@inline
def _accumulate(sums: Floats, touched: Codes, n_touched: np.uint64, other: np.int32, weight: np.float32) -> np.uint64:
    """Add to an item's sum and count. Returns the number of items in `touched`, which has each once."""
    at = np.uint32(other)
    touched[n_touched] = other
    n_touched += np.uint64(sums[at, 1] == 0)
    sums[at, 0] += weight
    sums[at, 1] += np.float32(1)
    return n_touched


@kernel
def _keep_best(
    item: int, touched: Codes, sums: Floats, shrink: np.float32, ties: Codes, best: Codes, weights: Floats
) -> None:
    """Move the largest of the shrunk sums to `best` and `weights`, and clear the sums."""
    size, floor = np.int64(0), np.float32(1e-7)
    for place in range(len(touched)):
        other = np.uint32(touched[place])
        weight = sums[other, 0] * sums[other, 1] / (sums[other, 1] + shrink)
        sums[other, 0] = sums[other, 1] = 0
        if weight >= floor and other != item:
            size = heap.push(weights, best, size, weight, np.int64(other), ties)
            if size == len(best):
                floor = weights[0]
