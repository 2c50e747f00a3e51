"""`Model`: the public interface that every model shares."""

import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, Unpack, overload

import pandas as pd

from factorscope.compute.pool import Pool
from factorscope.dataset.ratings import Ratings
from factorscope.dataset.splits import SplitBy
from factorscope.dataset.vocabulary import Id
from factorscope.errors import DataError, FactorscopeError, SettingError, UpdateWarning
from factorscope.inference import answers
from factorscope.inference.candidates import ListOptions
from factorscope.inference.explanation import Explanation
from factorscope.inference.fitted import Fitted
from factorscope.kernels.arrays import Array
from factorscope.models.base import autotune, updating
from factorscope.models.base.settings import Value
from factorscope.models.base.trainer import Step, Trainer
lazy from factorscope.store.models import write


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


@dataclass(kw_only=True, eq=False, repr=False)
class Model(Trainer):
    """Settings and, after `fit`, a reference to an immutable `Fitted`. Fitting again makes a new one."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._fitted: Fitted | None = None

    def __repr__(self) -> str:
        settings = (f"{name}={value!r}" for name, value in self.settings.items() if value is not None)
        return f"{type(self).__name__}({', '.join(settings)})"

    @property
    def fitted(self) -> Fitted:
        """The training set, the settings that were used, and what was learnt."""
        if self._fitted is None:
            raise FactorscopeError(f"This {type(self).__name__} is not fitted yet. Call fit(ratings) first.")
        return self._fitted

    @property
    def settings(self) -> dict[str, Value | None]:
        """The settings that the last fit used, chosen ones included; before that, the ones given."""
        return self._fitted.algorithm.given if self._fitted else self.given

    @property
    def has_stars(self) -> bool:
        """Whether the fitted model predicts ratings."""
        return self.fitted.predicts_ratings

    @property
    def signal_shares(self) -> dict[str, float]:
        """What a `Blend` learnt: each signal's share in ordering the candidates, the largest first.

        The shares add up to 1. Other models have none.
        """
        return self.fitted.scorer.signal_shares

    def with_fitted(self, fitted: Fitted) -> Self:
        """A new model with these settings, as if fitting it had given `fitted`."""
        model = replace(self)
        model._fitted = fitted
        return model

    def fit(
        self,
        train: Ratings,
        threads: int | None = None,
        progress: Callable[[Progress], None] | None = None,
        *,
        validate: SplitBy | None = None,
    ) -> Self:
        """Learn from scratch, and return this model. If that fails, the model keeps its earlier fit.

        Unset settings are first chosen on a validation split of `train`, of the kind `validate`. Unset, that is
        the kind of split that made `train` or, for data that was never split, "time" if it has times.
        """
        with self._restoring_on_failure():
            for step in self.fitting(train, threads, validate=validate):
                if progress:
                    progress(step)
        return self

    def fitting(
        self,
        train: Ratings,
        threads: int | None = None,
        *,
        validate: SplitBy | None = None,
        start: Fitted | None = None,
    ) -> Generator[Progress]:
        """`fit`, an epoch at a time. To pause, wait; to cancel, stop iterating.

        With `start`, an earlier fit on the first events of `train`, this is `updated` an epoch at a time.
        """
        self.check(train)
        train = train.observed_first().validated_by(validate)
        with self._restoring_on_failure(), Pool(threads) as pool:
            if start is None:
                chosen = yield from autotune.relay(self._choose(train, pool), lambda share: Progress("choosing", share))
                trainer = replace(self, **chosen)
                steps = trainer.learn(train.observed, pool)
            else:
                trainer = replace(self, **start.algorithm.given)
                steps = trainer._resume_or_learn(train.observed, start, pool)
            for done, total, scorer in steps:
                if scorer is None:
                    yield Progress("training", done / total)
                    continue
                self._fitted = Fitted(train, trainer, scorer)
                epoch, epochs = (done, total) if "epochs" in self.given else (1, 1)
                yield Progress("training", done / total, epoch, epochs)

    def updated(
        self, events: Any, threads: int | None = None, progress: Callable[[Progress], None] | None = None
    ) -> Self:
        """A new model, fitted on this one's training events and then `events`. This one stays as it is.

        `events` is a `Ratings` or anything that `fs.load` reads, and may bring new users, items and features. The
        settings are kept, and training starts from what was learnt. A model that cannot start warm is trained from
        scratch, with an `UpdateWarning`.
        """
        earlier, model = self.fitted, replace(self)
        train = updating.joined(earlier.train, updating.load_new_events(earlier.train, events))
        for step in model.fitting(train, threads, start=earlier):
            if progress:
                progress(step)
        return model

    def _resume_or_learn(self, train: Ratings, earlier: Fitted, pool: Pool) -> Iterator[Step]:
        if (steps := self.resume(train, updating.WarmStart.of(earlier, train), pool)) is None:
            message = f"{self.title} cannot start warm, so it is fitted again from scratch, with the same settings."
            warnings.warn(message, UpdateWarning, stacklevel=4)
        return steps or self.learn(train, pool)

    def check(self, train: Ratings) -> None:
        """Raise the error that `fit` would begin with, if any."""
        if not isinstance(train, Ratings):
            raise DataError(f"fit takes one Ratings, as fs.load or a split gives, not {type(train).__name__}.")
        if not len(train.events):
            raise DataError("There are no ratings to train on.")
        if not self.suits(train):
            raise DataError(self._why_unsuited(train))
        self.require_memory(train.observed)

    def _why_unsuited(self, train: Ratings) -> str:
        other = "ials or blend" if train.kind == "counts" else "svd or als"
        output = "predicts ratings" if self.gives == "stars" else "ranks items"
        return (
            f"{self.title} {output}, which means nothing for {train.kind}. "
            f"Use {other} or, if these are ratings after all, load them with the kind 'ratings'."
        )

    def _choose(self, train: Ratings, pool: Pool) -> Generator[float, None, autotune.Settings]:
        return autotune.choose(self, train.observed, pool)

    @contextmanager
    def _restoring_on_failure(self) -> Iterator[None]:
        earlier = self._fitted
        try:
            yield
        except Exception, KeyboardInterrupt:
            self._fitted = earlier
            raise

    @overload
    def predict(self, users: Any, items: Any, return_std: Literal[False] = False) -> Array: ...
    @overload
    def predict(self, users: Any, items: Any, return_std: Literal[True]) -> tuple[Array, Array]: ...
    def predict(self, users: Any, items: Any, return_std: bool = False) -> Array | tuple[Array, Array]:
        """The predicted rating of each pair, clipped to the scale; a score where the model predicts no ratings.

        A single user or item is paired with each of the others.
        """
        frame = answers.predictions(self.fitted, users, items)
        predicted: Array = frame.iloc[:, 2].to_numpy(copy=True)
        if return_std and "std" not in frame:
            raise SettingError(f"{self.title} has no standard deviations. Use BayesianMF (bayes) for those.")
        return (predicted, frame["std"].to_numpy(copy=True)) if return_std else predicted

    def predict_frame(self, users: Any, items: Any) -> pd.DataFrame:
        """`predict` as a table: user, item, and either score, or stars with std where the model has one.

        If any item has no training events and is placed by its features, the column `estimate` marks it.
        """
        return answers.predictions(self.fitted, users, items)

    def recommend(
        self,
        users: Id | Iterable[Id] | None = None,
        n: int = 10,
        *,
        history: Ratings | None = None,
        unknown: answers.Unknown = "error",
        stars: bool = False,
        also_seen: Ratings | None = None,
        threads: int | None = None,
        **options: Unpack[ListOptions],
    ) -> pd.DataFrame:
        """Columns user, rank, item and score: the top `n` items for some users, or for all who have events.

        A user's events in `history` take the place of their training events, with no retraining. With
        `unknown="popular"`, users of whom nothing is known get the popular items; the column `basis` then says
        what each list stands on. `stars` adds the predicted rating and its std, where the model has them. Items
        that a user has in `also_seen`, such as the held-out rows, count as seen.
        """
        how: dict[str, Any] = {"history": history, "unknown": unknown, "stars": stars, "also_seen": also_seen}
        with Pool(threads) as pool:
            return answers.recommendations(self.fitted, users, n, self.fitted.candidates(**options), pool, **how)

    def recommend_for(
        self,
        ratings: Mapping[Any, float],
        n: int = 10,
        *,
        stars: bool = False,
        skip_dislikes: bool = False,
        **options: Unpack[ListOptions],
    ) -> pd.DataFrame:
        """Columns rank, item and score for someone who is not in the data, from their ratings by item, in order.

        With no ratings, these are the most rated items, and `frame.attrs["basis"]` is "popular". To a ranking
        model even a poor rating is a sign of interest; `skip_dislikes` hides the lower half of the scale from it.
        """
        return answers.newcomer_list(self.fitted, ratings, n, self.fitted.candidates(**options), stars, skip_dislikes)

    def similar(self, item: Id | Iterable[Id] | None, n: int = 10, **options: Unpack[ListOptions]) -> pd.DataFrame:
        """Columns rank, item and score: the nearest items, by the cosine of their vectors or by their weights.

        For several items, or with None for all, a first column `similar_to` says whose neighbours they are.
        """
        return answers.neighbours(self.fitted, item, n, self.fitted.candidates(**options))

    def explain(self, user: Id, item: Id, *, history: Ratings | None = None) -> Explanation:
        """The parts of the score that `recommend` orders by, and the user's events behind it."""
        return answers.explain_user(self.fitted, user, item, history)

    def explain_for(self, ratings: Mapping[Any, float], item: Id, *, skip_dislikes: bool = False) -> Explanation:
        """`explain` for someone who is not in the data."""
        return answers.explain_newcomer(self.fitted, ratings, item, skip_dislikes)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model, with its training events, to one file that `fs.load_model` reads."""
        write(Path(path), self.fitted, self.given)
