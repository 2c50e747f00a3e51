"""The items that share most baskets with an item."""

import numpy as np

from factorscope.kernels import heap
from factorscope.kernels.arrays import Array, Codes, Floats
from factorscope.kernels.jit import kernel


@kernel
def best_companions(
    items: Codes, item_indptr: Array, baskets: Codes, basket_indptr: Array, contents: Codes,
    weights: Floats, ties: Codes, best: Codes, scores: Floats, shared: Codes,
) -> None:  # fmt: skip
    """Fill a row of `best`, `scores` and `shared` for each of `items`, best first.

    An item j that shares n baskets scores n · weights[j], and a weight of 0 leaves it out.
    """
    counts, touched = np.zeros(len(ties), np.int32), np.empty(len(ties), np.int32)
    for row in range(len(items)):
        n_touched = size = 0
        for basket in baskets[item_indptr[items[row]] : item_indptr[items[row] + 1]]:
            for other in contents[basket_indptr[basket] : basket_indptr[basket + 1]]:
                if counts[other] == 0:
                    touched[n_touched] = other
                    n_touched += 1
                counts[other] += 1
        for other in touched[:n_touched]:
            if other != items[row] and weights[other] > 0:
                score = np.float32(counts[other]) * weights[other]
                size = heap.push(scores[row], best[row], size, score, np.int64(other), ties)
        heap.sort(scores[row], best[row], size, ties)
        for place in range(size):
            shared[row, place] = counts[best[row, place]]
        for other in touched[:n_touched]:
            counts[other] = 0
