"""Scores that are a dot product and two biases."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from factorscope.compute.pool import Pool, chunks
from factorscope.dataset.scale import Scale
from factorscope.inference.scorers.base import Scorer
from factorscope.kernels.arrays import Array, Codes, Floats
from factorscope.kernels.scoring import pair_scores, shift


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
    def unbiased(cls, P: Floats, Q: Floats, rank: int, scale: Scale | None = None) -> "Factors":
        """Vectors with biases of zero. With a scale, they stand for standardized ratings."""
        biases = np.zeros(len(P), np.float32), np.zeros(len(Q), np.float32)
        return Factors(P, Q, *biases, rank, *((scale.mean, scale.spread) if scale else (0.0, 1.0)))

    @classmethod
    def empty(cls, shape: tuple[int, int], scale: Scale | None = None) -> "Factors":
        """No vectors, and biases of zero."""
        return cls.unbiased(np.zeros((shape[0], 0), np.float32), np.zeros((shape[1], 0), np.float32), 0, scale)

    @classmethod
    def ranking(cls, scores: Array, users: int = 1) -> "Factors":
        """The same score of each item for every user."""
        return replace(cls.empty((users, len(scores))), item_bias=scores.astype(np.float32))

    @property
    def width(self) -> int:
        return len(self.Q)

    @property
    def vectors(self) -> tuple[Floats, Floats] | None:
        return (self.P[:, : self.rank], self.Q[:, : self.rank]) if self.rank else None

    def table(self, users: Codes) -> Floats:
        unit = np.float32(self.unit)
        table: Floats = (self.P[users] * unit) @ self.Q.T
        by_user = np.float32(self.mean) + unit * self.user_bias[users]
        if by_user.any() or self.item_bias.any():
            shift(table, by_user, unit * self.item_bias)
        return table

    def pairs(self, users: Codes, items: Codes, pool: Pool) -> Floats:
        """An unknown user or item has no vector and no bias."""
        scores = np.empty(len(users), np.float32)
        learnt = self.P, self.Q, self.user_bias, self.item_bias
        pool.map(lambda s: pair_scores(users[s], items[s], *learnt, scores[s]), chunks(len(users), 25_000))
        return np.float32(self.mean) + np.float32(self.unit) * scores

    def fixed_parts(self, user: int, item: int) -> tuple[float, float, float]:
        """The mean and the two biases, as they count in the score."""
        return self.mean, self.unit * float(self.user_bias[user]), self.unit * float(self.item_bias[item])

    def only(self, items: Codes) -> "Factors":
        """The same users, with some of the items."""
        return Factors(self.P, self.Q[items], self.user_bias, self.item_bias[items], self.rank, self.mean, self.unit)

    def for_user(self, vector: Array, bias: float) -> Self:
        """The same items, with one user alone."""
        P = np.zeros((1, self.P.shape[1]), np.float32)
        P[0, : self.rank] = vector
        return replace(self, P=P, user_bias=np.array([bias], np.float32))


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


@dataclass(frozen=True, eq=False, kw_only=True)
class Posterior(Factors):
    """Factors that know how unsure they are: variance = noise_u·noise_i + doubt_u + doubt_i, in units².

    Each array has a row (noise, doubt) for each user or item, and a last one for those that are unknown.
    """

    user_variance: Floats
    item_variance: Floats

    def deviation(self, users: Codes, items: Codes) -> Floats:
        user, item = self.user_variance[users], self.item_variance[items]
        return np.asarray(np.float32(self.unit) * np.sqrt(user[:, 0] * item[:, 0] + user[:, 1] + item[:, 1]))
