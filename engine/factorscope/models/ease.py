"""EASE, the embarrassingly shallow autoencoder."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass

import numpy as np

from factorscope.compute import linalg, memory
from factorscope.compute.csr import CSR, tally
from factorscope.compute.pool import Pool, chunks
from factorscope.dataset.ratings import Ratings
from factorscope.errors import DivergedError
from factorscope.inference.scorers.weights import DenseWeights, LowRankWeights, SparseWeights, Weights
from factorscope.kernels.arrays import Array, Codes
from factorscope.kernels.neighbours import nearest
from factorscope.kernels.regression import head_block, regress
from factorscope.models.base.item_item import ItemItemModel, kept_neighbours, without_long_rows
from factorscope.models.base.settings import Value, setting
from factorscope.models.base.trainer import SearchAxis, SearchSpace, Step

_MOST_THIN_ITEMS = 50_000  # past this, scoring through thin weights is too slow to be worth having
# The order of the largest matrix to invert: between these bounds, the one whose inverse takes about as long as a fit
# of implicit ALS.
_EXACT_ORDERS = 3_000, 20_000
_OPERATIONS_PER_CELL = 200_000
_HEAD = 2_048  # the most popular items, whose similarities to each other are all kept
# A regression costs the square of its neighbours. Popular items, which fill most lists, get many; the others get fewer,
# and fewer still where they would have over _MOST_WEIGHTS in all.
_MANY, _FEWER, _FEWEST = 300, 100, 30
_POPULAR_USERS = 100
_MOST_WEIGHTS = 15_000_000


@dataclass(kw_only=True, eq=False, repr=False)
class EASE(ItemItemModel):
    """Steck's closed-form item-to-item model. score = x·W, where W minimizes

        |X - X·W|² + reg·|W|²   with a diagonal of zeros.

    With G = (XᵀX + reg·I)⁻¹, that is W_ij = -G_ij / G_jj. X holds ratings as shares of five, or counts.
    With far fewer users than items, Woodbury's identity gives the same W from a users × users inverse.

    Each column of W is a ridge regression of one item on all the others. Where the inverse would take long, the
    sparse solver regresses each item on its nearest neighbours alone.
    """

    id, title, summary = "ease", "EASE", "Item-to-item weights, by ridge regression"

    reg: float | None = setting("L2 regularization of the weights", limits=(0.01, 1e9), search=(5.0, 5000.0))
    solver: str | None = setting("The exact inverse, or regressions on neighbours", choices=("exact", "sparse"))

    def derived(self, train: Ratings) -> dict[str, Value]:
        return super().derived(train) | {"solver": solver_for(*train.shape, len(train.cells))}

    def require_memory(self, train: Ratings) -> None:
        order, items = _order(*train.shape), len(train.items)
        if (self.solver or solver_for(*train.shape, len(train.cells))) == "sparse":
            size = 32 * (int(_neighbours_for(train.item_counts, train.item_ranks).sum()) + len(train.cells))
            memory.require(size, f"EASE on {items:,} items", "Keep only the most rated items, or a sample of users.")
        else:
            size = 4 * items * (items + 2000) if order == items else 4 * order * (items + 6 * order)
            memory.require(size, f"Exact EASE on {items:,} items", "Set solver to sparse.")

    def search_space(self, train: Ratings) -> SearchSpace:
        return SearchSpace({"reg": SearchAxis(150 * (len(train.cells) / 1e5) ** 0.4, 2)})

    def learn(self, train: Ratings, pool: Pool) -> Iterator[Step]:
        assert self.reg is not None
        X = self.input_rows(train, train.by_user)
        yield Step(1, 1, (yield from fit_weights(X, train.shape[1], self.reg, pool, solver=self.solver)))


def solver_for(users: int, items: int, cells: int) -> str:
    """The solver that suits a matrix of this shape."""
    largest = np.clip(np.cbrt(_OPERATIONS_PER_CELL * cells), *_EXACT_ORDERS)
    return "exact" if _order(users, items) <= largest else "sparse"


def fit_weights(
    X: CSR, items: int, reg: float, pool: Pool, solver: str | None = None
) -> Generator[Step, None, Weights]:
    """EASE for any users × `items` matrix, in which rows and columns may be empty. The scorer's histories are X."""
    users = len(X.indptr) - 1
    if (solver or solver_for(users, items, len(X.values))) == "sparse":
        return SparseWeights(X, (yield from _sparse_weights(X, items, reg, pool)))
    by_item, order = X.transposed(tally(X.indices, items)), _order(users, items)
    thin = order < items
    G = linalg.product(*((X, by_item) if thin else (by_item, X)), order, pool)
    G[np.diag_indices(order)] += reg
    for share in linalg.invert(G, pool):
        yield Step(round(95 * share), 100)
    if not (G.diagonal() > 0).all():
        raise DivergedError(f"EASE cannot be solved with reg={reg:g} on this data. Use a larger reg.")
    if thin:
        L = linalg.product(by_item, linalg.square_root(G).astype(np.float32), order, pool)
        explained = np.einsum("ik,ik->i", L, L)
        gain = 1 / np.maximum(1 - explained, np.float32(1e-6))
        return LowRankWeights(X, L, gain, explained * gain)
    G /= -G.diagonal()
    np.fill_diagonal(G, 0)
    return DenseWeights(X, G)


def _order(users: int, items: int) -> int:
    return users if 2 * users < items <= _MOST_THIN_ITEMS else items


def _neighbours_for(counts: Array, ranks: Codes) -> Codes:
    fewer = np.clip(_MOST_WEIGHTS // len(counts), _FEWEST, _FEWER)
    return np.where((ranks < _HEAD) | (counts >= _POPULAR_USERS), _MANY, fewer).astype(np.int32)


def _sparse_weights(X: CSR, items: int, reg: float, pool: Pool) -> Generator[Step, None, CSR]:
    squares = np.full(items, reg, np.float32)
    np.add.at(squares, X.indices, np.square(X.values))
    norms = np.sqrt(squares)
    sources, targets, weights = yield from _regressions(X._replace(values=X.values / norms[X.indices]), items, pool)
    weights /= norms[sources]
    weights *= norms[targets]
    return CSR.group(sources, targets, weights, tally(sources, items))


def _regressions(X: CSR, items: int, pool: Pool) -> Generator[Step, None, list[Array]]:
    """The source, target and weight of each entry of W, where C = XᵀX + diag(ridge) has a diagonal of ones."""
    counts = tally(X.indices, items)
    ranks = np.argsort(np.argsort(-counts, kind="stable")).astype(np.int32)
    wanted = _neighbours_for(counts, ranks)
    head = np.zeros((min(_HEAD, items),) * 2, np.float32)
    head_block(*(X := without_long_rows(X)), ranks, head)
    by_item = X.transposed(counts)
    given = *by_item, *X, np.float32(0), ranks, wanted
    C = yield from kept_neighbours(nearest, given, by_item.indptr, _MANY, pool, share=0.5)
    del X, by_item, given
    weights = np.empty_like(C.values)

    def solve(rows: slice) -> None:
        regress(rows.start, rows.stop, *C, ranks, head, weights)

    for batch in chunks(len(spans := chunks(items, 256)), 8 * pool.threads):
        pool.map(solve, spans[batch])
        yield Step(50 + 45 * batch.stop // len(spans), 100)
    targets, mirrored = C.rows, _without_room(C, wanted)
    entries = (C.indices, targets[mirrored]), (targets, C.indices[mirrored]), (weights, weights[mirrored])
    return [np.concatenate(pair) for pair in entries]


def _without_room(C: CSR, wanted: Codes) -> Array:
    """The entries of rare items, which kept all their neighbours, for popular ones that had no room for them.

    G is symmetric, so such a weight serves in both directions. Otherwise a rare item would point to nothing popular.
    """
    full, some = C.counts == wanted, C.counts > 0
    floors = np.zeros(len(full), np.float32)
    floors[some] = np.minimum.reduceat(C.values, C.indptr[:-1][some])
    floors *= full * np.float32(0.99999)  # the two sides of C differ by rounding
    return np.flatnonzero(np.repeat(~full, C.counts) & (C.values < floors[C.indices]))
