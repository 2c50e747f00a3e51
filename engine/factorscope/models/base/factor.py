"""What the models that learn a vector for each user and item have in common."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from factorscope.compute import memory
from factorscope.compute.pool import chunks
from factorscope.dataset.ratings import Ratings
from factorscope.errors import DivergedError
from factorscope.inference.scorers.base import Scorer
from factorscope.inference.scorers.factors import Factors
from factorscope.kernels.arrays import Array, Codes, Floats
from factorscope.kernels.simd import LANES, aligned_zeros
from factorscope.models.base.model import Model
from factorscope.models.base.settings import factors_setting, seed_setting, setting
from factorscope.models.base.trainer import Attribution


class Contributions(NamedTuple):
    """A user's vector and bias, as what each of their ratings adds to them."""

    vectors: Array  # a row for each rating
    bias: float = 0.0
    prior: Array | float = 0.0  # the part of the vector that owes nothing to any one rating


@dataclass(kw_only=True, eq=False, repr=False)
class ExplicitModel(Model):
    gives = "stars"

    min_ratings: int = setting("Items with fewer ratings are listed last", 20, limits=(0, 1_000_000))


@dataclass(kw_only=True, eq=False, repr=False)
class FactorModel(Model):
    exact: ClassVar[bool] = False  # whether `shares` gives back the very vector that training found

    factors: int = factors_setting()
    seed: int = seed_setting()

    @abstractmethod
    def shares(self, train: Ratings, learnt: Factors, items: Codes, values: Floats) -> Contributions:
        """Solve for one user, with the items held still."""

    def fold_in(self, train: Ratings, scorer: Scorer, items: Codes, values: Floats) -> Scorer:
        assert isinstance(scorer, Factors)
        shares = self.shares(train, scorer, items, values)
        return scorer.for_user(shares.vectors.sum(axis=0) + shares.prior, shares.bias)

    def attribute(
        self, train: Ratings, scorer: Scorer, user: int, items: Codes, values: Floats, item: int
    ) -> Attribution:
        assert isinstance(scorer, Factors)
        effects = self.shares(train, scorer, items, values).vectors @ scorer.Q[item, : scorer.rank]
        return Attribution(scorer.unit * effects, self.exact, *scorer.fixed_parts(user, item))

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
    """Vectors that learn stay near length 1. Those that run away drag the other side with them."""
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
    left = targets - learnt.item_bias[items] - Y @ prior
    A = Y.T @ Y + precision + 1e-9 * np.eye(len(precision))
    bias = np.linalg.solve(A, Y.T @ left)[-1]
    # With the bias settled, a rating counts by how far it is from what the two biases expect.
    vectors = np.linalg.solve(A[:-1, :-1], Y[:, :-1].T * (left - bias)).T
    coupling = np.linalg.solve(A[:-1, :-1], precision[:-1, -1] * bias)
    return Contributions(vectors, float(prior[-1] + bias), prior[:-1] - coupling)
