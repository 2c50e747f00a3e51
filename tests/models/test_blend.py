"""Blend's two stages, and what it learns from data whose rule is known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import factorscope as fs
from factorscope.compute.pool import Pool
from factorscope.evaluation import report
from factorscope.models.blend import retrieval, signals
from factorscope.models.blend.ranker import Examples, Ranker
from tests.benchmarks.synthetic import generate

DAY = 86_400


def finished(work):
    try:
        while True:
            next(work)
    except StopIteration as end:
        return end.value


def ndcg(model, test, **options):
    return fs.evaluate(model, test, **options)["ndcg@10"]


@pytest.fixture(scope="module")
def wide():
    """Many more items than candidates."""
    return fs.Blend(factors=8, liking=0).fit(fs.load(generate(20_000, 400, 1_500), kind="counts"), validate="random")


def test_the_candidates_hold_nearly_all_of_the_best_items_and_have_the_same_scores(wide):
    users = wide.fitted.train.users.values[:40]
    short, whole = wide.recommend(users), wide.recommend(users, n=1_500)
    both = short.merge(whole, on=["user", "item"])
    np.testing.assert_allclose(both["score_x"], both["score_y"], atol=1e-4)
    np.testing.assert_allclose(wide.predict(short["user"], short["item"]), short["score"], atol=1e-4)
    assert (both["rank_y"] <= 10).mean() > 0.9


def test_lists_are_full_among_items_that_no_signal_would_propose(wide):
    train = wide.fitted.train
    rare = train.items.values[np.argsort(train.item_counts)[:200]]
    lists = wide.recommend(only=rare)
    assert (lists.groupby("user").size() == 10).all()
    assert lists["item"].isin(rare).all()
    assert lists.merge(train.to_frame(), on=["user", "item"]).empty


def test_on_a_large_catalogue_no_signal_scores_every_item(monkeypatch):
    monkeypatch.setattr(retrieval, "FULL_SCAN", 200)
    monkeypatch.setattr(retrieval, "_POPULAR_SCAN", 100)
    train = fs.load(generate(8_000, 300, 900), kind="counts").split()[0]
    model = fs.Blend(factors=8, ease=0).fit(train)
    assert len(train.items) > train.shape[1]
    widths = []
    for kind in {type(column) for column in model.fitted.scorer.columns}:
        monkeypatch.setattr(kind, "table", lambda s, users, f=kind.table: widths.append(s.width) or f(s, users))
    assert len(model.recommend()) == len(model.recommend(only=train.items.values)) == 10 * train.shape[0]
    assert set(widths) == {100}


def test_the_ranker_finds_the_rule_behind_the_hits():
    rng = np.random.default_rng(0)
    values, context = rng.lognormal(size=(3, 2_000, 30)).astype(np.float32), rng.choice([0, 1], (2_000, 1))
    logits = np.where(context, 2 * np.log(values[0]), -2 * np.log(values[1]))  # the third column is noise
    hits = (drawn := logits + rng.gumbel(size=logits.shape)) == drawn.max(axis=1, keepdims=True)
    examples = Examples(values, context.astype(np.float32), np.ones_like(hits), hits, np.ones(len(hits), np.float32))
    with Pool(1) as pool:
        ranker = finished(Ranker.untrained(examples, [1, 1, 1], []).fitted(examples, pool))
    scores = ranker.scores(examples.values, examples.context)
    assert (scores.argmax(axis=1) == logits.argmax(axis=1)).mean() > 0.75
    np.testing.assert_allclose(ranker.contributions(examples.values, examples.context).sum(axis=0), scores, atol=1e-4)
    assert abs(ranker.variance_parts(examples)[2]) < 0.02 * ranker.variance_parts(examples).sum()


def fashions():
    """Items come out all the time, and each is in fashion for a few days."""
    rng = np.random.default_rng(0)
    days = rng.uniform(0, 100, 8_000)
    items = np.maximum(days // 2 * 8 - rng.exponential(25, len(days)), 0).astype(int)
    return pd.DataFrame({"user": rng.integers(800, size=len(days)), "item": items, "time": 1e9 + days * DAY // 1})


def test_it_follows_trends_when_it_is_asked_about_later_events_and_says_so():
    train, test = fs.load(fashions()).split(0.1, by="time")
    model, for_holes = (fs.Blend(factors=8).fit(train, validate=by) for by in (None, "random"))
    assert ndcg(model, test) > max(0.9 * ndcg(fs.Trending().fit(train), test), 2 * ndcg(for_holes, test))
    assert next(iter(model.signal_shares)) == "trend"
    assert "trend" not in for_holes.signal_shares
    assert sum(model.signal_shares.values()) == pytest.approx(1)
    assert model.recommend_for({})["item"].min() > 300
    assert fs.Popular().fit(train).signal_shares == {}


def sagas():
    """Everyone takes 6 of 100 trilogies, each in one go, and has begun a seventh."""
    rng = np.random.default_rng(0)
    items = np.concatenate(
        [(3 * rng.permutation(100)[:7, None] + np.arange(3)).ravel()[: 19 + u % 3] for u in range(210)]
    )
    users = np.repeat(np.arange(210), 19 + np.arange(210) % 3)
    return pd.DataFrame({"user": users, "item": items, "time": 10**9 + np.arange(len(items))})


def test_it_learns_what_comes_next_and_goes_by_the_order_of_a_new_history():
    model = fs.Blend(factors=8).fit(fs.load(sagas()), validate="last")
    assert model.recommend_for({30: 1, 60: 1}, 1)["item"].tolist() == [61]
    assert model.recommend_for({60: 1, 30: 1}, 1)["item"].tolist() == [31]
    assert model.explain_for({30: 1, 60: 1}, 61).because["item"][0] == 60


def groceries():
    """Everyone shops daily, and buys each of their 30 items every few days, at a pace of its own."""
    rng, rows = np.random.default_rng(0), []
    for user in range(60):
        for item, gap in zip(rng.permutation(200)[:30], rng.integers(8, 14, 30), strict=True):
            rows += [(user, item, 10**9 + day * DAY) for day in range(rng.integers(gap), 50, gap)]
    return pd.DataFrame(rows, columns=["user", "item", "time"])


def test_it_learns_the_rhythm_of_repeats():
    train, test = fs.load(groceries(), repeats=True).split(0.1, by="time")
    model = fs.Blend(factors=8).fit(train)
    assert ndcg(model, test) > max(0.8, 1.3 * ndcg(fs.BuyAgain().fit(train), test))
    assert next(iter(model.signal_shares)) == "repeats"
    pd.testing.assert_frame_equal(model.recommend([3], history=train), model.recommend([3]), atol=1e-3)
    fresh = model.recommend(include_seen=False)
    assert len(fresh) == 600
    assert fresh.merge(train.to_frame(), on=["user", "item"]).empty


def test_a_saved_blend_keeps_the_question_that_it_was_fitted_for(small, tmp_path):
    model = fs.Blend(factors=8).fit(small.train, validate="time")
    model.save(tmp_path / "model")
    loaded = fs.load_model(tmp_path / "model", small.train)
    assert loaded.signal_shares == model.signal_shares
    pd.testing.assert_frame_equal(loaded.recommend_for({3: 5, 9: 4}), model.recommend_for({3: 5, 9: 4}))


def test_an_explanation_splits_the_score_by_signal_and_a_weight_scales_its_part(small):
    model = fs.Blend(factors=8).fit(small.train)
    why, doubled = model.explain(7, 3), replace(model, ease=2).fit(small.train).explain(7, 3)
    assert why.signals.keys() == model.signal_shares.keys()
    assert sum(why.signals.values()) == pytest.approx(why.score, abs=1e-4)
    assert doubled.signals == pytest.approx(why.signals | {"ease": 2 * why.signals["ease"]}, abs=1e-4)


def test_the_ratings_and_the_map_do_not_need_their_signals_weights(small):
    model = fs.Blend(factors=8, ials=0, liking=0).fit(small.train)
    assert not {"ials", "liking"} & model.signal_shares.keys()
    bayes = fs.BayesianMF().fit(small.train)
    np.testing.assert_array_equal(*(one.predict([1, 2], [3, 4], return_std=True) for one in (model, bayes)))
    assert len(model.similar(3)) == 10


@pytest.mark.parametrize("in_order", [False, True])
def test_adjacent_is_its_formula(in_order):
    frame = generate(2_000, 50, 90, user_tail=0.5).assign(time=lambda f: f["time"] // 3e7 * 3e7)
    ratings = fs.load(frame)
    sums = np.zeros((ratings.shape[1],) * 2)
    for _, own in frame.groupby("user"):
        codes, ranks = ratings.items.find(own["item"]), own["time"].rank().to_numpy()
        after, tied = ranks - ranks[:, None], own.groupby("time")["time"].transform("size").to_numpy()
        near = (abs(after) <= 16) & ((after >= 0) | (not in_order)) & ~np.eye(len(own), dtype=bool)
        sums[np.ix_(codes, codes)] += near / np.where(after == 0, (tied + 1) / 3, abs(after))
    with Pool(1) as pool:
        W = finished(signals.Adjacent(in_order).learn(ratings, pool))[0].W.to_scipy(len(sums)).toarray()
    np.testing.assert_allclose(W, (sums / (ratings.item_counts[:, None] + 10)) ** 1.5, rtol=1e-4, atol=1e-7)


def test_counts_of_any_size(frame):
    tiny = fs.load(frame.assign(rating=frame["rating"] * 1e-6), kind="counts")
    assert np.isfinite(fs.Blend(factors=8).fit(tiny).recommend()["score"]).all()


@pytest.mark.parametrize("settings", [{"alpha": 1e4, "reg": 1e6}, {"alpha": 0, "reg": 1e-6}])
def test_settings_at_their_limits(small, settings):
    assert np.isfinite(fs.Blend(factors=8, **settings).fit(small.train).recommend()["score"]).all()


def test_weights_that_could_do_nothing_are_refused(frame):
    timeless = fs.load(frame.drop(columns="time"), kind="counts")
    used = fs.Blend(factors=8).fit(timeless).signal_shares
    for name, need in {"trend": "times", "adjacent": "times", "repeats": "repeats", "liking": "stars"}.items():
        assert name not in used
        with pytest.raises(fs.SettingError, match=f"{name} needs {need}"):
            fs.Blend(**{name: 1}).fit(timeless)
    with pytest.raises(fs.SettingError, match="Every weight is 0"):
        fs.Blend(**dict.fromkeys(used, 0)).fit(timeless)


def test_progress_never_goes_back(small):
    steps = []
    fs.Blend(factors=8).fit(small.train, progress=steps.append, validate="time")
    assert np.diff([step.share for step in steps]).min() >= 0
    assert np.diff([step.share for step in steps]).max() < 0.1


def test_scoring_reports_its_progress_and_gives_the_same_metrics_in_steps(small, monkeypatch):
    training = fs.Training(fs.Blend(factors=8), small)
    whole = training.run().metrics
    monkeypatch.setattr(report, "_USERS_IN_A_STEP", 30)
    shares = [step.share for step in training.steps() if step.phase == "scoring" and not training.metrics]
    assert len(shares) > 3
    assert shares[1:] == sorted(shares[1:])
    assert training.metrics == pytest.approx(whole)


def shelves():
    """Each user keeps to one of ten genres."""
    rng, items = np.random.default_rng(0), np.arange(400)
    users = np.repeat(np.arange(300), 12)
    frame = pd.DataFrame({"user": users, "item": users % 10 + 10 * rng.integers(40, size=len(users))})
    people = pd.DataFrame({"user": np.arange(300), "club": [f"club {n % 10}" for n in range(300)]})
    return fs.load(frame, items=pd.DataFrame({"item": items, "genres": [f"g{n % 10}" for n in items]}), users=people)


@pytest.mark.parametrize("by", ["new-items", "new-users"])
def test_new_items_and_users_are_served_by_their_features(by):
    train, test = shelves().split(by=by)
    model = fs.Blend(factors=8).fit(train)
    assert ndcg(model, test) > 3 * ndcg(fs.Popular().fit(train), test)
    assert (model.recommend([3], 5, unknown="popular")["item"] % 10 == 3).all()


def test_a_new_item_can_be_listed_explained_and_part_of_a_history():
    train, test = shelves().split(by="new-items")
    model, new = fs.Blend(factors=8).fit(train, validate="random"), test.to_frame()["item"].unique()
    assert not model.recommend()["item"].isin(new).any()
    _, _, item, score = model.recommend([3], 1, only=new).iloc[0, :4]
    assert item % 10 == 3
    assert sum(model.explain(3, int(item)).signals.values()) == pytest.approx(score, abs=1e-3)
    assert model.explain_for({13: 1, 23: 1, 33: 1, 43: 1, new[0]: 1}, int(item)).signals["content"] != 0
    assert model.recommend_for({int(item): 1}, 1, only=new)["item"][0] % 10 == 3
