"""What is particular to each model, and floors on their quality."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import factorscope as fs
from factorscope.compute import memory
from factorscope.compute.csr import CSR
from factorscope.inference import top_n
from factorscope.models import gibbs
from tests.benchmarks.synthetic import generate


def dense(ratings, fill=0.0):
    return ratings.to_frame().pivot(index="user", columns="item", values="rating").fillna(fill)


def every_score(model, table):
    users, items = np.meshgrid(table.index, table.columns, indexing="ij")
    return model.predict(users.ravel(), items.ravel()).reshape(table.shape)


@pytest.mark.parametrize(
    "model", [fs.FunkSVD(lr=5), fs.FunkSVD(lr=5, epochs=5, reg=0.05), fs.BPR(lr=5, epochs=20, reg=0.01)]
)
def test_divergence_names_lr_and_leaves_no_model(model, small):
    with pytest.raises(fs.DivergedError, match="lr=5"):
        model.fit(small.train)
    with pytest.raises(fs.FactorscopeError, match="not fitted"):
        model.recommend()


@pytest.mark.parametrize("shape", [(150, 120), (80, 200), (300, 30)])
def test_truncated_svd_is_numpys(shape):
    ratings = fs.load(generate(3_000, *shape, user_tail=0.3))
    table, model = dense(ratings, ratings.scale.mean), fs.TruncatedSVD(factors=6).fit(ratings)
    U, s, Vt = np.linalg.svd(table, full_matrices=False)
    np.testing.assert_allclose(model.singular_values, s[:6], rtol=1e-5)
    np.testing.assert_allclose(model.spectrum()["error"], [np.linalg.norm(s[rank:]) for rank in range(1, 7)], rtol=1e-5)
    np.testing.assert_allclose(every_score(model, table), ((U[:, :6] * s[:6]) @ Vt[:6]).clip(0.5, 5), atol=1e-3)


@pytest.mark.parametrize("shape", [(150, 120), (40, 300)], ids=["full", "thin"])
def test_ease_is_stecks_formula(shape):
    ratings = fs.load(generate(3_000, *shape, user_tail=0.3))
    X = dense(ratings) / 5
    G = np.linalg.inv(X.T @ X + 20 * np.eye(X.shape[1]))
    np.testing.assert_allclose(
        every_score(fs.EASE(reg=20).fit(ratings), X), X @ (np.eye(len(G)) - G / G.diagonal()), atol=1e-4
    )


@pytest.mark.parametrize("similarity", ["cosine", "pearson"])
def test_knn_with_every_neighbour(similarity, small):
    X = dense(small.train) / 5
    Z = (X.where(X > 0) - X.where(X > 0).mean()).fillna(0) if similarity == "pearson" else X
    Z, shared = Z / np.linalg.norm(Z, axis=0), (X > 0).T.astype(float) @ (X > 0)
    W = (Z.T @ Z * shared / (shared + 5)).astype(float).clip(lower=0) * (1 - np.eye(X.shape[1]))
    model = fs.ItemKNN(neighbours=500, shrink=5, similarity=similarity).fit(small.train)
    np.testing.assert_allclose(every_score(model, X), X @ W, atol=1e-4)


def test_pearson_is_refused_and_not_tuned_where_all_values_are_the_same(frame):
    clicks = fs.Split.of(fs.load(frame[["user", "item"]]))
    with pytest.raises(fs.SettingError, match="Use cosine"):
        fs.ItemKNN(similarity="pearson").fit(clicks.train)
    assert "similarity" not in fs.Tuning("knn", clicks).space


def test_truncated_svd_of_zeros(frame):
    model = fs.TruncatedSVD(factors=3).fit(fs.load(frame.assign(rating=0), kind="ratings"))
    assert model.singular_values.tolist() == [0, 0, 0] and model.predict(1, 1) == 0


def test_implicit_als_lowers_its_loss_to_that_of_the_exact_solve(small):
    cg, exact = (
        [
            point.train
            for point in fs.Training(fs.ImplicitALS(factors=9, epochs=15, alpha=0.5, reg=5, solver=solver), small)
            .run()
            .curve
        ]
        for solver in ("cg", "exact")
    )
    assert cg == sorted(cg, reverse=True)
    assert cg[-1] == pytest.approx(exact[-1], rel=0.003)


def test_exact_ease_refuses_a_large_catalogue_before_it_allocates(monkeypatch):
    monkeypatch.setattr(memory, "available", lambda: 16 * 10**9)
    ratings = fs.load(pd.DataFrame({"user": np.arange(100_000) % 500, "item": np.arange(100_000), "plays": 1}))
    tracemalloc.start()
    with pytest.raises(fs.TooLargeError, match=r"100,000 items needs 40\.8 GB.*sparse"):
        fs.EASE(solver="exact").fit(ratings)
    assert tracemalloc.get_traced_memory()[1] < 10**7
    tracemalloc.stop()


def peak_memory(action):
    action()
    tracemalloc.start()
    action()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def test_bayes_needs_no_more_memory_for_more_sweeps(small):
    few, many = (
        peak_memory(lambda n=n: fs.BayesianMF(factors=24, epochs=n).fit(small.train, threads=1)) for n in (60, 400)
    )
    assert many < 1.1 * few


def test_bayes_keeps_the_small_eigenvalues_of_many_like_features():
    rows, rng = 500_000, np.random.default_rng(0)
    features = np.tile(rng.random(12, np.float32), (rows, 1))  # as of items that one user alone has rated
    side = gibbs.Side(CSR.identity(rows), np.zeros((rows, 16), np.float32), features, rng, 4)
    assert np.abs(side.eigenvalues[:-1]).max() < 1e-3 * side.ridge


def test_top_n_never_builds_the_whole_table():
    ratings = fs.load(generate(60_000, 8_000, 6_000))
    model = fs.ImplicitALS(factors=8, epochs=1, reg=10, alpha=1).fit(ratings)
    assert peak_memory(lambda: model.recommend(threads=2)) < ratings.shape[0] * ratings.shape[1] * 4 / 8


@pytest.mark.parametrize("name", ["ials", "funk", "bias", "popular", "mean"])
@pytest.mark.parametrize("options", [{}, {"niche": 0.5}, {"genre": "western"}, {"min_ratings": 60}])
def test_shortlists_change_no_list(name, options, on_demo, monkeypatch):
    pruned = on_demo[name].model.recommend(**options)
    monkeypatch.setattr(top_n, "_MANY_USERS", np.inf)
    whole = on_demo[name].model.recommend(**options)
    np.testing.assert_allclose(pruned["score"], whole["score"], atol=1e-5)
    assert (pruned["item"] == whole["item"]).mean() > 0.999  # BLAS may round a near tie the other way


@pytest.fixture(scope="module")
def on_demo(demo_split):
    names = (name for name in fs.MODELS if name not in ("again", "tower", "content"))
    return {name: fs.Training(fs.create(name), demo_split, watched=False).run() for name in names}


def test_quality_floors_on_the_demo(on_demo):
    rmse = {"bayes": 0.837, "blend": 0.843, "funk": 0.873, "als": 0.873, "bias": 0.885, "svd": 1.01}
    ndcg = {"blend": 0.32, "ease": 0.29, "ials": 0.275, "knn": 0.22, "bpr": 0.20}
    assert {name: on_demo[name].metrics["rmse"] for name in rmse if on_demo[name].metrics["rmse"] > rmse[name]} == {}
    assert {
        name: on_demo[name].metrics["ndcg@10"] for name in ndcg if on_demo[name].metrics["ndcg@10"] < ndcg[name]
    } == {}
    assert 0.3 < on_demo["random"].metrics["lift@10"] < 2


def test_bayes_intervals_cover_nine_in_ten(on_demo, demo_split):
    test = demo_split.test.to_frame()
    with pytest.warns(fs.ColdStartWarning):
        mean, std = on_demo["bayes"].model.predict(test["user"], test["item"], return_std=True)
    assert 0.87 < (abs(test["rating"] - mean) < 1.645 * std).mean() < 0.93
    with pytest.raises(fs.SettingError, match="bayes"):
        on_demo["funk"].model.predict([1], [1], return_std=True)


@pytest.mark.parametrize("name", ["funk", "ials", "bpr", "blend"])
def test_fold_in_reaches_nine_tenths(name, on_demo, demo_split):
    train, test = demo_split.train.to_frame(), demo_split.test.to_frame()
    liked = test.query("user % 3 == 0 and rating >= 4").groupby("user")["item"].agg(set)
    inside = on_demo[name].model
    films = demo_split.train.item_features.frame.assign(item=demo_split.train.items.values)
    others = (fs.load(train.query(f"user % 6 != {left_out}"), items=films) for left_out in (0, 3))
    outside = [fs.create(name, inside.settings).fit(ratings, validate="random") for ratings in others]
    gains = 1 / np.log2(np.arange(10) + 2)

    def ndcg(lists):
        return np.mean(
            [gains[lists(user)["item"].isin(items)].sum() / gains[: len(items)].sum() for user, items in liked.items()]
        )

    with pytest.warns(fs.ColdStartWarning):
        folded = ndcg(
            lambda user: outside[user % 6 // 3].recommend_for(dict(demo_split.train.history(user).to_numpy()))
        )
    assert folded >= 0.9 * ndcg(lambda user: inside.recommend([user]))


def test_damped_counts_beat_the_popular_artists(real_data):
    train, test = fs.load(real_data / "lastfm-2k").split()
    model = fs.ImplicitALS().fit(train)
    ours, popular = (fs.evaluate(one, test) for one in (model, fs.Popular().fit(train)))
    assert model.settings["damping"] == "log"
    assert ours["ndcg@10"] >= 2.7 * popular["ndcg@10"]
    with pytest.raises(fs.DataError, match="nothing for counts"):
        fs.FunkSVD().fit(train)


def test_the_reference_recipe(real_data):
    ratings = fs.load(real_data / "movielens" / "ml-latest-small.zip")
    split = fs.Split.of(ratings)
    textbook = fs.Training(fs.FunkSVD(factors=32, epochs=30, lr=0.01, reg=0.1), split).run()
    assert fs.stats(ratings)["sparsity"] == pytest.approx(0.983, abs=5e-5)
    assert textbook.metrics["rmse_warm"] == pytest.approx(0.855, abs=0.015)
    assert textbook.curve[-1].train == pytest.approx(0.77, abs=0.03)
    assert 740 < textbook.metrics["cold"] < 900

    frame = ratings.to_frame()
    train, test = fs.load(frame[frame["item"].isin(frame["item"].value_counts().index[:321])]).split()
    classic, funk = (fs.evaluate(kind(factors=10).fit(train), test)["rmse"] for kind in (fs.TruncatedSVD, fs.FunkSVD))
    assert (classic, funk) == pytest.approx((0.885, 0.82), abs=0.025)


def test_reg_cures_overfitting(demo_split):
    from factorscope.experiments.training import overfitting_from

    free, held = (fs.Training(fs.FunkSVD(factors=32, epochs=60, reg=reg), demo_split).run() for reg in (0, 0.1))
    assert overfitting_from(free.curve) == min(free.curve, key=lambda point: point.held_out).epoch < 25
    assert overfitting_from(held.curve) is None
    assert free.curve[-1].train < held.curve[-1].train - 0.2
    assert free.metrics["rmse"] > held.metrics["rmse"] + 0.05
