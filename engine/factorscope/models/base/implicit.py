"""Implicit feedback: how a rating or a count becomes the strength of a user's interest in an item."""

from dataclasses import dataclass

import numpy as np

from factorscope.dataset.ratings import Ratings
from factorscope.kernels.arrays import Floats
from factorscope.models.base.model import Model
from factorscope.models.base.settings import Value, setting

_HEAVY_TAIL = 10  # the largest count over the mean one


@dataclass(kw_only=True, eq=False, repr=False)
class ImplicitModel(Model):
    damping: str | None = setting("log compresses counts that have a heavy tail", choices=("none", "log"))

    def derived(self, train: Ratings) -> dict[str, Value]:
        heavy = train.kind == "counts" and train.scale.high > _HEAVY_TAIL * train.scale.mean
        return {"damping": "log" if heavy else "none"}

    def strengths(self, train: Ratings, values: Floats) -> Floats:
        """Counts as they are and ratings out of five; damped, log(1 + that). A dislike is a like, negated."""
        if train.has_dislikes:
            return train.signs(values) * np.float32(np.log1p(5) if self.damping == "log" else 5)
        strengths = np.maximum(values if train.kind == "counts" else train.scale.out_of_five(values), 0)
        return np.asarray(np.log1p(strengths) if self.damping == "log" else strengths)

    def mean_strength(self, train: Ratings) -> float:
        sample = train.cells.values[:: max(len(train.cells) // 100_000, 1)]
        return float(np.abs(self.strengths(train, sample)).mean(dtype=np.float64)) or 1.0
