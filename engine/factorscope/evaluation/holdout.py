"""Held-out rows, matched once to a training set's row numbers, and the measures that stand on them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from factorscope.compute.pool import Pool
from factorscope.dataset.ratings import Ratings
from factorscope.inference.scorers.base import Scorer
from factorscope.inference.top_n import CandidateFilter, top_n
from factorscope.kernels.arrays import CSR, Array, Codes, Floats, evenly
from factorscope.kernels.scoring import mark_hits
from factorscope.kernels.sparse import group


@dataclass(frozen=True)
class RankedLists:
    """Lists set against what their users liked. A row is a user."""

    users: Codes
    items: Codes
    hits: Array
    liked: Array  # how many held-out items each user liked, those unknown to training too
    k: int

    @property
    def precision(self) -> Array:
        return np.asarray(self.hits.sum(axis=1) / self.k)

    @property
    def recall(self) -> Array:
        return np.asarray(self.hits.sum(axis=1) / self.liked)

    @property
    def gains(self) -> Array:
        """What each place adds to its user's NDCG."""
        listed, ideal = self.hits.shape[1], np.minimum(self.liked, self.k)
        discount = 1 / np.log2(np.arange(max(listed, ideal.max(initial=0))) + 2)
        return np.asarray(self.hits * discount[:listed] / np.cumsum(discount)[ideal - 1, None])

    @property
    def ndcg(self) -> Array:
        return np.asarray(self.gains.sum(axis=1))

    @property
    def average_precision(self) -> Array:
        precision_so_far = np.cumsum(self.hits, axis=1) / np.arange(1, self.hits.shape[1] + 1)
        return np.asarray((precision_so_far * self.hits).sum(axis=1) / np.minimum(self.liked, self.k))


@dataclass(frozen=True, eq=False)
class Holdout:
    train: Ratings
    users: Codes  # in the training set's numbers; -1 where it has not seen them
    items: Codes
    values: Floats
    liked_from: float

    @classmethod
    def of(cls, train: Ratings, test: Ratings, liked: float | None = None) -> "Holdout":
        return cls(train, *train.codes_of(test), test.values, train.liked_from(liked))

    @cached_property
    def warm(self) -> Array:
        return np.asarray((self.users >= 0) & (self.items >= 0))

    @cached_property
    def of_new_days(self) -> bool:
        return self.train.kind == "prices" and len(self.users) > 0 and bool((self.users < 0).all())

    @cached_property
    def liked(self) -> CSR:
        """For each training user, the held-out items that they liked."""
        rows = np.flatnonzero((self.values >= np.float32(self.liked_from)) & (self.users >= 0))
        users = self.users[rows]
        return group(users, self.items[rows], self.values[rows], np.bincount(users, minlength=len(self.train.users)))

    def leaked_share(self) -> float:
        """How many of the rows are training rows too, by a sample of them."""
        rows = evenly(len(self.users), 200)
        pairs = zip(self.users[rows], self.items[rows], strict=True)
        return sum(user >= 0 and item in self.train.by_user.row(user)[0] for user, item in pairs) / max(len(rows), 1)

    def judges(self, most: int | None = None) -> Codes:
        """The users with a liked held-out item, or an even sample of them."""
        users = np.flatnonzero(self.liked.counts).astype(np.int32)
        return users[evenly(len(users), most or len(users))]

    def errors(self, scorer: Scorer, pool: Pool, most: int | None = None) -> Array:
        """Clipped prediction less rating, for each row or an even sample of them."""
        rows = evenly(len(self.values), most) if most else slice(None)
        stars = scorer.stars(self.users[rows], self.items[rows], pool)
        return stars.clip(self.train.scale.low, self.train.scale.high).astype(np.float64) - self.values[rows]

    def judge(self, scorer: Scorer, shelf: CandidateFilter, k: int, pool: Pool, most: int | None = None) -> RankedLists:
        users = self.judges(most)
        return self.mark(users, top_n(scorer, users, self.train.by_user, shelf, k, pool).items, k)

    def mark(self, users: Codes, lists: Codes, k: int) -> RankedLists:
        hits = np.empty(lists.shape, bool)
        mark_hits(lists, users, self.liked.starts, self.liked.columns, len(self.train.items), hits)
        starts = self.liked.starts
        return RankedLists(users, lists, hits, starts[users + 1] - starts[users], k)


def root_mean_square(errors: Array) -> float:
    return float(np.sqrt(np.square(errors).mean()))


LIST_MEASURES: dict[str, Callable[[RankedLists], Array]] = {
    "precision": lambda judged: judged.precision,
    "recall": lambda judged: judged.recall,
    "ndcg": lambda judged: judged.ndcg,
    "map": lambda judged: judged.average_precision,
}
