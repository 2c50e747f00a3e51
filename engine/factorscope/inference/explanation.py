"""Why an item got its score."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from factorscope.dataset.scale import as_written
from factorscope.inference.query import Query
from factorscope.kernels.arrays import Array


class Liking(NamedTuple):
    """The part that the predicted rating plays in a `Blend` score."""

    watch: float  # the score without the chance of liking
    chance: float  # that the rating is a liked one
    power: float  # the exponent of `chance` in the score
    stars: Explanation  # of the predicted rating


class Attribution(NamedTuple):
    """A model's own account of one score, in codes. The fields mean what those of `Explanation` do."""

    effects: Array  # one for each item of `query.row()`
    exact: bool
    mean: float = 0.0
    user_bias: float = 0.0
    item_bias: float = 0.0
    liking: Liking | None = None
    signals: Mapping[str, float] = MappingProxyType({})
    features: Mapping[str, float] = MappingProxyType({})


@dataclass(frozen=True, eq=False)
class Explanation:
    """`score` = `mean` + `user_bias` + `item_bias` + `taste`, before any clipping.

    `because` has the user's own events (item, rating) and the `effect` of each on the score, from the one that
    raised it most to the one that lowered it most. Where `exact`, the effects add up to `taste`; elsewhere they
    are an approximation. `signals` splits the score by signal, and `features` by the item's features, for the
    models that have those; each is ordered from the largest part down.
    """

    score: float
    mean: float
    user_bias: float
    item_bias: float
    taste: float
    because: pd.DataFrame
    exact: bool
    liking: Liking | None = None
    signals: dict[str, float] = field(default_factory=dict)
    features: dict[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, score: float, parts: Attribution, query: Query) -> Explanation:
        (items, values), order = query.row(), np.argsort(-parts.effects, kind="stable")
        rated = {"item": query.train.items.values.take(items[order]), "rating": as_written(values[order])}
        because = pd.DataFrame(rated | {"effect": parts.effects[order].astype(np.float64)})
        fixed = parts.mean, parts.user_bias, parts.item_bias
        shares = _largest_first(parts.signals), _largest_first(parts.features)
        return cls(score, *fixed, score - sum(fixed), because, parts.exact, parts.liking, *shares)

    def strongest(self, n: int = 5) -> pd.DataFrame:
        """Up to `n` events that raised the score most, then up to `n` that lowered it most."""
        effect = self.because["effect"]
        return pd.concat([self.because[effect > 0].head(n), self.because[effect < 0].tail(n)])

    def to_dict(self) -> dict[str, Any]:
        liking = self.liking and self.liking._asdict() | {"stars": self.liking.stars.to_dict()}
        return vars(self) | {"because": self.because.to_dict("records"), "liking": liking}


def _largest_first(parts: Mapping[str, float]) -> dict[str, float]:
    return {name: float(parts[name]) for name in sorted(parts, key=lambda name: -parts[name])}
