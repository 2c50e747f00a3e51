"""The two-tower model's kernels and its training step, against plain numpy."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import factorscope as fs
from factorscope.compute.csr import CSR
from factorscope.compute.pool import Pool
from factorscope.kernels import tower
from factorscope.kernels.simd import padded
from factorscope.models.tower import network
from factorscope.models.tower.batches import Examples
from factorscope.models.tower.histories import Histories

F = np.float32
DECAYS = [0.0, 0.6, 0.95]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def histories_of(rng, users, length, items, decays=DECAYS, repeats=False):
    """Random histories with many ties."""
    taken = np.concatenate([rng.permutation(items)[:length] for _ in range(users)])
    frame = pd.DataFrame({"user": np.repeat(np.arange(users), length), "item": taken})
    frame = frame.assign(rating=rng.integers(1, 6, len(frame)), time=10**9 + rng.integers(length, size=len(frame)))
    log = fs.load(frame, kind="ratings", repeats=repeats)
    return log, Histories.of(log, lambda values: values / 3, decays)


def dense(matrix, width):
    return matrix.to_scipy(width).toarray().astype(float)


def unit(vectors):
    return vectors / np.sqrt((vectors**2).sum(axis=1, keepdims=True) + 1e-12)


def test_pool_weights(rng):
    log, histories = histories_of(rng, 1, 120, 120)
    stops = np.array([0, 1, 7, 50, 120])
    found = dense(histories.pools(np.zeros_like(stops), stops), 120).reshape(len(stops), len(DECAYS), -1)
    for stop, pools in zip(stops[1:], found[1:], strict=True):
        for decay, ours in zip(DECAYS, pools, strict=True):
            weights = pd.Series(decay ** np.arange(stop)[::-1]).groupby(log.sequences.times[:stop]).transform("mean")
            twin = weights.where(weights >= tower.NEGLIGIBLE * weights.max(), 0) * histories.strengths[:stop]
            np.testing.assert_allclose(ours, np.pad(twin / np.linalg.norm(twin), (0, 120 - stop)), atol=1e-6)
    assert not found[0].any()


@pytest.mark.parametrize("length", [9, 16, 17, 100])
def test_a_sample_of_a_long_history_is_small_and_right_on_average(rng, length):
    histories = histories_of(rng, 1, length, length, [1.0])[1]
    histories.strengths[:] = 1
    span = np.array([0]), np.array([length])
    samples = [histories.pools(*span, 8, phase) for phase in range(16)]
    assert max(len(sample.indices) for sample in samples) <= 16
    np.testing.assert_allclose(np.mean([dense(one, length) for one in samples], axis=0), length**-0.5, rtol=0.1)


@pytest.mark.parametrize("k", [5, 16, 40])
def test_sums_lengths_and_adagrad(rng, k):
    matrix = sp.random_array((30, 20), density=0.1, format="csr", dtype=F, rng=rng)
    vectors = padded(rng.normal(size=(20, k)))
    sums = network.product(CSR.from_scipy(matrix), vectors)
    np.testing.assert_allclose(sums, matrix @ vectors, atol=1e-5)

    lengths = network.to_unit(sums)
    np.testing.assert_allclose(lengths, np.linalg.norm(matrix @ vectors, axis=1), atol=1e-5)
    np.testing.assert_allclose(sums, unit(matrix @ vectors), atol=1e-5)

    rows, gradients, squares = np.array([7, 2], np.int32), padded(rng.normal(size=(2, k))), np.ones(20, F)
    twin, total = vectors.copy(), 1 + (gradients**2).sum(axis=1)
    twin[rows] -= 0.3 * gradients / np.sqrt(total)[:, None]
    tower.adagrad(rows, gradients, F(0.3), vectors, squares)
    np.testing.assert_allclose(vectors, twin, atol=1e-6)
    np.testing.assert_allclose(squares[rows], total, rtol=1e-6)


@pytest.mark.parametrize("repeats", [False, True])
def test_a_step_follows_the_gradient_of_the_sampled_softmax(rng, repeats, monkeypatch):
    """The twin has only the loss. Its slope along a random direction must be the one that the step was given."""
    log, histories = histories_of(rng, 60, 10, 40, repeats=repeats)
    features = [sp.random_array(shape, density=0.4, format="csr", rng=rng) for shape in ((40, 6), (60, 4))]
    rows = CSR.from_scipy(sp.hstack([sp.eye_array(40), features[0]])), CSR.from_scipy(features[1])
    examples = Examples(histories, *rows, repeats, negatives=25, dropout=0.3, width=16)
    batch = examples.batch(histories, targets := np.arange(1, 600, 2), rng)
    towers = network.Network.random((46, 4, 3), 16, 0.2, rng)
    towers.mixing.vectors[:] += rng.normal(0, 0.2, (48, 16))
    start = [table.vectors.astype(float) for table in towers.tables]

    negatives, times = np.flatnonzero(batch.exclusions.columns), log.sequences.times
    counted = np.ones((len(targets), len(negatives)))
    for row, target in enumerate(targets):
        own = np.arange(target // 10 * 10, target + 1)
        own = own[times[own] == times[target]] if repeats else own
        counted[row, np.isin(negatives, histories.items[own])] = 0

    def loss(items, profiles, mixing):
        vectors = unit(dense(batch.items.forward, len(batch.items.rows)) @ items[batch.items.rows])
        pools = (dense(batch.inputs.forward, len(vectors)) @ vectors)[: 3 * len(targets)].reshape(-1, 3, 16)
        users = (pools * batch.kept[:, None]).reshape(-1, 48) @ mixing
        users = unit(users + features[1][targets // 10] @ profiles * batch.kept)
        odds = np.exp(users @ vectors.T / 0.2)
        hits = odds[np.arange(len(targets)), np.searchsorted(batch.inputs.rows, histories.items[targets])]
        misses = (odds[:, np.searchsorted(batch.inputs.rows, negatives)] * counted) @ batch.stands_for
        return -0.2 * histories.strengths[targets] @ np.log(hits / (hits + misses))

    def plain_descent(rows, gradients, lr, vectors, squares):
        vectors[rows] -= gradients

    monkeypatch.setattr(network, "adagrad", plain_descent)
    with Pool(2) as pool:
        towers.step(batch, 1.0, pool)
    for place, table in enumerate(towers.tables):
        direction = 1e-6 * rng.normal(size=table.vectors.shape)
        up, down = ([one + sign * direction if one is start[place] else one for one in start] for sign in (1, -1))
        slope = np.vdot(start[place] - table.vectors, direction)
        assert slope == pytest.approx((loss(*up) - loss(*down)) / 2, rel=2e-3)
