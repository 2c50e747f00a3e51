"""A training and a test set together, and the validation split inside the training set."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from factorscope.dataset.ratings import Ratings
from factorscope.dataset.splits import SplitBy
from factorscope.errors import DataError
from factorscope.evaluation.holdout import Holdout

FEW_USERS = 100  # a ranking metric over fewer is mostly noise
_MOST_RANDOM_ROWS = 200_000  # more validation rows than this only take time


@dataclass(frozen=True, eq=False)
class Split:
    """`Split.of(ratings, ...)` splits one data set, and `Split(train, test)` takes any two."""

    train: Ratings
    test: Ratings
    fingerprint: str = ""  # of all the data
    share: float = 0.0  # what was asked to be held out: a share, a count for each user, or 0 for a given date
    by: str = "file"
    seed: int = 42
    history: Ratings | None = None  # events that the evaluated lists go by, and that train nothing

    def __post_init__(self) -> None:
        if self.fingerprint:
            return
        train, test = self.train, self.test
        if not isinstance(train, Ratings) or not isinstance(test, Ratings):
            raise DataError("A Split takes two Ratings. Pass each through fs.load first.")
        if test.kind != train.kind:
            raise DataError(f"{train.name} holds {train.kind} and {test.name} {test.kind}. Give both the same kind.")
        vars(self)["fingerprint"] = f"{train.fingerprint}+{test.fingerprint}"
        if (rule := test.split_rule) and rule == train.split_rule:
            vars(self).update(share=rule.test, by=rule.by, seed=rule.seed)
        train, test = train.observed_first().aligned(replace(test, repeats=train.repeats))
        vars(self).update(train=train.validated_by(None if train.split_rule else _question(train, test)), test=test)

    @classmethod
    def of(
        cls, ratings: Ratings, test: float | None = None, by: SplitBy | None = None, seed: int = 42, *, at: Any = None
    ) -> Split:
        """The arguments are those of `Ratings.split`."""
        train, held_out = ratings.split(test, by, seed, at=at)
        if (rule := held_out.split_rule) is None or train is ratings:  # nothing is held out
            return cls(train, held_out, ratings.fingerprint, test or 0.0, by or ratings.natural_split, seed)
        return cls(train, held_out, ratings.fingerprint, rule.test if at is None else 0.0, rule.by, seed)

    @classmethod
    def fold(cls, ratings: Ratings, fold: int, folds: int, seed: int = 42) -> Split:
        return cls(*ratings.fold(fold, folds, seed), f"{ratings.fingerprint}/{fold}", 1 / folds, "random", seed)

    @classmethod
    def window(cls, ratings: Ratings, window: int, windows: int, test: float = 0.1, seed: int = 42) -> Split:
        return cls(
            *ratings.window(window, windows, test), f"{ratings.fingerprint}/{window}:{windows}", test, "time", seed
        )

    @classmethod
    def inside(cls, train: Ratings, seed: int) -> Split:
        """The validation split of a training set, on which every setting is chosen. It may hold nothing out.

        It is of the kind that made `train`. Data that was never split is validated on its latest events, or at
        random if it has no order.
        """
        rule = train.split_rule
        by: SplitBy = rule.by if rule else "time" if train.spans_time else "last" if train.ordered else "random"
        if by == "time" and not train.spans_time:
            if train.events.times is None:
                advice = f"{train.events.time_advice}, or validate at random."
                raise DataError(f"Validation by time needs a time column. {advice}")
            by = "random"
        if rule and (rule.is_count or by == "last"):
            test = rule.test
        else:
            test = {"last": 1, "random": min(0.1, _MOST_RANDOM_ROWS / len(train)), "time": 0.1}.get(by, 0.2)
        return cls(*train.split(test, by, seed), f"validation of {train.name}", test, by, seed)

    @property
    def key(self) -> dict[str, Any]:
        """Equal for two splits if they hold the same events on each side. A stored run records it."""
        sizes = {"train": len(self.train), "users": self.train.shape[0], "items": self.train.shape[1]}
        seed = None if self.by in ("time", "file") else self.seed
        key = {"fingerprint": self.fingerprint, "test": float(self.share), "by": self.by, "seed": seed} | sizes
        at = self.test.split_rule.at if self.test.split_rule and not self.share else None
        optional = {"at": at, "repeats": self.train.repeats, "history": self.history and self.history.fingerprint}
        return key | {name: value for name, value in optional.items() if value}

    @property
    def is_temporal(self) -> bool:
        """Whether each user's held-out events are later than their training events."""
        return (_question(self.train, self.test) if self.by == "file" else self.by) in ("time", "last")

    @property
    def how(self) -> str:
        """Which events are held out, such as "by time, from 2017-12-01"."""
        if self.by == "file":
            return f"in {self.test.name}" + (f", after the histories in {self.history.name}" if self.history else "")
        return self.test.split_rule.describe() if self.test.split_rule else "at random"

    def describe(self) -> str:
        if not len(self.test):
            return f"{len(self.train):,} rows to train on, and none held out"
        return f"{len(self.train):,} rows to train on, and {len(self.test):,} held out {self.how}"

    def require_test(self) -> None:
        """For work that has nothing to show without held-out rows."""
        if not len(self.test):
            raise DataError(
                "No rows are held out, so there is nothing to evaluate on. Hold out a larger share or, as each user "
                "keeps a row in training, use data in which users have several."
            )

    @cached_property
    def validation(self) -> Split:
        """The training rows split again, for every choice that the test rows must not make."""
        return Split.inside(self.train, self.seed + 1)

    @cached_property
    def holdout(self) -> Holdout:
        return Holdout.of(self.train, self.test)


def few_users_caution(metrics: dict[str, float], by: str) -> str | None:
    """What to say before ranking metrics that rest on few users, if they do."""
    if not 0 < (users := int(metrics.get("users_judged", 0))) < FEW_USERS:
        return None
    caution = f"The ranking metrics rest on only {users} user{'s' * (users > 1)}, so small differences are noise."
    return f"{caution} --by last evaluates every user." if by in ("time", "random") else caution


def _question(train: Ratings, test: Ratings) -> SplitBy:
    """The kind of split that two given sets amount to."""
    if train.events.times is None or test.events.times is None or not len(test.events):
        return "last" if train.ordered else "random"
    if test.events.times.min() >= train.events.times.max():
        return "time"
    latest = np.full(len(train.users), np.iinfo(np.int64).min)
    np.maximum.at(latest, train.events.users, train.events.times)
    return "last" if (test.events.times >= latest[test.events.users]).all() else "random"
