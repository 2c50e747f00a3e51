"""Item neighbours."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from factorscope.compute import memory
from factorscope.compute.csr import CSR
from factorscope.compute.pool import Pool
from factorscope.dataset.ratings import Ratings
from factorscope.errors import SettingError
from factorscope.inference.scorers.weights import SparseWeights
from factorscope.kernels.neighbours import nearest
from factorscope.models.base.item_item import ItemItemModel, kept_neighbours, without_long_rows
from factorscope.models.base.settings import setting
from factorscope.models.base.trainer import SearchAxis, SearchSpace, Step


@dataclass(kw_only=True, eq=False, repr=False)
class ItemKNN(ItemItemModel):
    """Each rated item j lends its nearest neighbours a weight: score_ui = Σ_j x_uj·w_ji, with

        w_ji = cos(x_j, x_i)·n / (n + shrink)

    for n users who rated both. x holds ratings scaled to between 0 and 1, or counts. For Pearson, each item's mean
    is taken from its ratings before the cosine.
    """

    id, title, summary = "knn", "Item kNN", "Items that the same people rated"

    neighbours: int | None = setting("Neighbours kept for each item", limits=(1, 5000), search=(10, 1000))
    shrink: float | None = setting(
        "Shrinkage of similarities that rest on few shared users", limits=(0.0, 1e6), search=(1.0, 500.0)
    )
    similarity: str = setting("How items are compared", "cosine", choices=("cosine", "pearson"), search_choices=True)

    def check(self, train: Ratings) -> None:
        super().check(train)
        if self.similarity == "pearson" and self.inactive_settings(train):
            raise SettingError("Pearson needs values that differ, and these are all the same. Use cosine.")

    def inactive_settings(self, train: Ratings) -> list[str]:
        return ["similarity"] if train.scale.low == train.scale.high else []

    def require_memory(self, train: Ratings) -> None:
        size = 16 * len(train.items) * min(self.neighbours or 400, len(train.items))
        memory.require(size, f"Item kNN on {len(train.items):,} items", "Keep fewer neighbours.")

    def search_space(self, train: Ratings) -> SearchSpace:
        return SearchSpace({"neighbours": SearchAxis(50, 2.5), "shrink": SearchAxis(10, 4)})

    def learn(self, train: Ratings, pool: Pool) -> Iterator[Step]:
        assert self.neighbours and self.shrink is not None
        by_user = without_long_rows(self._unit_columns(train).transposed(train.user_counts))
        by_item = by_user.transposed(train.item_counts)
        wanted = np.full(len(train.items), self.neighbours, np.int32)
        given = *by_item, *by_user, np.float32(self.shrink), train.item_ranks, wanted
        W = yield from kept_neighbours(nearest, given, by_item.indptr, self.neighbours, pool)
        yield Step(1, 1, SparseWeights(self.input_rows(train, train.by_user), W))

    def _unit_columns(self, train: Ratings) -> CSR:
        indptr, raters, values = self.input_rows(train, train.by_item)
        counts = train.item_counts
        if self.similarity == "pearson":
            means = np.add.reduceat(values, indptr[:-1], dtype=np.float64) / counts
            values -= np.repeat(means.astype(np.float32), counts)
        lengths = np.sqrt(np.add.reduceat(np.square(values), indptr[:-1]))
        values /= np.repeat(np.where(lengths > 1e-5, lengths, np.float32(np.inf)), counts)
        return CSR(indptr, raters, values)
