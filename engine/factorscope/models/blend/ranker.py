"""The second stage: an additive model that orders a user's candidates.

    score = Σ_g Σ_f  gate_g · w_gf · feature_f

A feature is asinh(column / knee), which is linear below the knee and logarithmic above it. Each column has two knees,
so the model can bend it to the shape that the data asks for. The gates are 1, the user's context, and any column that
is a switch, so a signal can count for more with a short history, or for an item that the user has had.

It is fitted as a conditional logit: a user's held-out items are draws from a softmax over their candidates. That loss
is convex and uses every hit, so Newton's method settles it in a few steps, and a hundred users are enough.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from factorscope.compute.pool import Pool, chunks
from factorscope.inference.scorers.base import stored_as
from factorscope.kernels.arrays import Array, Floats, evenly

KNEES = (0.1, 2.0)  # times the mean size of a column where it is not 0
RIDGE, GATED_RIDGE = 10.0, 100.0
PRIOR = 1.0
_MOST_STEPS = 12
_SAMPLE = 500  # users
_USERS_AT_ONCE = 32


class Examples(NamedTuple):
    """Users' candidates in validation windows."""

    values: Floats  # columns × users × candidates
    context: Floats  # a row for each user
    listed: Array  # users × candidates: False for an empty place
    hits: Floats  # users × candidates: the weight of a held-out item that the user liked, and otherwise 0

    def take(self, users: Array | slice) -> "Examples":
        return Examples(self.values[:, users], self.context[users], self.listed[users], self.hits[users])

    @classmethod
    def joined(cls, parts: Sequence["Examples"]) -> "Examples":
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
    switches: list[int]  # columns
    weights: Floats  # gates × knees × columns

    @classmethod
    def untrained(cls, examples: Examples, leading: Sequence[int], switches: list[int]) -> "Ranker":
        """Scaled to some candidates, with an equal weight for each of the `leading` columns."""
        sample = examples.take(evenly(len(examples.hits), _SAMPLE))
        values = sample.values.reshape(len(sample.values), -1)[:, sample.listed.ravel()]
        sizes = np.abs(values).sum(axis=1) / np.maximum(np.count_nonzero(values, axis=1), 1)
        knees = np.outer(KNEES, np.where(sizes > 1e-20, sizes, 1)).astype(np.float32)
        features = np.arcsinh(values / knees[..., None])
        low, high, centre, spread = (of(examples.context, axis=0) for of in (np.min, np.max, np.mean, np.std))
        context_range = np.stack([low, high, centre, spread + 0.1])
        weights = np.zeros((1 + len(low) + len(switches), *knees.shape), np.float32)
        weights[0][:, leading] = PRIOR / knees.shape[0] / len(leading) ** 0.5
        spreads = np.maximum(features.std(axis=2), np.float32(0.2))  # a column may vary more than validation has seen
        return cls(knees, features.mean(axis=2), spreads, context_range, switches, weights)

    def features(self, values: Floats) -> Floats:
        """Knees × columns × users × candidates."""
        knees, centres, spreads = (array[..., None, None] for array in (self.knees, self.centres, self.spreads))
        features: Floats = values / knees
        np.arcsinh(features, out=features)
        features -= centres
        features /= spreads
        return features

    def gates(self, values: Floats, context: Floats) -> Floats:
        """Gates × users × candidates."""
        low, high, centre, spread = self.context_range
        by_user = np.column_stack([np.ones(len(context), np.float32), (context.clip(low, high) - centre) / spread])
        return np.concatenate([by_user.T[..., None].repeat(values.shape[2], axis=2), values[self.switches]])

    def scores(self, values: Floats, context: Floats) -> Floats:
        """Users × candidates."""
        by_gate = np.tensordot(self.weights, self.features(values), 2)
        return np.asarray(np.einsum("guc,guc->uc", by_gate, self.gates(values, context)))

    def contributions(self, values: Floats, context: Floats) -> Floats:
        """Each column's part of `scores`."""
        weights = np.tensordot(self.weights, self.gates(values, context), (0, 0))
        return np.asarray((weights * self.features(values)).sum(axis=0))

    def scaled(self, by_column: Sequence[float]) -> "Ranker":
        return replace(self, weights=self.weights * np.array(by_column, np.float32))

    def variance_parts(self, examples: Examples) -> Array:
        """Each column's covariance with the score within a user's candidates. They add up to the score's variance."""
        sample = examples.take(evenly(len(examples.hits), _SAMPLE))
        parts = self.contributions(sample.values, sample.context) * sample.listed
        scores = parts.sum(axis=0)
        scores -= scores.sum(axis=1, keepdims=True) / sample.listed.sum(axis=1, keepdims=True)
        return np.asarray(np.tensordot(parts, scores, 2) / sample.listed.sum())

    def fitted(self, examples: Examples, pool: Pool) -> Generator[float, None, "Ranker"]:
        """Yields its progress. The weights are drawn towards this ranker's, which matters where hits are few."""
        prior = self.weights.ravel().astype(np.float64)
        ridge = np.full(len(prior), GATED_RIDGE)
        ridge[: self.weights[0].size] = RIDGE
        blocks = [examples.take(users) for users in chunks(len(examples.hits), _USERS_AT_ONCE)]
        best, lowest, step = prior, np.inf, np.zeros(len(prior))
        for number in range(_MOST_STEPS):
            weights = best - step
            parts = pool.map(partial(self._derivatives, weights.astype(np.float32)), blocks)
            loss, gradient, hessian = (np.sum(part, axis=0, dtype=np.float64) for part in zip(*parts, strict=True))
            yield (number + 1) / _MOST_STEPS
            if not (loss := loss + ridge @ (weights - prior) ** 2 / 2) < lowest:
                step /= 3
                continue
            best, lowest, gradient = weights, loss, gradient + ridge * (weights - prior)
            step = np.linalg.solve(hessian + np.diag(ridge), gradient)
            if gradient @ step <= 1e-3 * examples.hits.sum():  # near the minimum, where a full step is safe
                best = best - step
                break
        return replace(self, weights=best.reshape(self.weights.shape).astype(np.float32))

    def _derivatives(self, weights: Floats, block: Examples) -> tuple[float, Floats, Floats]:
        """The negative log-likelihood of some users' hits, with its gradient and its Hessian."""
        gates = self.gates(block.values, block.context)
        design = (gates[:, None, None] * self.features(block.values)).reshape(len(weights), *block.hits.shape)
        logits = np.where(block.listed, np.tensordot(weights, design, 1), np.float32(-1e4))
        logits -= logits.max(axis=1, keepdims=True)
        logits -= np.log(np.exp(logits).sum(axis=1, keepdims=True))
        chances = np.exp(logits.clip(min=-30))  # smaller ones would be subnormal numbers, which are slow
        design -= np.einsum("fuc,uc->fu", design, chances)[..., None]
        gradient = -np.tensordot(design, block.hits, 2)
        design *= np.sqrt(chances * block.hits.sum(axis=1, keepdims=True))
        flat = design.reshape(len(weights), -1)
        return -float(np.vdot(block.hits, logits)), gradient, flat @ flat.T
