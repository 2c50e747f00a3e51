"""The first stage: some columns propose candidates, and every column is read at those alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np

from factorscope.compute.csr import CSR
from factorscope.compute.pool import Pool
from factorscope.inference.candidates import CandidateFilter
from factorscope.inference.scorers.base import Scorer
from factorscope.inference.scorers.factors import Factors
from factorscope.inference.scorers.weights import SparseWeights
from factorscope.kernels.arrays import Codes, Floats
from factorscope.kernels.candidates import best_of_product, distinct_prefix, first_unseen, product_at
from factorscope.kernels.scoring import best_items
from factorscope.models.blend.columns import ItemValues

CANDIDATES = 128
BLOCK = 128  # users at a time
FULL_SCAN = 30_000  # with more allowed items than this, vectors propose only from the most popular ones
_POPULAR_SCAN = 2_048


@dataclass(frozen=True, eq=False)
class Retrieval:
    """Candidates for the users of `columns`: `size` items that `allowed` lets in and that are not in `seen`.

    The proposers take turns, best item first. They keep to the filter's first tier, but for the most popular
    items, which go through every tier and so make sure that the candidates run out only when the filter does.
    """

    columns: Sequence[Scorer]
    proposers: Sequence[int]  # positions in `columns`
    seen: CSR
    allowed: CandidateFilter
    size: int = CANDIDATES

    def __call__(self, users: Codes) -> tuple[Codes, Floats]:
        """For a block of users, the candidates (users × size) and their values (columns × users × size)."""
        table_of = cache(lambda column: column.table(users))
        proposed = np.full((len(self.proposers) + 1, len(users), self.size), -1, np.int32)
        self._first_unseen(self._by_popularity, users, proposed[0])
        for place, column in enumerate(self.columns[number] for number in self.proposers):
            best = self._propose(column, users, table_of)
            proposed[place + 1, :, : best.shape[1]] = best
        items = np.full((len(users), self.size), -1, np.int32)
        distinct_prefix(proposed.transpose(1, 2, 0).reshape(len(users), -1), self.allowed.width, items)
        return items, values_at(self.columns, users, items, table_of)

    def _propose(self, column: Scorer, users: Codes, table_of: Callable[[Scorer], Floats]) -> Codes:
        best = np.full((len(users), max(self.size // 3, 1)), -1, np.int32)
        mask, ties, seen = self.allowed.masks[0], self.allowed.ties, (self.seen.indptr, self.seen.indices)
        if isinstance(column, ItemValues):
            self._first_unseen(self._allowed_order(column), users, best)
        elif isinstance(column, SparseWeights):
            best_of_product(users, *column.histories, *column.W, *seen, mask, ties, best)
        else:
            scanned, places, part = self._scan(column)
            table = part.table(users) if part else table_of(column).take(scanned, axis=1)
            anything, scores = np.zeros((1, len(scanned)), np.float32), np.empty(best.shape, np.float32)
            best_items(table, users, *seen, places, anything, ties[scanned], best, scores)
            best = np.append(scanned, np.int32(-1))[best]
        return best

    def _first_unseen(self, order: Codes, users: Codes, items: Codes) -> None:
        first_unseen(order, users, self.seen.indptr, self.seen.indices, self.allowed.width, items)

    @cached_property
    def _by_popularity(self) -> Codes:
        order = np.argsort(self.allowed.ties).astype(np.int32)
        return np.concatenate([order[mask[order] == 0] for mask in self.allowed.masks])

    @cached_property
    def _allowed_order(self) -> Callable[[ItemValues], Codes]:
        return cache(lambda column, mask=self.allowed.masks[0]: column.order[mask[column.order] == 0])

    @cached_property
    def _scan(self) -> Callable[[Scorer], tuple[Codes, Codes, Factors | None]]:
        first_tier = self._by_popularity[: np.count_nonzero(self.allowed.masks[0] == 0)]
        return cache(partial(_scanned, first_tier if len(first_tier) <= FULL_SCAN else first_tier[:_POPULAR_SCAN]))


def _scanned(items: Codes, column: Scorer) -> tuple[Codes, Codes, Factors | None]:
    """Those of `items` that a column knows, each item's place among them or -1, and any vectors of those alone."""
    items, places = items[items < column.width], np.full(column.width, -1, np.int32)
    places[items] = np.arange(len(items))
    return items, places, column.only(items) if isinstance(column, Factors) else None


def values_at(
    columns: Sequence[Scorer], users: Codes, items: Codes, table_of: Callable[[Scorer], Floats] | None = None
) -> Floats:
    """Each column at each user's row of distinct `items`; 0 for an item that the column does not know."""
    values, inline = np.zeros((len(columns), *items.shape), np.float32), Pool(1)
    for column, out in zip(columns, values, strict=True):
        if isinstance(column, SparseWeights):
            product_at(users, *column.histories, *column.W, items, out)
            continue
        known = np.clip(items, 0, column.width - 1)
        if isinstance(column, ItemValues):
            found = column.values[known]
        elif type(column).pairs is Scorer.pairs:  # it has no quicker way than its table
            found = np.take_along_axis(table_of(column) if table_of else column.table(users), known, axis=1)
        else:
            found = column.pairs(users.repeat(items.shape[1]), known.ravel(), inline).reshape(items.shape)
        np.multiply(found, known == items, out=out)
    return values
