"""The Markov chain behind `BayesianMF`."""

from collections.abc import Callable
from functools import cache
from statistics import NormalDist

import numpy as np

from factorscope.compute import linalg
from factorscope.compute.csr import CSR
from factorscope.compute.pool import Pool, row_chunks
from factorscope.dataset.ratings import Ratings
from factorscope.kernels.arrays import Array, Floats
from factorscope.kernels.exact import sample_rows

_FEATURES = 64
_STEADINESS = 20.0  # degrees of freedom of a row's own noise level; fewer lets rows differ more


class Side:
    """The users or the items: their present draw, and that of the prior over them.

    (vector, bias) ~ Normal(features·W, precision⁻¹), and W, its ridge and the precision are all sampled.
    """

    def __init__(self, cells: CSR, vectors: Floats, embedding: Floats, rng: np.random.Generator, rank: int) -> None:
        self.cells, self.vectors, self.rank, self.rng = cells, vectors, rank, rng
        self.counts, self.spans = cells.counts, row_chunks(cells.indptr, work=60_000, per_row=24)
        self.shares = (self.counts / len(cells.indices)).astype(np.float32)
        self.bias, self.weight = np.zeros(len(vectors), np.float32), np.ones(len(vectors), np.float32)
        self.report = np.zeros((len(vectors), 2), np.float32)
        self.features = _features(embedding, self.counts)
        self.spectrum, turn = np.linalg.eigh((self.features.T @ self.features).astype(np.float64))
        self.features = self.features @ turn.astype(np.float32)  # now W's rows are independent
        self.ridge, self.covariance = 5.0, 0.1 * np.eye(rank + 1)
        width = vectors.shape[1]
        self.places = np.append(np.arange(rank), width)  # of the vector and the bias, in the kernel's layout
        self.precision = np.eye(width + 2, width, dtype=np.float32)
        self.pull_map = np.zeros((len(turn), width + 1), np.float32)

    def measure(self, pool: Pool, first: Callable[[slice], None] = lambda _rows: None) -> None:
        """Sum up the present draw. `first` may change each run of rows, which is then read while in the cache."""

        def sums(rows: slice) -> tuple[Array, Array, Array]:
            first(rows)
            X = np.column_stack([self.vectors[rows, : self.rank], self.bias[rows]])
            return self.features[rows].T @ X, X.T @ X, self.shares[rows] @ np.square(self.vectors[rows])

        parts = zip(*pool.map(sums, self.spans), strict=True)
        self.matched, self.gram, self.typical = (np.array(part, np.float64).sum(axis=0) for part in parts)

    def sample_prior(self) -> None:
        rng, (m,), k = self.rng, self.spectrum.shape, self.rank + 1
        stiffness = (np.maximum(self.spectrum, 0) + self.ridge)[:, None]
        noise = rng.standard_normal((m, k)) @ np.linalg.cholesky(self.covariance).T
        W = self.matched / stiffness + noise / np.sqrt(stiffness)
        # (X - features·W)² + ridge·W², multiplied out, so that no row is read again.
        scatter = self.gram - self.matched.T @ (self.matched / stiffness) + noise.T @ noise
        precision = _wishart(k + len(self.bias) + m, 0.5 * np.eye(k) + scatter, rng)
        self.covariance = np.linalg.inv(precision)
        self.ridge = rng.gamma(1 + m * k / 2, 1 / (1 + np.vdot(W @ precision, W) / 2))
        self.precision[self.places, : self.rank], self.precision[-1, 0] = precision[:, :-1], precision[-1, -1]
        self.pull_map[:, self.places] = W @ precision

    def sample_rows(self, other: "Side", noise_precision: float, pool: Pool) -> float:
        """Draw each row, and its noise level. Returns a new draw of the overall noise precision."""
        (starts, columns, targets), key = self.cells, int(self.rng.integers(2**62))
        fixed = (
            other.vectors,
            other.bias,
            other.weight * np.float32(noise_precision),
            other.typical.astype(np.float32),
        )
        prior = self.precision, self.rank, _normals()

        def draw(rows: slice) -> None:
            mine = self.vectors[rows], self.bias[rows], self.weight[rows], self.features[rows] @ self.pull_map
            cells = starts[rows.start : rows.stop + 1], columns, targets
            sample_rows(*cells, *mine, self.report[rows], *fixed, *prior, key + rows.start)

        self.measure(pool, first=draw)
        squares = self.report[:, 0]
        self.weight[:] = self.rng.standard_gamma((_STEADINESS + self.counts) / 2) * 2 / (_STEADINESS + squares)
        return float(self.rng.gamma(1 + len(columns) / 2, 1 / (0.1 + self.weight @ squares / noise_precision / 2)))

    def variance(self, other: "Side") -> Floats:
        """(noise, posterior variance) for each row, and last for a row with no ratings."""
        noise = (_STEADINESS + self.report[:, 0]) / (_STEADINESS + self.counts - 2)
        unknown = 1.0, np.append(other.typical[: self.rank], 1) @ self.covariance.diagonal() + self.bias.var()
        return np.vstack([np.column_stack([noise, self.report[:, 1]]), unknown]).astype(np.float32)


def exposure(train: Ratings, seed: int, pool: Pool) -> tuple[Floats, Floats]:
    """Embeddings of users and of items from who rated what alone, with no regard to the ratings."""
    by_user, by_item = train.user_counts.astype(np.float32) ** -0.5, train.item_counts.astype(np.float32) ** -0.25
    rated = (rows.mapped(np.ones_like) for rows in (train.by_user, train.by_item))
    matrices = next(rated).scaled(by_user, by_item), next(rated).scaled(by_item, by_user)
    return linalg.leading_subspace(*matrices, _FEATURES, seed, pool)


def _features(embedding: Floats, counts: Array) -> Floats:
    unit = embedding / (np.linalg.norm(embedding, axis=1, keepdims=True) + np.float32(1e-9))
    size = np.log(counts)
    size = (size - size.mean()) / (size.std() + 1e-6)
    return np.hstack([np.ones((len(unit), 1)), unit, size[:, None]], dtype=np.float32)


def _wishart(freedom: int, scatter: Array, rng: np.random.Generator) -> Array:
    """A draw from Wishart(freedom, scatter⁻¹), by Bartlett's decomposition."""
    k = len(scatter)
    bartlett = np.tril(rng.standard_normal((k, k)), -1) + np.diag(np.sqrt(rng.chisquare(freedom - np.arange(k))))
    root = np.linalg.solve(np.linalg.cholesky(scatter).T, bartlett)
    return np.asarray(root @ root.T)


@cache
def _normals() -> Floats:
    """Evenly spaced quantiles of the normal distribution: a draw from them costs one look-up."""
    quantiles = np.array([NormalDist().inv_cdf((n + 0.5) / 2048) for n in range(2048)])
    return np.asarray(quantiles / quantiles.std(), np.float32)
