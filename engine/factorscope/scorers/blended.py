"""Will they watch it, times will they like it."""

from dataclasses import dataclass
from functools import cache
from statistics import NormalDist

import numpy as np

from factorscope.arrays import Codes, Floats
from factorscope.kernels.liking import REACH, weigh
from factorscope.pool import Pool
from factorscope.scorers.base import Scorer
from factorscope.scorers.factors import Posterior


@dataclass(frozen=True, eq=False)
class Blended(Scorer):
    ials: Scorer
    ease: Scorer | None
    bayes: Posterior | None
    mix: float  # implicit ALS's share of the watch score
    liking: float  # the power of the chance
    threshold: float  # the stars above which an item is liked

    @property
    def width(self) -> int:
        return self.ials.width

    @property
    def vectors(self) -> tuple[Floats, Floats] | None:
        return self.ials.vectors

    def table(self, users: Codes) -> Floats:
        watch = self.ials.table(users)
        if self.ease:
            watch *= np.float32(self.mix)
            watch += np.float32(1 - self.mix) * self.ease.table(users)
        if self.bayes and self.liking:
            margins = self.bayes.table(users)
            margins -= np.float32(self.threshold)
            margins /= np.float32(self.bayes.unit)
            noise, doubt = np.ascontiguousarray(self.bayes.item_variance.T)
            weigh(
                watch, margins, self.bayes.user_variance[users], noise, doubt, _normal_cdf() ** np.float32(self.liking)
            )
        return watch

    def stars(self, users: Codes, items: Codes, pool: Pool) -> Floats:
        assert self.bayes
        return self.bayes.pairs(users, items, pool)

    def deviation(self, users: Codes, items: Codes) -> Floats | None:
        return self.bayes.deviation(users, items) if self.bayes else None


@cache
def _normal_cdf() -> Floats:
    return np.array([NormalDist().cdf(z) for z in np.linspace(-REACH, REACH, 1025)], np.float32)
