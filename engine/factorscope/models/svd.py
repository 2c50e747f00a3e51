"""The classic truncated SVD."""

from collections.abc import Iterator
from dataclasses import dataclass
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd
lazy from scipy.sparse.linalg import LinearOperator, eigsh

from factorscope.compute.pool import Pool, chunks
from factorscope.dataset.ratings import Ratings
from factorscope.inference.scorers.factors import Factors, Spectral
from factorscope.kernels.arrays import Array, Codes, Floats
from factorscope.models.base.factor import Contributions, ExplicitModel, FactorModel
from factorscope.models.base.settings import factors_setting
from factorscope.models.base.trainer import SearchAxis, SearchSpace, Step


@dataclass(kw_only=True, eq=False, repr=False)
class TruncatedSVD(FactorModel, ExplicitModel):
    """The best approximation of rank k to the matrix M whose holes are set to the mean:

        M ≈ U_k·Σ_k·V_kᵀ,   with a Frobenius error of √(σ²_k+1 + σ²_k+2 + ...)

    M = μ + S for a sparse S, so it is multiplied by and never built. Most of M is imputed, which is why this
    model trails Funk SVD.
    """

    id, title, summary = "svd", "Classic SVD", "The SVD of the matrix with its holes set to the mean"
    exact = True

    factors: int = factors_setting(None)

    @property
    def singular_values(self) -> Array:
        return self._spectral.singular_values

    def spectrum(self) -> pd.DataFrame:
        """Columns rank, singular_value and error: the Frobenius error of stopping at that rank."""
        values = self.singular_values
        errors = np.sqrt(np.maximum(self._spectral.squares - np.cumsum(values**2), 0))
        return pd.DataFrame({"rank": np.arange(1, len(values) + 1), "singular_value": values, "error": errors})

    @property
    def _spectral(self) -> Spectral:
        scorer = self.fitted.scorer
        assert isinstance(scorer, Spectral)
        return scorer

    def search_space(self, train: Ratings) -> SearchSpace:
        return SearchSpace({"factors": SearchAxis(min(12, max(min(train.shape) // 6, 1)), 1.7)})

    def learn(self, train: Ratings, pool: Pool) -> Iterator[Step]:
        (users, items), mean = train.shape, train.scale.mean
        S = train.by_user.to_scipy(items).astype(np.float64)
        S.data -= mean
        rank = min(self.factors, users, items)
        singular, V = self._decompose(S, mean, rank)
        # M·V·Vᵀ = μ + μ·(1ᵀV·Vᵀ - 1) + (S·V)·Vᵀ: a mean, an item bias and a dot product.
        P, Q = (np.ascontiguousarray(side, np.float32) for side in (S @ V, V))
        biases = np.zeros(users, np.float32), (mean * (V @ V.sum(axis=0) - 1)).astype(np.float32)
        squares = float(users * items * mean**2 + S.data @ S.data + 2 * mean * S.data.sum())
        yield Step(1, 1, Spectral(P, Q, *biases, rank, mean, singular_values=singular, squares=squares))

    def _decompose(self, S: Any, mean: float, rank: int) -> tuple[Array, Array]:
        """The singular values and V, from the eigenvectors of the Gram matrix of M's shorter side.

        scipy's `svds` takes the same route, but it does not seed ARPACK's restarts, and it ends with a dense SVD
        that takes 24 bytes a factor for each row of the longer side.
        """
        if not mean and not S.data.any():  # ARPACK cannot start on a matrix of zeros
            return np.zeros(rank), np.eye(S.shape[1], rank)
        tall = S if S.shape[0] >= S.shape[1] else S.T
        wide, side = tall.T, tall.shape[1]

        def times(sparse: Any, x: Array) -> Array:
            return np.asarray(sparse @ x + mean * x.sum(axis=0))

        def gram(x: Array) -> Array:
            return times(wide, times(tall, x))

        with Pool(1):  # holds scipy's newly loaded BLAS to one thread too
            if side <= max(3 * rank, 64):
                squares, vectors = np.linalg.eigh(np.hstack([gram(np.eye(side)[:, some]) for some in chunks(side, 8)]))
            else:
                operator = LinearOperator((side, side), gram, dtype=np.float64)
                start = np.random.default_rng(self.seed).standard_normal(side)
                # On a matrix of low rank ARPACK restarts from random vectors. scipy takes a seed for those from 1.17.
                seeded = {"rng": self.seed} if "rng" in signature(eigsh).parameters else {}
                squares, vectors = eigsh(operator, rank, v0=start, tol=1e-7, **seeded)
        order = np.argsort(-squares)[:rank]
        singular, vectors = np.sqrt(np.maximum(squares[order], 0)), vectors[:, order]
        if tall is not S:
            vectors = times(tall, vectors) / np.where(singular > 1e-7 * singular[0], singular, np.inf)
        return singular, vectors

    def contributions(self, train: Ratings, learnt: Factors, items: Codes, values: Floats) -> Contributions:
        return Contributions((values - learnt.mean)[:, None] * learnt.Q[items].astype(np.float64))
