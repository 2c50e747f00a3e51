"""The baselines that every model has to beat."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from factorscope.compute.pool import Pool
from factorscope.dataset.ratings import Ratings
from factorscope.inference.explanation import Attribution
from factorscope.inference.query import Query
from factorscope.inference.scorers.base import Scorer
from factorscope.inference.scorers.factors import Factors
from factorscope.inference.scorers.random import RandomScorer
from factorscope.kernels.arrays import Array
from factorscope.kernels.biases import solve_biases
from factorscope.models.base.factor import ExplicitModel
from factorscope.models.base.model import Model
from factorscope.models.base.settings import Value, seed_setting, setting
from factorscope.models.base.trainer import Step


@dataclass(kw_only=True, eq=False, repr=False)
class Baseline(Model):
    """A non-personalized model: scores do not depend on the user's history."""

    baseline = True

    def fold_in(self, scorer: Scorer, query: Query, pool: Pool) -> Scorer:
        if not isinstance(scorer, Factors):
            return scorer
        return scorer.for_users(np.zeros((len(query), scorer.rank)), self._user_biases(scorer, query))

    def score_new_users(self, scorer: Scorer, query: Query, pool: Pool) -> Scorer:
        if self.gives == "score" and isinstance(scorer, Factors):
            return self.fold_in(scorer, query, pool)
        return Factors.ranking(query.train.item_counts, len(query))

    def attribute(self, scorer: Scorer, query: Query, user: int, item: int) -> Attribution:
        effects = np.zeros(len(query.row()[0]))
        if not isinstance(scorer, Factors):
            return Attribution(effects, exact=False)
        bias = self._user_biases(scorer, query)[0] if user < 0 else scorer.user_bias[user]
        return Attribution(effects, True, *scorer.fixed_parts(bias, item))

    def _user_biases(self, scorer: Factors, query: Query) -> Array:
        return np.zeros(len(query))


@dataclass(kw_only=True, eq=False, repr=False)
class Mean(Baseline):
    """r̂ = μ, the mean of the training ratings. All items tie, so its lists are of the most rated."""

    id, title, summary, gives = "mean", "Mean", "The mean rating, for everyone and everything", "stars"
    ranks = False

    def learn(self, train: Ratings, pool: Pool) -> Iterator[Step]:
        yield Step(1, 1, Factors.empty(train.shape, train.scale))


@dataclass(kw_only=True, eq=False, repr=False)
class Bias(Baseline, ExplicitModel):
    """r̂ = μ + b_u + b_i, with the biases that minimize Σ (r - r̂)² + reg·(Σ b_u² + Σ b_i²)."""

    id, title, summary = "bias", "Bias", "The mean plus a bias for the user and one for the item"

    reg: float | None = setting("L2 regularization of the biases, in ratings", limits=(0.0, 1e6), search=(0.5, 30.0))

    @classmethod
    def suits(cls, ratings: Ratings) -> bool:
        return ratings.kind != "counts"

    def derived(self, train: Ratings) -> dict[str, Value]:
        return {"reg": bias_shrinkage(train)}

    def learn(self, train: Ratings, pool: Pool) -> Iterator[Step]:
        assert self.reg is not None
        yield Step(1, 1, fit_biases(train, self.reg, sweeps=15)[0])

    def _user_biases(self, scorer: Factors, query: Query) -> Array:
        assert self.reg is not None
        cells = query.history.cells
        residuals = query.train.scale.standardize(cells.values) - scorer.item_bias[cells.items]
        return np.asarray(np.bincount(cells.users, residuals, len(query)) / (query.history.user_counts + self.reg))


@dataclass(kw_only=True, eq=False, repr=False)
class Popular(Baseline):
    """score = the number of users who have rated the item. A dislike counts against it."""

    id, title, summary, gives = "popular", "Popular", "The most rated items, for everyone", "score"

    def learn(self, train: Ratings, pool: Pool) -> Iterator[Step]:
        cells = train.cells
        counts = np.bincount(cells.items, train.signs(cells.values)) if train.has_dislikes else train.item_counts
        yield Step(1, 1, Factors.ranking(counts, len(train.users)))


@dataclass(kw_only=True, eq=False, repr=False)
class Random(Baseline):
    """score = a number from 0 to 1, drawn uniformly, once for each user and item."""

    id, title, summary, gives = "random", "Random", "Items at random", "score"

    seed: int = seed_setting()

    def learn(self, train: Ratings, pool: Pool) -> Iterator[Step]:
        yield Step(1, 1, RandomScorer(len(train.items), self.seed))


def fit_biases(train: Ratings, reg: float, sweeps: int) -> tuple[Factors, float]:
    """The biases, and the mean squared error that they leave, in standard deviations."""
    learnt = Factors.empty(train.shape, train.scale)
    cells = train.cells.users, train.cells.items, train.scale.standardize(train.cells.values)
    shrunk = train.user_counts + reg, train.item_counts + reg
    return learnt, solve_biases(*cells, *shrunk, learnt.user_bias, learnt.item_bias, sweeps)


def bias_shrinkage(train: Ratings) -> float:
    """The best L2 regularization for a bias, the variance of noise over that of biases, by one step of EM."""
    guess = 4.0
    learnt, error = fit_biases(train, guess, sweeps=1)
    counts = np.concatenate([train.user_counts, train.item_counts])
    biases = np.concatenate([learnt.user_bias, learnt.item_bias])
    freedom = (counts / (counts + guess)).sum()
    noise = error * len(train.cells) / max(len(train.cells) - freedom, 1)
    variance = np.square(biases).sum(dtype=np.float64) / freedom
    return float(f"{np.clip(noise / (variance + 1e-9), 0.5, 1e4):.2g}")
