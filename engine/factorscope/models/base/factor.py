"""What the models that learn a vector for each user and item have in common."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from factorscope.compute import memory
from factorscope.compute.pool import Pool, chunks
from factorscope.dataset.ratings import Ratings
from factorscope.errors import DivergedError
from factorscope.inference.cold_start import with_new_items
from factorscope.inference.explanation import Attribution
from factorscope.inference.query import Query
from factorscope.inference.scorers.base import Scorer
from factorscope.inference.scorers.factors import Factors
from factorscope.kernels.arrays import Array, Codes, Floats
from factorscope.kernels.simd import LANES, aligned_zeros
from factorscope.models.base.model import Model
from factorscope.models.base.settings import factors_setting, seed_setting, setting


class Contributions(NamedTuple):
    """A user's vector and bias, as what each of their ratings adds to them."""

    vectors: Array  # a row for each rating
    bias: float = 0.0
    prior: Array | float = 0.0  # the part of the vector that comes from no single rating


@dataclass(kw_only=True, eq=False, repr=False)
class ExplicitModel(Model):
    """A model of explicit feedback, which predicts ratings."""

    gives = "stars"

    min_ratings: int = setting("Items with fewer ratings are listed last", 20, limits=(0, 1_000_000))


@dataclass(kw_only=True, eq=False, repr=False)
class FactorModel(Model):
    """A model that learns `Factors`. Its `contributions` give both fold-in and explanations."""

    exact: ClassVar[bool] = False  # whether `contributions` add up to the very vector that training found

    factors: int = factors_setting()
    seed: int = seed_setting()

    @abstractmethod
    def contributions(self, train: Ratings, learnt: Factors, items: Codes, values: Floats) -> Contributions:
        """Solve for the one user who gave `values` to `items`, with the items' vectors held fixed."""

    def fold_in(self, scorer: Scorer, query: Query, pool: Pool) -> Scorer:
        assert isinstance(scorer, Factors)
        vectors, biases = np.zeros((len(query), scorer.rank), np.float32), np.zeros(len(query), np.float32)
        for user in range(len(query)):
            parts = self.contributions(query.train, scorer, *query.row(user))
            vectors[user], biases[user] = parts.vectors.sum(axis=0) + parts.prior, parts.bias
        return scorer.for_users(vectors, biases)

    def attribute(self, scorer: Scorer, query: Query, user: int, item: int) -> Attribution:
        assert isinstance(scorer, Factors)
        parts = self.contributions(query.train, scorer, *query.row())
        effects = scorer.unit * parts.vectors @ scorer.Q[item, : scorer.rank]
        bias = parts.bias if user < 0 else scorer.user_bias[user]
        return Attribution(effects, self.exact, *scorer.fixed_parts(bias, item))

    def place_items(self, train: Ratings, scorer: Scorer, pool: Pool) -> Scorer | None:
        assert isinstance(scorer, Factors)
        return with_new_items(train, scorer, explicit=self.gives == "stars")

    def require_memory(self, train: Ratings, copies: int = 2) -> None:
        size = 4 * copies * sum(train.shape) * ((self.factors or 64) + LANES)
        memory.require(size, f"{self.title} on {sum(train.shape):,} users and items", "Use fewer factors.")

    def random_vectors(self, shape: tuple[int, int], deviation: float) -> tuple[Floats, Floats]:
        """Users' and items' vectors to start from: uniform noise, which is the quickest to draw."""
        rng, width = np.random.default_rng(self.seed), np.float32(deviation * 12**0.5)
        P, Q = (aligned_zeros(rows, self.factors) for rows in shape)
        for some in (side[rows, : self.factors] for side in (P, Q) for rows in chunks(len(side), 4096)):
            some[:] = (rng.random(some.shape, np.float32) - 0.5) * width  # a whole side at once would need a copy
        return P, Q


def require_convergence(learnt: Factors, lr: float, epoch: int) -> None:
    """Vectors stay near length 1 unless they diverge, and then both sides do, so one side is checked."""
    side = min(learnt.P, learnt.Q, key=len)
    with np.errstate(all="ignore"):
        if not np.vdot(side, side) + np.vdot(learnt.item_bias, learnt.item_bias) < 1e4 * len(side):
            raise DivergedError(f"Training diverged in epoch {epoch}: lr={lr:g} is too large. Try a tenth of it.")


def ridge_contributions(
    learnt: Factors, items: Codes, targets: Floats, precision: Array, prior: Array | None = None
) -> Contributions:
    """The vector and bias (last) that minimize |errors|² + (x - prior)ᵀ·precision·(x - prior)."""
    prior = np.zeros(learnt.rank + 1) if prior is None else prior
    Y = np.column_stack([learnt.Q[items, : learnt.rank], np.ones(len(items))])
    residuals = targets - learnt.item_bias[items] - Y @ prior
    A = Y.T @ Y + precision + 1e-9 * np.eye(len(precision))
    bias = np.linalg.solve(A, Y.T @ residuals)[-1]
    # Once the bias is known, a rating counts by how far it is from what the two biases expect.
    vectors = np.linalg.solve(A[:-1, :-1], Y[:, :-1].T * (residuals - bias)).T
    coupling = np.linalg.solve(A[:-1, :-1], precision[:-1, -1] * bias)
    return Contributions(vectors, float(prior[-1] + bias), prior[:-1] - coupling)
