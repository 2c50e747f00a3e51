"""Each kernel against a plain numpy twin."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

import factorscope
from factorscope.compute import grid, linalg
from factorscope.compute.csr import CSR
from factorscope.compute.pool import Pool
from factorscope.kernels import biases, bpr, cg, exact, neighbours, scoring, sgd
from factorscope.kernels.rng import randint
from factorscope.kernels.simd import padded
from factorscope.models.gibbs import _normals

F = np.float32
RANKS = pytest.mark.parametrize("k", [1, 7, 16, 40])
USERS, ITEMS = 30, 45


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture
def dense(rng):
    return (rng.uniform(0.5, 3, (USERS, ITEMS)) * (rng.random((USERS, ITEMS)) < 0.3)).astype(F)


def rows_of(dense):
    matrix = sp.csr_array(dense)
    return CSR(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data)


def cells_of(dense):
    users, items = (codes.astype(np.int32) for codes in np.nonzero(dense))
    return users, items, dense[users, items]


def vectors(rng, rows, k):
    return padded(rng.normal(0, 0.3, (rows, k)))


@RANKS
def test_sgd_steps_q_with_the_old_p(rng, dense, k):
    state = [vectors(rng, USERS, k), vectors(rng, ITEMS, k), np.zeros(USERS, F), np.zeros(ITEMS, F)]
    P, Q, bu, bi = (one.astype(float) for one in state)
    for u, i, r in zip(*cells_of(dense), strict=True):
        e = r - bu[u] - bi[i] - P[u] @ Q[i]
        bu[u], bi[i] = bu[u] + 0.05 * (e - 0.1 * bu[u]), bi[i] + 0.05 * (e - 0.1 * bi[i])
        P[u], Q[i] = P[u] + 0.05 * (e * Q[i] - 0.1 * P[u]), Q[i] + 0.05 * (e * P[u] - 0.1 * Q[i])
    sgd.descend(*cells_of(dense), *state, F(0.05), F(0.1))
    for ours, twin in zip(state, (P, Q, bu, bi), strict=True):
        np.testing.assert_allclose(ours, twin, atol=2e-5)


@RANKS
def test_bpr(rng, dense, k):
    state = [vectors(rng, USERS, k), vectors(rng, ITEMS, k), np.zeros(ITEMS, F)]
    (P, Q, b), (users, items, _) = (one.astype(float) for one in state), cells_of(dense)
    signs = rng.choice(F([1, 1, -1]), len(users))
    for n, (u, i, sign) in enumerate(zip(users, items, signs, strict=True)):
        if not dense[u, j := randint(5, n, ITEMS)]:
            move = sign * 0.05 / (1 + np.exp(sign * (P[u] @ (Q[i] - Q[j]) + b[i] - b[j])))
            b[i], b[j] = 0.995 * b[i] + move, 0.995 * b[j] - move
            P[u], Q[i], Q[j] = (
                0.995 * P[u] + move * (Q[i] - Q[j]),
                0.995 * Q[i] + move * P[u],
                0.995 * Q[j] - move * P[u],
            )
    bpr.ascend(users, items, signs, np.arange(ITEMS, dtype=np.int32), 5, *state, F(0.05), F(0.1), False)
    for ours, twin in zip(state, (P, Q, b), strict=True):
        np.testing.assert_allclose(ours, twin, atol=1e-4)


@RANKS
def test_cg_solves_for_explicit_feedback_with_a_bias(rng, dense, k):
    X, Y, bias, other = (
        vectors(rng, USERS, k),
        vectors(rng, ITEMS, k),
        np.zeros(USERS, F),
        rng.normal(size=ITEMS).astype(F),
    )
    zeros = np.zeros(X.shape[1], F)
    cg.solve_rows(*rows_of(dense), X, bias, Y, other, False, zeros, F(0.1), F(3), zeros + F(0.09), 100, F(1e-6))
    for user, row in enumerate(dense):
        Z = np.c_[Y[row > 0, :k], np.ones((row > 0).sum())]
        twin = np.linalg.solve(Z.T @ Z + np.diag([0.1 * len(Z)] * k + [3]), Z.T @ (row - other)[row > 0])
        np.testing.assert_allclose([*X[user, :k], bias[user]], twin, atol=1e-4)


@RANKS
@pytest.mark.parametrize("solver", ["cg", "exact"])
def test_implicit_solvers(rng, dense, k, solver):
    X, Y = vectors(rng, USERS, k), vectors(rng, ITEMS, k)
    ridge, dense = rng.uniform(1, 5, X.shape[1]).astype(F), dense * rng.choice(F([1, 1, -1]), dense.shape)
    if solver == "cg":
        rest = True, ridge, F(0), F(0), np.full(X.shape[1], 0.09, F), 100, F(1e-6)
        cg.solve_rows(*rows_of(dense), X, np.zeros(USERS, F), Y, np.zeros(ITEMS, F), *rest)
    else:
        exact.solve_implicit_rows(*rows_of(dense), X, Y, ridge)
    for x, row in zip(X, dense, strict=True):
        np.testing.assert_allclose(
            x, np.linalg.solve((Y.T * abs(row)) @ Y + np.diag(ridge), Y.T @ (np.sign(row) + row)), atol=1e-4
        )


@RANKS
def test_gibbs_sweeps(rng, dense, k):
    dense = np.tile(dense, 6)  # rows on both sides of the kernel's batch of cells
    items = dense.shape[1]
    X, Y = vectors(rng, USERS, k), vectors(rng, items, k)
    bias, other, weight, other_weight = (rng.uniform(0.5, 1.5, n).astype(F) for n in (USERS, items, USERS, items))
    root, width = rng.normal(0, 0.2, (k + 1, k + 1)), X.shape[1]
    prior, places = root @ root.T + np.eye(k + 1), [*range(k), width]
    precision, pulls = np.eye(width + 2, width, dtype=F), np.zeros((USERS, width + 1), F)
    precision[places, :k], precision[-1, 0], pulls[:, places] = (
        prior[:, :k],
        prior[k, k],
        rng.normal(size=(USERS, k + 1)),
    )
    twins, report, draws = np.c_[X[:, :k], bias].astype(float), np.zeros((USERS, 2), F), 0
    fixed = Y, other, other_weight, np.ones(width, F), precision, k, _normals(), 9
    exact.sample_rows(*rows_of(dense), X, bias, weight, pulls, report, *fixed)
    for user, (x, row) in enumerate(zip(twins, dense, strict=True)):
        Z, w, left = np.c_[Y[:, :k], np.ones(items)], other_weight * (row > 0), row - other
        A, h = prior + weight[user] * (Z.T * w) @ Z, pulls[user, places] + weight[user] * Z.T @ (w * left)
        for f in [*range(k + 1)] * 2:
            draws += 1
            x[f] += (h[f] - A[f] @ x) / A[f, f] + _normals()[randint(9, draws, len(_normals()))] / np.sqrt(A[f, f])
        np.testing.assert_allclose([*X[user, :k], bias[user]], x, atol=1e-3)
        np.testing.assert_allclose(report[user], [w @ (left - Z @ x) ** 2, (1 / A.diagonal()).sum()], rtol=1e-3)


def test_biases_reach_the_ridge_solution(dense):
    users, items, values = cells_of(dense)
    found = np.zeros(USERS, F), np.zeros(ITEMS, F)
    error = biases.solve_biases(users, items, values, (dense > 0).sum(1) + 2.0, (dense > 0).sum(0) + 2.0, *found, 200)
    Z = np.c_[np.eye(USERS)[users], np.eye(ITEMS)[items]]
    twin = np.linalg.solve(Z.T @ Z + 2 * np.eye(USERS + ITEMS), Z.T @ values)
    np.testing.assert_allclose(np.concatenate(found), twin, atol=1e-4)
    assert error == pytest.approx(np.mean((values - Z @ twin) ** 2), rel=1e-4)


def test_neighbours(dense):
    unit = dense / np.linalg.norm(dense, axis=0)
    found, weights = np.full((ITEMS, 5), -1, np.int32), np.zeros((ITEMS, 5), F)
    ties, wanted = np.arange(ITEMS, dtype=np.int32), np.full(ITEMS, 5, np.int32)
    neighbours.nearest(0, *rows_of(unit.T), *rows_of(unit), F(3), ties, wanted, found, weights)
    shared = (dense > 0).T.astype(float) @ (dense > 0)
    twin = unit.T @ unit * shared / (shared + 3) * (1 - np.eye(ITEMS))
    np.testing.assert_allclose(np.sort(weights), np.sort(twin)[:, -5:], atol=1e-6)
    np.testing.assert_allclose(np.take_along_axis(twin, found, 1), weights, atol=1e-6)


@given(st.integers(1, 70), st.integers(1, 80), st.integers(0, 1000))
def test_best_items_is_a_sort_by_tier_then_score_then_tie(width, n, seed):
    rng = np.random.default_rng(seed)
    table, seen = rng.integers(-3, 3, (4, width)).astype(F), rng.random((4, width)) < 0.3
    tier, ties = rng.integers(3, size=width), rng.permutation(width).astype(np.int32)
    masks = np.where([tier == 0, tier == 1], F(0), F(-np.inf))
    items, scores = np.full((4, n), -1, np.int32), np.zeros((4, n), F)
    scoring.best_items(
        table.copy(),
        np.arange(4, dtype=np.int32),
        *rows_of(seen.astype(F))[:2],
        np.arange(width, dtype=np.int32),
        masks,
        ties,
        items,
        scores,
    )
    for row in range(4):
        twin = [item for item in np.lexsort((ties, -table[row], tier)) if tier[item] < 2 and not seen[row, item]][:n]
        assert items[row].tolist() == twin + [-1] * (n - len(twin))
        assert scores[row, : len(twin)].tolist() == table[row, twin].tolist()


def test_pair_scores_leave_out_what_is_unknown(rng):
    P, Q, bu, bi = vectors(rng, 3, 5), vectors(rng, 4, 5), rng.random(3, F), rng.random(4, F)
    out = np.empty(4, F)
    scoring.pair_scores(np.int32([2, -1, 1, -1]), np.int32([3, 0, -1, -1]), P, Q, bu, bi, out)
    np.testing.assert_allclose(out, [P[2] @ Q[3] + bu[2] + bi[3], bi[0], bu[1], 0], rtol=1e-5)


def test_sparse_products_and_transpose(rng, dense):
    other = rng.random((ITEMS, 9), F)
    with Pool(2) as pool:
        np.testing.assert_allclose(linalg.product(rows_of(dense), other, 9, pool), dense @ other, rtol=1e-5)
        np.testing.assert_allclose(linalg.product(rows_of(dense), rows_of(other), 9, pool), dense @ other, rtol=1e-5)
    assert (rows_of(dense).transposed((dense > 0).sum(0)).to_scipy(USERS).toarray() == dense.T).all()


@pytest.mark.parametrize("size", [1, 50, 900])
def test_invert(rng, size):
    root = rng.normal(size=(size, size))
    A = (root @ root.T + size * np.eye(size)).astype(F)
    twin = np.linalg.inv(A.astype(float))
    with Pool(2) as pool:
        list(linalg.invert(A, pool))
    np.testing.assert_allclose(A, twin, atol=1e-5 * twin.max())


def test_blocks_of_a_diagonal_share_nothing_and_the_grid_loses_nothing(dense):
    blocks = grid.cut(*cells_of(dense), grid.bands((dense > 0).sum(1), 4), grid.bands((dense > 0).sum(0), 4), 4)
    rebuilt = np.zeros_like(dense)
    for diagonal in blocks.diagonals():
        for side in (0, 1):
            members = [set(blocks.block(block)[side].tolist()) for block in diagonal]
            assert sum(map(len, members)) == len(set().union(*members))
        for users, items, values in map(blocks.block, diagonal):
            sgd.shuffle(users, items, values, 3)
            rebuilt[users, items] += values
    assert (rebuilt == dense).all()


@pytest.mark.skipif("NUMBA_CPU_NAME" in os.environ, reason="this is the inner run")
def test_kernels_are_right_on_a_generic_processor(tmp_path):
    env = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__, "-k", "not cache"]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_the_cache_is_used_and_notices_an_edit_to_a_shared_file(tmp_path):
    shutil.copytree(
        Path(factorscope.__file__).parent, tmp_path / "factorscope", ignore=shutil.ignore_patterns("__pycache__")
    )
    script = (
        "import numpy; from factorscope.kernels.sgd import shuffle\n"
        "shuffle(*numpy.zeros((3, 2)), 1); print(len(shuffle.dispatcher.stats.cache_hits))"
    )

    def hits():
        return int(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path))

    assert [hits(), hits()] == [0, 1]
    with (tmp_path / "factorscope/kernels/rng.py").open("a") as helper:
        helper.write("# edited\n")
    assert hits() == 0
