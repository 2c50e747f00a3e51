"""The Markov chain behind `BayesianMF`."""

from collections.abc import Callable
from functools import cache
from statistics import NormalDist

import numpy as np
lazy from scipy.stats import wishart

from factorscope.compute import linalg
from factorscope.compute.csr import CSR
from factorscope.compute.pool import Pool, row_chunks
from factorscope.dataset.design import Design
from factorscope.dataset.features import Features
from factorscope.dataset.ratings import Ratings
from factorscope.kernels.arrays import Array, Floats
from factorscope.kernels.exact import sample_rows

_EMBEDDING = 64
_COMPONENTS = 48
_NOISE_DOF = 20.0  # degrees of freedom of the prior on a row's own noise precision; fewer lets rows differ more


class Side:
    """The users or the items: the current sample of their vectors, and of the hyperparameters of their prior.

    (vector, bias) ~ Normal(features·W, precision⁻¹), and W, its ridge and the precision are all sampled.
    """

    def __init__(self, cells: CSR, vectors: Floats, features: Floats, rng: np.random.Generator, rank: int) -> None:
        self.cells, self.vectors, self.rank, self.rng = cells, vectors, rank, rng
        self.counts, self.spans = cells.counts, row_chunks(cells.indptr, work=60_000, per_row=24)
        self.shares = (self.counts / len(cells.indices)).astype(np.float32)
        self.bias, self.weight = np.zeros(len(vectors), np.float32), np.ones(len(vectors), np.float32)
        self.errors = np.zeros((len(vectors), 2), np.float32)  # each row's squared error and posterior variance
        # Over a million rows with like features, float32's rounding would outweigh the ridge.
        blocks = (features[rows].astype(np.float64) for rows in self.spans)
        self.eigenvalues, rotation = np.linalg.eigh(sum(block.T @ block for block in blocks))
        self.features = features @ rotation.astype(np.float32)  # orthogonal columns make W's rows independent
        self.ridge, self.covariance = 5.0, 0.1 * np.eye(rank + 1)
        width = vectors.shape[1]
        self.places = np.append(np.arange(rank), width)  # of the vector and the bias, in the kernel's layout
        self.precision = np.eye(width + 2, width, dtype=np.float32)
        self.prior_map = np.zeros((len(rotation), width + 1), np.float32)  # from features to precision × prior mean

    def measure(self, pool: Pool, first: Callable[[slice], None] = lambda _rows: None) -> None:
        """Compute the sufficient statistics. `first` may change each block of rows, which is then read from cache."""

        def sums(rows: slice) -> tuple[Array, Array, Array]:
            first(rows)
            X = np.column_stack([self.vectors[rows, : self.rank], self.bias[rows]])
            return self.features[rows].T @ X, X.T @ X, self.shares[rows] @ np.square(self.vectors[rows])

        parts = zip(*pool.map(sums, self.spans), strict=True)
        self.cross, self.gram, self.mean_squares = (np.array(part, np.float64).sum(axis=0) for part in parts)

    def sample_prior(self) -> None:
        """Draw W, the precision and the ridge from their conditional distributions."""
        rng, (m,), k = self.rng, self.eigenvalues.shape, self.rank + 1
        row_precision = (np.maximum(self.eigenvalues, 0) + self.ridge)[:, None]
        noise = rng.standard_normal((m, k)) @ np.linalg.cholesky(self.covariance).T
        W = self.cross / row_precision + noise / np.sqrt(row_precision)
        # (X - features·W)² + ridge·W², multiplied out, so that no row is read again.
        scatter = self.gram - self.cross.T @ (self.cross / row_precision) + noise.T @ noise
        precision = wishart.rvs(k + len(self.bias) + m, np.linalg.inv(0.5 * np.eye(k) + scatter), random_state=rng)
        self.covariance = np.linalg.inv(precision)
        self.ridge = rng.gamma(1 + m * k / 2, 1 / (1 + np.vdot(W @ precision, W) / 2))
        self.precision[self.places, : self.rank], self.precision[-1, 0] = precision[:, :-1], precision[-1, -1]
        self.prior_map[:, self.places] = W @ precision

    def sample_rows(self, other: Side, noise_precision: float, pool: Pool) -> float:
        """Draw each row, and its noise level. Returns a new draw of the overall noise precision."""
        (indptr, indices, targets), key = self.cells, int(self.rng.integers(2**62))
        fixed = (
            other.vectors,
            other.bias,
            other.weight * np.float32(noise_precision),
            other.mean_squares.astype(np.float32),
        )
        prior = self.precision, self.rank, _normals()

        def draw(rows: slice) -> None:
            own = self.vectors[rows], self.bias[rows], self.weight[rows], self.features[rows] @ self.prior_map
            cells = indptr[rows.start : rows.stop + 1], indices, targets
            sample_rows(*cells, *own, self.errors[rows], *fixed, *prior, key + rows.start)

        self.measure(pool, first=draw)
        squares = self.errors[:, 0]
        self.weight[:] = self.rng.standard_gamma((_NOISE_DOF + self.counts) / 2) * 2 / (_NOISE_DOF + squares)
        return float(self.rng.gamma(1 + len(indices) / 2, 1 / (0.1 + self.weight @ squares / noise_precision / 2)))

    def variance(self, other: Side) -> Floats:
        """(noise, posterior variance) for each row, and last for a row with no ratings."""
        noise = (_NOISE_DOF + self.errors[:, 0]) / (_NOISE_DOF + self.counts - 2)
        unknown = 1.0, np.append(other.mean_squares[: self.rank], 1) @ self.covariance.diagonal() + self.bias.var()
        return np.vstack([np.column_stack([noise, self.errors[:, 1]]), unknown]).astype(np.float32)


def side_information(train: Ratings, seed: int, pool: Pool) -> list[Floats]:
    """What the prior means of the users, and of the items, are regressed on.

    That is a constant, an embedding of who rated what with no regard to the ratings, the log of the number of ratings,
    and the leading components of the feature table if there is one.
    """
    by_user, by_item = train.user_counts.astype(np.float32) ** -0.5, train.item_counts.astype(np.float32) ** -0.25
    rated = (rows.mapped(np.ones_like) for rows in (train.by_user, train.by_item))
    matrices = next(rated).scaled(by_user, by_item), next(rated).scaled(by_item, by_user)
    embeddings, sides = linalg.leading_subspace(*matrices, _EMBEDDING, seed, pool), []
    tables = train.user_features, train.item_features
    for embedding, counts, table in zip(embeddings, (train.user_counts, train.item_counts), tables, strict=True):
        unit = embedding / (np.linalg.norm(embedding, axis=1, keepdims=True) + np.float32(1e-9))
        size = np.log(counts)
        size = (size - size.mean()) / (size.std() + 1e-6)
        components = [_components(table, seed, pool)] if table else []
        sides.append(np.hstack([np.ones((len(unit), 1)), unit, size[:, None], *components], dtype=np.float32))
    return sides


def _components(table: Features, seed: int, pool: Pool) -> Floats:
    matrix = Design.fit(table)[1]
    if not matrix.nnz:
        return np.zeros((matrix.shape[0], 0), np.float32)
    components = linalg.leading_subspace(CSR.from_scipy(matrix), CSR.from_scipy(matrix.T), _COMPONENTS, seed, pool)[0]
    return np.asarray(components - components.mean(axis=0))


@cache
def _normals() -> Floats:
    """Evenly spaced quantiles of the normal distribution: a draw from them costs one look-up."""
    quantiles = np.array([NormalDist().inv_cdf((n + 0.5) / 2048) for n in range(2048)])
    return np.asarray(quantiles / quantiles.std(), np.float32)
