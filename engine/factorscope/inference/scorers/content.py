"""Scores that are linear in an item's features, with weights that are solved for each user when asked for."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from factorscope.compute.csr import CSR
from factorscope.dataset.design import Design
from factorscope.dataset.encoding import Sparse
from factorscope.inference.scorers.base import Scorer, stored_as
from factorscope.inference.scorers.weights import Weights
from factorscope.kernels.arrays import Array, Codes, Floats


@stored_as("feature-weights")
@dataclass(frozen=True, eq=False)
class FeatureWeights(Weights):
    """score = gain × f·w, where a user's weights are w = (x·basis)·sharedᵀ + (FᵀF + penalties)⁻¹·Fᵀ·(x × own).

    The first term is what users with a like history have in common, and the second is a ridge regression on the
    user's own history x. Holding w for every user would cost users × features, so the inverse is held in its place.
    """

    design: Design
    features: CSR  # F: a row f for each item, which ends in a constant for the intercept
    trained: int  # how many of its rows were fitted on
    gain: Floats  # for each item
    own: Floats  # for each item
    basis: Floats  # items × rank
    shared: Floats  # features × rank
    reach: Floats  # weights that predict the square root of an item's popularity
    head: Codes  # the features that weigh most in the fit, whose block of the inverse is exact
    head_inverse: Floats
    tail_inverse: Floats  # for each other feature, the inverse of its entry on the diagonal; 0 in the head
    relevance: Floats  # of each feature, for the similarity of items

    @property
    def width(self) -> int:
        return len(self.gain)

    @cached_property
    def matrix(self) -> Sparse:
        return self.features.to_scipy(len(self.shared))

    def table(self, users: Codes) -> Floats:
        return np.ascontiguousarray((self.matrix @ self.weights_of(self.histories.take(users))).T * self.gain)

    def weights_of(self, histories: CSR) -> Floats:
        """A column w for each history."""
        x = histories.to_scipy(self.width)
        sums = x.multiply(self.own).tocsr() @ self.matrix
        return np.asarray(self._solve(sums.T.toarray(order="C")) + self.shared @ (x @ self.basis).T)

    def into(self, item: int) -> Floats:
        row = self.matrix[[item]].toarray().T
        effects = self.own * (self.matrix @ self._solve(row))[:, 0] + self.basis @ (self.shared.T @ row)[:, 0]
        return np.asarray(self.gain[item] * effects)

    @cached_property
    def vectors(self) -> tuple[Floats, Floats]:
        """Of the shared term alone."""
        return self.histories.to_scipy(self.width) @ self.basis, (self.matrix @ self.shared) * self.gain[:, None]

    @cached_property
    def similarities(self) -> Scorer:
        weighted = self.matrix.multiply(self.relevance).tocsr()
        lengths = np.sqrt(weighted.power(2).sum(axis=1)) + np.float32(1e-15)
        return _Cosines(weighted.multiply(1 / lengths[:, None]).tocsr())

    @cached_property
    def _parts(self) -> tuple[Sparse, Sparse, Array]:
        fitted, tail = self.matrix[: self.trained], np.flatnonzero(self.tail_inverse)
        return fitted[:, self.head], fitted[:, tail], tail

    def _solve(self, sums: Floats) -> Floats:
        """(FᵀF + penalties)⁻¹·sums, by one symmetric block Gauss-Seidel sweep: head, tail, head.

        Rare features seldom meet each other, so their block is nearly diagonal. With no tail this is exact.
        """
        (of_head, of_tail, tail), solved = self._parts, np.zeros_like(sums)
        head = self.head_inverse @ sums[self.head]
        if len(tail):
            solved[tail] = rest = self.tail_inverse[tail, None] * (sums[tail] - of_tail.T @ (of_head @ head))
            head -= self.head_inverse @ (of_head.T @ (of_tail @ rest))
        solved[self.head] = head
        return solved


@dataclass(frozen=True, eq=False)
class _Cosines(Scorer):
    rows: Sparse  # each of length 1

    @property
    def width(self) -> int:
        return int(self.rows.shape[0])

    def table(self, users: Codes) -> Floats:
        return np.ascontiguousarray((self.rows @ self.rows[users].T.toarray()).T)
