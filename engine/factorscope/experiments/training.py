"""One watched training, from a split to its metrics: the step that the CLI, the app and comparisons share."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from factorscope.compute.pool import Pool
from factorscope.dataset.ratings import Ratings, SplitBy
from factorscope.errors import DataError
from factorscope.evaluation.holdout import Holdout, root_mean_square
from factorscope.evaluation.report import evaluate
from factorscope.explore.prices import hidden_half_errors
from factorscope.kernels.arrays import evenly
from factorscope.kernels.jit import clock
from factorscope.models.base.model import Model, Progress
from factorscope.models.baselines import Mean, Popular

_WATCHED_ROWS = 100_000
_WATCHED_USERS = 1_000
_WATCHED_DAYS = 60
_MOST_POINTS = 200


@dataclass(frozen=True, eq=False)
class Split:
    """Training and held-out rows, and how they were made."""

    train: Ratings
    test: Ratings
    fingerprint: str  # of all the data
    share: float
    by: SplitBy
    seed: int

    @classmethod
    def of(cls, ratings: Ratings, test: float = 0.2, by: SplitBy | None = None, seed: int = 42) -> "Split":
        by = by or ratings.natural_split
        return cls(*ratings.split(test, by, seed), ratings.fingerprint, test, by, seed)

    @classmethod
    def fold(cls, ratings: Ratings, fold: int, folds: int, seed: int = 42) -> "Split":
        return cls(*ratings.fold(fold, folds, seed), f"{ratings.fingerprint}/{fold}", 1 / folds, "random", seed)

    @property
    def key(self) -> dict[str, Any]:
        """Equal for two splits if they hold the same rows on each side."""
        sizes = {"train": len(self.train), "users": self.train.shape[0], "items": self.train.shape[1]}
        seed = self.seed if self.by == "random" else None
        return {"fingerprint": self.fingerprint, "test": float(self.share), "by": self.by, "seed": seed} | sizes

    def describe(self) -> str:
        how = "by time" if self.by == "time" else "at random"
        return f"{len(self.train):,} rows to train on, and {len(self.test):,} held out {how}"

    def require_test(self) -> None:
        """For work that has nothing to show without held-out rows."""
        if not len(self.test):
            raise DataError(
                "No rows are held out, so there is nothing to judge by. Hold out a larger share or, as each user "
                "keeps a row in training, use data in which users have several."
            )

    @cached_property
    def validation(self) -> "Split":
        """The training rows split again, for every choice that the test rows must not make."""
        return Split.of(self.train, 0.1, self.by, self.seed + 1)

    @cached_property
    def some_days(self) -> Ratings:
        """A sample of the held-out days of a price table, for the curve."""
        return self.test.take(np.isin(self.test.user_codes, evenly(len(self.test.users), _WATCHED_DAYS)))

    @cached_property
    def holdout(self) -> Holdout:
        return Holdout.of(self.train, self.test)


class Point(NamedTuple):
    """For a model of stars, two RMSEs. For a ranking model, its loss and the held-out NDCG@10.

    On large data they are taken from a sample. None where there is no such number.
    """

    epoch: int
    train: float | None
    held_out: float | None


@dataclass(eq=False)
class Training:
    """`for progress in training.steps(): ...`, or `training.run()`. The curve is watched, and steers nothing."""

    model: Model
    split: Split
    threads: int | None = None
    k: int = 10
    liked: float | None = None
    watched: bool = True  # if not, the curve has its last point alone
    curve: list[Point] = field(default_factory=list)
    seconds: float = 0.0  # spent fitting: not compiling, watching, scoring, or waiting for the caller
    metrics: dict[str, float] = field(default_factory=dict)

    def run(self) -> "Training":
        for _ in self.steps():
            pass
        return self

    def steps(self) -> Generator[Progress, None, None]:
        """An epoch at a time. The metrics are there once the steps run out."""
        self.curve, self.seconds, resumed = [], 0.0, clock()
        for progress in self.model.fitting(self.split.train, self.threads):
            self.seconds += max(clock() - resumed, 0)
            stride = -(-progress.epochs // _MOST_POINTS) if self.watched else progress.epochs
            if progress.epoch and (progress.epochs - progress.epoch) % stride == 0:
                self.curve.append(self._point(self.model, progress.epoch))
            yield progress
            resumed = clock()
        yield Progress("scoring", None)
        self.metrics = evaluate(self.model, self.split.test, self.k, self.liked, self.threads)

    def baselines(self) -> dict[str, dict[str, float]]:
        """The mean's errors and the popular items' list measures on the same rows, to show beside the metrics."""
        stars = ("rmse", "rmse_warm", "mae")
        mean = Mean().fit(self.split.train)  # its ties fall by popularity, so it stands for both
        both = evaluate(mean, self.split.test, self.k, self.liked, self.threads)
        found = {
            "mean": {name: both[name] for name in stars if name in both},
            "popular": {name: value for name, value in both.items() if "@" in name},
        }
        return {model: metrics for model, metrics in found.items() if metrics}

    def baseline(self) -> float | None:
        """The held-out figure to draw the curve against: the mean's RMSE, or the popular items' NDCG@10."""
        model = Mean() if self.model.gives == "stars" else Popular()
        return self._point(model.fit(self.split.train), 0).held_out

    def _point(self, model: Model, epoch: int) -> Point:
        (train, trainer, scorer), holdout = model.fitted, self.split.holdout
        with Pool(self.threads) as pool:
            if model.gives == "stars" and model.has_stars:
                itself = Holdout(train, train.user_codes, train.item_codes, train.values, holdout.liked_from)
                errors = (rows.errors(scorer, pool, _WATCHED_ROWS) for rows in (itself, holdout))
                seen, unseen = (root_mean_square(some) if len(some) else None for some in errors)
                if holdout.of_new_days:
                    unseen = root_mean_square(hidden_half_errors(model, self.split.some_days, pool))
                return Point(epoch, seen, unseen)
            ndcg = holdout.judge(scorer, model.shelf(), 10, pool, _WATCHED_USERS).ndcg
            return Point(epoch, trainer.measure_loss(train, scorer, pool), float(ndcg.mean()) if len(ndcg) else None)


def overfitting_from(curve: Sequence[Point]) -> int | None:
    """The epoch after which the held-out RMSE has clearly risen while the training RMSE went on falling."""
    points = [(held_out, epoch, train) for epoch, train, held_out in curve if train and held_out]
    if not points:
        return None
    (least, epoch, train_then), (last, _, train_now) = min(points), points[-1]
    return epoch if last > 1.004 * least and train_now < train_then else None
