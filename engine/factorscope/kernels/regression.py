"""A ridge regression of each item on its neighbours: the sparse form of EASE."""

import numpy as np

from factorscope.kernels.arrays import Array, Codes, Floats
from factorscope.kernels.jit import inline, kernel
from factorscope.kernels.simd import LANES, fma, load, splat, total

_MOST_STEPS = 20
_TOLERANCE = np.float32(0.01)  # of the residual's length, against the length that it starts with


@kernel
def head_block(indptr: Array, indices: Codes, values: Floats, ranks: Codes, head: Floats) -> None:
    """head += XᵀX, for the items whose rank is less than its size, in the order of their ranks."""
    places, kept = np.zeros(len(head) + 1, np.uint32), np.zeros(len(head) + 1, np.float32)
    for row in range(len(indptr) - 1):
        size = 0
        for n in range(indptr[row], indptr[row + 1]):
            places[size], kept[size] = ranks[indices[n]], values[n]
            size += ranks[indices[n]] < len(head) and size < len(head)
        for a in range(size):
            for b in range(size):
                head[places[a], places[b]] += kept[a] * kept[b]


@kernel
def regress(
    first: int, last: int, indptr: Array, neighbours: Codes, similarities: Floats, ranks: Codes, head: Floats,
    weights: Floats,
) -> None:  # fmt: skip
    """For each item j from `first` up to `last`, solve C[N, N]·w = C[N, j], where N is its row of `neighbours`.

    C is symmetric with a diagonal of ones. `head` is its block for the most popular items, by their `ranks`. Of the
    other entries only those in the CSR matrix are known, and the rest count as 0. `weights` receives w, entry by entry.
    """
    longest = 0
    for item in range(first, last):
        longest = max(longest, indptr[item + 1] - indptr[item])
    room = longest + LANES
    matrix, work = np.zeros(room * room, np.float32), np.zeros((4, room), np.float32)
    places, in_head = np.zeros(len(ranks), np.int32), np.zeros((room, 2), np.int32)
    for item in range(first, last):
        start, size = indptr[item], indptr[item + 1] - indptr[item]
        width = -(-size // LANES) * LANES
        own = neighbours[start : start + size]
        _gather(own, indptr, neighbours, similarities, ranks, head, places, in_head, matrix, width)
        for n in range(width):
            work[0, n] = 0
            work[1, n] = work[2, n] = similarities[start + n] if n < size else 0
        _conjugate_gradients(matrix, size, width, work[0], work[1], work[2], work[3])
        for n in range(size):
            weights[start + n] = work[0, n]


@kernel
def _gather(
    own: Codes, indptr: Array, neighbours: Codes, similarities: Floats, ranks: Codes, head: Floats,
    places: Codes, in_head: Codes, matrix: Floats, width: int,
) -> None:  # fmt: skip
    """Write C[own, own] to `matrix`, in rows of `width`. `places` is all zeros, before and after."""
    heads = 0
    for a in range(len(own)):
        places[own[a]] = a + 1
        in_head[heads, 0], in_head[heads, 1] = a, ranks[own[a]]
        heads += ranks[own[a]] < len(head)
    for n in range(len(own) * width):
        matrix[n] = 0
    for a in range(len(own)):
        item = np.uint32(own[a])
        if ranks[item] < len(head):
            for n in range(heads):
                matrix[np.uint64(a * width + in_head[n, 0])] = head[np.uint32(ranks[item]), np.uint32(in_head[n, 1])]
        else:
            for m in range(np.uint64(indptr[item]), np.uint64(indptr[item + 1])):
                place = places[np.uint32(neighbours[m])]
                if place > 0:
                    _put(matrix, width, a, place - 1, similarities[m])
        matrix[a * width + a] = 1
    for a in range(len(own)):
        places[own[a]] = 0


@inline
def _put(matrix: Floats, width: int, a: int, b: int, value: np.float32) -> None:
    matrix[np.uint64(a * width + b)] = value
    matrix[np.uint64(b * width + a)] = value


@kernel
def _conjugate_gradients(
    matrix: Floats, size: int, width: int, x: Floats, residual: Floats, direction: Floats, product: Floats
) -> None:
    """Solve matrix·x = b, from x = 0 and residual = direction = b."""
    squares = np.float32(0)
    for a in range(size):
        squares += residual[a] * residual[a]
    enough = _TOLERANCE * _TOLERANCE * squares
    for _ in range(_MOST_STEPS):
        if squares <= enough:
            break
        curvature = np.float32(0)
        for a in range(size):
            sums = splat(np.float32(0))
            for b in range(0, width, LANES):
                sums = fma(load(matrix, a * width + b), load(direction, b), sums)
            product[a] = total(sums)
            curvature += product[a] * direction[a]
        if curvature <= 0:  # the entries left out can make the matrix indefinite
            break
        length, before, squares = squares / curvature, squares, np.float32(0)
        for a in range(size):
            x[a] += length * direction[a]
            residual[a] -= length * product[a]
            squares += residual[a] * residual[a]
        for a in range(size):
            direction[a] = residual[a] + squares / before * direction[a]
