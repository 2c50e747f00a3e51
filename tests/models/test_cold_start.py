"""New items and new users, on data in which features decide who takes and likes what."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import factorscope as fs
from factorscope.compute.ridge import Ridge
from factorscope.models import content

FACTOR_MODELS = {"funk": {}, "als": {}, "svd": {}, "bayes": {"epochs": 30}, "ials": {"factors": 8}, "bpr": {}}


@pytest.fixture(scope="module")
def shop():
    """Users of a region mostly take the items of its aisle, and rate them higher. Colours and signs mean nothing."""
    rng = np.random.default_rng(0)
    aisle, region = np.arange(200) % 4, np.arange(300) % 4
    match = region[:, None] == aisle
    users, items = np.nonzero(rng.random(match.shape) < np.where(match, 0.4, 0.06))
    stars = np.clip(np.round(2 + 2.5 * match[users, items] + rng.normal(0, 0.5, len(users))), 1, 5)
    return fs.load(
        pd.DataFrame({"user": users, "item": items, "rating": stars}),
        items=pd.DataFrame({"item": range(200), "aisle_id": aisle, "colour": rng.choice(list("abcde"), 200)}),
        users=pd.DataFrame({"user": range(300), "region_id": region, "sign": rng.choice(list("abcde"), 300)}),
    )


@pytest.fixture(scope="module")
def new_items(shop):
    return fs.Split.of(shop, by="new-items")


def test_ridge_matches_the_normal_equations_and_shrinks_away_noise():
    rng = np.random.default_rng(0)
    F, confidence = (rng.random((400, 20)) < 0.3).astype(np.float32), rng.uniform(0.5, 1.5, 400)
    Y = 3 + F[:, :10] @ rng.normal(size=(10, 4)) + rng.normal(size=(400, 4))
    ridge = Ridge.of(sparse.csr_array(F), confidence)
    penalties = ridge.penalties(Y, np.arange(20) // 10)
    assert 0.5 < penalties[0] < 2 and penalties[-1] > 100  # the true ones are 1 and infinity
    X = np.column_stack([F, np.ones(400)])
    expected = np.linalg.solve(X.T * ridge.confidence @ X + np.diag([*penalties, 0]), X.T * ridge.confidence @ Y)
    np.testing.assert_allclose(np.vstack(ridge.fit(Y, penalties)), expected, atol=0.02)


@pytest.mark.parametrize("name", [*FACTOR_MODELS, "content"])
def test_a_new_item_lands_among_its_kind(name, new_items):
    model = fs.create(name, FACTOR_MODELS.get(name)).fit(new_items.train)
    new = new_items.test.to_frame()["item"].unique()
    near = model.similar(new, 5, min_ratings=0)
    assert near["estimate"].all() and (near["item"] % 4 == near["similar_to"] % 4).mean() > 0.9
    lists = model.recommend(n=3, only=new)
    assert (lists["item"] % 4 == lists["user"] % 4).mean() > 0.9
    with pytest.warns(fs.ColdStartWarning, match="estimate"):
        assert model.predict_frame(0, new)["estimate"].all()
    assert model.explain(0, lists["item"][0]).score == pytest.approx(lists["score"][0], abs=1e-4)


def test_bayes_beats_the_bias_baseline_on_new_items_and_is_less_sure_of_them(new_items):
    model = fs.BayesianMF(epochs=30).fit(new_items.train)
    bayes, bias = (fs.evaluate(one, new_items.test)["rmse"] for one in (model, fs.Bias().fit(new_items.train)))
    assert bayes < 0.7 * bias
    with pytest.warns(fs.ColdStartWarning):
        known, new = model.predict(0, new_items.train.items.values[[0, -1]], return_std=True)[1]
    assert new > known


def test_features_in_the_priors_help_bayes_where_ratings_are_few(shop):
    train, test = shop.split(0.85)
    plain = replace(train, item_features=None, user_features=None)
    errors = [fs.evaluate(fs.BayesianMF(epochs=60).fit(one), test)["rmse"] for one in (train, plain)]
    assert errors[0] < 0.9 * errors[1]


def test_content_explains_by_features_and_by_items_and_survives_saving(new_items, tmp_path):
    model, item = fs.Content().fit(new_items.train), int(new_items.train.items.values[-1])
    why = model.explain(item % 4, item)
    assert why.exact and why.because["item"][0] % 4 == item % 4
    assert f"aisle_id: {item % 4}" in list(why.features)[:2]
    assert [sum(why.features.values()), why.because["effect"].sum()] == pytest.approx([why.score] * 2, abs=1e-4)
    model.save(tmp_path / "model")
    pd.testing.assert_frame_equal(fs.load_model(tmp_path / "model").recommend(n=200), lists := model.recommend(n=200))
    assert item in set(lists["item"])


def test_content_is_close_to_exact_when_most_features_are_in_the_tail(shop, monkeypatch):
    words = [" ".join(f"w{n}" for n in row) for row in np.random.default_rng(0).integers(600, size=(200, 8))]
    train = fs.load(shop, items=pd.DataFrame({"item": range(200), "blurb": words}))
    exact = fs.Content().fit(train).predict(0, range(200))
    monkeypatch.setattr(content, "_HEAD", 40)
    assert 0.99 < np.corrcoef(fs.Content().fit(train).predict(0, range(200)), exact)[0, 1] < 1


def test_content_needs_features(small):
    with pytest.raises(fs.DataError, match="--items"):
        fs.Content().fit(small.train)


@pytest.mark.parametrize(("columns", "least"), [(["region_id", "sign"], 2), (["sign"], 0.95)])
def test_new_users_gain_from_attributes_that_carry_signal_and_lose_nothing_by_others(shop, columns, least):
    kinds = {name: "category" if name in columns else "unused" for name in shop.user_features.kinds}
    train, test = replace(shop, user_features=replace(shop.user_features, kinds=kinds)).split(by="new-users")
    model = fs.ItemKNN().fit(train)
    ours, popular = (fs.evaluate(one, test)["ndcg@10"] for one in (model, fs.Popular().fit(train)))
    assert ours >= least * popular
    assert set(model.recommend(train.users.values[-1:])["basis"]) == {"attributes"}


@pytest.mark.parametrize(("side", "metric"), [("item", "recall@10"), ("user", "ndcg@10")])
def test_the_breakdown_has_a_row_for_those_with_no_training_events(shop, side, metric):
    train, test = shop.split(by=f"new-{side}s")
    rows = fs.Evaluation(fs.Content().fit(train), test).breakdown().query("by == @side")
    assert rows[["ratings", "rows"]].to_numpy().tolist() == [["0", len(test)]] and rows[metric].item() > 0.2
