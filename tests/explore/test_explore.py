"""The map, filters, advice, anomalies and prices."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import factorscope as fs
from factorscope.dataset.statistics import Portrait


@pytest.fixture(scope="module")
def model(demo_split):
    return fs.ImplicitALS(factors=32, epochs=8, alpha=0.5, reg=25).fit(demo_split.train)


def test_the_map_is_the_pca_of_unit_vectors(model):
    from sklearn.decomposition import PCA

    projection = fs.project(model)
    vectors = fs.factors(model).set_index("item").filter(like="f").loc[projection.items].to_numpy()
    pca = PCA(3, svd_solver="full")
    twin = pca.fit_transform(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
    table = projection.to_frame((1, 3))
    np.testing.assert_allclose(abs(table[["x", "y"]]), abs(twin[:, [0, 2]]), atol=1e-3)
    np.testing.assert_allclose(projection.explained[:3], pca.explained_variance_ratio_, rtol=1e-3)
    assert len(table) == 400
    assert table["ratings"].is_monotonic_decreasing
    assert projection.ends(1)[0]["item"][0] == table["item"][table["x"].idxmin()]
    assert projection.agreement[0] > 1.5 * projection.agreement[1]


def test_the_map_does_not_flip_between_epochs(demo_split):
    model, maps = fs.ImplicitALS(factors=32, epochs=12, alpha=0.5, reg=25), [None]
    for _ in model.fitting(demo_split.train):
        maps.append(fs.project(model, like=maps[-1]))
        alone = fs.project(model)
    for before, after in pairwise(maps[4:]):
        assert ((before.points * after.points).sum(axis=0)[:2] > 0).all()
    np.testing.assert_allclose(abs(alone.points), abs(maps[-1].points))


def test_without_genres_the_map_has_clusters(small):
    projection = fs.project(fs.ALS(factors=1).fit(small.train), include=[3])
    assert projection.to_frame()["group"].str.startswith("cluster").all()
    assert projection.agreement is None


def test_exported_factors_give_the_scores(small):
    model = fs.FunkSVD(factors=5).fit(small.train)
    user, item = fs.factors(model, "users").iloc[0], fs.factors(model, "items").iloc[0]
    score = small.train.scale.mean + user["bias"] + item["bias"] + user.filter(like="f") @ item.filter(like="f")
    assert model.predict(user["user"], item["item"]) == pytest.approx(score, abs=1e-4)


def test_filters_take_the_best_that_pass(model, demo_split):
    everything = demo_split.train.titled(model.recommend([15], 10_000))
    wanted = everything[
        everything["genres"].str.contains("Horror", na=False) & everything["year"].between(1980, 1989).fillna(False)
    ]
    assert model.recommend([15], genre="horror", years=(1980, 1989))["item"].tolist() == wanted["item"].tolist()[:10]
    assert model.recommend([15], years=(3000, None)).empty
    with pytest.raises(fs.SettingError, match="Horror"):
        model.recommend([15], genre="Horrid")


def test_the_dial_trades_ndcg_for_coverage(model, demo_split):
    costs = fs.dial(model, demo_split.test).set_index("niche")
    assert costs["coverage"].is_monotonic_increasing
    assert costs.loc[1, "ndcg"] < costs.loc[0, "ndcg"] > costs.loc[-1, "ndcg"]
    assert costs.loc[0.5, "ndcg"] == pytest.approx(fs.evaluate(model, demo_split.test, niche=0.5)["ndcg@10"])


def test_a_dislike_can_be_kept_from_a_ranking_model(model):
    mine, sequel = {1: 5, 5349: 0.5, 260: 0.5}, 1196
    assert sequel in model.recommend_for(mine)["item"].tolist()
    careful = model.recommend_for(mine, 10_000, skip_dislikes=True)["item"].tolist()
    assert careful == [item for item in model.recommend_for({1: 5}, 10_000)["item"] if item not in mine]


def test_suggestions_are_well_known_and_not_all_alike(model, demo_split):
    first = fs.worth_rating(model, n=10)
    assert first["ratings"].min() > 70
    assert len({260, 1196, 1210} & set(first["item"])) <= 1
    assert not set(first["item"]) & set(fs.worth_rating(model, first["item"].astype(str))["item"])


def test_a_planted_anomaly_comes_first():
    rng = np.random.default_rng(0)
    table = (3 + rng.normal(0, 0.5, (80, 2)) @ rng.normal(0, 0.7, (2, 40))).clip(1, 5)
    user, item = np.unravel_index(table.argmax(), table.shape)
    table[user, item] = 1
    frame = pd.DataFrame([(u, i, table[u, i]) for u, i in np.ndindex(table.shape)], columns=["user", "item", "rating"])
    worst = fs.anomalies(fs.load(frame), rank=2).iloc[0]
    assert (worst["user"], worst["item"]) == (user, item)
    assert worst["expected"] + worst["residual"] == pytest.approx(1)


def test_the_market(real_data):
    returns = fs.load(real_data / "stocks")
    market, worst = fs.Market.of(returns), fs.anomalies(returns).iloc[0]
    assert (market.components["variance"][0], market.correlation) == pytest.approx((0.316, 0.979), abs=5e-4)
    assert market.components["test_error"].is_monotonic_decreasing
    assert (worst["user"], worst["item"]) == ("2000-09-29", "AAPL")


def test_prices_with_holes_are_split_by_time_and_scored_on_new_days():
    rng = np.random.default_rng(0)
    returns = rng.normal(0, 0.02, (400, 1)) + rng.normal(0, 0.005, (400, 10))
    prices = pd.DataFrame(
        100 * np.cumprod(1 + returns, axis=0), pd.date_range("2020-01-01", periods=400, name="date"), list("ABCDEFGHIJ")
    )
    ratings = fs.load(prices.mask(rng.random(prices.shape) < 0.03))
    train, test = ratings.split()
    assert train.to_frame()["user"].max() < test.to_frame()["user"].min()
    assert fs.Market.of(ratings).correlation > 0.99
    assert (
        fs.evaluate(fs.ALS(factors=2).fit(train), test)["rmse"] < 0.5 * fs.evaluate(fs.Mean().fit(train), test)["rmse"]
    )


def test_the_portrait_of_the_demo(demo):
    portrait, frame = Portrait.of(demo), demo.to_frame()
    assert portrait.histogram == {f"{stars:g}": count for stars, count in frame["rating"].value_counts().items()}
    assert portrait.density(1, 1) == [[pytest.approx(1 - portrait.stats["sparsity"])]]
    assert portrait.density(8, 20)[0][0] > 20 * portrait.density(8, 20)[-1][-1]
    assert (portrait.stats["ratings"], portrait.stats["users"], portrait.stats["items"]) == (100_004, 671, 9_066)
    assert demo.titled(frame)["title"].isna().sum() == 7


def test_a_held_out_namesake_keeps_a_title_in_doubt(demo_split, tmp_path):
    (path := tmp_path / "mine.csv").write_text("title,rating\nRollerball,5\nRollerball (1975),4\nRollerball (2002),1\n")
    history = fs.read_history(path, demo_split.train, fs.Titles(demo_split.train, demo_split.test))
    assert list(history.ratings.values()) == [1]
    assert history.unmatched[0] == "Rollerball" and "no training ratings" in history.unmatched[1]
