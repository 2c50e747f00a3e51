"""Ranking metrics of given lists, with repeats, with histories and on new ids."""

import json
import os
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest

import factorscope as fs
from factorscope.evaluation.significance import intervals
from factorscope.evaluation.split import few_users_caution

RANX = """import json, sys, ranx
qrels, run, names = json.load(sys.stdin)
print(json.dumps(ranx.evaluate(ranx.Qrels(qrels), ranx.Run(run), names)))"""


@pytest.fixture(scope="module")
def model(small):
    return fs.ItemKNN(neighbours=30, shrink=10).fit(small.train)


def test_against_ranx(model, small, tmp_path):
    liked, lists = small.test.to_frame().query("rating >= 4"), model.recommend(n=20)
    qrels = {str(user): dict.fromkeys(map(str, rows["item"]), 1) for user, rows in liked.groupby("user")}
    run = {
        str(user): dict(zip(map(str, rows["item"]), 100 - rows["rank"], strict=True))
        for user, rows in lists.groupby("user")
    }
    theirs = {"hit": "hit_rate", "mrr": "mrr", "ndcg": "ndcg", "precision": "precision", "recall": "recall"}
    names = {f"{ours}@{k}": f"{name}@{k}" for ours, name in theirs.items() for k in (1, 5, 20)}
    asked = json.dumps([qrels, {user: run[user] for user in qrels}, list(names.values())])
    # Uncompiled, ranx answers in a second; and it writes to the home folder as it is imported.
    env = os.environ | {"NUMBA_DISABLE_JIT": "1", "HOME": str(tmp_path)}
    expected = json.loads(subprocess.check_output([sys.executable, "-c", RANX], input=asked, env=env, text=True))
    ours = fs.evaluate(model, small.test, k=[1, 5, 20])
    assert {name: ours[name] for name in names} == pytest.approx({name: expected[names[name]] for name in names})


def test_given_lists_get_the_metrics_of_the_model_that_made_them(model, small):
    lists, own = model.recommend(n=20), fs.evaluate(model, small.test, k=[5, 20])
    renamed = lists.rename(columns={"user": "User_ID", "item": "item_id"}).astype({"item_id": str})
    by_score = lists.assign(score=-lists["rank"]).drop(columns="rank")
    for frame in (lists.sample(frac=1, random_state=0), renamed, by_score[::-1], lists[["user", "item"]]):
        assert fs.evaluate(frame, small.test, train=small.train, k=[5, 20]) == pytest.approx(own)


def test_a_missing_user_an_unknown_item_and_a_second_mention_are_misses():
    train, test = (fs.load(pd.DataFrame({"user": [1, 2], "item": items})) for items in (["a", "b"], ["c", "c"]))
    lists = pd.DataFrame({"user": 1, "item": ["nothing", "c", "c"]})
    found = fs.evaluate(lists, test, train=train, k=3)
    assert (found["precision@3"], found["mrr@3"], found["hit@3"]) == pytest.approx((1 / 6, 1 / 4, 1 / 2))
    with pytest.raises(fs.DataError, match="not row numbers"):
        fs.evaluate(lists.assign(item=0), test, train=train)
    with pytest.raises(fs.SettingError, match="train="):
        fs.evaluate(lists, test)


def test_the_next_item_protocol(frame):
    history, test = fs.load(frame, kind="counts").split(by="last")
    model = fs.ItemKNN().fit(history.split(by="last")[0])
    by_hand = model.recommend(history=history).merge(test.to_frame(), on=["user", "item"])
    found = fs.evaluate(model, test, history=history)
    assert found["hit@10"] == pytest.approx(len(by_hand) / test.shape[0])
    assert found["ndcg@10"] != fs.evaluate(model, test)["ndcg@10"]


@pytest.fixture(scope="module")
def shop():
    """Each customer keeps buying four favourites, and from day 80 everyone buys item 99."""
    rng = np.random.default_rng(0)
    users, days = rng.integers(60, size=4000), rng.integers(100, size=4000)
    items = np.where((days >= 80) & (rng.random(4000) < 0.3), 99, (users * 7 + rng.integers(4, size=4000) * 11) % 90)
    return pd.DataFrame({"user": users, "item": items, "time": 10**9 + 86_400 * days + rng.integers(9999, size=4000)})


def test_repeats_are_listed_scored_and_no_leak(shop):
    split = fs.Split.of(fs.load(shop, repeats=True), 0.1)
    with warnings.catch_warnings(action="error"):
        found = fs.compare(split, ["knn"], k=5).set_index("model")
    assert list(found.index) == ["knn", "mean", "popular", "trending", "again"]
    assert found.loc["again", "recall@5"] == 1 > found.loc["trending", "recall@5"]
    assert found.loc["mean"].filter(like="@").isna().all()
    with pytest.warns(fs.LeakWarning):
        fs.evaluate(fs.Popular().fit(fs.load(shop, repeats=True)), split.test)


def test_buy_again_against_pandas(shop):
    log = fs.load(shop, repeats=True)
    model, theirs = fs.BuyAgain(half_life=20, trend_half_life=2).fit(log), shop[shop["user"] == 5]
    weights = (0.5 ** ((shop["time"].max() - theirs["time"]) / 86_400 / 20)).groupby(theirs["item"]).sum()
    lists = model.recommend(5, 8)
    assert lists["item"].tolist()[:5] == weights.sort_values(ascending=False).index.tolist()
    assert lists["score"][:5].tolist() == pytest.approx((1 + weights.sort_values(ascending=False)).tolist())
    rest = fs.Trending(half_life=2).fit(log).recommend(5, 3, include_seen=False)
    assert lists["item"].tolist()[5:] == rest["item"].tolist()
    assert model.recommend(5, 8, history=log).equals(lists)
    assert model.explain(5, 99).because["effect"].sum() == pytest.approx(1 + weights[99])
    with pytest.raises(fs.DataError, match="--repeats"):
        fs.BuyAgain().fit(fs.load(shop))


def test_the_half_life_is_short_where_tastes_move_and_long_where_they_do_not():
    rng = np.random.default_rng(0)
    days, ranks = rng.random(30_000) * 200, rng.geometric(0.05, 30_000)
    frame = pd.DataFrame({"user": rng.integers(3000, size=30_000), "time": 10**9 + (86_400 * days).astype(int)})
    moving, still = (
        fs.Trending().fit(fs.load(frame.assign(item=item))) for item in (days.astype(int) - ranks + 999, ranks)
    )
    assert moving.settings["half_life"] < 5 < still.settings["half_life"]


def test_new_users_are_evaluated_in_their_own_split_and_in_the_breakdown(frame):
    split = fs.Split.of(fs.load(frame), by="new-users")
    card = fs.Evaluation(fs.Popular().fit(split.train), split.test)
    assert card.metrics["users_judged"] == split.test.to_frame().query("rating >= 4")["user"].nunique()
    assert "only 30 users" in few_users_caution(card.metrics, split.by)
    both = fs.Evaluation(
        card.fitted, fs.load(pd.concat([split.test.to_frame(), frame.head(1).assign(item=777, rating=5)]))
    )
    row = both.breakdown().query("by == 'user' and ratings == '0'")
    assert row["ndcg@10"].item() == pytest.approx(card.metrics["ndcg@10"], abs=0.02)


def test_unknown_users_in_a_batch_are_marked(model, small):
    lists = model.recommend([1, "nobody", 1], 3, unknown="popular", exclude=small.train.to_frame()["item"].mode())
    assert lists["basis"].tolist() == ["history"] * 3 + ["popular"] * 3 + ["history"] * 3
    assert lists["score"][3:6].tolist() == small.train.to_frame()["item"].value_counts().iloc[1:4].tolist()


def test_every_items_neighbours(model, small):
    for one in (model, fs.ALS(factors=4, epochs=2, reg=0.1).fit(small.train)):
        every = one.similar(None, 3)
        assert every["similar_to"].nunique() == small.train.shape[1]
        assert every.query("similar_to == 9")["item"].tolist() == one.similar(9, 3)["item"].tolist()


def test_an_interval_is_about_two_standard_errors_wide(model, small):
    card = fs.Evaluation(model, small.test)
    (low, high), values = intervals(card)["ndcg@10"], card.by_user()["ndcg@10"].dropna()
    assert low < card.metrics["ndcg@10"] < high
    assert (high - low) / 2 == pytest.approx(1.96 * values.sem(), rel=0.1)
