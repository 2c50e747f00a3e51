"""Ridge regression from sparse features to several targets at once, at a cost that grows with the entries alone."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from factorscope.kernels.arrays import Array, Codes, Floats, evenly

_FIRST_PENALTY = 2.0  # suits rows of length 1
_ROUNDS = 5
_PROBES = 8
_TUNING_ROWS = 20_000
_MOST_STEPS = 100


class Linear(NamedTuple):
    """targets ≈ features·weights + intercept"""

    weights: Floats  # a row for each feature
    intercept: Floats

    def predict(self, features: Any) -> Floats:
        return np.asarray(features @ self.weights + self.intercept, np.float32)


@dataclass(frozen=True, eq=False)
class Ridge:
    """Minimizes Σ_r c_r·|y_r - f_r·W - b|² + Σ_j penalty_j·|W_j|², by preconditioned conjugate gradients."""

    features: Any  # a scipy CSR array of float32, with a row for each f
    confidence: Floats  # c

    @classmethod
    def of(cls, features: Any, confidence: Array | None = None) -> Ridge:
        """`confidence` is scaled to a mean of 1, so that a penalty always means the same."""
        given = np.ones(features.shape[0]) if confidence is None else confidence
        return cls(features, (given / given.mean()).astype(np.float32))

    def fit(self, targets: Array, penalties: Array) -> Linear:
        centred, mean = self._centred(targets)
        weights = self._solve(self._transposed @ (centred * self.confidence[:, None]), penalties, None, 2e-3)
        return Linear(weights, mean - self.mean @ weights)

    def penalties(self, targets: Array, groups: Codes) -> Floats:
        """A penalty for each feature, equal within each of its `groups`, that maximizes the evidence.

        This is MacKay's update, penalty = noise variance × degrees of freedom / |W|², so a group that says nothing
        of the targets is shrunk away. The degrees of freedom are a trace, which random probes estimate.
        """
        if len(targets) > _TUNING_ROWS:
            rows = evenly(len(targets), _TUNING_ROWS)
            return Ridge.of(self.features[rows], self.confidence[rows]).penalties(targets[rows], groups)
        targets, confidence = self._centred(targets)[0], self.confidence[:, None]
        signs = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), (len(targets), _PROBES))
        probes = self._centred(signs / np.sqrt(confidence))[0]
        sums = self._transposed @ (np.hstack([probes, targets]) * confidence)
        total = float(np.vdot(targets * confidence, targets))
        penalties, solved = np.full(groups.max(initial=0) + 1, _FIRST_PENALTY), None
        for _ in range(_ROUNDS if total > 0 else 0):
            solved = self._solve(sums, penalties[groups], solved, 1e-2)
            explained, weights = solved * sums, solved[:, _PROBES:]
            freedom = np.maximum(np.bincount(groups, explained[:, :_PROBES].mean(axis=1)), 0)
            noise = max(total - explained[:, _PROBES:].sum(), 1e-4 * total) / len(targets)
            squares = np.bincount(groups, np.square(weights).sum(axis=1)) / noise
            penalties = np.clip((freedom + 1e-3) / (squares + 1e-3 / _FIRST_PENALTY), 0.02, 1e4)
        return np.asarray(penalties[groups], np.float32)

    @cached_property
    def mean(self) -> Floats:
        """Of each feature."""
        return np.asarray(self._transposed @ self.confidence / np.float32(len(self.confidence)))

    @cached_property
    def squares(self) -> Floats:
        """The diagonal of the centred Gram matrix."""
        raw = self._transposed.power(2) @ self.confidence
        return np.asarray(np.maximum(raw - len(self.confidence) * self.mean**2, 0))

    @cached_property
    def _transposed(self) -> Any:
        return self.features.T

    def _centred(self, targets: Array) -> tuple[Floats, Floats]:
        mean = (self.confidence @ targets / len(targets)).astype(np.float32)
        return (targets - mean).astype(np.float32, copy=False), mean

    def _solve(self, sums: Floats, penalties: Array, start: Floats | None, tolerance: float) -> Floats:
        """W with (centred Gram matrix + penalties)·W = sums. Each column takes its own steps."""
        diagonal = penalties.astype(np.float32)[:, None]
        scaling = 1 / (self.squares[:, None] + diagonal)

        def times(W: Floats) -> Floats:
            rows = self.features @ W
            rows -= self.mean @ W
            rows *= self.confidence[:, None]
            return np.asarray(self._transposed @ rows + diagonal * W)

        W = np.zeros_like(sums) if start is None else start.copy()
        residual = sums.copy() if start is None else sums - times(W)
        direction = scaling * residual
        size, enough = _dots(residual, direction), tolerance**2 * _dots(sums, scaling * sums)
        for _ in range(_MOST_STEPS):
            if (size <= enough).all():
                break
            image = times(direction)
            step = size / (_dots(direction, image) + np.float32(1e-30))
            W += step * direction
            residual -= step * image
            scaled = scaling * residual
            size, before = _dots(residual, scaled), size
            direction *= size / (before + np.float32(1e-30))
            direction += scaled
        return W


def _dots(left: Array, right: Array) -> Floats:
    return np.asarray(np.einsum("jk,jk->k", left, right))
