"""For each item, the items that come close to it in users' sequences."""

import numpy as np

from factorscope.kernels import heap
from factorscope.kernels.arrays import Array, Codes, Floats
from factorscope.kernels.jit import kernel

WINDOW = 16


@kernel
def adjacent(
    first: int, item_indptr: Array, places: Codes, users: Codes, items: Codes, ranks: Floats, spreads: Floats,
    backwards: bool, ties: Codes, neighbours: Codes, weights: Floats,
) -> None:  # fmt: skip
    """Fill a row of `neighbours` and `weights` for each item from `first` on.

    A weight is the sum of 1/d over the times that the neighbour comes d ≤ `WINDOW` events after the item or, with
    `backwards`, before it. `users`, `items` and `ranks` are all sequences end to end, and `places` has each item's
    positions in them. Events of one moment share a rank, and count as `spreads` apart in either direction.
    """
    sums, touched = np.zeros(len(ties), np.float32), np.empty(len(ties) + 1, np.int32)
    for row in range(len(neighbours)):
        item, n_touched = first + row, 0
        for n in range(item_indptr[item], item_indptr[item + 1]):
            place = places[n]
            for step in (1, -1):
                near, reach = place + step, WINDOW if step == 1 or backwards else 0
                while 0 <= near < len(items) and users[near] == users[place]:
                    distance, other = abs(ranks[near] - ranks[place]), np.uint32(items[near])
                    if distance > reach:
                        break
                    touched[n_touched] = other
                    n_touched += sums[other] == 0
                    sums[other] += np.float32(1) / max(distance, spreads[place])
                    near += step
        size = 0
        for other in touched[:n_touched]:
            if other != item and (size < neighbours.shape[1] or sums[other] >= weights[row, 0]):
                size = heap.push(weights[row], neighbours[row], size, sums[other], np.int64(other), ties)
            sums[other] = 0
