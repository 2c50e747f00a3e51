"""The accuracy metrics. To add a ranking metric, write a function of `RankedLists` and list it in `RANKING_METRICS`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from factorscope.kernels.arrays import Array, Codes


@dataclass(frozen=True)
class RankedLists:
    """Top-k lists set against the held-out items that their users liked. Each array has a row for each user."""

    users: Codes
    items: Codes
    hits: Array
    liked: Array  # how many held-out items each user liked, including those unknown to training
    k: int

    @classmethod
    def joined(cls, parts: Sequence[RankedLists]) -> RankedLists:
        names = "users", "items", "hits", "liked"
        return cls(**{name: np.concatenate([getattr(part, name) for part in parts]) for name in names}, k=parts[0].k)

    def at(self, k: int) -> RankedLists:
        """The first `k` places of each list."""
        return replace(self, items=self.items[:, :k], hits=self.hits[:, :k], k=k)

    @property
    def gains(self) -> Array:
        """What each place adds to its user's NDCG."""
        listed, ideal = self.hits.shape[1], np.minimum(self.liked, self.k)
        discount = 1 / np.log2(np.arange(max(listed, ideal.max(initial=0))) + 2)
        return np.asarray(self.hits * discount[:listed] / np.cumsum(discount)[ideal - 1, None])


def precision(lists: RankedLists) -> Array:
    return np.asarray(lists.hits.sum(axis=1) / lists.k)


def recall(lists: RankedLists) -> Array:
    return np.asarray(lists.hits.sum(axis=1) / lists.liked)


def ndcg(lists: RankedLists) -> Array:
    return np.asarray(lists.gains.sum(axis=1))


def average_precision(lists: RankedLists) -> Array:
    precision_so_far = np.cumsum(lists.hits, axis=1) / np.arange(1, lists.hits.shape[1] + 1)
    return np.asarray((precision_so_far * lists.hits).sum(axis=1) / np.minimum(lists.liked, lists.k))


def hit_rate(lists: RankedLists) -> Array:
    return np.asarray(lists.hits.any(axis=1), np.float64)


def reciprocal_rank(lists: RankedLists) -> Array:
    return np.asarray((lists.hits / np.arange(1, lists.hits.shape[1] + 1)).max(axis=1, initial=0))


# Each gives a value for every user, and higher is better. The reported metric is their mean.
RANKING_METRICS: dict[str, Callable[[RankedLists], Array]] = {
    "precision": precision,
    "recall": recall,
    "ndcg": ndcg,
    "map": average_precision,
    "hit": hit_rate,
    "mrr": reciprocal_rank,
}


def root_mean_square(errors: Array) -> float:
    return float(np.sqrt(np.square(errors).mean()))
