"""The ranker's training examples: candidates in validation windows, from signals that have not seen those windows."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from factorscope.compute.csr import CSR
from factorscope.compute.pool import Pool, chunks
from factorscope.dataset.ratings import Ratings
from factorscope.evaluation.holdout import Holdout
from factorscope.evaluation.split import Split
from factorscope.inference.candidates import CandidateFilter
from factorscope.kernels.arrays import Codes, Floats, evenly
from factorscope.models.blend.ranker import Examples
from factorscope.models.blend.retrieval import BLOCK, CANDIDATES, Retrieval, values_at
from factorscope.models.blend.signals import Layout

_COLD = ("new-items", "new-users")  # splits that say nothing of how to rank known items for known users
_MOST_WINDOWS = 3
_ENOUGH_HELD_OUT = 10_000  # liked items
_MOST_USERS = 8_000  # in a window


def asks_the_future(train: Ratings) -> bool:
    """Whether the validation split of `train` holds out events that come after a user's others."""
    rule = train.split_rule
    return rule.by in ("time", "last") if rule and rule.by not in _COLD else train.spans_time or train.ordered


def windows(train: Ratings, seed: int) -> Iterator[Holdout]:
    """The validation split of `train` and, while there are few held-out events, more of the same kind.

    For the future each is the one before the last, and otherwise another draw.
    """
    if train.split_rule and train.split_rule.by in _COLD:
        train = replace(train, split_rule=None)
    held_out = 0
    for number in range(_MOST_WINDOWS):
        split = Split.inside(train, seed + number)
        if not len(users := split.holdout.evaluation_users()):
            return
        yield split.holdout
        if (held_out := held_out + split.holdout.liked.counts[users].sum()) >= _ENOUGH_HELD_OUT:
            return
        train = split.train.observed if asks_the_future(train) else train


def examples(holdout: Holdout, layout: Layout, context: Floats, pool: Pool) -> Examples:
    """The candidates of the users who have a hit among them. The columns were learnt from `holdout.train`."""
    train, users = holdout.train, holdout.evaluation_users(_MOST_USERS)
    allowed = CandidateFilter.of(train, **holdout.list_options())
    seen = CSR.empty(len(train.users)) if train.repeats else train.by_user
    retrieve = Retrieval(layout.columns, layout.proposers, seen, allowed)

    def of(block: Codes) -> Examples:
        items, values = retrieve(block)
        marked = holdout.mark(block, items, items.shape[1])
        hits = marked.hits / np.sqrt(marked.liked)[:, None]  # as in NDCG, a busy user's hit counts for less
        return Examples(values, context[block], items >= 0, hits.astype(np.float32)).take(marked.hits.any(axis=1))

    return Examples.joined(pool.map(of, [users[rows] for rows in chunks(len(users), BLOCK)]))


def without_hits(train: Ratings, layout: Layout, context: Floats) -> Examples:
    """Some users and items, to scale the columns by where the data is too small to validate on."""
    users = evenly(len(train.users), BLOCK).astype(np.int32)
    items = np.tile(evenly(len(train.items), CANDIDATES).astype(np.int32), (len(users), 1))
    return Examples(
        values_at(layout.columns, users, items), context[users], items >= 0, np.zeros(items.shape, np.float32)
    )
