"""Training examples, and the sparse matrices that say what a batch of them reads and updates."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from factorscope.compute.csr import CSR, tally
from factorscope.compute.pool import Pool, chunks
from factorscope.kernels.arrays import Array, Codes, Floats
from factorscope.models.tower.histories import Histories

_EXACT_EVENTS = 16  # of a history in training; at most as many again are sampled from its older events
_MOST_EXCLUDED = 1_000  # of a user's events are kept out of the negative samples
_POPULARITY_POWER = 0.8  # of an item's number of events, in its chance to be a negative sample
_ID_DROPOUT = 0.05  # the share of items that go by their features alone in a step, as new items must
_BATCH_SIZES = 32, 1024
_FEWEST_STEPS = 32  # in an epoch, which makes the batches of a small log smaller
_BATCHES_AT_ONCE = 8
_DISORDER = 0.7  # the deviation of the noise on `Histories.ages`, by which examples are ordered


class Lookup(NamedTuple):
    """Weighted sums of some rows of a table: sums = forward × table[rows], and gradients go back by its transpose."""

    rows: Codes
    forward: CSR
    backward: CSR

    @classmethod
    def of(cls, sums: CSR) -> Lookup:
        rows, counts = np.unique(sums.indices, return_counts=True)
        places = np.empty(rows.max(initial=0) + 1, np.int32)
        places[rows] = np.arange(len(rows))
        forward = sums._replace(indices=places[sums.indices])
        return cls(rows, forward, forward.transposed(counts))


class Exclusions(NamedTuple):
    """Example e has the items `items[starts[e]:stops[e]]`, and so they are no negatives for it."""

    starts: Array
    stops: Array
    items: Codes
    columns: Codes  # for each item, 1 + its place among the negative samples, or 0


class Batch(NamedTuple):
    inputs: Lookup  # from item vectors: each example's pools, then each example's target, then the negative samples
    items: Lookup  # from the item tower's table: each of `inputs.rows`
    profiles: Lookup | None  # from the table of user features: each example's user
    weights: Floats  # of each example in the loss
    stands_for: Floats  # for each negative sample, one over its chance to be in the sample
    exclusions: Exclusions
    kept: Array  # the dropout mask, with a row for each example


@dataclass(frozen=True, eq=False)
class Examples:
    """Each event but a dislike is the target of an example, whose input is the user's history before it."""

    histories: Histories
    item_rows: CSR  # for each item, its own row of the item tower's table and then those of its features
    user_rows: CSR | None  # for each user, the rows of their features
    repeats: bool
    negatives: int
    dropout: float
    width: int
    replay: float = 1.0  # in an update, the share of the earlier events that an epoch goes over

    def targets(self, histories: Histories, rng: np.random.Generator) -> Array:
        """The positions of an epoch's target events, roughly from old to new: what is learnt last counts most."""
        is_target = histories.strengths > 0
        if self.user_rows is None:  # a user's first event has nothing else to go by
            is_target[histories.indptr[:-1]] = False
        if histories.is_new is not None:
            is_target &= histories.is_new | (rng.random(len(is_target), np.float32) < self.replay)
        targets = np.flatnonzero(is_target)
        turns = np.float32(_DISORDER) * rng.standard_normal(len(targets), np.float32)
        if self.histories.in_order:
            turns -= self.histories.ages[targets]
        return targets[np.argsort(turns, kind="stable")]

    def epoch(self, rng: np.random.Generator, pool: Pool) -> Iterator[tuple[float, Batch]]:
        """The batches of one epoch, each with the share of the epoch that comes before it."""
        histories = self.histories.shuffled(rng)
        targets = self.targets(histories, rng)
        size = int(np.clip(len(histories.items) // _FEWEST_STEPS, *_BATCH_SIZES))
        steps = -(-len(targets) // size)

        def make(job: tuple[int, np.random.Generator]) -> tuple[float, Batch]:
            step, own_rng = job
            some = targets[step * len(targets) // steps : (step + 1) * len(targets) // steps]
            return step / steps, self.batch(histories, np.sort(some), own_rng)

        for some in chunks(steps, _BATCHES_AT_ONCE):
            yield from pool.map(make, list(enumerate(rng.spawn(some.stop - some.start), some.start)))

    def batch(self, histories: Histories, targets: Array, rng: np.random.Generator) -> Batch:
        """The examples whose targets are the events at these positions."""
        users = np.searchsorted(histories.indptr, targets, "right") - 1
        starts, stops, own_from = histories.indptr[users], targets, histories.indptr[users]
        if self.repeats:  # a basket as its own history would teach that what was just taken is not taken again
            own_from = histories.tie_starts[targets].astype(np.int64)
            stops = np.where(own_from > starts, own_from, targets)
        pools = histories.pools(starts, stops, _EXACT_EVENTS, int(rng.integers(2**31)))

        cumulative, chances = self._sampling
        negatives = np.unique(np.searchsorted(cumulative, rng.random(self.negatives))).astype(np.int32)
        columns = np.zeros(len(chances), np.int32)
        columns[negatives] = 1 + np.arange(len(negatives))
        exclusions = Exclusions(np.maximum(own_from, targets - _MOST_EXCLUDED), targets + 1, histories.items, columns)

        singles = np.append(histories.items[targets], negatives)
        indptr = np.append(pools.indptr, len(pools.indices) + 1 + np.arange(len(singles)))
        values = np.append(pools.values, np.ones(len(singles), np.float32))
        inputs = Lookup.of(CSR(indptr, np.append(histories.items[pools.indices], singles), values))
        items = self.item_rows.take(inputs.rows)
        items.values[items.indptr[:-1][(items.counts > 1) & (rng.random(len(inputs.rows)) < _ID_DROPOUT)]] = 0
        profiles = None if self.user_rows is None else Lookup.of(self.user_rows.take(users))
        noise = np.frombuffer(rng.bytes(len(targets) * self.width), np.uint8).reshape(len(targets), -1)
        weights, kept = histories.strengths[targets], noise >= round(256 * self.dropout)
        return Batch(inputs, Lookup.of(items), profiles, weights, np.reciprocal(chances[negatives]), exclusions, kept)

    @cached_property
    def _sampling(self) -> tuple[Array, Floats]:
        """The cumulative distribution of one negative sample, and each item's chance to be in a batch's sample."""
        shares = tally(self.histories.items, len(self.item_rows.counts)) ** _POPULARITY_POWER
        shares /= shares.sum()
        return np.cumsum(shares)[:-1], (1 - (1 - shares) ** self.negatives).astype(np.float32)
