"""What a fit leaves, and the one path on which it answers a query."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Unpack

import numpy as np

from factorscope.compute.csr import CSR
from factorscope.compute.pool import Pool
from factorscope.dataset.ratings import Ratings
from factorscope.errors import SettingError
from factorscope.inference.algorithm import Algorithm
from factorscope.inference.candidates import CandidateFilter, ListOptions
from factorscope.inference.explanation import Explanation
from factorscope.inference.lists import Lists
from factorscope.inference.query import Query
from factorscope.inference.scorers.base import Scorer
from factorscope.inference.top_n import list_length, top_n
from factorscope.kernels.arrays import Array, Codes, Floats


class Answer(NamedTuple):
    """How some of the users who were asked for are scored."""

    rows: Array  # their positions among those asked for
    scorer: Scorer
    users: Codes  # their rows in `scorer` and in `seen`
    seen: CSR
    basis: str  # "history", or for users with no events "attributes" or "popular"


@dataclass(frozen=True, eq=False)
class Fitted:
    """A trained model: its training set, its algorithm with every setting chosen, and what it learnt.

    `scorer` covers the users and items that have training events, which are the first of each vocabulary.
    """

    train: Ratings
    algorithm: Algorithm
    scorer: Scorer

    @property
    def predicts_ratings(self) -> bool:
        return "stars" in self.algorithm.gives and self.train.kind != "counts"

    @cached_property
    def placed(self) -> Scorer | None:
        """`scorer` over all items, the new ones estimated from their features; None if none can be."""
        features = self.train.item_features
        if features is None or not features.described[self.train.shape[1] :].any():
            return None
        with Pool() as pool:
            return self.algorithm.place_items(self.train, self.scorer, pool)

    def is_estimate(self, items: Codes) -> Array:
        """Whether each item has no training events and is scored from its features."""
        new = np.asarray(items >= self.train.shape[1])
        if not new.any() or self.train.item_features is None:
            return np.zeros(len(items), bool)
        new &= self.train.item_features.described[items]
        return new if new.any() and self.placed else np.zeros(len(items), bool)

    def candidates(self, **options: Unpack[ListOptions]) -> CandidateFilter:
        """The filter that these options stand for with this model."""
        if options.get("min_ratings") is None:
            options["min_ratings"] = self.algorithm.given.get("min_ratings", 0)
        return CandidateFilter.of(self.train, self.algorithm.lists_new_items and self.placed is not None, **options)

    def answer_trained(self, users: Codes, candidates: CandidateFilter, pool: Pool) -> list[Answer]:
        """For users of the training set's vocabulary, from their training events."""
        trained = users < self.train.shape[0]
        scorer = _padded(self._basis(candidates.width)[1], candidates.width)
        answers = [Answer(np.flatnonzero(trained), scorer, users[trained], self.train.by_user, "history")]
        if not trained.all():
            distinct, places = np.unique(users[~trained], return_inverse=True)
            query = Query.of(self.train, self.train, distinct)
            answers += spread(self.answer(query, candidates, pool), np.flatnonzero(~trained), places)
        return answers

    def answer(self, query: Query, candidates: CandidateFilter, pool: Pool, seen: Query | None = None) -> list[Answer]:
        """For the users of a query, by fold-in. `seen` has their items, where the model is to heed only some."""
        train, scorer = self._basis(candidates.width)
        heeded, features = query.only_items_of(train), query.history.user_features
        has_events = heeded.history.user_events > 0
        described = features.described if features else np.zeros(len(query), bool)
        groups = {"history": has_events, "attributes": ~has_events & described, "popular": ~has_events & ~described}
        answers = []
        for basis, mask in groups.items():
            if len(rows := np.flatnonzero(mask)):
                score = self.algorithm.fold_in if basis == "history" else self.algorithm.score_new_users
                scored = _padded(score(scorer, heeded.only_users(rows), pool), candidates.width)
                own = (seen or query).only_users(rows).history.by_user
                answers.append(Answer(rows, scored, np.arange(len(rows), dtype=np.int32), own, basis))
        return answers

    def lists(self, answers: list[Answer], candidates: CandidateFilter, n: int, pool: Pool) -> Lists:
        """The top `n` for each user who was asked for."""
        size = sum(len(answer.rows) for answer in answers)
        lists = Lists.empty(size, list_length(n, size, candidates.width))
        for rows, scorer, users, seen, _ in answers:
            excluded = CSR.empty(len(seen.indptr) - 1) if candidates.include_seen else seen
            lists.items[rows], lists.scores[rows] = top_n(scorer, users, excluded, candidates, n, pool)
        return lists

    def pair_scorer(self, users: Codes, items: Codes, estimate: bool = True) -> tuple[Scorer, Codes, Codes]:
        """The scorer for some pairs, and their codes with -1 for each user or item that it knows nothing of."""
        (trained_users, trained_items), estimated = self.train.shape, estimate and self.is_estimate(items)
        scorer = self.placed if np.any(estimated) else self.scorer
        assert scorer
        unknown = np.int32(-1)
        known_items = (items < trained_items) | estimated
        return scorer, np.where(users < trained_users, users, unknown), np.where(known_items, items, unknown)

    def predict(self, scorer: Scorer, users: Codes, items: Codes, pool: Pool) -> Array:
        """Ratings clipped to the scale or, for a model that predicts none, scores."""
        if not self.predicts_ratings:
            return scorer.pairs(users, items, pool).astype(np.float64)
        return scorer.ratings(users, items, pool).astype(np.float64).clip(self.train.scale.low, self.train.scale.high)

    def similar(self, items: Codes, candidates: CandidateFilter, n: int, pool: Pool) -> Lists:
        """The `n` nearest candidates to each of `items`."""
        scorer = self._basis(max(candidates.width, int(items.max(initial=0)) + 1))[1]
        if (similarities := scorer.similarities) is None:
            raise SettingError(f"{self.algorithm.title} learns nothing of which items are alike. Try ials or knn.")
        return top_n(_padded(similarities, candidates.width), items, CSR.identity(scorer.width), candidates, n, pool)

    def explain(self, query: Query, user: int, item: int, pool: Pool) -> Explanation:
        """For the one user of `query`, whose trained row is `user`, or who is folded in if that is -1."""
        train, scorer = self._basis(item + 1)
        query = query.only_items_of(train)
        answering = scorer if user >= 0 else self.algorithm.fold_in(scorer, query, pool)
        score: Floats = answering.pairs(np.array([max(user, 0)], np.int32), np.array([item], np.int32), pool)
        return Explanation.of(float(score[0]), self.algorithm.attribute(scorer, query, user, item), query)

    def _basis(self, width: int) -> tuple[Ratings, Scorer]:
        """The training set and the scorer to use for the first `width` items."""
        if (width > self.scorer.width or self.algorithm.lists_new_items) and self.placed:
            return self.train, self.placed
        return self.train.observed, self.scorer


def spread(answers: list[Answer], rows: Array, places: Array) -> list[Answer]:
    """Answers for distinct users, as answers for a longer request: its row `rows[n]` is the user `places[n]`."""
    spread_answers = []
    for answer in answers:
        mine = np.isin(places, answer.rows)
        users = answer.users[np.searchsorted(answer.rows, places[mine])]
        spread_answers.append(answer._replace(rows=rows[mine], users=users))
    return spread_answers


def _padded(scorer: Scorer, width: int) -> Scorer:
    return scorer if scorer.width >= width else scorer.padded(width)
