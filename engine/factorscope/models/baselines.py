"""The baselines that every model has to beat."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from factorscope.compute.pool import Pool
from factorscope.dataset.ratings import Ratings
from factorscope.inference.scorers.base import Scorer
from factorscope.inference.scorers.factors import Factors
from factorscope.inference.scorers.random import RandomScorer
from factorscope.kernels.arrays import Codes, Floats
from factorscope.kernels.biases import solve_biases
from factorscope.models.base.factor import ExplicitModel
from factorscope.models.base.model import Model
from factorscope.models.base.settings import Value, seed_setting, setting
from factorscope.models.base.trainer import Attribution, Step


@dataclass(kw_only=True, eq=False, repr=False)
class Baseline(Model):
    """No rating of a user's speaks for one item more than for another."""

    baseline = True

    def fold_in(self, train: Ratings, scorer: Scorer, items: Codes, values: Floats) -> Scorer:
        return scorer

    def attribute(
        self, train: Ratings, scorer: Scorer, user: int, items: Codes, values: Floats, item: int
    ) -> Attribution:
        if not isinstance(scorer, Factors):
            return Attribution(np.zeros(len(items)), exact=False)
        return Attribution(np.zeros(len(items)), True, *scorer.fixed_parts(user, item))


@dataclass(kw_only=True, eq=False, repr=False)
class Mean(Baseline):
    """r̂ = μ, the mean of the training ratings. All items tie, so its lists are of the most rated."""

    id, title, summary, gives = "mean", "Mean", "The mean rating, for everyone and everything", "stars"

    def learn(self, train: Ratings, pool: Pool) -> Iterator[Step]:
        yield Step(1, 1, Factors.empty(train.shape, train.scale))


@dataclass(kw_only=True, eq=False, repr=False)
class Bias(Baseline, ExplicitModel):
    """r̂ = μ + b_u + b_i, with the biases that minimize Σ (r - r̂)² + reg·(Σ b_u² + Σ b_i²)."""

    id, title, summary = "bias", "Bias", "How kind the user is, and how good the item"

    reg: float | None = setting("Pull of biases towards zero, in ratings", limits=(0.0, 1e6), search=(0.5, 30.0))

    @classmethod
    def suits(cls, ratings: Ratings) -> bool:
        return ratings.kind != "counts"

    def derived(self, train: Ratings) -> dict[str, Value]:
        return {"reg": bias_shrinkage(train)}

    def learn(self, train: Ratings, pool: Pool) -> Iterator[Step]:
        assert self.reg is not None
        yield Step(1, 1, fit_biases(train, self.reg, sweeps=15)[0])

    def fold_in(self, train: Ratings, scorer: Scorer, items: Codes, values: Floats) -> Scorer:
        assert isinstance(scorer, Factors) and self.reg is not None
        left = train.scale.standardize(values) - scorer.item_bias[items]
        return scorer.for_user(np.zeros(0), float(left.sum()) / (len(items) + self.reg))


@dataclass(kw_only=True, eq=False, repr=False)
class Popular(Baseline):
    """score = the number of users who have rated the item."""

    id, title, summary, gives = "popular", "Popular", "The most rated items, for everyone", "score"

    def learn(self, train: Ratings, pool: Pool) -> Iterator[Step]:
        yield Step(1, 1, Factors.ranking(train.item_counts, len(train.users)))


@dataclass(kw_only=True, eq=False, repr=False)
class Random(Baseline):
    """score = a number from 0 to 1, drawn evenly and once for each user and item."""

    id, title, summary, gives = "random", "Random", "Items by lot", "score"

    seed: int = seed_setting()

    def learn(self, train: Ratings, pool: Pool) -> Iterator[Step]:
        yield Step(1, 1, RandomScorer(len(train.items), self.seed))


def fit_biases(train: Ratings, reg: float, sweeps: int) -> tuple[Factors, float]:
    """The biases, and the mean squared error that they leave, in standard deviations."""
    learnt = Factors.empty(train.shape, train.scale)
    cells = train.user_codes, train.item_codes, train.scale.standardize(train.values)
    shrunk = train.user_counts + reg, train.item_counts + reg
    return learnt, solve_biases(*cells, *shrunk, learnt.user_bias, learnt.item_bias, sweeps)


def bias_shrinkage(train: Ratings) -> float:
    """The variance of noise over the variance of biases, which is the best pull on a bias, by one step of EM."""
    guess = 4.0
    learnt, error = fit_biases(train, guess, sweeps=1)
    counts = np.concatenate([train.user_counts, train.item_counts])
    biases = np.concatenate([learnt.user_bias, learnt.item_bias])
    freedom = (counts / (counts + guess)).sum()
    noise = error * len(train) / max(len(train) - freedom, 1)
    variance = np.square(biases).sum(dtype=np.float64) / freedom
    return float(f"{np.clip(noise / (variance + 1e-9), 0.5, 1e4):.2g}")
