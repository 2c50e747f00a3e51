"""The score card: how far off a model's stars are, and how good its lists."""

import warnings
from functools import cached_property
from typing import Unpack

import numpy as np
import pandas as pd

from factorscope.compute.pool import Pool
from factorscope.dataset.ratings import Ratings
from factorscope.errors import DataError, LeakWarning
from factorscope.evaluation.holdout import LIST_MEASURES, Holdout, RankedLists, root_mean_square
from factorscope.explore.prices import hidden_half_errors
from factorscope.inference.top_n import ListOptions
from factorscope.kernels.arrays import Array
from factorscope.models.base.model import Model

_GROUPS = np.array([0, 1, 5, 20, 100, 500])  # the least number of training ratings in each group


def evaluate(
    model: Model,
    test: Ratings,
    k: int = 10,
    liked: float | None = None,
    threads: int | None = None,
    **options: Unpack[ListOptions],
) -> dict[str, float]:
    """Every measure that has rows to stand on; the others are absent. See `Evaluation`."""
    return Evaluation(model, test, k, liked, threads, **options).metrics


class Evaluation:
    """A model on held-out rows: in all, for each user, and by group.

    The lists are those of `model.recommend(n=k, **options)`. A held-out rating of `liked` or more is a hit;
    unset, that is the top quarter of the scale, and for counts every held-out item.
    """

    def __init__(
        self,
        model: Model,
        test: Ratings,
        k: int = 10,
        liked: float | None = None,
        threads: int | None = None,
        **options: Unpack[ListOptions],
    ) -> None:
        if not isinstance(test, Ratings):
            raise DataError(f"evaluate takes Ratings, not {type(test).__name__}. Pass it through fs.load first.")
        self.train, _, scorer = model.fitted
        if test.kind == "counts" and self.train.kind != "counts":
            raise DataError(
                f"The model learnt {self.train.kind}, and these rows were read as counts. "
                f"If they are {self.train.kind} too, load them with kind={self.train.kind!r}."
            )
        self.k, self.holdout = k, Holdout.of(self.train, test, liked)
        if leaked := self.holdout.leaked_share():
            told = f"The model was trained on about {leaked:.0%} of these rows, so its errors look too small"
            warnings.warn(f"{told} and its lists too poor. Split the ratings first.", LeakWarning, stacklevel=3)
        self._test = test
        self.errors: Array = np.zeros(0)
        self.judged: RankedLists | None = None
        with Pool(threads) as pool:
            if model.has_stars:
                new_days = self.holdout.of_new_days
                self.errors = hidden_half_errors(model, test, pool) if new_days else self.holdout.errors(scorer, pool)
            shelf = model.shelf(**options)
            if self.train.kind != "prices" and len(self.holdout.judges()) and not shelf.is_empty:
                self.judged = self.holdout.judge(scorer, shelf, k, pool)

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
        if self.judged:
            metrics |= {f"{name}@{self.k}": value for name, value in self._list_metrics(self.judged).items()}
            metrics["users_judged"] = len(self.judged.users)
        return metrics

    def _list_metrics(self, judged: RankedLists) -> dict[str, float]:
        metrics = {name: float(measure(judged).mean()) for name, measure in LIST_MEASURES.items()}
        counts, liked = self.train.item_counts, self.holdout.liked
        if len(listed := judged.items[judged.items >= 0]):
            metrics["coverage"] = int(np.count_nonzero(np.bincount(listed))) / len(counts)
            metrics["popularity"] = float(counts[listed].mean() / len(self.train.users))
        findable = np.add.reduceat(liked.columns >= 0, liked.starts[judged.users], dtype=np.int64)
        unseen = len(counts) - self.train.user_counts[judged.users]
        if by_chance := (findable * (unseen > 0) / np.maximum(unseen, self.k)).mean():
            metrics["lift"] = float(metrics["precision"] / by_chance)
        return metrics

    def by_user(self) -> pd.DataFrame:
        """A row for each held-out user: rows, rmse and mae, and the list measures where they liked something."""
        users = self._test.user_codes
        frame = pd.DataFrame({"rows": self._test.user_counts}, self._test.users.values.rename("user"))
        if len(self.errors):
            frame["rmse"] = np.sqrt(np.bincount(users, np.square(self.errors)) / frame["rows"])
            frame["mae"] = np.bincount(users, np.abs(self.errors)) / frame["rows"]
        if self.judged:
            places = self._test.users.find(self.train.users.values.take(self.judged.users))
            for name, measure in LIST_MEASURES.items():
                column = np.full(len(frame), np.nan)
                column[places] = measure(self.judged)
                frame[f"{name}@{self.k}"] = column
        return frame

    def breakdown(self) -> pd.DataFrame:
        """A row for each group of users, and of items, by their number of training ratings.

        Users have the NDCG of their lists. Items have the share of their liked rows that a list found.
        """
        holdout, judged, rows = self.holdout, self.judged, []
        for by, counts, codes in (
            ("user", self.train.user_counts, holdout.users),
            ("item", self.train.item_counts, holdout.items),
        ):
            groups = np.searchsorted(_GROUPS, np.append(counts, 0), "right") - 1  # code -1 takes the last
            for group in np.unique(groups[codes]):
                inside = groups[codes] == group
                row = {"by": by, "ratings": _group_name(group), "rows": int(inside.sum())}
                if len(self.errors):
                    row["rmse"] = root_mean_square(self.errors[inside])
                if judged and by == "user" and (among := groups[judged.users] == group).any():
                    row[f"ndcg@{self.k}"] = judged.ndcg[among].mean()
                if judged and by == "item" and (liked := (groups[holdout.liked.columns] == group).sum()):
                    row[f"recall@{self.k}"] = (groups[judged.items[judged.hits]] == group).sum() / liked
                rows.append(row)
        return pd.DataFrame(rows)


def _group_name(group: int) -> str:
    if group == len(_GROUPS) - 1:
        return f"{_GROUPS[group]}+"
    return f"{_GROUPS[group]}-{_GROUPS[group + 1] - 1}" if group else "0"
