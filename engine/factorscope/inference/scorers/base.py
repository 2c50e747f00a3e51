"""The questions that lists, metrics and maps ask of anything learnt."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from factorscope.compute.csr import CSR
from factorscope.compute.pool import Pool, chunks
from factorscope.dataset import design, encoding
from factorscope.inference.candidates import CandidateFilter
from factorscope.inference.lists import Lists
from factorscope.kernels.arrays import Codes, Floats

_TABLE_CELLS = 4_000_000


class StoredType(NamedTuple):
    kind: type
    names: dict[str, str]  # the stored name of each field for which it differs


STORED_TYPES: dict[str, StoredType] = {}


def stored_as[Class: type](name: str, /, **field_names: str) -> Callable[[Class], Class]:
    """Lets a dataclass be saved, under a name that is part of the file format and outlasts any renaming in code.

    `field_names` gives the stored name of each field that has another name in code; a subclass inherits them.
    Fields may be arrays, `CSR`s, JSON values, dicts and lists of those, or other classes with this decorator.
    """

    def declare(kind: Class) -> Class:
        inherited = [stored.names for stored in STORED_TYPES.values() if issubclass(kind, stored.kind)]
        STORED_TYPES[name] = StoredType(kind, {key: one[key] for one in inherited for key in one} | field_names)
        return kind

    return declare


stored_as("design")(design.Design)
stored_as("encoder")(encoding.Encoder)
stored_as("token-encoding")(encoding.Tokens)
stored_as("knot-encoding")(encoding.Knots)
stored_as("vector-encoding")(encoding.Vectors)


@dataclass(frozen=True, eq=False)
class Scorer(ABC):
    @property
    @abstractmethod
    def width(self) -> int:
        """The number of items."""

    @abstractmethod
    def table(self, users: Codes) -> Floats:
        """A new, C-contiguous users × items table of scores, for a block of its users."""

    @property
    def block(self) -> int:
        """How many users to score at once: enough for BLAS, few enough for the cache."""
        return int(np.clip(_TABLE_CELLS // self.width, 32, 128))

    def top_n(self, users: Codes, seen: CSR, candidates: CandidateFilter, n: int, pool: Pool) -> Lists | None:
        """The lists, from a scorer that has a quicker way to them than scoring every item; otherwise None."""
        return None

    def padded(self, width: int) -> Scorer:
        """This scorer with more items, of which it knows nothing."""
        return Padded(self, width)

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

    def ratings(self, users: Codes, items: Codes, pool: Pool) -> Floats:
        """The unclipped predicted rating of each pair, for a model that predicts ratings."""
        return self.pairs(users, items, pool)

    def deviation(self, users: Codes, items: Codes) -> Floats | None:
        """The standard deviation of each pair's rating, if known."""
        return None

    @property
    def signal_shares(self) -> dict[str, float]:
        """For a score that joins several signals, each one's share, the largest first."""
        return {}

    @property
    def vectors(self) -> tuple[Floats, Floats] | None:
        """The users' and the items' vectors, if there are any."""
        return None

    @property
    def similarities(self) -> Scorer | None:
        """A scorer whose users are the items, and whose scores say how alike two items are, if that was learnt."""
        return None


@dataclass(frozen=True, eq=False)
class Padded(Scorer):
    """Another scorer with more items, of which it knows nothing. They score 0."""

    inner: Scorer
    items: int

    @property
    def width(self) -> int:
        return self.items

    def table(self, users: Codes) -> Floats:
        return np.pad(self.inner.table(users), ((0, 0), (0, self.items - self.inner.width)))

    def ratings(self, users: Codes, items: Codes, pool: Pool) -> Floats:
        return self.inner.ratings(users, self._known(items), pool)

    def deviation(self, users: Codes, items: Codes) -> Floats | None:
        return self.inner.deviation(users, self._known(items))

    def _known(self, items: Codes) -> Codes:
        return np.where(items < self.inner.width, items, np.int32(-1))
