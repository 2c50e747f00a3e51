"""The signals. Each learns a few columns from a training set, and the ranker decides what they are worth.

A model becomes a signal with `ModelSignal(model)`.
"""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd

from factorscope.compute.csr import CSR, indptr_of, tally
from factorscope.compute.pool import Pool
from factorscope.dataset.events import Events
from factorscope.dataset.ratings import Ratings
from factorscope.dataset.vocabulary import Vocabulary
from factorscope.inference.query import Query
from factorscope.inference.scorers.base import Scorer
from factorscope.inference.scorers.factors import Posterior
from factorscope.inference.scorers.weights import SparseWeights, Weights
from factorscope.kernels.adjacency import WINDOW, adjacent
from factorscope.kernels.arrays import Array
from factorscope.kernels.candidates import largest_entries
from factorscope.models.base.item_item import ItemItemModel, kept_neighbours
from factorscope.models.base.trainer import Step, Trainer
from factorscope.models.blend import histories
from factorscope.models.blend.columns import ChanceOfLiking, ItemValues, posterior_of
from factorscope.models.blend.retrieval import FULL_SCAN
from factorscope.models.ials import ImplicitALS
from factorscope.models.recency import days_of_latest, trend

type Columns = list[Scorer]
type Learning = Generator[Step, None, Columns]

_SPELL = 30


class Signal(ABC):
    """Its first column is higher for a better item. The defaults suit a signal that is the same for every user."""

    proposers: ClassVar[tuple[int, ...]] = (0,)  # the columns that propose candidates
    gates: ClassVar[tuple[int, ...]] = ()  # the columns on which the weight of every other column depends
    prior: ClassVar[float] = 0.25  # the weight of its first column before validation has had its say

    @abstractmethod
    def learn(self, train: Ratings, pool: Pool) -> Learning:
        """Yields its progress, and returns the columns for the users of `train`."""

    def fold_in(self, columns: Columns, query: Query, pool: Pool) -> Columns:
        """The columns for the users of `query`."""
        return columns

    def effects(self, columns: Columns, query: Query, user: int, item: int) -> list[Array | None]:
        """For each column, what each item of `query.row()` adds to it; None where it is the same for every user."""
        return [None] * len(columns)

    def place_items(self, columns: Columns, train: Ratings, pool: Pool) -> Columns:
        """The columns, widened to the items with no events where the signal can tell anything about those."""
        return columns


class Layout(NamedTuple):
    """The columns of several signals, side by side. The numbers are positions in `columns`."""

    columns: Columns
    owners: list[str]  # the signal of each column
    priors: list[float]  # the prior weight of each column
    proposers: list[int]
    gates: list[int]

    @classmethod
    def of(cls, signals: dict[str, Signal], learnt: dict[str, Columns]) -> Layout:
        layout = cls([], [], [], [], [])
        for name, signal in signals.items():
            start, count = len(layout.columns), len(learnt[name])
            layout.columns.extend(learnt[name])
            layout.owners.extend([name] * count)
            layout.priors.extend([signal.prior] + [0.0] * (count - 1))
            layout.proposers.extend(start + column for column in signal.proposers if column < count)
            layout.gates.extend(start + column for column in signal.gates)
        return layout


class Popularity(Signal):
    """The item's number of users."""

    proposers = ()  # the most popular items are always proposed
    gates = (0,)  # what is known of an item depends on how many users it has
    prior = 1.0

    def learn(self, train: Ratings, pool: Pool) -> Learning:
        yield Step(1, 1)
        return [_item_values(train.item_counts / train.shape[0])]


class Trend(Signal):
    """The item's share of the events at four half-lives, and the time since its first event."""

    proposers = (0, 2)

    def learn(self, train: Ratings, pool: Pool) -> Learning:
        assert train.events.times is not None
        columns = []
        for share in (0.02, 0.005, 0.08, 0.3):
            counts = trend(train, days_of_latest(train, share))
            columns.append(_item_values(counts / (np.abs(counts).sum() or 1)))
            yield Step(len(columns), 5)
        ages = np.zeros(len(train.items), np.int64)
        np.maximum.at(ages, train.events.items, train.events.times.max() - train.events.times)
        return [*columns, _item_values(ages / histories.DAY)]


@dataclass(frozen=True)
class ModelSignal(Signal):
    """A model's score."""

    model: Trainer

    def learn(self, train: Ratings, pool: Pool) -> Learning:
        return [(yield from self.model.learn_as_part(0, 1, train, pool))]

    def fold_in(self, columns: Columns, query: Query, pool: Pool) -> Columns:
        return [self.model.fold_in(columns[0], query, pool)]

    def effects(self, columns: Columns, query: Query, user: int, item: int) -> list[Array | None]:
        return [self.model.attribute(columns[0], query, user, item).effects]

    def place_items(self, columns: Columns, train: Ratings, pool: Pool) -> Columns:
        return [self.model.place_items(train, columns[0], pool) or columns[0]]


class Rescoring(ModelSignal):
    """The score of a model that would propose little that the others do not."""

    proposers = ()


def broadened(ials: ImplicitALS, factors: int) -> ImplicitALS:
    """The same with few factors. A low-rank model overfits less, so it takes a higher confidence weight (alpha)."""
    assert ials.alpha is not None and ials.reg is not None
    alpha, reg = min(4 * ials.alpha, 1e4), float(np.clip(ials.reg * factors / 27, 1e-6, 1e6))
    return replace(ials, factors=factors, alpha=alpha, reg=reg)


class SpellALS(ImplicitALS):
    """Implicit ALS whose items' vectors are fitted to spells, which are runs of about 30 events of one user."""

    def learn(self, train: Ratings, pool: Pool) -> Iterator[Step]:
        users, counts = histories.owners(train), train.user_events
        spells = -(-counts // _SPELL)
        codes = indptr_of(spells)[users] + histories.midranks(train)[0] * spells[users] // counts[users]
        events = Events(codes.astype(np.int32), train.sequences.items, train.sequences.values)
        cut = replace(train, users=Vocabulary(pd.RangeIndex(spells.sum()), "spell"), user_features=None, events=events)
        for step in super().learn(cut.observed, pool):
            yield Step(step.done, step.total + 1)
        assert step.scorer
        yield Step(1, 1, self.fold_in(step.scorer, Query(train, train), pool))


class Liking(Rescoring):
    """The chance that the user likes the item, by a model with a posterior, and the item's share of likes."""

    def learn(self, train: Ratings, pool: Pool) -> Learning:
        (posterior,) = yield from super().learn(train, pool)
        assert isinstance(posterior, Posterior)
        threshold = train.scale.liked - train.scale.step / 2
        liked = train.cells.values >= np.float32(train.liked_from())
        likes = np.bincount(train.cells.items, liked, len(train.items)) + 10 * liked.mean()  # shrunk to the mean
        return [ChanceOfLiking(posterior, threshold), _item_values(likes / (train.item_counts + 10))]

    def fold_in(self, columns: Columns, query: Query, pool: Pool) -> Columns:
        return self._with(columns, super().fold_in([posterior_of(columns)], query, pool)[0])

    def effects(self, columns: Columns, query: Query, user: int, item: int) -> list[Array | None]:
        """To first order: the chance rises by about 0.3 for each standard deviation of the rating."""
        posterior = posterior_of(columns)
        deviation = posterior.deviation(np.array([user], np.int32), np.array([item], np.int32))[0]
        return [0.3 / deviation * self.model.attribute(posterior, query, user, item).effects, None]

    def place_items(self, columns: Columns, train: Ratings, pool: Pool) -> Columns:
        chance, shares = self._with(columns, super().place_items([posterior_of(columns)], train, pool)[0])
        assert isinstance(shares, ItemValues)
        return [chance, ItemValues(np.pad(shares.values, (0, len(train.items) - shares.width), "mean"))]

    @staticmethod
    def _with(columns: Columns, posterior: Scorer) -> Columns:
        assert isinstance(columns[0], ChanceOfLiking) and isinstance(posterior, Posterior)
        return [replace(columns[0], posterior=posterior), columns[1]]


class HistorySignal(Signal):
    """Its first columns are x·W, each for one of the `inputs`."""

    @abstractmethod
    def inputs(self, query: Query) -> list[CSR]:
        """Each x, with a row for each user."""

    def fold_in(self, columns: Columns, query: Query, pool: Pool) -> Columns:
        inputs = iter(self.inputs(query))
        return [replace(one, histories=next(inputs)) if isinstance(one, Weights) else one for one in columns]

    def effects(self, columns: Columns, query: Query, user: int, item: int) -> list[Array | None]:
        items = query.row()[0]

        def of(column: Weights) -> Array:
            return np.asarray((np.bincount(*column.histories.row(0), column.width) * column.into(item))[items])

        return [of(one) if isinstance(one, Weights) else None for one in self.fold_in(columns, query, Pool(1))]


@dataclass(frozen=True)
class ItemToItem(HistorySignal):
    """An item-to-item model on the whole history and, `in_order`, on its latest events too."""

    model: ItemItemModel
    in_order: bool

    proposers = (0, 1)

    def inputs(self, query: Query) -> list[CSR]:
        whole = self.model.input_rows(query.train, query.history.by_user)
        return [whole, histories.latest_events(query, 8)] if self.in_order else [whole]

    def learn(self, train: Ratings, pool: Pool) -> Learning:
        weights = yield from self.model.learn_as_part(0, 1, train, pool)
        assert isinstance(weights, Weights)
        if isinstance(weights, SparseWeights):  # a popular item's row can span the catalogue, and would be slow to read
            W, most = weights.W, _neighbours(train)
            largest_entries(*W, most, kept := np.zeros(len(W.values), bool))
            weights = replace(weights, W=CSR(indptr_of(W.counts.clip(max=most)), W.indices[kept], W.values[kept]))
        return [replace(weights, histories=rows) for rows in self.inputs(Query(train, train))]


@dataclass(frozen=True)
class Adjacent(HistorySignal):
    """Items that people take one after the other, such as a film and its sequel.

        w_ji = (Σ 1/d / (n_j + 10))^1.5

    over the times that i is d ≤ 16 events from j, which has n_j events. `in_order`, there is one W for the items that
    come after j, for the user's last few events, and one for both directions, for their recent ones.
    """

    in_order: bool

    def inputs(self, query: Query) -> list[CSR]:
        if self.in_order:
            return [histories.latest_events(query, half_life) for half_life in (1, 5)]
        return [query.history.by_user.mapped(query.train.signs)]

    def learn(self, train: Ratings, pool: Pool) -> Learning:
        ranks, sizes = histories.midranks(train)
        kept = sizes <= 2 * WINDOW  # a bulk import says nothing about what goes together
        users, items, spreads = histories.owners(train)[kept], train.sequences.items[kept], (sizes[kept] + 1) / 3
        places = CSR.group(items, np.arange(len(items), dtype=np.int32), items, tally(items, len(train.items)))
        sequences = places.indptr, places.indices, users, items, ranks[kept], spreads.astype(np.float32)
        columns: Columns = []
        for rows in self.inputs(Query(train, train)):
            given = *sequences, bool(columns) or not self.in_order, train.item_ranks
            W = yield from kept_neighbours(adjacent, given, places.indptr, _neighbours(train), pool)
            W.values[:] = (W.values / (train.item_events[W.rows] + 10)) ** 1.5
            columns.append(SparseWeights(rows, W))
        return columns


@dataclass(frozen=True)
class Repeats(HistorySignal):
    """How often, how lately and how regularly the user has taken the item, and how often anyone takes it again."""

    timed: bool

    proposers = (0, 2)
    gates = (0, 1)
    prior = 1.0

    def inputs(self, query: Query) -> list[CSR]:
        log, width = query.history, len(query.train.items)
        users, (indptr, items, values, steps, _), ages = histories.owners(log), log.sequences, histories.ages(query)
        pairs, first, pair_of = np.unique(users * np.int64(width) + items, return_index=True, return_inverse=True)
        signs, visits_since = query.train.signs(values), steps[indptr[users + 1] - 1] - steps

        def decayed(age: Array, half_life: float) -> Array:
            return np.bincount(pair_of, signs * np.exp2(-age / half_life))

        counts = np.bincount(pair_of)
        columns = [decayed(visits_since, 20), np.ones(len(pairs)), decayed(visits_since, 4), counts]
        if self.timed:
            columns += [decayed(ages, days_of_latest(query.train, share)) for share in (0.02, 0.1, 0.4)]
            since = np.full(len(pairs), np.inf)
            np.minimum.at(since, pair_of, ages)
            gap = (ages[first] - since) / np.maximum(counts - 1, 1)
            columns += [since, gap, since / np.maximum(gap, 1) * (gap > 0)]
        layout = indptr_of(tally(users[first], len(log.users))), items[first]
        return [CSR(*layout, column.astype(np.float32)) for column in columns]

    def learn(self, train: Ratings, pool: Pool) -> Learning:
        identity = CSR.identity(len(train.items))
        own = [SparseWeights(rows, identity) for rows in self.inputs(Query(train, train))]
        yield Step(1, 1)
        return [*own, _item_values((train.item_events - train.item_counts + 1) / (train.item_events + 5))]


def _item_values(values: Array) -> ItemValues:
    return ItemValues(values.astype(np.float32))


def _neighbours(train: Ratings) -> int:
    """How many weights an item keeps. Reading them is most of a list's time on a large catalogue."""
    return 100 if len(train.items) <= FULL_SCAN else 50
