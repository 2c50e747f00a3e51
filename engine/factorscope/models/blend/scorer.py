"""Will they watch it, times will they like it."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from statistics import NormalDist

import numpy as np

from factorscope.compute.pool import Pool
from factorscope.inference.scorers.base import Scorer, stored_as
from factorscope.inference.scorers.factors import Posterior
from factorscope.kernels.arrays import Codes, Floats
from factorscope.kernels.liking import REACH, add_columns, weigh

# The settings that weigh the watch score, and the parts that share each weight.
WATCH = {
    "ials": ("ials",),
    "broad": ("broad16", "broad32"),
    "ease": ("ease",),
    "adjacent": ("adjacent",),
    "spells": ("spells",),
    "popular": ("popular",),
}
# The parts learn from the ratings' values, so they favour well-rated items already. This takes that back.
_ACCLAIM = 0.28
_MARGINS = np.linspace(-REACH, REACH, 1025)


@stored_as("product-blend")
@dataclass(frozen=True, eq=False)
class Blended(Scorer):
    parts: dict[str, Scorer]  # of the watch score
    bayes: Posterior | None
    counts: Floats  # each item's number of ratings, over the mean one
    threshold: float  # the stars above which an item is liked
    ials: float
    broad: float
    ease: float
    adjacent: float
    spells: float
    popular: float
    novelty: float
    liking: float

    @property
    def width(self) -> int:
        return len(self.counts)

    @property
    def vectors(self) -> tuple[Floats, Floats] | None:
        return self.parts["ials"].vectors

    @property
    def similarities(self) -> Scorer | None:
        return self.parts["ials"].similarities

    @property
    def weights(self) -> dict[str, float]:
        """What each part counts in the watch score."""
        every = {name: getattr(self, setting) / len(names) for setting, names in WATCH.items() for name in names}
        return {name: every[name] for name in self.parts}

    @cached_property
    def boost(self) -> Floats:
        """What each item's watch score is multiplied by."""
        boost: Floats = self.counts ** np.float32(-self.novelty)
        return boost * np.exp(np.float32(-_ACCLAIM * self.liking) * self.bayes.item_bias) if self.bayes else boost

    def table(self, users: Codes) -> Floats:
        watch = np.zeros((len(users), self.width), np.float32)
        for name, weight in self.weights.items():
            add_columns(watch, self.parts[name].table(users), np.float32(weight) * self.boost)
        if self.bayes and self.liking:
            above = replace(self.bayes, mean=(self.bayes.mean - self.threshold) / self.bayes.unit, unit=1.0)
            noise, variance = np.ascontiguousarray(self.bayes.item_variance.T)
            curve = _normal_cdf() ** np.float32(self.liking)
            weigh(watch, above.table(users), self.bayes.user_variance[users], noise, variance, curve)
        return watch

    def chances(self, users: Codes, items: Codes, pool: Pool) -> Floats:
        """For each pair, the chance that the item is liked."""
        if self.bayes is None:
            return np.ones(len(users), np.float32)
        margins = (self.bayes.pairs(users, items, pool) - self.threshold) / self.bayes.deviation(users, items)
        return np.interp(margins, _MARGINS, _normal_cdf()).astype(np.float32)

    def ratings(self, users: Codes, items: Codes, pool: Pool) -> Floats:
        assert self.bayes
        return self.bayes.pairs(users, items, pool)

    def deviation(self, users: Codes, items: Codes) -> Floats | None:
        return self.bayes.deviation(users, items) if self.bayes else None


@cache
def _normal_cdf() -> Floats:
    return np.array([NormalDist().cdf(z) for z in _MARGINS], np.float32)
