"""Splits and measures."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

import factorscope as fs

tables = st.lists(
    st.tuples(st.integers(0, 12), st.integers(0, 12), st.integers(1, 5), st.integers(0, 5)),
    min_size=2,
    unique_by=lambda row: row[:2],
)


def load(rows):
    frame = pd.DataFrame(rows, columns=["user", "item", "rating", "time"])
    return fs.load(frame.assign(time=frame["time"] + 10**9), kind="ratings")


def cells(*parts):
    return sorted(row for part in parts for row in part.to_frame().itertuples(index=False))


@given(tables, st.floats(0, 0.95), st.integers(0, 99))
def test_a_random_split_keeps_every_user_in_training(rows, share, seed):
    ratings = load(rows)
    train, test = ratings.split(share, seed=seed)
    assert cells(train, test) == cells(ratings)
    assert train.shape[0] == ratings.shape[0]
    assert len(test) == min(round(share * len(rows)), len(rows) - len(ratings.users))
    assert cells(ratings.split(share, seed=seed)[1]) == cells(test)
    assert set(train.items.values[: train.shape[1]]) == set(train.to_frame()["item"])


@given(tables.filter(lambda rows: len({row[3] for row in rows}) > 1), st.floats(0.3, 0.9))
def test_nothing_from_the_future_reaches_training(rows, share):
    train, test = load(rows).split(share, by="time")
    assert cells(train, test) == cells(load(rows))
    assert train.to_frame()["time"].max() < test.to_frame()["time"].min()
    assert fs.Mean().fit(train).predict(*train.to_frame().iloc[0, :2]) == pytest.approx(
        train.to_frame()["rating"].mean()
    )


@pytest.mark.parametrize("kind", ["ratings", "counts"])
@given(st.lists(st.tuples(*[st.integers(1, 3)] * 2, st.integers(1, 5), st.integers(1, 9)), max_size=40))
def test_a_log_with_repeats_is_cut_as_the_file_itself_would_be(kind, drawn):
    rows = [(1, 1, 1, 0), (7, 7, 2, 0), *drawn, (8, 8, 3, 5), (9, 9, 4, 9)]
    log = pd.DataFrame(rows, columns=["user", "item", "rating", "time"])
    log["first"] = log.groupby(["user", "item"])["time"].transform("min")
    ratings = fs.load(log.drop(columns="first"), kind=kind)
    while log["first"].max() > 0:  # training rows are split again, for validation
        ratings, test = ratings.split(0.3, by="time")
        moment = log.merge(test.to_frame()[["user", "item"]])["first"].min()
        pairs = log[log["first"] >= moment].groupby(["user", "item"])
        assert [row[:2] for row in cells(test)] == sorted(pairs.groups)
        log = log[log["time"] < moment]
        assert cells(ratings) == cells(fs.load(log.drop(columns="first"), kind=kind))


def test_the_earlier_rows_of_a_log_count_in_its_fingerprint():
    one, other = ([(1, 1, 1, earlier), (2, 2, 2, 3), (1, 1, 5, 5)] for earlier in (0, 4))
    assert cells(load(one)) == cells(load(other)) and load(one).fingerprint != load(other).fingerprint


@pytest.mark.parametrize(("days", "held_out"), [((10, 75, 15), 15), ((70, 25, 5), 30), ((90, 10), 10), ((10, 90), 90)])
def test_coarse_dates_are_cut_where_the_share_is_nearest(days, held_out):
    times = np.repeat(np.arange(len(days)), days)
    assert len(load([(n, n, n % 5 + 1, time) for n, time in enumerate(times)]).split(0.2, by="time")[1]) == held_out


@pytest.mark.parametrize(("fold", "folds"), [(5, 5), (-1, 5), (0, 0), (0, 1)])
def test_there_is_no_such_fold(small, fold, folds):
    with pytest.raises(fs.SettingError, match="folds"):
        small.train.fold(fold, folds)


def test_with_no_row_to_hold_out_nothing_is_compared():
    ratings = load([(user, user % 7, user % 5 + 1, 0) for user in range(100)])
    with pytest.raises(fs.DataError, match="No rows are held out"):
        fs.compare(ratings, ["bias"])
    with pytest.raises(fs.DataError, match="No rows are held out"):
        fs.sweep(ratings, "bias", "reg")


def test_stars_are_not_judged_by_counts(small):
    with pytest.raises(fs.DataError, match="kind='ratings'"):
        fs.evaluate(fs.Bias().fit(small.train), fs.load(small.test.to_frame()[["user", "item"]]))


def test_years_are_any_numbers_and_with_no_item_in_them_lists_have_no_measures(demo_split):
    model = fs.Bias().fit(demo_split.train)
    assert set(fs.evaluate(model, demo_split.test, years=(1800, 1801))) == {"rmse", "rmse_warm", "mae", "cold"}
    for years in (np.int64(1995), [1995, 1995.0]):
        assert model.recommend(1, years=years).equals(model.recommend(1, years=1995))
    with pytest.raises(fs.SettingError, match="a year or a pair"):
        model.recommend(1, years="1990-1999")


def test_folds_hold_each_row_out_once(frame):
    ratings = fs.load(frame)
    tests = [ratings.fold(fold, 4)[1] for fold in range(4)]
    assert len(set(cells(*tests))) == sum(map(len, tests)) == len(ratings) - len(ratings.users)
    assert np.ptp([len(test) for test in tests]) <= 2


def test_a_split_by_time_needs_times(frame):
    with pytest.raises(fs.DataError, match="time column"):
        fs.load(frame.drop(columns="time")).split(by="time")


@pytest.mark.parametrize(
    ("levels", "liked"), [(range(1, 6), 4), (np.arange(1, 11) / 2, 4), (range(11), 8), (range(1, 11), 8), ((0, 1), 1)]
)
def test_what_is_liked_follows_the_scale(levels, liked):
    assert load([(n, n, level, 0) for n, level in enumerate(levels)]).scale.liked == liked


@pytest.mark.parametrize(("k", "liked"), [(10, None), (3, 3), (25, 4.5)])
def test_against_scikit_learn(demo_split, k, liked):
    model = fs.ALS(factors=8, epochs=4, reg=0.1).fit(demo_split.train)
    train, test = demo_split.train.to_frame(), demo_split.test.to_frame().query("user <= 120")
    ours, lists = (
        fs.evaluate(model, fs.load(test), k=k, liked=liked),
        model.recommend(n=k).groupby("user")["item"].agg(list),
    )
    with pytest.warns(fs.ColdStartWarning):
        predicted, warm = model.predict(test["user"], test["item"]), test["item"].isin(train["item"])
    expected = {
        "rmse": sk.root_mean_squared_error(test["rating"], predicted),
        "rmse_warm": sk.root_mean_squared_error(test["rating"][warm], predicted[warm]),
        "mae": sk.mean_absolute_error(test["rating"], predicted),
        "cold": (~warm).sum(),
    }
    rows, counts, wanted = (
        [],
        train["item"].value_counts(),
        test[test["rating"] >= (liked or 4)].groupby("user")["item"].agg(set),
    )
    for user, items in wanted.items():
        truth = np.array([item in items for item in [*lists[user], *items - set(lists[user])]])
        order, listed, hits = -np.arange(len(truth)), np.arange(len(truth)) < k, truth[:k].sum()
        precise = sk.average_precision_score(truth[:k], order[:k]) * hits / min(k, len(items)) if hits else 0
        chance = len(items & set(counts.index)) / (len(counts) - (train["user"] == user).sum())
        rows.append(
            (
                sk.precision_score(truth, listed),
                sk.recall_score(truth, listed),
                sk.ndcg_score([truth], [order], k=k),
                precise,
                hits > 0,
                1 / (1 + np.argmax(truth)) if hits else 0,
                chance,
            )
        )
    *means, chance = np.mean(rows, axis=0)
    shown = lists[wanted.index].explode()
    means += [shown.nunique() / len(counts), shown.map(counts).mean() / train["user"].nunique(), means[0] / chance]
    names = "precision", "recall", "ndcg", "map", "hit", "mrr", "coverage", "popularity", "lift"
    expected |= {f"{name}@{k}": mean for name, mean in zip(names, means, strict=True)} | {"users_judged": len(wanted)}
    assert ours == pytest.approx(expected, rel=1e-5)


def test_a_measure_with_no_rows_is_absent(small):
    model = fs.Bias().fit(small.train)
    assert fs.evaluate(model, small.train.split(0)[1]) == {}
    assert set(fs.evaluate(model, small.test, liked=5.5)) == {"rmse", "rmse_warm", "mae", "cold"}
    assert set(fs.evaluate(model, load([(1001, 1, 5, 0), (1002, 2, 4, 0)]))) == {"rmse", "mae", "cold"}


def test_counts_have_no_stars_and_every_held_out_item_is_liked(frame):
    train, test = fs.load(frame, kind="counts").split(by="random")
    assert set(fs.evaluate(fs.Mean().fit(train), test)) == {"cold"}
    for model in (fs.Popular(), fs.Blend(factors=8)):
        found = fs.evaluate(model.fit(train), test)
        assert "rmse" not in found
        assert found["users_judged"] == test.shape[0]
        assert "stars" not in model.recommend(stars=True)


def test_the_breakdown_and_the_users_add_up_to_the_whole(demo_split):
    card = fs.Evaluation(fs.Bias().fit(demo_split.train), demo_split.test)
    for part in (card.breakdown().query("by == 'user'"), card.breakdown().query("by == 'item'"), card.by_user()):
        assert part["rows"].sum() == len(demo_split.test)
        assert np.average(part["rmse"] ** 2, weights=part["rows"]) ** 0.5 == pytest.approx(card.metrics["rmse"])
    assert card.breakdown().query("by == 'item' and ratings == '0'")["rows"].item() == card.metrics["cold"]
    assert card.by_user()["ndcg@10"].mean() == pytest.approx(card.metrics["ndcg@10"])


def test_the_baselines_beside_a_training_are_the_real_ones(small):
    beside = fs.Training(fs.Bias(), small).baselines()
    for name in ("mean", "popular"):
        assert beside[name].items() <= fs.evaluate(fs.create(name).fit(small.train), small.test).items()
    assert "rmse" in beside["mean"] and "ndcg@10" in beside["popular"]


def test_measuring_a_model_on_its_own_training_rows_is_pointed_out(frame, small):
    with pytest.warns(fs.LeakWarning, match="about 100% of these rows"):
        fs.evaluate(fs.Bias().fit(fs.load(frame)), small.test)
    with warnings.catch_warnings(action="error"):
        fs.evaluate(fs.Bias().fit(small.train), small.test)
