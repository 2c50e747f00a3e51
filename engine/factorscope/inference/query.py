"""The ratings of someone who is not in the data, checked and in row numbers."""

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from factorscope.dataset.ratings import Ratings
from factorscope.errors import ColdStartWarning, DataError
from factorscope.kernels.arrays import Codes, Floats


class Newcomer(NamedTuple):
    items: Codes
    values: Floats

    @classmethod
    def of(cls, ratings: Mapping[Any, float], train: Ratings) -> "Newcomer":
        """Items that `train` lacks can tell a model nothing, and are left out."""
        pairs = dict(ratings)
        items, values = train.items.find(list(pairs)), on_scale(list(pairs.values()), train)
        if len(pairs) and (items < 0).all():
            train.items.require(list(pairs))  # raises, with near matches
        if unknown := int((items < 0).sum()):
            message = f"{unknown:,} of {len(items):,} rated items are unknown to the model, and are left out."
            warnings.warn(message, ColdStartWarning, stacklevel=3)
        _, last = np.unique(items[::-1], return_index=True)  # 1 and "1" are one item
        kept = len(items) - 1 - last
        kept = kept[items[kept] >= 0]
        return cls(items[kept], values[kept])

    def without_dislikes(self, train: Ratings) -> "Newcomer":
        """Only the upper half of the scale. No count is a dislike."""
        if train.kind != "ratings":
            return self
        kept = self.values >= (train.scale.low + train.scale.high) / 2
        return Newcomer(self.items[kept], self.values[kept])


def on_scale(given: list[float], train: Ratings) -> Floats:
    """Someone's own ratings or counts as numbers, or an error for the first that does not fit."""
    numbers, scale = pd.to_numeric(pd.Series(given, dtype=object), errors="coerce").to_numpy(np.float32), train.scale
    if train.kind == "counts":
        fits, allowed = numbers >= 0, "0 or more"
    else:  # a step to spare, for a scale whose end nobody in this table happened to use
        fits = (numbers >= scale.low - scale.step) & (numbers <= scale.high + scale.step)
        allowed = f"from {scale.low:g} to {scale.high:g}"
    if not (fits := fits & np.isfinite(numbers)).all():
        raise DataError(f"{given[np.argmin(fits)]!r} does not fit this data. Give {train.kind} {allowed}.")
    return np.asarray(numbers)
