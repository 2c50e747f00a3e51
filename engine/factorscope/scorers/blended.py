"""Will they watch it, times will they like it."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from statistics import NormalDist

import numpy as np

from factorscope.arrays import Codes, Floats
from factorscope.kernels.liking import REACH, add_columns, weigh
from factorscope.pool import Pool
from factorscope.scorers.base import Scorer
from factorscope.scorers.factors import Posterior


@dataclass(frozen=True, eq=False)
class Blended(Scorer):
    fine: Scorer  # implicit ALS
    broad: Scorer  # the same with a few factors
    ease: Scorer | None
    bayes: Posterior | None
    counts: Floats  # each item's number of ratings, over the mean one
    mix: float
    novelty: float
    liking: float
    threshold: float  # the stars above which an item is liked

    @property
    def width(self) -> int:
        return self.fine.width

    @property
    def vectors(self) -> tuple[Floats, Floats] | None:
        return self.fine.vectors

    @cached_property
    def shares(self) -> dict[str, Floats]:
        """What each part's score for each item counts in the watch score."""
        boost = self.counts ** np.float32(-self.novelty)
        shares = {"fine": self.mix / 2, "broad": self.mix / 2} | ({"ease": 1 - self.mix} if self.ease else {})
        return {name: np.float32(share) * boost for name, share in shares.items()}

    def table(self, users: Codes) -> Floats:
        watch = np.zeros((len(users), self.width), np.float32)
        for name, share in self.shares.items():
            add_columns(watch, getattr(self, name).table(users), share)
        if self.bayes and self.liking:
            noise, doubt = np.ascontiguousarray(self.bayes.item_variance.T)
            margins = replace(self.bayes, mean=(self.bayes.mean - self.threshold) / self.bayes.unit, unit=1.0).table(
                users
            )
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
