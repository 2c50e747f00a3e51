"""A run: a finished training, which can be compared with others and asked for lists later."""

import json
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, cast

lazy import numpy as np
lazy import pandas as pd

from factorscope.errors import FactorscopeError
lazy from factorscope.dataset.ratings import Ratings
lazy from factorscope.dataset.vocabulary import Id
lazy from factorscope.evaluation.holdout import Holdout
lazy from factorscope.evaluation.report import Evaluation, list_lengths
lazy from factorscope.evaluation.split import Split
lazy from factorscope.experiments.training import Training
lazy from factorscope.explore.titles import Titles
lazy from factorscope.inference.candidates import plain_options
lazy from factorscope.inference.fitted import Fitted
lazy from factorscope.models.base.model import Model
lazy from factorscope.models.registry import load_model, stored_kind
lazy from factorscope.store.models import read_history, read_test

_ROWS_AT_ONCE = 100_000
# A dataclass evaluates the types of its fields. Behind an alias they stay unimported, so listing runs needs no numpy.
type _StoredModel = Fitted | None
type _StoredRows = Ratings | None


@dataclass(eq=False)
class Run:
    """A finished training. What it learnt and its held-out rows are read from its file when they are first used."""

    id: str
    model_id: str
    given: dict[str, Any]
    settings: dict[str, Any]
    source: str
    split: dict[str, Any]  # `Split.key`
    k: int
    liked: float | None
    curve: list[Any]
    metrics: dict[str, float]
    seconds: float
    created: str
    held_out: str = ""  # `Split.how`
    filters: list[dict[str, Any]] = field(default_factory=list)  # that the data went through
    options: dict[str, Any] = field(default_factory=dict)  # of the lists that were evaluated
    name: str | None = None
    path: Path | None = None
    mapped: bool = False  # see `load_model`
    _fitted: _StoredModel = field(default=None, repr=False)
    _train: _StoredRows = field(default=None, repr=False)
    _test: _StoredRows = field(default=None, repr=False)
    _given_history: _StoredRows = field(default=None, repr=False)

    @classmethod
    def of(cls, training: Training) -> Run:
        """The run of a finished training. Nothing that happens to the training or its model later changes it."""
        if (fitted := training.fitted) is None:
            raise FactorscopeError("This training has not finished. Call run(), or go through all its steps, first.")
        split, ks = training.split, list_lengths(training.k)
        return cls(
            id=new_id(fitted.algorithm.id),
            model_id=fitted.algorithm.id,
            given=training.model.given,
            settings=fitted.algorithm.given,
            source=split.train.name,
            split=split.key,
            k=10 if 10 in ks else ks[0],
            liked=training.liked,
            curve=list(training.curve),
            metrics=dict(training.metrics),
            seconds=training.seconds,
            created=now(),
            held_out=split.how,
            filters=list(split.train.filters),
            options=plain_options(training.options),
            _fitted=fitted,
        ).sharing(split)

    def sharing(self, split: Split) -> Run:
        """Use the rows of an equal split that is in memory, and not a copy from the file."""
        self._train, self._test, self._given_history = split.train, split.test, split.history
        return self

    @property
    def label(self) -> str:
        return self.name or self.id

    @property
    def kind(self) -> type[Model]:
        """Its model's class, which must be installed. This does not read the run's file."""
        return stored_kind(self.model_id) or type(self.model)  # which then raises, saying what to install

    @property
    def protocol(self) -> str:
        """Equal for runs whose metrics can be compared: the same data, split, k, liked and list options."""
        return json.dumps([self.split, self.k, self.liked and float(self.liked), self.options], sort_keys=True)

    @property
    def fitted(self) -> Fitted:
        if (fitted := self._fitted) is None:
            assert self.path
            fitted = self._fitted = load_model(self.path, self._train, mapped=self.mapped).fitted
        return fitted

    @property
    def model(self) -> Model:
        """A new model with this run's fit. Fitting it again leaves the run as it is."""
        fitted = self.fitted
        return cast("type[Model]", type(fitted.algorithm))(**self.given).with_fitted(fitted)

    @property
    def signal_shares(self) -> dict[str, float]:
        """`Model.signal_shares`. This reads the model from its file."""
        return self.fitted.scorer.signal_shares

    @property
    def test(self) -> Ratings:
        if self._test is None:
            assert self.path
            self._test = read_test(self.path, self._fitted.train if self._fitted else None, self.mapped)
        return self._test

    @property
    def given_history(self) -> Ratings | None:
        """The `history` of its split: the events that its lists go by, where those are not the training events."""
        if self._given_history is None and "history" in self.split:
            assert self.path
            self._given_history = read_history(self.path, self.mapped)
        return self._given_history

    @property
    def ks(self) -> list[int]:
        """The list lengths that it was evaluated at."""
        return [int(name.removeprefix("ndcg@")) for name in self.metrics if name.startswith("ndcg@")] or [self.k]

    def as_split(self) -> Split:
        """Its training and test rows, to train other models on."""
        key, (train, test) = self.split, self.fitted.train.aligned(self.test)
        seed = Split.seed if key["seed"] is None else key["seed"]
        return Split(train, test, key["fingerprint"], key["test"], key["by"], seed, self.given_history)

    def describe(self) -> str:
        """Its data, split and evaluation in words: what `protocol` stands for."""
        key, filters = self.split, [f"{name}={value}" for step in self.filters for name, value in step.items()]
        how = self.held_out or ("by time" if key["by"] == "time" else "at random")
        share = (
            f"{key['test']:.1%} ".replace(".0%", "%") if key["by"] in ("random", "time") and 0 < key["test"] < 1 else ""
        )
        parts = [
            self.source + (f" ({', '.join(filters)})" if filters else ""),
            f"{key['train']:,} training rows",
            f"{share}held out {how}" if self.metrics else "none held out",
            *[f"seed {key['seed']}"] * (key["seed"] not in (None, 42)),
            *["repeats count"] * bool(key.get("repeats")),
            *([] if self.liked is None else [f"liked from {self.liked:g}"]),
            *(
                f"{name}: {len(value):,} items" if name in ("only", "exclude") else f"{name}={value}"
                for name, value in self.options.items()
            ),
        ]
        return "; ".join(parts) + "."

    @cached_property
    def titles(self) -> Titles:
        return Titles(self.fitted.train, self.test)

    def evaluation(self) -> Evaluation:
        """The evaluation behind `metrics`, worked out again, for results by user and by group."""
        return Evaluation(self.fitted, self.test, self.ks, self.liked, history=self.given_history, **self.options)

    def release(self) -> None:
        """Free the model's memory, if it can be read again."""
        if self.path:
            self._fitted = None

    def recommend(self, users: Any = None, n: int = 10, **options: Any) -> pd.DataFrame:
        """`Model.recommend` with predicted ratings and titles. The user's held-out items count as seen.

        A user's events in `history` take the place of all that the run has of them, held-out events included. If the
        lists can hold items with no training events, the column `new` marks those.
        """
        train, held_out = self.fitted.train, self.test
        if (history := options.get("history")) is not None:
            replaced = held_out.users.find(history.users.values[history.user_events > 0])
            held_out = held_out.take(~np.isin(held_out.events.users, replaced))
        elif self.model_id != "imported":
            options["history"] = self.given_history
        lists = self.model.recommend(users, n, stars=True, also_seen=held_out, **options)
        if train.shape[1] < len(train.items) and (
            self.fitted.algorithm.lists_new_items or options.get("only") is not None
        ):
            lists["new"] = train.items.find(lists["item"]) >= train.shape[1]
        return train.titled(lists)

    def recommend_all(self, n: int = 10, **options: Any) -> Iterator[pd.DataFrame]:
        """The lists of everyone who has events, a bounded number of rows at a time."""
        log = self.fitted.train if options.get("history") is None else options["history"]
        users = log.users.values[log.user_events > 0]
        size = max(_ROWS_AT_ONCE // max(min(n, len(self.fitted.train.items)), 1), 1)
        for start in range(0, len(users), size):
            lists = self.recommend(users[start : start + size], n, **options)
            if log is not self.fitted.train and "basis" not in lists:  # so that every part has the same columns
                lists.insert(
                    lists.filter(["user", "rank", "item", "score", "stars", "std"]).shape[1], "basis", "history"
                )
            yield lists

    def history(self, user: Id) -> pd.DataFrame:
        """All that a user rated, the highest first, with titles and a column that says which were held out."""
        return self._of_both_sides(user, "history").sort_values(
            "rating", ascending=False, kind="stable", ignore_index=True
        )

    def timeline(self, user: Id) -> pd.DataFrame:
        """Every event of a user, oldest first, with titles and a column that says which were held out."""
        events = self._of_both_sides(user, "timeline")
        return events.sort_values("time", kind="stable", ignore_index=True) if "time" in events else events

    def _of_both_sides(self, user: Id, view: str) -> pd.DataFrame:
        train = self.fitted.train
        sides = [side for side in (train, self.test) if user in side.users] or [train]
        frames = [side.titled(getattr(side, view)(user).assign(held_out=side is not train)) for side in sides]
        return pd.concat(frames, ignore_index=True)

    def as_evaluated(self, user: Id, n: int = 10) -> pd.DataFrame:
        """The list that was scored, which may hold held-out items. `hit` marks the ones that the user liked."""
        holdout, liked = Holdout.of(self.fitted.train, self.test, self.liked), []
        unknown: Any = "popular" if holdout.question == "new-users" else "error"
        history, options = self.given_history, holdout.list_options(**self.options)
        lists = self.model.recommend([user], n, stars=True, unknown=unknown, history=history, **options)
        if user in self.test.users:
            held_out = self.test.history(user)
            liked = held_out["item"][held_out["rating"].astype("float32") >= holdout.liked_from]
        return holdout.train.titled(lists.assign(hit=lists["item"].isin(liked)))

    def row(self) -> dict[str, Any]:
        """Its line in a table of runs."""
        return {"run": self.id, "name": self.name, "model": self.model_id, **self.metrics, "seconds": self.seconds}

    def summary(self) -> dict[str, Any]:
        about = {"run": self.id, "name": self.name, "model": self.model_id, "settings": self.settings}
        return about | {
            key: getattr(self, key)
            for key in ("source", "filters", "split", "held_out", "k", "liked", "metrics", "seconds", "created")
        }


def new_id(model: str) -> str:
    return f"{model}-{secrets.token_hex(3)}"


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")
