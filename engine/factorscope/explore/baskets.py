"""Bought together: the items that share baskets. It needs no model."""

from collections.abc import Iterable
from typing import Unpack

import numpy as np
import pandas as pd

from factorscope.compute.csr import CSR, tally
from factorscope.compute.pool import Pool, chunks
from factorscope.dataset.events import Events
from factorscope.dataset.ratings import Ratings
from factorscope.dataset.vocabulary import Id
from factorscope.errors import DataError, SettingError
from factorscope.inference.candidates import CandidateFilter, ListOptions
from factorscope.inference.lists import Lists
from factorscope.inference.top_n import list_length
from factorscope.kernels.arrays import Array
from factorscope.kernels.baskets import best_companions

_SHRINK = 10  # baskets that are added to each item's own, so that one chance meeting of rare items counts for little


def bought_together(
    ratings: Ratings, item: Id | Iterable[Id] | None, n: int = 10, **options: Unpack[ListOptions]
) -> pd.DataFrame:
    """The `n` items that go with one item, with each of several or, for None, with every item.

    The columns are those of `Model.similar`, then `baskets` (how many hold both), `confidence` (their share of the
    first item's baskets) and `lift` (that share over the share of all baskets that hold the second). The score is a
    shrunk cosine: shared / √((a + 10)·(b + 10)), for items that are in a and b baskets.
    """
    if options.get("niche"):
        raise SettingError("niche reorders a model's scores, and does not apply to baskets. Leave it out.")
    by_basket, sizes = _baskets(ratings)
    by_item, candidates = by_basket.transposed(sizes), CandidateFilter.of(ratings, **options).widened(len(sizes))
    asked = np.flatnonzero(sizes).astype(np.int32) if item is None else ratings.items.require(item)
    norms = (1 / np.sqrt(sizes + _SHRINK)).astype(np.float32)
    weights = np.where(candidates.masks[0] == 0, norms, np.float32(0))
    lists = Lists.empty(len(asked), list_length(n, len(asked), len(sizes)))
    shared = np.zeros_like(lists.items)

    def fill(rows: slice) -> None:
        found = lists.items[rows], lists.scores[rows], shared[rows]
        best_companions(asked[rows], *by_item[:2], *by_basket[:2], weights, candidates.ties, *found)

    with Pool() as pool:
        pool.map(fill, chunks(len(asked), 256))
    rows, places = np.nonzero(listed := lists.items >= 0)
    first, second, confidence = asked[rows], lists.items[listed], shared[listed] / sizes[asked[rows]]
    frame = pd.DataFrame(
        {
            "similar_to": ratings.items.values.take(first),
            "rank": places + 1,
            "item": ratings.items.values.take(second),
            "score": (lists.scores[listed] * norms[first]).astype(np.float64),
            "baskets": shared[listed],
            "confidence": confidence,
            "lift": confidence * np.count_nonzero(by_basket.counts) / sizes[second],
        }
    )
    is_one = item is not None and (isinstance(item, str) or not isinstance(item, Iterable))
    return frame.drop(columns="similar_to") if is_one else frame


def _baskets(ratings: Ratings) -> tuple[CSR, Array]:
    """The distinct items of each basket, and the number of baskets that hold each item."""
    if (baskets := ratings.events.baskets) is None or not (known := baskets >= 0).any():
        raise DataError(
            f"{ratings.name} has no basket column, so nothing is known to be bought together. Name the column of "
            "the order or receipt with --columns basket=NAME."
        )
    pairs = Events(baskets[known], ratings.events.items[known], ratings.events.values[known]).merged(add=False)
    by_basket = CSR.group(pairs.users, pairs.items, pairs.values, tally(pairs.users, int(pairs.users.max()) + 1))
    return by_basket, tally(pairs.items, len(ratings.items))
