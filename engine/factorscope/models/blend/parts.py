"""The models that only `Blend` uses. Each sees something in the ratings that the others miss."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from factorscope.compute import linalg
from factorscope.compute.csr import CSR, indptr_of
from factorscope.compute.pool import Pool
from factorscope.dataset.events import Events
from factorscope.dataset.ratings import Ratings
from factorscope.dataset.vocabulary import Vocabulary
from factorscope.inference.scorers.factors import Factors
from factorscope.inference.scorers.weights import LowRankWeights, SparseWeights
from factorscope.kernels.arrays import Floats
from factorscope.kernels.neighbours import adjacent
from factorscope.models.base.itemwise import ItemwiseModel, kept_neighbours
from factorscope.models.base.trainer import SearchAxis, SearchSpace, Step
from factorscope.models.baselines import Popular
from factorscope.models.ease import EASE
from factorscope.models.ials import ImplicitALS

SPELLS = (20, 60)  # ratings in a short and in a long spell
_NEIGHBOURS = 100


def broadened(ials: ImplicitALS, factors: int) -> ImplicitALS:
    """The same with few factors. A low-rank model overfits less, so it takes a higher confidence weight (alpha)."""
    if ials.alpha is None or ials.reg is None:
        return replace(ials, factors=factors)
    alpha, reg = min(4 * ials.alpha, 1e4), float(np.clip(ials.reg * factors / 27, 1e-6, 1e6))
    return replace(ials, factors=factors, alpha=alpha, reg=reg)


@dataclass(kw_only=True, eq=False, repr=False)
class EvenEASE(EASE):
    """EASE in which busy users count for less, and weights from popular items are pulled harder to zero.

    Alone it is no better, but its errors are less like implicit ALS's, so the two mix better.
    """

    def search_space(self, train: Ratings) -> SearchSpace:
        start, factor = super().search_space(train).axes["reg"]
        return SearchSpace({"reg": SearchAxis(0.6 * start, factor)})

    def emphasis(self, train: Ratings, histories: CSR) -> tuple[Floats, Floats]:
        counts = train.user_counts
        weights = counts**-0.5 * len(train.cells) / np.sqrt(counts).sum()
        squares = np.bincount(histories.indices, np.repeat(weights, counts) * histories.values**2)
        return np.sqrt(weights).astype(np.float32), ((1 + 0.1 * squares / squares.mean()) ** -0.5).astype(np.float32)


@dataclass(kw_only=True, eq=False, repr=False)
class Adjacent(ItemwiseModel):
    """Items that people rate one after the other, such as a film and its sequel. score = x·W, with

        w_ji = (Σ 1/d / (n_j + 10))^1.5

    over the users who rated i and j within 16 ratings of each other, d apart. n_j is j's number of ratings.
    """

    def learn(self, train: Ratings, pool: Pool) -> Iterator[Step]:
        lines = _timelines(train)
        places = CSR.group(lines.indices, np.arange(len(train.cells), dtype=np.int32), lines.values, train.item_counts)
        given = places.indptr, places.indices, lines.rows, lines.indices, train.item_ranks
        W = yield from kept_neighbours(adjacent, given, places.indptr, _NEIGHBOURS, pool)
        W.values[:] = (W.values / (train.item_counts[W.rows] + 10)) ** 1.5
        yield Step(1, 1, SparseWeights(self.input_rows(train, train.by_user), W))


@dataclass(kw_only=True, eq=False, repr=False)
class Spells(ItemwiseModel):
    """Items that people take up in the same spell. Implicit ALS is fitted to spells in place of users, and

        score = Σ x·Q·(QᵀQ + I)⁻¹·Qᵀ

    over the two lengths of spell. The score itself needs no times, so it serves a newcomer too.
    """

    def learn(self, train: Ratings, pool: Pool) -> Iterator[Step]:
        alpha, halves = min(7 / self.mean_strength(train), 1e4), []
        ials = ImplicitALS(factors=32, epochs=8, alpha=alpha, reg=25.0, damping=self.damping, seed=self.seed)
        for number, length in enumerate(SPELLS):
            learnt = yield from ials.learn_as_part(number, len(SPELLS), _cut(train, length), pool)
            assert isinstance(learnt, Factors)
            inverse = np.linalg.inv(learnt.Q.T @ learnt.Q + np.eye(learnt.rank))
            halves.append(learnt.Q @ linalg.square_root(inverse).astype(np.float32))
        L = np.hstack(halves)
        gain, diagonal = np.ones(len(L), np.float32), np.einsum("ik,ik->i", L, L)
        yield Step(1, 1, LowRankWeights(self.input_rows(train, train.by_user), L, gain, diagonal))


@dataclass(kw_only=True, eq=False, repr=False)
class Share(Popular):
    """score = the item's percentage of all ratings."""

    def learn(self, train: Ratings, pool: Pool) -> Iterator[Step]:
        yield Step(1, 1, Factors.ranking(100 * train.item_counts / len(train.cells), len(train.users)))


def _cut(train: Ratings, length: int) -> Ratings:
    """The same ratings, with each user's timeline cut into even spells of at most `length`, and a user for each."""
    lines = _timelines(train)
    users, spells = lines.rows, -(-lines.counts // length)
    steps = np.arange(len(train.cells)) - lines.indptr[users]
    codes = indptr_of(spells)[users] + steps * spells[users] // lines.counts[users]
    ids = Vocabulary(pd.RangeIndex(spells.sum()), "spell")
    return replace(train, users=ids, events=Events(codes.astype(np.int32), lines.indices, lines.values))


def _timelines(train: Ratings) -> CSR:
    cells = train.cells.take(np.argsort(train.cells.times, kind="stable"))  # type: ignore[arg-type]
    return CSR.group(cells.users, cells.items, cells.values, train.user_counts)
