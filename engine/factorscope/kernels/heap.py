"""Keeping the best few of many: a binary heap with the worst entry on top.

Of two equal scores, the item with the lower number in `ties` is the better.
"""

from factorscope.kernels.arrays import Codes, Floats
from factorscope.kernels.jit import inline, plain_kernel


@inline
def _beats(score: float, item: int, other_score: float, other_item: int, ties: Codes) -> bool:
    return score > other_score or (score == other_score and ties[item] < ties[other_item])


@plain_kernel
def _sift_down(scores: Floats, items: Codes, size: int, score: float, item: int, ties: Codes) -> None:
    """Put an entry in place of the top one."""
    at = 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size and _beats(scores[child], items[child], scores[child + 1], items[child + 1], ties):
            child += 1
        if not _beats(score, item, scores[child], items[child], ties):
            break
        scores[at], items[at] = scores[child], items[child]
        at = child
    scores[at], items[at] = score, item


@plain_kernel
def push(scores: Floats, items: Codes, size: int, score: float, item: int, ties: Codes) -> int:
    """Add an entry if there is room or it beats the worst. Returns the new size."""
    if size == len(scores):
        if _beats(score, item, scores[0], items[0], ties):
            _sift_down(scores, items, size, score, item, ties)
        return size
    at = size
    while at > 0 and _beats(scores[(at - 1) // 2], items[(at - 1) // 2], score, item, ties):
        scores[at], items[at] = scores[(at - 1) // 2], items[(at - 1) // 2]
        at = (at - 1) // 2
    scores[at], items[at] = score, item
    return size + 1


@plain_kernel
def sort(scores: Floats, items: Codes, size: int, ties: Codes) -> None:
    """Turn the heap into a list, best first."""
    for last in range(size - 1, 0, -1):
        score, item = scores[last], items[last]
        scores[last], items[last] = scores[0], items[0]
        _sift_down(scores, items, last, score, item, ties)
