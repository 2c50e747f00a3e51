"""The blends that format 1 stored. They are no longer trained, but they give the answers that they always gave.

score = watch × Φ((stars - threshold) / σ)^liking,   watch = boost × Σ weight × part
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
lazy from scipy.special import ndtr

from factorscope.compute.pool import Pool
from factorscope.inference.algorithm import Algorithm
from factorscope.inference.explanation import Attribution, Explanation, Liking
from factorscope.inference.query import Query
from factorscope.inference.scorers.base import Scorer, stored_as
from factorscope.inference.scorers.factors import Posterior
from factorscope.kernels.arrays import Codes, Floats
from factorscope.models.baselines import Popular
from factorscope.models.bayes import BayesianMF
from factorscope.models.blend.signals import broadened
from factorscope.models.ease import EASE
from factorscope.models.ials import ImplicitALS


@stored_as("product-blend")
@dataclass(frozen=True, eq=False)
class ProductBlend(Scorer):
    parts: dict[str, Scorer]
    bayes: Posterior | None
    counts: Floats  # each item's number of ratings, over the mean one
    threshold: float  # the rating above which an item is liked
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

    def table(self, users: Codes) -> Floats:
        watch = self._watch(users)
        return np.minimum(watch, watch * self._chances(users) ** np.float32(self.liking))

    def ratings(self, users: Codes, items: Codes, pool: Pool) -> Floats:
        assert self.bayes
        return self.bayes.pairs(users, items, pool)

    def deviation(self, users: Codes, items: Codes) -> Floats | None:
        return self.bayes.deviation(users, items) if self.bayes else None

    def fold_in(self, ials: ImplicitALS, query: Query, pool: Pool) -> ProductBlend:
        """`ials` has the settings of the part of that name."""
        parts = {name: _model_of(name, ials).fold_in(part, query, pool) for name, part in self.parts.items()}
        bayes = self.bayes and BayesianMF().fold_in(self.bayes, query, pool)
        assert isinstance(bayes, Posterior | None)
        return replace(self, parts=parts, bayes=bayes)

    def attribute(self, ials: ImplicitALS, query: Query, user: int, item: int) -> Attribution:
        """The watch score's exact parts, each scaled by the chance of liking, which is not split."""
        effects, for_anyone = np.zeros(len(query.row()[0])), 0.0
        for name, part in self.parts.items():
            split = _model_of(name, ials).attribute(part, query, user, item)
            effects += self._weights[name][item] * split.effects
            for_anyone += float(self._weights[name][item] * split.item_bias)
        if self.bayes is None:
            return Attribution(effects, exact=True, item_bias=for_anyone)
        with Pool(1) as pool:
            own, row = self if user >= 0 else self.fold_in(ials, query, pool), np.array([max(user, 0)], np.int32)
            chance, stars = float(own._chances(row)[0, item]), float(own.ratings(row, np.full_like(row, item), pool)[0])
        watch = float(effects.sum()) + for_anyone
        power = self.liking if watch > 0 else 0.0
        predicted = Explanation.of(stars, BayesianMF().attribute(self.bayes, query, user, item), query)
        liking = Liking(watch, chance, power, predicted)
        return Attribution(effects * chance**power, exact=False, item_bias=for_anyone * chance**power, liking=liking)

    @cached_property
    def _weights(self) -> dict[str, Floats]:
        """Each part's weight, times each item's boost."""
        boost = self.counts ** np.float32(-self.novelty)
        if self.bayes:
            boost = boost * np.exp(np.float32(-0.28 * self.liking) * self.bayes.item_bias)
        weights = {name: self.broad / 2 if name.startswith("broad") else getattr(self, name) for name in self.parts}
        return {name: np.float32(weight) * boost for name, weight in weights.items()}

    def _watch(self, users: Codes) -> Floats:
        return np.asarray(sum(part.table(users) * self._weights[name] for name, part in self.parts.items()))

    def _chances(self, users: Codes) -> Floats:
        if self.bayes is None:
            return np.ones((len(users), 1), np.float32)
        (user_noise, user_part), (noise, part) = self.bayes.user_variance[users].T, self.bayes.item_variance[:-1].T
        deviations = np.float32(self.bayes.unit) * np.sqrt(np.outer(user_noise, noise) + user_part[:, None] + part)
        return np.asarray(ndtr((self.bayes.table(users) - np.float32(self.threshold)) / deviations))


def _model_of(part: str, ials: ImplicitALS) -> Algorithm:
    """A model that folds in and explains as the one that learnt this part did."""
    if part.startswith("broad"):
        return broadened(ials, int(part.removeprefix("broad")))
    return {"ials": ials, "popular": Popular()}.get(part) or EASE(damping=ials.damping)
