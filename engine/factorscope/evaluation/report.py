"""The evaluation of one model, or of given lists: rating errors and ranking metrics, in all and by group."""

import warnings
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Protocol, Unpack

import numpy as np
import pandas as pd

from factorscope.compute.pool import Pool, chunks
from factorscope.dataset.ratings import Ratings
from factorscope.errors import DataError, LeakWarning, SettingError
from factorscope.evaluation.given_lists import lists_of_frame
from factorscope.evaluation.holdout import Holdout
from factorscope.evaluation.metrics import RANKING_METRICS, RankedLists, ndcg, root_mean_square
from factorscope.inference.candidates import CandidateFilter, ListOptions
from factorscope.inference.fitted import Fitted
from factorscope.inference.scorers.given import GivenLists
from factorscope.kernels.arrays import Array, Codes

_USERS_IN_A_STEP = 8_192
_GROUPS = np.array([0, 1, 5, 20, 100, 500])  # the least number of training ratings in each group


class FittedModel(Protocol):
    @property
    def fitted(self) -> Fitted: ...


def evaluate(
    model: FittedModel | Fitted | pd.DataFrame,
    test: Ratings,
    k: int | Iterable[int] = 10,
    liked: float | None = None,
    threads: int | None = None,
    *,
    train: Ratings | None = None,
    history: Ratings | None = None,
    **options: Unpack[ListOptions],
) -> dict[str, float]:
    """Every metric that `test` has rows for, by name. The arguments are those of `Evaluation`."""
    return Evaluation(model, test, k, liked, threads, train=train, history=history, **options).metrics


class Evaluation:
    """A model's results on held-out events: in all, for each user, and by group.

    The lists are those of `model.recommend(n=k, history=history, **options)`, for one `k` or several. A held-out
    rating of `liked` or more is a hit; unset, that is the top quarter of the scale, and for counts every held-out
    item. In place of a model, give a DataFrame of lists (user, item, and rank or score) with their `train` set.
    With `stepwise`, a model is scored only as the caller goes through `steps`, which yields the share that is done.
    """

    def __init__(
        self,
        model: FittedModel | Fitted | pd.DataFrame,
        test: Ratings,
        k: int | Iterable[int] = 10,
        liked: float | None = None,
        threads: int | None = None,
        *,
        train: Ratings | None = None,
        history: Ratings | None = None,
        stepwise: bool = False,
        **options: Unpack[ListOptions],
    ) -> None:
        if not isinstance(test, Ratings):
            raise DataError(f"evaluate takes Ratings, not {type(test).__name__}. Pass it through fs.load first.")
        self.ks, self.errors = list_lengths(k), np.zeros(0)
        self.lists: RankedLists | None = None
        self.k = 10 if 10 in self.ks else self.ks[0]  # for `by_user` and `breakdown`
        self._threads, self._options = threads, options
        self.steps: Iterator[float] = iter(())
        if isinstance(model, pd.DataFrame):
            if train is None or history is not None or options:
                raise SettingError("Given lists are evaluated as they are, with train= and no other list option.")
            self.fitted, self.holdout = None, Holdout.of(*train.observed_first().aligned(test), liked)
        else:
            self.fitted = model if isinstance(model, Fitted) else model.fitted
            self.holdout = Holdout.of(self.fitted.train, test, liked)
        self.train = self.holdout.train
        self._check(history)
        users = self.holdout.evaluation_users(history=history) if self.train.kind != "prices" else np.zeros(0, np.int32)
        if self.fitted is None:
            self._mark_given(lists_of_frame(model, self.train, max(self.ks)), users)
            return
        if isinstance(scorer := self.fitted.scorer, GivenLists):
            self.fitted = None
            self._mark_given(scorer.lists, users)
            return
        self.steps = self._score(self.fitted, users, history)
        if not stepwise:
            list(self.steps)

    def _score(self, fitted: Fitted, users: Codes, history: Ratings | None) -> Iterator[float]:
        with Pool(self._threads) as pool:
            if fitted.predicts_ratings:
                self.errors = self.holdout.errors(fitted, pool)
            self._candidates = fitted.candidates(**self.holdout.list_options(**self._options))
            if len(users) and fitted.algorithm.ranks and not self._candidates.is_empty:
                parts = []
                for some in chunks(len(users), max(_USERS_IN_A_STEP, len(users) // 20)):
                    yield some.start / len(users)
                    parts.append(self.holdout.rank(fitted, users[some], max(self.ks), pool, history, **self._options))
                self.lists = RankedLists.joined(parts)

    def _mark_given(self, lists: Codes, users: Codes) -> None:
        """Lists are taken as they are: an item that the list options rule out keeps its place, and is a miss."""
        self._candidates = CandidateFilter.of(self.train, **self.holdout.list_options(**self._options))
        if len(users):
            lists = np.ascontiguousarray(lists[users, : max(self.ks)])
            if self._options:
                allowed = np.flatnonzero((self._candidates.masks == 0).any(axis=0))
                lists[~np.isin(lists, allowed)] = -1
            self.lists = self.holdout.mark(users, lists, max(self.ks))

    def _check(self, history: Ratings | None) -> None:
        if self.holdout.test.kind == "counts" and self.train.kind != "counts":
            raise DataError(
                f"The model learnt {self.train.kind}, and these rows were read as counts. "
                f"If they are {self.train.kind} too, load them with kind={self.train.kind!r}."
            )
        if leaked := self.holdout.leaked_share():
            cause = f"The model was trained on about {leaked:.0%} of these rows, so its errors look too small"
            warnings.warn(f"{cause} and its lists too poor. Split the ratings first.", LeakWarning, stacklevel=4)
        elif isinstance(history, Ratings) and (leaked := Holdout.of(history, self.holdout.test).leaked_share()):
            cause = f"The histories hold about {leaked:.0%} of the test rows, so the ranking metrics are wrong"
            warnings.warn(f"{cause}. Give only the events that come before those.", LeakWarning, stacklevel=4)

    @cached_property
    def metrics(self) -> dict[str, float]:
        warm, metrics = self.holdout.warm, {}
        if len(self.errors):
            metrics["rmse"] = root_mean_square(self.errors)
            if warm.any():
                metrics["rmse_warm"] = root_mean_square(self.errors[warm])
            metrics["mae"] = float(np.abs(self.errors).mean())
        if len(warm):
            metrics["cold"] = int((~warm).sum())
        if self.lists:
            for k in self.ks:
                metrics |= {f"{name}@{k}": value for name, value in self._ranking_metrics(self.lists.at(k)).items()}
            metrics["users_judged"] = len(self.lists.users)
        return metrics

    def _ranking_metrics(self, lists: RankedLists) -> dict[str, float]:
        metrics = {name: float(metric(lists).mean()) for name, metric in RANKING_METRICS.items()}
        users, items = self.train.shape
        # The catalogue is the items with training events, and the new ones that the lists could hold.
        catalogue = np.zeros(len(self.train.items) + 1, bool)  # the last entry is for the code -1
        catalogue[: self._candidates.width] = (self._candidates.masks == 0).any(axis=0)
        catalogue[:items] = self.holdout.question != "new-items"
        size = int(catalogue.sum())
        if len(listed := lists.items[lists.items >= 0]):
            metrics["coverage"] = int(np.count_nonzero(catalogue[np.unique(listed)])) / max(size, 1)
            metrics["popularity"] = float(self.train.item_counts[listed].mean() / users)
        liked = self.holdout.liked
        findable = np.bincount(liked.rows, catalogue[liked.indices], len(self.train.users))[lists.users]
        excludes_seen = catalogue[0] and not self._candidates.include_seen
        choices = size - self.train.user_counts[lists.users] * excludes_seen
        if by_chance := (findable * (choices > 0) / np.maximum(choices, lists.k)).mean():
            metrics["lift"] = float(metrics["precision"] / by_chance)
        return metrics

    def by_user(self) -> pd.DataFrame:
        """A row for each held-out user: rows, rmse and mae, and the ranking metrics if they were evaluated."""
        test = self.holdout.test
        frame = pd.DataFrame({"rows": test.user_counts}, test.users.values.rename("user"))
        if len(self.errors):
            frame["rmse"] = np.sqrt(np.bincount(test.cells.users, np.square(self.errors), len(frame)) / frame["rows"])
            frame["mae"] = np.bincount(test.cells.users, np.abs(self.errors), len(frame)) / frame["rows"]
        if self.lists:
            places = test.users.find(self.train.users.values.take(self.lists.users))
            for k in self.ks:
                for name, metric in RANKING_METRICS.items():
                    column = np.full(len(frame), np.nan)
                    column[places] = metric(self.lists.at(k))
                    frame[f"{name}@{k}"] = column
        return frame[frame["rows"] > 0].sort_index()

    def breakdown(self) -> pd.DataFrame:
        """A row for each group of users, and of items, by their number of training ratings, from none up.

        Users have the NDCG of their lists. Items have the share of their liked rows that a list found.
        """
        holdout, lists, rows = self.holdout, self.lists and self.lists.at(self.k), []
        user_groups, item_groups = _groups(self.train.user_counts), _groups(self.train.item_counts)
        scores = pd.Series(ndcg(lists), lists.users) if lists else pd.Series()
        if lists and self.fitted and len(new := self._new_users(lists.users)):
            with Pool(self._threads) as pool:
                more = ndcg(holdout.rank(self.fitted, new, self.k, pool, **self._options))
            scores = pd.concat([scores, pd.Series(more, new)])
        for by, groups, codes in (("user", user_groups, holdout.users), ("item", item_groups, holdout.items)):
            for group in np.unique(groups[codes]):
                inside = groups[codes] == group
                row = {"by": by, "ratings": _group_name(group), "rows": int(inside.sum())}
                if len(self.errors):
                    row["rmse"] = root_mean_square(self.errors[inside])
                if lists and by == "user" and (among := groups[scores.index] == group).any():
                    row[f"ndcg@{self.k}"] = scores[among].mean()
                if lists and by == "item":
                    liked = groups[holdout.liked.take(lists.users).indices] == group
                    if liked.any():
                        row[f"recall@{self.k}"] = (groups[lists.items[lists.hits]] == group).sum() / liked.sum()
                rows.append(row)
        return pd.DataFrame(rows)

    def _new_users(self, evaluated: Codes) -> Codes:
        return np.setdiff1d(np.flatnonzero(self.holdout.liked.counts), evaluated).astype(np.int32)


def list_lengths(k: int | Iterable[int]) -> list[int]:
    """One `k` or several, as a list without duplicates."""
    ks = list(dict.fromkeys(k)) if isinstance(k, Iterable) else [k]
    if not ks or not all(isinstance(one, int | np.integer) and one >= 1 for one in ks):
        raise SettingError(f"A list needs a length of 1 or more, not {k}.")
    return [int(one) for one in ks]


def _groups(counts: Array) -> Array:
    """The group of each code, and last that of the code -1."""
    return np.searchsorted(_GROUPS, np.append(counts, 0), "right") - 1


def _group_name(group: int) -> str:
    if group == len(_GROUPS) - 1:
        return f"{_GROUPS[group]}+"
    return f"{_GROUPS[group]}-{_GROUPS[group + 1] - 1}" if group else "0"
