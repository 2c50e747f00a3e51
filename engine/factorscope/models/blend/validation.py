"""The ranker's training examples: candidates in validation windows, from signals that have not seen those windows."""

from collections.abc import Iterator

import numpy as np

from factorscope.compute.csr import CSR
from factorscope.compute.pool import Pool, chunks
from factorscope.dataset.ratings import Ratings
from factorscope.dataset.splits import SplitBy
from factorscope.evaluation.holdout import Holdout
from factorscope.evaluation.split import Split
from factorscope.inference.candidates import CandidateFilter
from factorscope.kernels.arrays import Codes, Floats, evenly
from factorscope.models.blend.ranker import Examples
from factorscope.models.blend.retrieval import BLOCK, Retrieval
from factorscope.models.blend.signals import Layout

_MOST_WINDOWS = 3
_ENOUGH_HELD_OUT = 10_000  # liked items
_MOST_USERS = 12_000  # in a window


def question(train: Ratings) -> SplitBy:
    """The kind of split that made `train` or, for data that was never split, the kind that it is validated by."""
    if train.split_rule:
        return train.split_rule.by
    return "time" if train.spans_time else "last" if train.ordered else "random"


def asks_the_future(train: Ratings) -> bool:
    return question(train) in ("time", "last")


def windows(train: Ratings, seed: int) -> Iterator[Holdout]:
    """The validation split of `train` and, while there are few held-out events, more of the same kind.

    For the future each is the one before the last, and otherwise another draw. A split by new items or new users
    says nothing of how to rank known items for known users, so random splits are used for that.
    """
    most, held_out = _MOST_WINDOWS, 0
    if question(train) == "new-items" and train.item_features:
        if len((holdout := Split.inside(train, seed).holdout).evaluation_users()):
            yield holdout
        most = 1
    train = train if asks_the_future(train) else train.validated_by("random")
    for number in range(most):
        split = Split.inside(train, seed + number)
        if not len(users := split.holdout.evaluation_users()):
            return
        yield split.holdout
        if (held_out := held_out + int(split.holdout.liked.counts[users].sum())) >= _ENOUGH_HELD_OUT:
            return
        train = split.train.observed if asks_the_future(train) else train


def examples(holdout: Holdout, layout: Layout, context: Floats, pool: Pool) -> Examples:
    """The candidates of the users who have both hits and misses, from columns learnt on `holdout.train`."""
    train, users = holdout.train, holdout.evaluation_users(_MOST_USERS)
    allowed = CandidateFilter.of(train, **holdout.list_options()).widened(max(one.width for one in layout.columns))
    seen = CSR.empty(len(train.users)) if train.repeats else train.by_user
    retrieve = Retrieval(layout.columns, layout.proposers, seen, allowed)

    def of(block: Codes) -> Examples:
        items, values = retrieve(block)
        marked = holdout.mark(block, items, items.shape[1])
        weights = marked.liked.astype(np.float32) ** -0.5  # as in NDCG, a busy user's hit counts for less
        listed = items >= 0
        informative = marked.hits.any(axis=1) & (marked.hits != listed).any(axis=1)
        return Examples(values, context[block], listed, marked.hits, weights).take(informative)

    return Examples.joined(pool.map(of, [users[rows] for rows in chunks(len(users), BLOCK)]))


def unlabelled(train: Ratings, layout: Layout, context: Floats) -> Examples:
    """Some users' candidates with no weight, to scale the columns by where the data is too small to validate on."""
    users, seen = evenly(len(train.users), BLOCK).astype(np.int32), CSR.empty(len(train.users))
    items, values = Retrieval(layout.columns, layout.proposers, seen, CandidateFilter.of(train))(users)
    return Examples(values, context[users], items >= 0, items >= 0, np.zeros(len(users), np.float32))
