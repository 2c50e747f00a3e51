"""Proposing a few candidates for each user, and scoring those alone. An item of -1 is an empty place."""

import numpy as np

from factorscope.kernels import heap
from factorscope.kernels.arrays import Array, Codes, Floats
from factorscope.kernels.jit import kernel


@kernel
def first_unseen(order: Codes, users: Codes, seen_indptr: Array, seen: Codes, width: int, items: Codes) -> None:
    """Fill each user's row of `items` with the first of `order` that are not in their row of `seen`."""
    is_seen = np.zeros(width, np.bool_)
    for row in range(len(users)):
        own = seen[seen_indptr[users[row]] : seen_indptr[users[row] + 1]]
        for item in own:
            if item < width:
                is_seen[item] = True
        filled = 0
        for item in order:
            if filled == items.shape[1]:
                break
            if not is_seen[item]:
                items[row, filled] = item
                filled += 1
        for item in own:
            if item < width:
                is_seen[item] = False


@kernel
def best_of_product(
    users: Codes, indptr: Array, indices: Codes, values: Floats, w_indptr: Array, w_indices: Codes, w_values: Floats,
    seen_indptr: Array, seen: Codes, mask: Floats, ties: Codes, items: Codes,
) -> None:  # fmt: skip
    """Fill each user's row of `items` with the best of x·W that are positive, unseen and 0 in `mask`.

    Only the entries that the product touches are visited, so the size of the catalogue does not matter.
    """
    sums, touched = np.zeros(len(mask), np.float32), np.empty(len(mask) + 1, np.int32)
    scores = np.empty(items.shape[1], np.float32)
    for row in range(len(users)):
        user, best, met = users[row], items[row], np.uint64(0)
        for n in range(indptr[user], indptr[user + 1]):
            source, value = indices[n], values[n]
            for m in range(np.uint64(w_indptr[source]), np.uint64(w_indptr[source + 1])):
                target = np.uint32(w_indices[m])
                touched[met] = target
                met += np.uint64(sums[target] == 0)
                total = sums[target] + value * w_values[m]
                sums[target] = total if total != 0 else np.float32(-1e-30)  # 0 is kept for items not yet touched
        for n in range(seen_indptr[user], seen_indptr[user + 1]):
            if seen[n] < len(mask):
                sums[seen[n]] = 0
        size, floor = 0, np.float32(1e-30)
        for place in range(met):
            target = np.uint32(touched[place])
            if sums[target] >= floor and mask[target] == 0:
                size = heap.push(scores, best, size, sums[target], np.int64(target), ties)
                if size == len(scores):
                    floor = scores[0]
            sums[target] = 0
        heap.sort(scores, best, size, ties)


@kernel
def product_at(
    users: Codes, indptr: Array, indices: Codes, values: Floats, w_indptr: Array, w_indices: Codes, w_values: Floats,
    items: Codes, out: Floats,
) -> None:  # fmt: skip
    """`out` += x·W at each user's row of `items`, which are distinct."""
    width = len(w_indptr) - 1
    places = np.full(width, -1, np.int32)
    for row in range(len(users)):
        for place in range(items.shape[1]):
            if 0 <= items[row, place] < width:
                places[items[row, place]] = place
        for n in range(indptr[users[row]], indptr[users[row] + 1]):
            source, value = indices[n], values[n]
            for m in range(np.uint64(w_indptr[source]), np.uint64(w_indptr[source + 1])):
                found = places[np.uint32(w_indices[m])]
                if found >= 0:
                    out[row, np.uint32(found)] += value * w_values[m]
        for item in items[row]:
            if 0 <= item < width:
                places[item] = -1


@kernel
def distinct_prefix(proposed: Codes, width: int, items: Codes) -> None:
    """Fill each row of `items` with the first distinct items of the same row of `proposed`."""
    is_taken = np.zeros(width, np.bool_)
    for row in range(len(items)):
        filled = 0
        for item in proposed[row]:
            if filled == items.shape[1]:
                break
            if item >= 0 and not is_taken[item]:
                is_taken[item], items[row, filled] = True, item
                filled += 1
        for place in range(filled):
            is_taken[items[row, place]] = False


@kernel
def largest_entries(indptr: Array, indices: Codes, values: Floats, most: int, kept: Array) -> None:
    """Mark in `kept` the `most` entries of each row that are largest in size."""
    sizes, places = np.empty(most, np.float32), np.empty(most, np.int32)
    for row in range(len(indptr) - 1):
        found = 0
        for n in range(indptr[row], indptr[row + 1]):
            if found < most or abs(values[n]) >= sizes[0]:
                found = heap.push(sizes, places, found, abs(values[n]), n, indices)
        for place in places[:found]:
            kept[place] = True
