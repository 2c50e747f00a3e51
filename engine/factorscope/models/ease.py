"""EASE, the embarrassingly shallow autoencoder."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from factorscope.compute import linalg, memory
from factorscope.compute.csr import CSR
from factorscope.compute.pool import Pool
from factorscope.dataset.ratings import Ratings
from factorscope.errors import DivergedError
from factorscope.inference.scorers.weights import DenseWeights, LowRankWeights
from factorscope.kernels.arrays import Floats
from factorscope.models.base.itemwise import ItemwiseModel
from factorscope.models.base.settings import setting
from factorscope.models.base.trainer import SearchAxis, SearchSpace, Step

_MOST_THIN_ITEMS = 50_000  # past this, scoring through thin weights is too slow to be worth having


@dataclass(kw_only=True, eq=False, repr=False)
class EASE(ItemwiseModel):
    """Steck's closed-form item-to-item model. score = x·W, where W minimizes

        |X - X·W|² + reg·|W|²   with a diagonal of zeros.

    With G = (XᵀX + reg·I)⁻¹, that is W_ij = -G_ij / G_jj. X holds ratings as shares of five, or counts.
    With far fewer users than items, Woodbury's identity gives the same W from a users × users inverse.
    """

    id, title, summary = "ease", "EASE", "A weight from every item to every other, in closed form"

    reg: float | None = setting("L2 regularization of the weights", limits=(0.01, 1e9), search=(5.0, 5000.0))

    @staticmethod
    def order(train: Ratings) -> int:
        """The side of the matrix that has to be inverted."""
        users, items = train.shape
        return users if 2 * users < items <= _MOST_THIN_ITEMS else items

    def require_memory(self, train: Ratings) -> None:
        order, items = self.order(train), len(train.items)
        size = 4 * items * (items + 2000) if order == items else 4 * order * (items + 6 * order)
        way_forward = "Use ials or blend, which need no table of item weights, or keep only the most rated items."
        memory.require(size, f"EASE on {items:,} items", way_forward)

    def search_space(self, train: Ratings) -> SearchSpace:
        return SearchSpace({"reg": SearchAxis(150 * (len(train.cells) / 1e5) ** 0.4, 2)})

    def learn(self, train: Ratings, pool: Pool) -> Iterator[Step]:
        assert self.reg is not None
        histories = self.input_rows(train, train.by_user)
        for_users, for_items = self.emphasis(train, histories)
        by_user = histories.scaled(for_users, for_items)
        by_item = self.input_rows(train, train.by_item).scaled(for_items, for_users)
        order = self.order(train)
        thin = order < len(train.items)
        G = linalg.product(*((by_user, by_item) if thin else (by_item, by_user)), order, pool)
        G[np.diag_indices(order)] += self.reg
        for share in linalg.invert(G, pool):
            yield Step(round(95 * share), 100)
        if not (G.diagonal() > 0).all():
            raise DivergedError(f"EASE cannot be solved with reg={self.reg:g} on this data. Use a larger reg.")
        if thin:
            L = linalg.product(by_item, linalg.square_root(G).astype(np.float32), order, pool)
            explained = np.einsum("ik,ik->i", L, L)
            gain = 1 / np.maximum(1 - explained, np.float32(1e-6))
            L *= for_items[:, None]
            yield Step(100, 100, LowRankWeights(histories, L, gain / for_items**2, explained * gain))
        else:
            G /= -G.diagonal() * for_items
            G *= for_items[:, None]
            np.fill_diagonal(G, 0)
            yield Step(100, 100, DenseWeights(histories, G))

    def emphasis(self, train: Ratings, histories: CSR) -> tuple[Floats, Floats]:
        """What each row and each column of X is multiplied by for the fit."""
        return np.ones(train.shape[0], np.float32), np.ones(train.shape[1], np.float32)
