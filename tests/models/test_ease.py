"""The sparse form of EASE, and what it shares with item kNN."""

import numpy as np
import pandas as pd
import pytest

import factorscope as fs
from factorscope.compute.csr import CSR
from factorscope.compute.pool import Pool
from factorscope.models import ease
from factorscope.models.base.item_item import without_long_rows
from tests.benchmarks.synthetic import generate


def weights(X, reg, solver):
    from scipy.sparse import csr_array

    with Pool() as pool:
        steps = ease.fit_weights(CSR.from_scipy(csr_array(X)), X.shape[1], reg, pool, solver)
        try:
            while True:
                next(steps)
        except StopIteration as end:
            return np.stack([end.value.into(item) for item in range(X.shape[1])], axis=1)


@pytest.fixture(scope="module")
def X():
    rng = np.random.default_rng(0)
    X = (rng.random((300, 40)) < 0.3) * rng.uniform(0.2, 1, (300, 40))
    X[7], X[:, 5] = 0, 0
    return X


@pytest.mark.parametrize("head", [0, 10, 40])
def test_with_every_neighbour_the_sparse_form_is_exact(X, head, monkeypatch):
    monkeypatch.setattr(ease, "_HEAD", head)
    exact = weights(X, 20, "exact")
    assert np.linalg.norm(weights(X, 20, "sparse") - exact) < 0.06 * np.linalg.norm(exact)


def test_each_column_is_a_ridge_regression_on_the_nearest_items(X, monkeypatch):
    monkeypatch.setattr(ease, "_MANY", 8)
    W, gram = weights(X, 20, "sparse"), X.T @ X + 20 * np.eye(40)
    for item in (0, 13, 39):
        near = np.argsort(-gram[item] / np.sqrt(gram.diagonal()))[1:9]
        assert set(np.flatnonzero(W[:, item])) == set(near)
        np.testing.assert_allclose(
            W[near, item], np.linalg.solve(gram[np.ix_(near, near)], gram[near, item]), atol=3e-3
        )


def test_a_rare_item_points_to_a_popular_one_that_has_no_room_for_it(X, monkeypatch):
    monkeypatch.setattr(ease, "_MANY", 8)
    X = X.copy()
    X[7, [0, 5]] = 1
    assert weights(X, 20, "sparse")[5, 0] == pytest.approx(weights(X, 20, "exact")[5, 0], rel=0.1)


@pytest.mark.parametrize(
    ("users", "items", "cells", "solver"),
    [
        (610, 9_700, 100_000, "exact"),
        (6_000, 3_700, 1_000_000, "exact"),
        (70_000, 10_700, 10_000_000, "exact"),
        (16_500, 10_500, 100_000, "sparse"),
        (500_000, 200_000, 10_000_000, "sparse"),
    ],
)
def test_the_shape_picks_the_solver(users, items, cells, solver):
    assert ease.solver_for(users, items, cells) == solver


def test_the_sparse_form_ranks_as_well_as_the_exact_one():
    train, test = fs.load(generate(30_000, 3_000, 1_200)).split()
    exact, sparse = (fs.evaluate(fs.EASE(reg=100, solver=one).fit(train), test) for one in ("exact", "sparse"))
    assert sparse["ndcg@10"] > 0.98 * exact["ndcg@10"]


def test_a_long_row_is_cut_into_pieces():
    rows = CSR(np.array([0, 3, 3, 6_004, 6_010]), np.arange(6_010, dtype=np.int32), np.ones(6_010, np.float32))
    assert without_long_rows(rows).counts.tolist() == [3, 0, *[500] * 12, 1, 6]


@pytest.mark.parametrize("model", [fs.EASE(reg=10, solver="sparse"), fs.ItemKNN(neighbours=5, shrink=1)])
def test_a_user_with_every_item_does_not_hide_what_the_others_share(model):
    others = pd.DataFrame({"user": [1, 1, 2, 2, 3], "item": [10, 4_000, 10, 4_000, 10]})
    log = fs.load(pd.concat([pd.DataFrame({"user": 0, "item": range(5_100)}), others]))
    assert model.fit(log).recommend(3, n=1)["item"].tolist() == [4_000]
