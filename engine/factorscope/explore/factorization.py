"""R ≈ P·Qᵀ to look at: a corner of the matrix, and a model's factors rotated to their principal axes.

Any rotation of the factors gives the same scores, so those that a model happens to learn mean nothing one by one.
The principal axes are the SVD of P·Qᵀ: the first k of them are its best approximation of rank k.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from factorscope.compute.pool import Pool
from factorscope.dataset.ratings import Ratings
from factorscope.errors import SettingError
from factorscope.evaluation.metrics import ndcg, root_mean_square
from factorscope.evaluation.split import Split
from factorscope.explore.axes import DESCRIBED_ITEMS, Axis, describe_axes
from factorscope.explore.projection import vectors_of
from factorscope.inference.fitted import Fitted
from factorscope.inference.query import Query
from factorscope.inference.scorers.factors import Factors
from factorscope.kernels.arrays import Array, Codes, Floats, evenly
from factorscope.models.base.model import Model

_SAMPLE = 20_000  # the rows of P and of Q from which the axes are found
_EVALUATED_PAIRS, _EVALUATED_USERS = 100_000, 1_000
_CANDIDATE_USERS, _FIRST_ITEMS = 400, 10
_COVERAGE = 0.6  # the share of the first items that a user in the slice should have


@dataclass(frozen=True, eq=False)
class MatrixSlice:
    """The most popular items, and some users who have many of them, but not all. A hole is NaN."""

    users: Codes
    items: Codes
    train: Floats
    held_out: Floats

    @classmethod
    def of(cls, split: Split, size: int = 40) -> MatrixSlice:
        train = split.train
        items = np.argsort(train.item_ranks)[: min(size, train.shape[1])].astype(np.int32)
        active = np.argsort(-train.user_counts, kind="stable")[: min(max(train.shape[0] // 4, size), train.shape[0])]
        candidates = active[evenly(len(active), _CANDIDATE_USERS)]
        known, held_out = (_block(log, train, candidates, items) for log in (train, split.test))
        coverage = (np.isfinite(known) | np.isfinite(held_out))[:, :_FIRST_ITEMS].mean(axis=1)
        rows = np.argsort(np.abs(coverage - _COVERAGE), kind="stable")[:size]
        return cls(candidates[rows].astype(np.int32), items, known[rows], held_out[rows])


class FilledSlice(NamedTuple):
    """A model's account of a `MatrixSlice`: score = mean + user_bias + item_bias + P·Qᵀ."""

    mean: float
    user_bias: Floats
    item_bias: Floats
    P: Floats
    Q: Floats
    shares: Array  # each factor's share of the variance of P·Qᵀ

    def scores(self, rank: int) -> Floats:
        """The slice as the first `rank` factors fill it in, not clipped to the rating scale."""
        products = self.P[:, :rank] @ self.Q[:, :rank].T
        return np.asarray(self.mean + self.user_bias[:, None] + self.item_bias + products)


@dataclass(frozen=True, eq=False)
class PrincipalFactors:
    """A model's vectors on their principal axes, the strongest first, in the units of its scores."""

    fitted: Fitted
    factors: Factors  # as the model learnt them
    user_rotation: Floats
    item_rotation: Floats
    shares: Array  # each axis's share of the variance of P·Qᵀ

    @classmethod
    def of(cls, model: Model) -> PrincipalFactors:
        """For a model that has vectors. If they are only a part of its score, as in `Blend`, this is that part."""
        vectors, fitted = vectors_of(model), model.fitted
        factors = _as_factors(fitted.scorer, vectors)
        P, Q = (side[evenly(len(side), _SAMPLE), : factors.rank].astype(np.float64) for side in (factors.P, factors.Q))
        with Pool(1):
            user_root, item_root = (np.linalg.qr(side / len(side) ** 0.5).R for side in (P, Q))
            U, singular, Vt = np.linalg.svd(user_root @ item_root.T, full_matrices=False)
            rank = max(int((singular > 1e-6 * singular[0]).sum()), 1)
            scale = np.sqrt(factors.unit / (singular[:rank] + 1e-30))
            for_users, for_items = item_root.T @ Vt[:rank].T * scale, user_root.T @ U[:, :rank] * scale
        # The sign of an axis is arbitrary. Pointing each at the popular items keeps it steady from epoch to epoch.
        popular = factors.Q[fitted.train.item_ranks[: len(factors.Q)] < 20, : factors.rank].sum(axis=0)
        signs = np.where(popular @ for_items < 0, -1, 1)
        for_users, for_items = ((rotation * signs).astype(np.float32) for rotation in (for_users, for_items))
        return cls(fitted, factors, for_users, for_items, shares=singular[:rank] ** 2 / (singular @ singular + 1e-30))

    @property
    def rank(self) -> int:
        return len(self.shares)

    @property
    def is_whole_model(self) -> bool:
        """Whether the mean, the biases and P·Qᵀ add up to the model's score."""
        return self.factors is self.fitted.scorer

    def user_vectors(self, users: Codes | slice = slice(None)) -> Floats:
        return self.factors.P[users, : self.factors.rank] @ self.user_rotation

    def item_vectors(self, items: Codes | slice = slice(None)) -> Floats:
        return self.factors.Q[items, : self.factors.rank] @ self.item_rotation

    def newcomer_vector(self, ratings: Mapping[Any, float]) -> Floats | None:
        """The vector of someone who is not in the data, by fold-in. None if their ratings tell the model nothing."""
        query = Query.newcomer(self.fitted.train, ratings).only_items_of(self.fitted.train.observed)
        query = query if self.fitted.algorithm.gives == "stars" else query.without_low_ratings()
        if not len(query.history.events):
            return None
        with Pool(1) as pool:
            scorer = self.fitted.algorithm.fold_in(self.fitted.scorer, query, pool)
        if scorer.vectors is None:
            return None
        return np.asarray(_as_factors(scorer, scorer.vectors).P[0, : self.factors.rank] @ self.user_rotation)

    @cached_property
    def user_spread(self) -> Floats:
        """The root mean square of the users' positions on each axis."""
        sample = self.user_vectors(evenly(len(self.factors.P), _SAMPLE))
        return np.asarray(np.sqrt(np.square(sample).mean(axis=0)))

    def leanings(self, vector: Floats) -> Floats:
        """How far one user leans along each axis, relative to other users, scaled to a root mean square of 1.

        The scaling takes out the vector's length, which mostly says how many events the user has.
        """
        relative = vector / (self.user_spread + 1e-30)
        return np.asarray(relative / (np.sqrt(np.square(relative).mean()) + 1e-30))

    def fill(self, matrix: MatrixSlice) -> FilledSlice:
        """A copy of what it takes to fill in a slice. It stays as it is while the model goes on training."""
        factors, unit = self.factors, np.float32(self.factors.unit)
        biases = unit * factors.user_bias[matrix.users], unit * factors.item_bias[matrix.items]
        vectors = self.user_vectors(matrix.users), self.item_vectors(matrix.items)
        return FilledSlice(factors.mean, *biases, *vectors, self.shares)

    def truncated(self, rank: int) -> Fitted:
        """The model with only its first `rank` axes. At rank 0 the mean and the biases are left."""
        old = self.factors
        with Pool(1):
            P, Q = (
                old.P[:, : old.rank] @ self.user_rotation[:, :rank],
                old.Q[:, : old.rank] @ self.item_rotation[:, :rank],
            )
        user_bias, item_bias = (np.float32(old.unit) * bias for bias in (old.user_bias, old.item_bias))
        return replace(self.fitted, scorer=Factors(P, Q, user_bias, item_bias, rank=P.shape[1], mean=old.mean))

    def error(self, split: Split, rank: int) -> tuple[str, float] | None:
        """The held-out ("rmse", value) or, for a ranking model, ("ndcg@10", value) at a rank; sampled on large data.

        None if there is nothing to evaluate on.
        """
        fitted, holdout = self.truncated(rank), split.holdout
        if not holdout.warm.any():
            return None
        with Pool() as pool:
            if fitted.predicts_ratings and self.is_whole_model:
                return "rmse", root_mean_square(holdout.errors(fitted, pool, _EVALUATED_PAIRS, estimate=False))
            users = holdout.evaluation_users(_EVALUATED_USERS)
            return ("ndcg@10", float(ndcg(holdout.rank(fitted, users, 10, pool)).mean())) if len(users) else None

    def axes(self, n: int) -> list[Axis]:
        """The first `n` axes, described by their items and by the features that go with them."""
        train = self.fitted.train
        codes = np.argsort(train.item_ranks)[: min(DESCRIBED_ITEMS, train.shape[1])].astype(np.int32)
        return describe_axes(train, codes, self.item_vectors(codes)[:, :n])


def describe_factors(model: Model, n: int = 10) -> pd.DataFrame:
    """A row for each of a model's `n` strongest factors, after a rotation to principal axes.

    The columns are factor; variance, its share of that of P·Qᵀ; low and high, the item features that go with each
    end; correlation, the strength of that link; and low_items and high_items, the three items at each end.
    """
    if n < 1:
        raise SettingError(f"The number of factors to describe must be 1 or more, not {n}.")

    def names(items: pd.DataFrame) -> str:
        return "; ".join(map(str, items.get("title", items["item"]).fillna(items["item"]).head(3)))

    principal = PrincipalFactors.of(model)
    rows = [
        (number + 1, principal.shares[number], axis.low, axis.high, axis.strength, *map(names, ends))
        for number, axis in enumerate(principal.axes(n))
        for ends in [(axis.low_items, axis.high_items)]
    ]
    columns = ["factor", "variance", "low", "high", "correlation", "low_items", "high_items"]
    return pd.DataFrame(rows, columns=columns).astype({"correlation": float})


def _as_factors(scorer: object, vectors: tuple[Floats, Floats]) -> Factors:
    return scorer if isinstance(scorer, Factors) else Factors.unbiased(*vectors, vectors[1].shape[1])


def _block(log: Ratings, train: Ratings, users: Array, items: Array) -> Floats:
    """The dense block of `log` for some users and items, which are codes of `train`."""
    wanted = log.users.find(train.users.values.take(users)), log.items.find(train.items.values.take(items))
    cells = log.cells.take(np.isin(log.cells.users, wanted[0], kind="table"))
    cells = cells.take(np.isin(cells.items, wanted[1]))
    rows, columns = (
        (codes[:, None] == some).argmax(axis=1) for codes, some in zip((cells.users, cells.items), wanted, strict=True)
    )
    block = np.full((len(users), len(items)), np.nan, np.float32)
    block[rows, columns] = cells.values
    return block
