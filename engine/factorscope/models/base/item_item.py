"""What the models that weigh items against items have in common."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from factorscope.compute.csr import CSR, indptr_of
from factorscope.compute.pool import Pool, chunks, row_chunks
from factorscope.dataset.ratings import Ratings
from factorscope.inference.explanation import Attribution
from factorscope.inference.query import Query
from factorscope.inference.scorers.base import Scorer
from factorscope.inference.scorers.weights import Weights
from factorscope.kernels.arrays import Array, Codes, Floats
from factorscope.models.base.implicit import ImplicitModel
from factorscope.models.base.settings import seed_setting
from factorscope.models.base.trainer import Step

_LONGEST_ROW, _PIECE = 5_000, 500


@dataclass(kw_only=True, eq=False, repr=False)
class ItemItemModel(ImplicitModel):
    gives = "score"

    seed: int = seed_setting("Picks the validation rows on which unset settings are chosen")

    def inputs(self, train: Ratings, values: Floats) -> Floats:
        """The model's input x: a rating out of five divided by 5, or a count divided by the mean count."""
        unit = self.mean_strength(train) if train.kind == "counts" else 5
        return self.strengths(train, values) / np.float32(unit)

    def input_rows(self, train: Ratings, rows: CSR) -> CSR:
        return rows.mapped(lambda values: self.inputs(train, values))

    def fold_in(self, scorer: Scorer, query: Query, pool: Pool) -> Scorer:
        assert isinstance(scorer, Weights)
        return replace(scorer, histories=self.input_rows(query.train, query.history.by_user))

    def attribute(self, scorer: Scorer, query: Query, user: int, item: int) -> Attribution:
        assert isinstance(scorer, Weights)
        items, values = query.row()
        return Attribution(self.inputs(query.train, values) * scorer.into(item)[items], exact=True)


def without_long_rows(rows: CSR) -> CSR:
    """The same entries, with each very long row cut into short ones: a row costs the square of its length."""
    long = np.flatnonzero(rows.counts > _LONGEST_ROW)
    cuts = [np.arange(rows.indptr[row], rows.indptr[row + 1], _PIECE)[1:] for row in long]
    return rows._replace(indptr=np.sort(np.concatenate([rows.indptr, *cuts]))) if cuts else rows


def kept_neighbours(
    find: Callable[..., None], given: tuple[Any, ...], item_indptr: Array, most: int, pool: Pool, share: float = 1.0
) -> Generator[Step, None, CSR]:
    """Each item's best neighbours, by `find(first item, *given, neighbours, weights)` for a run of items.

    The steps count up to `share` of the whole.
    """
    most = min(most, len(item_indptr) - 1)

    def search(span: slice) -> tuple[Array, Codes, Floats]:
        shape = span.stop - span.start, most
        neighbours, weights = np.full(shape, -1, np.int32), np.zeros(shape, np.float32)
        find(span.start, *given, neighbours, weights)
        found = neighbours >= 0
        return found.sum(axis=1), neighbours[found], weights[found]

    spans, parts = row_chunks(item_indptr, work=20_000), []
    for batch in chunks(len(spans), 8 * pool.threads):
        parts += pool.map(search, spans[batch])
        yield Step(int(100 * share * batch.start / len(spans)), 100)
    counts, neighbours, weights = map(np.concatenate, zip(*parts, strict=True))
    return CSR(indptr_of(counts), neighbours, weights)
