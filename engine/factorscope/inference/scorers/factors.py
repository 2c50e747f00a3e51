"""Scores that are a dot product and two biases."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from factorscope.compute.pool import Pool, chunks
from factorscope.dataset.scale import Scale
from factorscope.inference.scorers.base import Scorer, stored_as
from factorscope.kernels.arrays import Array, Codes, Floats
from factorscope.kernels.scoring import pair_scores, shift

_FEW_PRODUCTS = 5_000  # enough for the predicted ratings of one list


@stored_as("factors", P="user_vectors", Q="item_vectors")
@dataclass(frozen=True, eq=False)
class Factors(Scorer):
    """score = mean + unit × (user_bias + item_bias + p·q)"""

    P: Floats
    Q: Floats
    user_bias: Floats
    item_bias: Floats
    rank: int  # the columns past this one are padding, all zero
    mean: float = 0.0
    unit: float = 1.0

    @classmethod
    def unbiased(cls, P: Floats, Q: Floats, rank: int, scale: Scale | None = None) -> Factors:
        """Vectors with biases of zero. With a scale, they stand for standardized ratings."""
        biases = np.zeros(len(P), np.float32), np.zeros(len(Q), np.float32)
        return Factors(P, Q, *biases, rank, *((scale.mean, scale.spread) if scale else (0.0, 1.0)))

    @classmethod
    def empty(cls, shape: tuple[int, int], scale: Scale | None = None) -> Factors:
        """No vectors, and biases of zero."""
        return cls.unbiased(np.zeros((shape[0], 0), np.float32), np.zeros((shape[1], 0), np.float32), 0, scale)

    @classmethod
    def ranking(cls, scores: Array, users: int = 1) -> Factors:
        """The same score of each item for every user."""
        return replace(cls.empty((users, len(scores))), item_bias=scores.astype(np.float32))

    @classmethod
    def cosines(cls, vectors: Floats) -> Factors:
        """The cosine between every two of some vectors."""
        unit = vectors / (np.sqrt(np.einsum("ik,ik->i", vectors, vectors))[:, None] + np.float32(1e-15))
        return cls.unbiased(unit, unit, unit.shape[1])

    @property
    def width(self) -> int:
        return len(self.Q)

    @property
    def vectors(self) -> tuple[Floats, Floats] | None:
        return (self.P[:, : self.rank], self.Q[:, : self.rank]) if self.rank else None

    @cached_property
    def similarities(self) -> Factors | None:
        return None if self.vectors is None else Factors.cosines(self.vectors[1])

    def table(self, users: Codes) -> Floats:
        unit = np.float32(self.unit)
        table: Floats = (self.P[users] * unit) @ self.Q.T
        by_user = np.float32(self.mean) + unit * self.user_bias[users]
        if len(users) == 1:  # one user is answered with no kernel, and so without importing numba
            table += by_user + unit * self.item_bias
        elif by_user.any() or self.item_bias.any():
            shift(table, by_user, unit * self.item_bias)
        return table

    def pairs(self, users: Codes, items: Codes, pool: Pool) -> Floats:
        """An unknown user or item has no vector and no bias."""
        scores = np.empty(len(users), np.float32)
        learnt = self.P, self.Q, self.user_bias, self.item_bias
        score = pair_scores.interpreted if len(users) * (self.P.shape[1] + 16) <= _FEW_PRODUCTS else pair_scores
        pool.map(lambda s: score(users[s], items[s], *learnt, scores[s]), chunks(len(users), 25_000))
        return np.float32(self.mean) + np.float32(self.unit) * scores

    def fixed_parts(self, user_bias: float, item: int) -> tuple[float, float, float]:
        """The mean, a user's bias and an item's, as they count in the score."""
        return self.mean, self.unit * float(user_bias), self.unit * float(self.item_bias[item])

    def only(self, items: Codes) -> Factors:
        """The same users, with some of the items."""
        return Factors(self.P, self.Q[items], self.user_bias, self.item_bias[items], self.rank, self.mean, self.unit)

    def for_users(self, vectors: Array, biases: Array) -> Self:
        """The same items, with other users."""
        P = np.zeros((len(biases), self.P.shape[1]), np.float32)
        P[:, : self.rank] = vectors
        return replace(self, P=P, user_bias=biases.astype(np.float32))


@stored_as("svd", squares="sum_of_squares")
@dataclass(frozen=True, eq=False, kw_only=True)
class Spectral(Factors):
    """Factors from an SVD."""

    singular_values: Array
    squares: float  # the sum of the squares of all of them, the dropped ones too

    @property
    def vectors(self) -> tuple[Floats, Floats]:
        """V's columns are all of one length, so each is weighed by how much the users differ along it."""
        weights = self.P[:: len(self.P) // 10_000 + 1].std(axis=0) + np.float32(1e-12)
        return self.P / weights, self.Q * weights


@stored_as("posterior")
@dataclass(frozen=True, eq=False, kw_only=True)
class Posterior(Factors):
    """Factors with a predictive variance, in units²: noise_u·noise_i + posterior_u + posterior_i.

    Each array has a row (noise, posterior variance) for each user or item, and a last one for unknown ones.
    """

    user_variance: Floats
    item_variance: Floats

    @cached_property
    def user_prior(self) -> tuple[Array, Array]:
        """The precision, relative to the noise's, and the mean of a normal fit to the users' (vector, bias)."""
        sample = slice(None, None, max(len(self.P) // 20_000, 1))
        users = np.column_stack([self.P[sample], self.user_bias[sample]]).astype(np.float64)
        centred = users - users.mean(axis=0)
        covariance = centred.T @ centred / len(users) + 1e-4 * np.eye(self.rank + 1)
        return self.user_variance[-1, 0] * np.linalg.inv(covariance), users.mean(axis=0)

    def deviation(self, users: Codes, items: Codes) -> Floats:
        user, item = self.user_variance[users], self.item_variance[items]
        return np.asarray(np.float32(self.unit) * np.sqrt(user[:, 0] * item[:, 0] + user[:, 1] + item[:, 1]))
