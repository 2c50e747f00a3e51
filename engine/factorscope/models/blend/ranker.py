"""The second stage: an additive model that orders a user's candidates.

    score = Σ_g Σ_f  gate_g · w_gf · feature_f

A feature is asinh(column / knee), which is linear below the knee and logarithmic above it. Each column has two knees,
so the model can bend it to the shape that the data asks for. The gates are 1, the user's context and a few of the
features, so a signal can count for more with a short history, for a rare item, or for one that the user has had.

It is fitted as a logistic regression of the hits, with an intercept for each user, so that only the order within a
user's candidates matters. The loss is convex and uses every hit: Newton's method settles it in a few steps, and a
hundred users are enough.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from factorscope.compute.pool import Pool, chunks
from factorscope.inference.scorers.base import stored_as
from factorscope.kernels.arrays import Array, Floats, evenly

_KNEES = (0.1, 2.0)  # times the mean size of a column where it is not 0
_RIDGE, _GATED_RIDGE = 10.0, 100.0  # L2 regularization of the weights of the gate 1, and of the others
_MOST_STEPS = 20
_SAMPLE = 500  # users
_USERS_AT_ONCE = 32


class Examples(NamedTuple):
    """Users' candidates in validation windows."""

    values: Floats  # columns × users × candidates
    context: Floats  # a row for each user
    listed: Array  # users × candidates: False for an empty place
    hits: Array  # users × candidates: whether it is a held-out item that the user liked
    weights: Floats  # of each user in the loss

    def take(self, users: Array | slice) -> Examples:
        return Examples(self.values[:, users], *(array[users] for array in self[1:]))

    def sample(self) -> Examples:
        return self.take(evenly(len(self.hits), _SAMPLE))

    @classmethod
    def joined(cls, parts: Sequence[Examples]) -> Examples:
        values, *others = zip(*parts, strict=True)
        return cls(np.concatenate(values, axis=1), *map(np.concatenate, others))


@stored_as("additive-ranker")
@dataclass(frozen=True, eq=False)
class Ranker:
    """Features and context are standardized, so a score is relative to that of an average candidate."""

    knees: Floats  # knees × columns
    centres: Floats  # of the features, in the same shape
    spreads: Floats
    context_range: Floats  # rows for the least and the most that validation saw, and for the mean and the deviation
    gating: list[int]  # the columns whose first feature is a gate
    weights: Floats  # gates × knees × columns

    @classmethod
    def untrained(cls, examples: Examples, priors: Sequence[float], gating: list[int]) -> Ranker:
        """Scaled to some candidates, with a prior weight for each column."""
        sample = examples.sample()
        values = sample.values[:, sample.listed]
        sizes = np.abs(values).sum(axis=1) / np.maximum(np.count_nonzero(values, axis=1), 1)
        knees = np.outer(_KNEES, np.where(sizes > 1e-20, sizes, 1)).astype(np.float32)
        features = np.arcsinh(values / knees[..., None])
        spreads = np.maximum(features.std(axis=2), np.float32(0.2))  # a column may vary more than validation has seen
        low, high, centre, spread = (of(examples.context, axis=0) for of in (np.min, np.max, np.mean, np.std))
        weights = np.zeros((1 + len(low) + len(gating), *knees.shape), np.float32)
        weights[0] = np.divide(priors, len(knees) * np.linalg.norm(priors))
        means = features.mean(axis=2, dtype=np.float32)
        return cls(knees, means, spreads, np.stack([low, high, centre, spread + 0.1]), gating, weights)

    def scores(self, values: Floats, context: Floats) -> Floats:
        """Users × candidates, from columns × users × candidates."""
        features, gates = self._inputs(values, context)
        return np.asarray(np.einsum("guc,guc->uc", np.tensordot(self.weights, features, 2), gates))

    def contributions(self, values: Floats, context: Floats) -> Floats:
        """Each column's part of `scores`."""
        features, gates = self._inputs(values, context)
        return np.asarray((np.tensordot(self.weights, gates, (0, 0)) * features).sum(axis=0))

    def scaled(self, by_column: Sequence[float]) -> Ranker:
        return replace(self, weights=self.weights * np.array(by_column, np.float32))

    def variance_parts(self, examples: Examples) -> Array:
        """Each column's covariance with the score within a user's candidates. They add up to the score's variance."""
        sample = examples.sample()
        parts = self.contributions(sample.values, sample.context) * sample.listed
        scores = parts.sum(axis=0)
        scores -= scores.sum(axis=1, keepdims=True) / sample.listed.sum(axis=1, keepdims=True)
        return np.asarray(np.tensordot(parts, scores, 2) / sample.listed.sum())

    def fitted(self, examples: Examples, pool: Pool) -> Generator[float, None, Ranker]:
        """Yields its progress. The weights are drawn towards this ranker's, which matters where hits are few."""
        prior = self.weights.ravel().astype(np.float64)
        ridge = np.where(np.arange(len(prior)) < self.knees.size, _RIDGE, _GATED_RIDGE)
        blocks = [examples.take(users) for users in chunks(len(examples.hits), _USERS_AT_ONCE)]
        best, lowest, step = prior, np.inf, np.zeros(len(prior))
        for number in range(_MOST_STEPS):
            weights = best - step
            parts = pool.map(partial(self._derivatives, weights.astype(np.float32)), blocks)
            loss, gradient, hessian = (np.sum(part, axis=0, dtype=np.float64) for part in zip(*parts, strict=True))
            yield 1 - 0.7 ** (number + 1)
            if not (loss := loss + ridge @ (weights - prior) ** 2 / 2) < lowest:
                step /= 3
                continue
            best, lowest, gradient = weights, float(loss), gradient + ridge * (weights - prior)
            step = np.linalg.solve(hessian + np.diag(ridge), gradient)
            if gradient @ step < 1:  # the loss is within half a unit of its least, which is far below its noise
                break
        return replace(self, weights=best.reshape(self.weights.shape).astype(np.float32))

    def _inputs(self, values: Floats, context: Floats) -> tuple[Floats, Floats]:
        """The features (knees × columns × users × candidates) and the gates (gates × users × candidates)."""
        knees, centres, spreads = (array[..., None, None] for array in (self.knees, self.centres, self.spreads))
        features: Floats = values / knees
        np.arcsinh(features, out=features)
        features -= centres
        features /= spreads
        low, high, centre, spread = self.context_range
        by_user = np.column_stack([np.ones(len(context), np.float32), (context.clip(low, high) - centre) / spread])
        by_item = features[0, self.gating].clip(-3, 3)  # a product of two features must not run away
        return features, np.concatenate([by_user.T[..., None].repeat(values.shape[2], axis=2), by_item])

    def _derivatives(self, weights: Floats, block: Examples) -> tuple[float, Floats, Floats]:
        """The loss of some users at their best intercepts, with its gradient and its Hessian."""
        features, gates = self._inputs(block.values, block.context)
        design = (gates[:, None, None] * features).reshape(len(weights), *block.hits.shape)
        logits = _with_intercepts(np.where(block.listed, np.tensordot(weights, design, 1), -np.inf), block.hits)
        chances, by_user = _logistic(logits), block.weights[:, None]
        loss = np.sum(by_user * (np.logaddexp(0, logits) - np.where(block.hits, logits, 0)), dtype=np.float64)
        variances = chances * (1 - chances)
        design -= np.einsum("fuc,uc->fu", design, variances / variances.sum(axis=1, keepdims=True))[..., None]
        gradient = np.tensordot(design, by_user * (chances - block.hits), 2)
        design *= np.sqrt(by_user * variances)
        flat = design.reshape(len(weights), -1)
        return float(loss), gradient, flat @ flat.T


def _with_intercepts(logits: Floats, hits: Array) -> Floats:
    """Each row moved, by Newton's method, so that its chances add up to its number of hits."""
    wanted = hits.sum(axis=1, keepdims=True, dtype=np.float32)
    logits = logits - logits.max(axis=1, keepdims=True)
    logits += np.log(wanted / np.exp(logits).sum(axis=1, keepdims=True))
    for _ in range(8):
        chances = _logistic(logits)
        slope = (chances * (1 - chances)).sum(axis=1, keepdims=True)
        logits += ((wanted - chances.sum(axis=1, keepdims=True)) / slope).clip(-2, 2)
    return np.asarray(logits)


def _logistic(logits: Floats) -> Floats:
    """Never quite 0 or 1 in float32."""
    return np.asarray(1 / (1 + np.exp(-logits.clip(-25, 15))))
