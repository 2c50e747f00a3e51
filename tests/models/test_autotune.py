"""Unset settings follow the data, and nothing else."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import factorscope as fs
from factorscope.models.base.autotune import with_starting_settings
from tests.benchmarks.synthetic import generate

STARS = ["funk", "als", "svd", "bayes", "bias"]


def metrics(name, frame):
    train, test = fs.load(frame).split()
    return fs.evaluate(fs.create(name).fit(train), test)


@pytest.mark.parametrize("name", [*STARS, "ials", "bpr", "knn", "ease", "blend"])
def test_the_scale_does_not_matter(name, frame):
    plain = metrics(name, frame)
    for stretch, shift in ((0.2, 0), (132, 0), (20 / 4.5, -10 - 10 / 4.5)):
        moved = metrics(name, frame.assign(rating=frame["rating"] * stretch + shift))
        assert moved.get("rmse", 0) / stretch == pytest.approx(plain.get("rmse", 0), rel=0.01)
        assert name in STARS or moved["ndcg@10"] == pytest.approx(plain["ndcg@10"], rel=0.01)


@pytest.mark.parametrize("name", ["funk", "als", "bayes"])
def test_dense_data_with_a_hundred_items(name):
    rng = np.random.default_rng(0)
    table = rng.normal(size=(800, 4)) @ rng.normal(size=(4, 100)) * 1.5 + rng.normal(0, 2, (800, 100))
    users, items = np.nonzero(rng.random(table.shape) < 0.7)
    frame = pd.DataFrame({"user": users, "item": items, "rating": table[users, items].clip(-10, 10).round(2)})
    assert metrics(name, frame)["rmse"] < 1.12 * 2  # the noise is 2, and biases alone leave 3.6


@pytest.mark.parametrize("name", ["funk", "als", "bayes"])
def test_data_where_most_users_have_one_rating(name):
    frame = generate(20_000, 60_000, 1_500, user_tail=1.2)
    assert (frame["user"].value_counts() == 1).mean() > 0.6
    assert metrics(name, frame)["rmse"] < 1.015 * metrics("bias", frame)["rmse"]


def strong_tastes(users, items, density, seed):
    """No biases and no bestsellers: all that there is to learn is in three factors."""
    rng = np.random.default_rng(seed)
    taste = rng.normal(size=(users, 3)) @ rng.normal(size=(3, items)) / 1.7
    who, what = np.nonzero(rng.random(taste.shape) < density * np.exp(0.6 * taste))
    stars = np.clip(np.round(3 + taste[who, what] + rng.normal(0, 0.5, len(who))), 1, 5)
    return pd.DataFrame({"user": who, "item": what, "rating": stars})


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", ["funk", "als", "bayes"])
@pytest.mark.parametrize("shape", [(150, 80, 0.2), (500, 200, 0.08), (3_000, 800, 0.03)])
def test_the_search_waits_for_the_factors_to_grow(name, shape, seed):
    frame = strong_tastes(*shape, seed)
    assert metrics(name, frame)["rmse"] < 0.92 * metrics("bias", frame)["rmse"]


@pytest.mark.parametrize("shape", [(60, 40, 0.25), (100, 200, 0.08), (300, 100, 0.08)])
def test_implicit_als_does_not_fade_away_on_a_small_table(shape):
    for seed in range(5):
        model = fs.ImplicitALS().fit(fs.load(strong_tastes(*shape, seed)[["user", "item"]]))
        assert model.recommend()["score"].max() > 0.05


@pytest.fixture(scope="module")
def thin():
    """5,000 users with one rating and 600 with three. Popularity is all there is to learn."""
    rng, chances = np.random.default_rng(0), 1 / np.arange(1, 401)
    users = np.append(np.arange(5_000), np.repeat(np.arange(5_000, 5_600), 3))
    items = rng.choice(400, len(users), p=chances / chances.sum())
    return pd.DataFrame({"user": users, "item": items, "rating": rng.integers(1, 6, len(users))})


@pytest.mark.parametrize(("name", "share"), [("blend", 0.97), ("bpr", 0.9), ("ials", 0.85)])
def test_lists_where_most_users_have_one_rating(name, share, thin):
    assert metrics(name, thin)["ndcg@10"] > share * metrics("popular", thin)["ndcg@10"]


def test_implicit_als_lists_the_most_rated_for_someone_it_learnt_nothing_of(thin):
    loner = pd.DataFrame({"user": [-1], "item": [-1], "rating": [5]})
    ratings = fs.load(pd.concat([thin, loner]))
    model, most_rated = fs.ImplicitALS().fit(ratings), fs.Popular().fit(ratings).recommend(-1)["item"].tolist()
    assert model.recommend(-1)["item"].tolist() == model.recommend_for({-1: 5})["item"].tolist() == most_rated
    assert np.isfinite(fs.project(model).points).all()


@pytest.mark.parametrize("reg", [500, 1e6])
def test_implicit_als_lists_the_most_rated_once_reg_has_wiped_it_out(thin, reg):
    ratings = fs.load(thin)
    model, popular = fs.ImplicitALS(reg=reg).fit(ratings), fs.Popular().fit(ratings)
    assert model.recommend()["item"].equals(popular.recommend()["item"])
    assert np.isfinite(fs.project(model).points).all() and np.isfinite(model.similar(1).iloc[:, -1]).all()


@pytest.mark.parametrize("name", ["funk", "als", "ials", "bpr"])
def test_the_search_runs_at_most_nine_fits_of_epochs(name, demo_split):
    steps = []
    fs.create(name).fit(demo_split.train, progress=steps.append)
    choosing = [step.share for step in steps if step.phase == "choosing"]
    assert 0 < len(choosing) <= 9 * steps[-1].epochs
    assert all(0 <= share <= 1 for share in choosing)


def test_the_held_out_rows_steer_nothing(small):
    from dataclasses import replace

    upside_down = replace(
        small, test=replace(small.test, events=replace(small.test.events, values=5.5 - small.test.events.values))
    )
    honest, fooled = (fs.Training(fs.FunkSVD(), split).run() for split in (small, upside_down))
    assert honest.model.settings == fooled.model.settings
    assert [point.train for point in honest.curve] == [point.train for point in fooled.curve]
    assert fooled.metrics["rmse"] > honest.metrics["rmse"]


def test_implicit_als_starts_near_its_best_reg_on_a_large_matrix():
    train, validation = fs.load(generate(1_000_000, 4_000, 2_000)).split()
    start = with_starting_settings(fs.ImplicitALS(factors=48, epochs=4), train)
    ndcgs = [fs.evaluate(replace(start, reg=start.reg * n).fit(train), validation)["ndcg@10"] for n in (1, 2, 4)]
    assert ndcgs[0] > 0.9 * max(ndcgs)
