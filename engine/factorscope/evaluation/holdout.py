"""Held-out events in a training set's codes, and a fitted model's errors and lists on them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Unpack

import numpy as np
import pandas as pd

from factorscope.compute.csr import CSR, tally
from factorscope.compute.pool import Pool
from factorscope.dataset.events import Events
from factorscope.dataset.ratings import Ratings
from factorscope.evaluation.metrics import RankedLists
from factorscope.evaluation.prices import hidden_half_errors
from factorscope.inference.answers import answer_users
from factorscope.inference.candidates import ListOptions
from factorscope.inference.fitted import Fitted
from factorscope.kernels.arrays import Array, Codes, evenly
from factorscope.kernels.scoring import mark_hits

_LEAK_SAMPLE = 200


@dataclass(frozen=True, eq=False)
class Holdout:
    """The pairs of `test`, to evaluate any model that was trained on `train`."""

    train: Ratings
    test: Ratings
    liked_from: float

    @classmethod
    def of(cls, train: Ratings, test: Ratings, liked: float | None = None) -> Holdout:
        return cls(train, test, train.liked_from(liked))

    @cached_property
    def users(self) -> Codes:
        """The user of each pair, as a code of the training set; -1 where its vocabulary lacks them."""
        shared = self.test.users is self.train.users
        return self.test.cells.users if shared else self.train.users.find(self.test.users.values)[self.test.cells.users]

    @cached_property
    def items(self) -> Codes:
        shared = self.test.items is self.train.items
        return self.test.cells.items if shared else self.train.items.find(self.test.items.values)[self.test.cells.items]

    @cached_property
    def warm(self) -> Array:
        """Whether the user and the item of each pair both have training events."""
        users, items = self.train.shape
        return np.asarray((self.users >= 0) & (self.users < users) & (self.items >= 0) & (self.items < items))

    @cached_property
    def liked(self) -> CSR:
        """For each user of the training set's vocabulary, the held-out items that they liked."""
        values = self.test.cells.values
        rows = np.flatnonzero((values >= np.float32(self.liked_from)) & (self.users >= 0))
        users = self.users[rows]
        return CSR.group(users, self.items[rows], values[rows], tally(users, len(self.train.users)))

    @property
    def question(self) -> str | None:
        """The kind of split that made the test set."""
        return self.test.split_rule.by if self.test.split_rule else None

    def evaluation_users(self, most: int | None = None, history: Ratings | None = None) -> Codes:
        """The users with a liked held-out item and something to go by, or an evenly spaced sample of them.

        That is training events or events in `history`, except in a split by new users, who have neither.
        """
        eligible = np.arange(len(self.train.users)) < self.train.shape[0]
        if self.question == "new-users" and not eligible[self.liked.counts > 0].any():
            eligible = ~eligible
        elif history is not None:
            eligible |= np.append(history.user_events, 0)[history.users.find(self.train.users.values)] > 0
        users = np.flatnonzero(eligible & (self.liked.counts > 0)).astype(np.int32)
        return users[evenly(len(users), most or len(users))]

    def leaked_share(self) -> float:
        """The share of the test events that are training events too, by a sample of them.

        Where both sets have times, a pair that comes again at another time is a repeat, and no leak.
        """
        rows = evenly(len(self.users), _LEAK_SAMPLE)
        by_user, timed = self.train.by_user, self.train.events.times is not None and self.test.cells.times is not None
        shared = [row for row in rows if self.warm[row] and self.items[row] in by_user.row(self.users[row])[0]]
        if shared and timed:
            sample = Events(self.users, self.items, self.test.cells.values, self.test.cells.times).take(
                np.array(shared)
            )
            theirs = self.train.events.take(np.isin(self.train.events.users, sample.users))
            ours, trained = (pd.MultiIndex.from_arrays([one.users, one.items, one.times]) for one in (sample, theirs))
            return float(ours.isin(trained).sum() / len(rows))
        return len(shared) / len(rows) if shared and (self.test is self.train or not self.train.repeats) else 0.0

    def errors(self, fitted: Fitted, pool: Pool, most: int | None = None, estimate: bool = True) -> Array:
        """The clipped prediction minus the rating, for each pair or an evenly spaced sample of them.

        `estimate=False` saves the time of placing the items that have no training events, unless the split is
        about those.
        """
        if self.train.kind == "prices" and len(self.users) and not self.warm.any():
            return hidden_half_errors(fitted, self.test, pool, sample=most is not None)
        rows = evenly(len(self.users), most) if most else slice(None)
        pairs = fitted.pair_scorer(self.users[rows], self.items[rows], estimate or self.question == "new-items")
        return np.asarray(fitted.predict(*pairs, pool) - self.test.cells.values[rows])

    def rank(
        self, fitted: Fitted, users: Codes, k: int, pool: Pool, history: Ratings | None = None,
        **options: Unpack[ListOptions],
    ) -> RankedLists:  # fmt: skip
        """The model's top `k` for `users`, with their hits. In a split by new items, only those are ranked."""
        candidates = fitted.candidates(**self.list_options(**options))
        if history is None:
            answers = fitted.answer_trained(users, candidates, pool)
        else:
            answers = answer_users(fitted, self.train.users.values.take(users), history, candidates, pool)
        return self.mark(users, fitted.lists(answers, candidates, k, pool).items, k)

    def list_options(self, **options: Unpack[ListOptions]) -> ListOptions:
        """`options`, with the allow list that a split by new items stands for."""
        if self.question == "new-items" and options.get("only") is None:
            options["only"] = self.test.items.values[self.test.item_events > 0]
        return options

    def mark(self, users: Codes, lists: Codes, k: int) -> RankedLists:
        """Lists of item codes, a row for each of `users`, with their hits."""
        hits, indptr = np.empty(lists.shape, bool), self.liked.indptr
        mark_hits(lists, users, indptr, self.liked.indices, np.full(len(self.train.items), -1, np.int32), hits)
        return RankedLists(users, lists, hits, indptr[users + 1] - indptr[users], k)
