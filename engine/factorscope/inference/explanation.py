"""Why an item got its score."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from factorscope.dataset.ratings import Ratings, as_written
from factorscope.kernels.arrays import Codes, Floats
from factorscope.models.base.trainer import Attribution


class Liking(NamedTuple):
    """`Blend`'s score as watch × chance^power, and the stars behind that chance."""

    watch: float
    chance: float  # of liking
    power: float  # the setting `liking`, or 0 where watch is below 0, since dislike would then raise the score
    stars: "Explanation"


@dataclass(frozen=True, eq=False)
class Explanation:
    """`score` = `mean` + `user_bias` + `item_bias` + `taste`, before any clipping.

    `because` has the user's own ratings (item, rating) and the `effect` of each on the score, from the one that
    pushed it up most to the one that pushed it down most. Where `exact`, the effects add up to `taste`;
    elsewhere they are an approximation.
    """

    score: float
    mean: float
    user_bias: float
    item_bias: float
    taste: float
    because: pd.DataFrame
    exact: bool
    liking: Liking | None = None

    @classmethod
    def of(cls, score: float, parts: Attribution, train: Ratings, items: Codes, values: Floats) -> "Explanation":
        order = np.argsort(-parts.effects, kind="stable")
        rated = {"item": train.items.values.take(items[order]), "rating": as_written(values[order])}
        because = pd.DataFrame(rated | {"effect": parts.effects[order].astype(np.float64)})
        taste = score - parts.mean - parts.user_bias - parts.item_bias
        liking = None
        if parts.product:
            watch, chance, power, stars, of_stars = parts.product
            liking = Liking(watch, chance, power, cls.of(stars, of_stars, train, items, values))
        return cls(score, parts.mean, parts.user_bias, parts.item_bias, taste, because, parts.exact, liking)

    def strongest(self, n: int = 5) -> pd.DataFrame:
        """Up to `n` ratings that pushed the score up most, then up to `n` that pushed it down most."""
        effect = self.because["effect"]
        return pd.concat([self.because[effect > 0].head(n), self.because[effect < 0].tail(n)])

    def to_dict(self) -> dict[str, Any]:
        liking = self.liking and self.liking._asdict() | {"stars": self.liking.stars.to_dict()}
        return vars(self) | {"because": self.because.to_dict("records"), "liking": liking}
