"""`Model`: the public face that every model shares. Vocabulary become row numbers here, and turn back here."""

import warnings
from collections.abc import Callable, Generator, Iterable, Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, Unpack, overload

import numpy as np
import pandas as pd

from factorscope.compute.pool import Pool
from factorscope.dataset.ratings import Ratings
from factorscope.dataset.vocabulary import Id
from factorscope.errors import ColdStartWarning, DataError, FactorscopeError, SettingError
from factorscope.inference.explanation import Explanation
from factorscope.inference.query import Newcomer
from factorscope.inference.scorers.base import Scorer
from factorscope.inference.scorers.factors import Factors
from factorscope.inference.top_n import CandidateFilter, ListOptions, Lists, top_n
from factorscope.kernels.arrays import CSR, Array, Codes, Floats
from factorscope.models.base import autotune
from factorscope.models.base.settings import Value
from factorscope.models.base.trainer import Trainer

_ONLY_USER = np.zeros(1, np.int32)


class Progress(NamedTuple):
    phase: Literal["choosing", "training", "scoring"]
    share: float | None  # of this phase, if that is known
    epoch: int = 0  # if not 0, the model can be used as it stands after this epoch
    epochs: int = 0

    def describe(self, model: str) -> str:
        if self.phase == "choosing":
            return f"{model}: choosing settings on validation rows"
        if self.phase == "scoring":
            return f"{model}: scoring the held-out rows"
        return f"{model}: epoch {self.epoch} of {self.epochs}" if self.epochs > 1 else f"{model}: training"


class Fit(NamedTuple):
    """All that a fitted model holds."""

    train: Ratings
    trainer: Trainer  # with a value for every setting
    scorer: Scorer


@dataclass(kw_only=True, eq=False, repr=False)
class Model(Trainer):
    def __post_init__(self) -> None:
        super().__post_init__()
        self._fit: Fit | None = None

    def __repr__(self) -> str:
        settings = (f"{name}={value!r}" for name, value in self.settings.items() if value is not None)
        return f"{type(self).__name__}({', '.join(settings)})"

    @property
    def fitted(self) -> Fit:
        if self._fit is None:
            raise FactorscopeError(f"This {type(self).__name__} is not fitted yet. Call fit(ratings) first.")
        return self._fit

    @property
    def settings(self) -> dict[str, Value | None]:
        """The settings that the last fit used, chosen ones included; before that, the ones given."""
        return self._fit.trainer.given if self._fit else self.given

    @property
    def has_stars(self) -> bool:
        return "stars" in self.gives and self.fitted.train.kind != "counts"

    def fit(
        self, train: Ratings, threads: int | None = None, progress: Callable[[Progress], None] | None = None
    ) -> Self:
        """Learn from scratch. Unset settings are first chosen on a validation slice of `train`."""
        for step in self.fitting(train, threads):
            if progress:
                progress(step)
        return self

    def fitting(self, train: Ratings, threads: int | None = None) -> Generator[Progress, None, None]:
        """`fit`, an epoch at a time. To pause, wait; to cancel, stop asking."""
        self._fit = None
        self.check(train)
        with Pool(threads) as pool:
            chosen = yield from autotune.relay(self._choose(train, pool), lambda share: Progress("choosing", share))
            trainer = replace(self, **chosen)
            try:
                for done, total, scorer in trainer.learn(train, pool):
                    if scorer is None:
                        yield Progress("training", done / total)
                        continue
                    self._fit = Fit(train, trainer, scorer)
                    epoch, epochs = (done, total) if "epochs" in self.given else (1, 1)
                    yield Progress("training", done / total, epoch, epochs)
            except FactorscopeError:
                self._fit = None
                raise

    def check(self, train: Ratings) -> None:
        """Raise the error that `fit` would begin with, if any."""
        if not isinstance(train, Ratings):
            raise DataError(f"fit takes one Ratings, as fs.load or a split gives, not {type(train).__name__}.")
        if not len(train):
            raise DataError("There are no ratings to train on.")
        if not self.suits(train):
            other = "ials or blend" if train.kind == "counts" else "svd or als"
            raise DataError(
                f"{self.title} gives {self.gives}, which means nothing for {train.kind}. "
                f"Use {other} or, if these are ratings after all, load them with the kind 'ratings'."
            )
        self.require_memory(train)

    def _choose(self, train: Ratings, pool: Pool) -> Generator[float, None, autotune.Settings]:
        return autotune.choose(self, train, pool)

    def with_fit(self, fit: Fit) -> Self:
        model = replace(self)
        model._fit = fit
        return model

    @overload
    def predict(self, users: Any, items: Any, return_std: Literal[False] = False) -> Array: ...
    @overload
    def predict(self, users: Any, items: Any, return_std: Literal[True]) -> tuple[Array, Array]: ...
    def predict(self, users: Any, items: Any, return_std: bool = False) -> Array | tuple[Array, Array]:
        """Stars, clipped to the scale, for each pair; a score where the model has no stars.

        A single user or item is paired with each of the others.
        """
        train, _, scorer = self.fitted
        rows, columns = train.users.find(users), train.items.find(items)
        if len(rows) != len(columns) and 1 not in (len(rows), len(columns)):
            raise DataError(f"predict got {len(rows):,} users and {len(columns):,} items. Give one for each pair.")
        rows, columns = (np.array(codes) for codes in np.broadcast_arrays(rows, columns))
        if cold := int(((rows < 0) | (columns < 0)).sum()):
            fallback = "the mean and the biases that are known" if self.has_stars else "a neutral score"
            message = f"{cold:,} of {len(rows):,} rows have an unknown user or item, and get {fallback}."
            warnings.warn(message, ColdStartWarning, stacklevel=2)
        predicted = self._predict(scorer, rows, columns)
        if not return_std:
            return predicted
        if (deviation := scorer.deviation(rows, columns)) is None:
            raise SettingError(f"{self.title} has no standard deviations. Use BayesianMF (bayes) for those.")
        return predicted, deviation.astype(np.float64)

    def predict_frame(self, users: Any, items: Any) -> pd.DataFrame:
        """`predict` as a table: user, item, and either score, or stars with std where the model has one."""
        train, _, scorer = self.fitted
        predicted = self.predict(users, items)
        meaning = "score" if not self.has_stars else "return" if train.kind == "prices" else "stars"
        columns = {meaning: predicted}
        asked = [ids.as_stored(given) for ids, given in ((train.users, users), (train.items, items))]
        users, items = (ids.repeat(len(predicted)) if len(ids) == 1 else ids for ids in asked)
        if (deviation := scorer.deviation(train.users.find(users), train.items.find(items))) is not None:
            columns["std"] = deviation.astype(np.float64)
        return pd.DataFrame({"user": users, "item": items} | columns)

    def recommend(
        self,
        users: Id | Iterable[Id] | None = None,
        n: int = 10,
        *,
        stars: bool = False,
        also_seen: Ratings | None = None,
        threads: int | None = None,
        **options: Unpack[ListOptions],
    ) -> pd.DataFrame:
        """Columns user, rank, item and score: the best `n` unseen items for some users, or for all.

        `stars` adds the columns stars and std, where the model has them. Items that a user has in `also_seen`,
        such as the held-out rows, are left out too.
        """
        train, _, scorer = self.fitted
        rows = np.arange(len(train.users), dtype=np.int32) if users is None else train.users.require(users)
        with Pool(threads) as pool:
            lists = top_n(scorer, rows, train.seen_with(also_seen), self.shelf(**options), n, pool)
        frame = self._frame(scorer, rows, lists, stars)
        frame.insert(0, "user", train.users.values.take(np.repeat(rows, (lists.items >= 0).sum(axis=1))))
        return frame

    def recommend_for(
        self,
        ratings: Mapping[Any, float],
        n: int = 10,
        *,
        stars: bool = False,
        skip_dislikes: bool = False,
        **options: Unpack[ListOptions],
    ) -> pd.DataFrame:
        """Columns rank, item and score for someone who is not in the data, with no retraining.

        With no ratings, these are the most rated items, and `frame.attrs["basis"]` is "popular". To a model
        without stars, even a poor rating is a sign of interest; `skip_dislikes` keeps the ratings in the lower
        half of the scale from it.
        """
        train, trainer, scorer = self.fitted
        newcomer = Newcomer.of(ratings, train)
        seen, (items, values) = CSR.single(*newcomer), self._heeded(newcomer, skip_dislikes)
        shelf = self.shelf(**options)
        with Pool(1) as pool:
            if len(items):
                scorer = trainer.fold_in(train, scorer, items, values)
            else:
                scorer, stars = Factors.ranking(train.item_counts), False
            frame = self._frame(scorer, _ONLY_USER, top_n(scorer, _ONLY_USER, seen, shelf, n, pool), stars)
        frame.attrs["basis"] = "ratings" if len(items) else "popular"
        return frame

    def similar(self, item: Id, n: int = 10, **options: Unpack[ListOptions]) -> pd.DataFrame:
        """Columns rank, item and score: the nearest items, by the cosine of their vectors or by their weights."""
        train, _, scorer = self.fitted
        itself = train.items.require([item])
        with Pool(1) as pool:
            if (likeness := scorer.likeness(itself[0])) is None:
                raise SettingError(f"{self.title} learns nothing of which items are alike. Try ials or knn.")
            seen = CSR.single(itself, np.ones(1, np.float32))
            lists = top_n(Factors.ranking(likeness), _ONLY_USER, seen, self.shelf(**options), n, pool)
        return self._frame(scorer, _ONLY_USER, lists, stars=False)

    def explain(self, user: Id, item: Id) -> Explanation:
        """The parts of the score that `recommend` orders by, and the user's ratings behind it."""
        train, _, scorer = self.fitted
        row = train.users.require([user])
        return self._explain(scorer, row, *train.by_user.row(row[0]), item)

    def explain_for(self, ratings: Mapping[Any, float], item: Id, *, skip_dislikes: bool = False) -> Explanation:
        """`explain` for someone who is not in the data."""
        train, trainer, scorer = self.fitted
        history = self._heeded(Newcomer.of(ratings, train), skip_dislikes)
        if not len(history.items):
            raise DataError("With no ratings to go by there is nothing to explain: the list is of the most rated.")
        with Pool(1):
            return self._explain(trainer.fold_in(train, scorer, *history), _ONLY_USER, *history, item)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model, with its training rows, to one file that `fs.load_model` reads."""
        from factorscope.store.archive import write

        write(Path(path), self)

    def shelf(self, **options: Unpack[ListOptions]) -> CandidateFilter:
        if options.get("min_ratings") is None:
            options["min_ratings"] = getattr(self, "min_ratings", 0)
        return CandidateFilter.of(self.fitted.train, **options)

    def _explain(self, scorer: Scorer, user: Codes, items: Codes, values: Floats, item: Id) -> Explanation:
        train, trainer, _ = self.fitted
        column = train.items.require([item])
        with Pool(1) as pool:
            parts = trainer.attribute(train, scorer, user[0], items, values, column[0])
            return Explanation.of(float(scorer.pairs(user, column, pool)[0]), parts, train, items, values)

    def _predict(self, scorer: Scorer, users: Codes, items: Codes) -> Array:
        scale = self.fitted.train.scale
        with Pool() as pool:
            if not self.has_stars:
                return scorer.pairs(users, items, pool).astype(np.float64)
            return scorer.stars(users, items, pool).astype(np.float64).clip(scale.low, scale.high)

    def _heeded(self, newcomer: Newcomer, skip_dislikes: bool) -> Newcomer:
        return newcomer.without_dislikes(self.fitted.train) if skip_dislikes and self.gives == "score" else newcomer

    def _frame(self, scorer: Scorer, users: Codes, lists: Lists, stars: bool) -> pd.DataFrame:
        listed = lists.items >= 0
        rows, places = np.nonzero(listed)
        items = lists.items[listed]
        columns = {
            "rank": places + 1,
            "item": self.fitted.train.items.values.take(items),
            "score": lists.scores[listed].astype(np.float64),
        }
        if stars and self.has_stars:
            columns["stars"] = self._predict(scorer, users[rows], items)
            if (deviation := scorer.deviation(users[rows], items)) is not None:
                columns["std"] = deviation.astype(np.float64)
        return pd.DataFrame(columns, copy=False)
