"""What a blend has learnt: its signals' columns and the ranker that joins them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from factorscope.compute.csr import CSR
from factorscope.compute.pool import Pool, chunks
from factorscope.inference.candidates import CandidateFilter
from factorscope.inference.lists import Lists
from factorscope.inference.scorers.base import Scorer, stored_as
from factorscope.kernels.arrays import Codes, Floats
from factorscope.models.blend.columns import ItemValues, posterior_of
from factorscope.models.blend.ranker import Ranker
from factorscope.models.blend.retrieval import BLOCK, CANDIDATES, Retrieval, values_at

_PAIRS_AT_ONCE = 2 * BLOCK * CANDIDATES


@stored_as("ranked-blend")
@dataclass(frozen=True, eq=False)
class RankedBlend(Scorer):
    """A score depends on the user and the item alone, and not on which other items are candidates."""

    signals: dict[str, list[Scorer]]  # each signal's columns
    shares: dict[str, float]  # of the signals that the ranker reads, in the order of its columns
    proposers: list[int]  # positions in `columns`
    in_order: bool  # whether it was fitted to tell what comes after a history, so that the latest events count more
    context: Floats  # a row for each user
    ranker: Ranker

    @cached_property
    def columns(self) -> list[Scorer]:
        return [column for name in self.shares for column in self.signals[name]]

    @cached_property
    def width(self) -> int:
        return max(column.width for columns in self.signals.values() for column in columns)

    @property
    def signal_shares(self) -> dict[str, float]:
        return dict(sorted(self.shares.items(), key=lambda pair: -pair[1]))

    @property
    def vectors(self) -> tuple[Floats, Floats] | None:
        return self.signals["ials"][0].vectors

    @property
    def similarities(self) -> Scorer | None:
        return self.signals["ials"][0].similarities

    def padded(self, width: int) -> RankedBlend:
        """A column is 0 past its width already, so one wide column that the ranker does not read is enough."""
        return replace(self, signals=self.signals | {"padding": [ItemValues(np.zeros(width, np.float32))]})

    def top_n(self, users: Codes, seen: CSR, candidates: CandidateFilter, n: int, pool: Pool) -> Lists:
        size = min(max(CANDIDATES, 2 * n), self.width)
        retrieve, lists = Retrieval(self.columns, self.proposers, seen, candidates, size), Lists.empty(len(users), n)
        tiers = np.append(np.argmax(candidates.masks, axis=0), len(candidates.masks))  # the last is for empty places

        def rank(rows: slice) -> None:
            items, values = retrieve(users[rows])
            scores = self.ranker.scores(values, self.context[users[rows]]) * (items >= 0)
            best = np.lexsort((candidates.ties[items], -scores, tiers[items]))[:, :n]
            lists.items[rows], lists.scores[rows] = (np.take_along_axis(one, best, 1) for one in (items, scores))

        pool.map(rank, chunks(len(users), _users_at_once(size)))
        return lists

    def table(self, users: Codes) -> Floats:
        every = np.arange(self.width, dtype=np.int32)
        blocks = (users[rows] for rows in chunks(len(users), _users_at_once(self.width)))
        return np.concatenate([self._scores(block, np.tile(every, (len(block), 1))) for block in blocks])

    def pairs(self, users: Codes, items: Codes, pool: Pool) -> Floats:
        """Each user's distinct items are laid out in rows of equal length, as candidates are."""
        scores, known = np.zeros(len(users), np.float32), (users >= 0) & (items >= 0)
        distinct, pair_of = np.unique(users[known] * np.int64(self.width) + items[known], return_inverse=True)
        owners, wanted = (codes.astype(np.int32) for codes in np.divmod(distinct, self.width))
        length = int(np.clip(len(owners) // max(len(np.unique(owners)), 1), 1, CANDIDATES))
        places = (np.arange(len(owners)) - np.searchsorted(owners, owners)) % length
        rows, row_users = np.cumsum(places == 0) - 1, owners[places == 0]
        grid = np.full((len(row_users), length), -1, np.int32)
        grid[rows, places] = wanted
        if found := pool.map(lambda some: self._scores(row_users[some], grid[some]), chunks(len(grid), BLOCK)):
            scores[known] = np.concatenate(found)[rows, places][pair_of]
        return scores

    def ratings(self, users: Codes, items: Codes, pool: Pool) -> Floats:
        posterior = posterior_of(self.signals["liking"])
        return posterior.pairs(users, np.where(items < posterior.width, items, np.int32(-1)), pool)

    def deviation(self, users: Codes, items: Codes) -> Floats | None:
        if "liking" not in self.signals:
            return None
        posterior = posterior_of(self.signals["liking"])
        return posterior.deviation(users, np.where(items < posterior.width, items, np.int32(-1)))

    def _scores(self, users: Codes, items: Codes) -> Floats:
        return self.ranker.scores(values_at(self.columns, users, items), self.context[users])


def _users_at_once(candidates: int) -> int:
    return int(np.clip(_PAIRS_AT_ONCE // candidates, 1, BLOCK))
