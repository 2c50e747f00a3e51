"""An item that does not exist yet: placed by its features alone, with no retraining."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from factorscope.compute.pool import Pool
from factorscope.dataset.features import Features
from factorscope.dataset.moments import as_seconds
from factorscope.dataset.vocabulary import as_index
from factorscope.errors import DataError, SettingError
from factorscope.models.base.model import Model

DESCRIBED_ID = "(your item)"
TYPED_KINDS = ("category", "tags", "number", "date", "text")  # the kinds of feature that can be written as text


@dataclass(frozen=True, eq=False)
class DescribedItem:
    """`model` has one more new item, `DESCRIBED_ID`, for `similar`, `predict` and the map."""

    model: Model

    @classmethod
    def of(cls, model: Model, description: Mapping[str, str]) -> DescribedItem:
        """`description` has the text of some features by their column. Tags are joined by "|"."""
        train = model.fitted.train
        row = as_features(train.item_features, description)
        fitted = replace(model.fitted, train=train.with_features("item", as_index(DESCRIBED_ID), row))
        if fitted.placed is None:
            raise SettingError(f"{model.title} cannot place an item by its features. Use a factor model, such as ials.")
        return cls(model.with_fitted(fitted))

    def audience(self, n: int = 100) -> pd.DataFrame:
        """The users who score it highest: user, score, events (in training) and, where predicted, stars."""
        fitted, train = self.model.fitted, self.model.fitted.train
        everyone = np.arange(train.shape[0], dtype=np.int32)
        scorer, users, items = fitted.pair_scorer(everyone, train.items.require(DESCRIBED_ID).repeat(len(everyone)))
        with Pool() as pool:
            scores = scorer.pairs(users, items, pool)
            top = np.argsort(-scores, kind="stable")[:n]
            stars = {"stars": fitted.predict(scorer, users[top], items[top], pool)} if fitted.predicts_ratings else {}
        columns = {"user": train.users.values[top], "score": scores[top], "events": train.user_events[top]}
        return pd.DataFrame(columns | stars)


def as_features(table: Features | None, description: Mapping[str, str]) -> Features:
    """A description as one row like those of `table`. A category or a tag must be one that the table has."""
    if table is None:
        raise DataError("This data has no item features. Load it with a table of items.")
    if not (given := {name: typed.strip() for name, typed in description.items() if typed.strip()}):
        raise SettingError("Give at least one feature.")
    columns = {}
    for name, typed in given.items():
        if table.kinds.get(name) not in TYPED_KINDS:
            raise SettingError(f"There is no item feature {name!r} that takes text.")
        columns[name] = [_value(table, name, typed)]
    return Features(pd.DataFrame(columns), {name: table.kinds[name] for name in given})


def _value(table: Features, name: str, typed: str) -> Any:
    kind = table.kinds[name]
    if kind == "date":
        return np.datetime64(as_seconds(typed, name), "s")
    if kind == "number":
        if not np.isfinite(number := pd.to_numeric(typed, errors="coerce")):
            raise SettingError(f"{name} takes a number, not {typed!r}.")
        return number
    if kind == "text":
        return typed
    known = {str(value).casefold(): value for value in table.values_of(name).index[::-1]}
    wanted = (
        [one.strip().casefold() for one in typed.split("|") if one.strip()] if kind == "tags" else [typed.casefold()]
    )
    for one in wanted or [typed]:
        if one not in known:
            near = [known[key] for key in get_close_matches(one, known, 5) or list(known)[:-6:-1]]
            raise SettingError(
                f"No item has the {name} {one!r}, so the model knows nothing of it. Try: {', '.join(near)}."
            )
    return "|".join(known[one] for one in wanted)
