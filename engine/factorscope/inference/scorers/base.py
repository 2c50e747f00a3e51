"""The questions that lists, measures and maps ask of anything learnt."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from factorscope.compute.pool import Pool, chunks
from factorscope.kernels.arrays import Codes, Floats

_TABLE_CELLS = 4_000_000


@dataclass(frozen=True, eq=False)
class Scorer(ABC):
    @property
    @abstractmethod
    def width(self) -> int:
        """The number of items."""

    @abstractmethod
    def table(self, users: Codes) -> Floats:
        """A new users × items table of scores, for a block of known users."""

    @property
    def block(self) -> int:
        """How many users to score at once: enough for BLAS, few enough for the cache."""
        return int(np.clip(_TABLE_CELLS // self.width, 32, 128))

    def pairs(self, users: Codes, items: Codes, pool: Pool) -> Floats:
        """The score of each pair; 0 where the user or the item is unknown."""
        scores = np.zeros(len(users), np.float32)
        known = np.flatnonzero((users >= 0) & (items >= 0))
        known = known[np.argsort(users[known], kind="stable")]
        distinct, starts, places = np.unique(users[known], return_index=True, return_inverse=True)
        starts = np.append(starts, len(known))

        def score(block: slice) -> None:
            span = slice(starts[block.start], starts[block.stop])
            scores[known[span]] = self.table(distinct[block])[places[span] - block.start, items[known[span]]]

        pool.map(score, chunks(len(distinct), self.block))
        return scores

    def stars(self, users: Codes, items: Codes, pool: Pool) -> Floats:
        """The unclipped rating of each pair, for a model that has stars."""
        return self.pairs(users, items, pool)

    def deviation(self, users: Codes, items: Codes) -> Floats | None:
        """The standard deviation of each pair's rating, if known."""
        return None

    @property
    def vectors(self) -> tuple[Floats, Floats] | None:
        """The users' and the items' vectors, if there are any."""
        return None

    def likeness(self, item: int) -> Floats | None:
        """How like one item each item is, if that was learnt."""
        if self.vectors is None:
            return None
        items = self.vectors[1]
        lengths = np.sqrt(np.einsum("ik,ik->i", items, items)) + np.float32(1e-15)
        return np.asarray(items @ items[item] / (lengths * lengths[item]))
