"""Comparing and tuning."""

from dataclasses import replace
from itertools import islice

import pandas as pd
import pytest

import factorscope as fs
from factorscope.experiments import tuning
from factorscope.experiments.differences import differing_settings


def run_of(model, split):
    return fs.Run.of(fs.Training(model, split, watched=False).run())


def test_a_comparison_always_has_the_baselines_and_keeps_its_runs(frame, small):
    table = fs.compare(fs.load(frame), ["als", fs.FunkSVD(lr=5)], runs=fs.Runs()).set_index("model")
    assert list(table.index) == ["als", "funk", "mean", "popular"]
    assert "lr=5" in table.loc["funk", "error"]
    assert pd.isna(table.loc["popular", "rmse"])
    kept = fs.Runs()[table.loc["als", "run"]]
    assert (
        table.loc["als", "rmse"] == fs.evaluate(fs.ALS().fit(small.train), small.test)["rmse"] == kept.metrics["rmse"]
    )
    assert fs.compare_runs(fs.Runs().on(small))["model"].tolist() == ["als", "mean", "popular"]
    assert fs.Runs().on(fs.Split.of(fs.load(frame), seed=1)) == []


def test_folds_are_averaged(frame):
    ratings = fs.load(frame)
    each = pd.Series(
        [fs.evaluate(fs.Bias().fit(train), test)["rmse"] for train, test in (ratings.fold(n, 3) for n in range(3))]
    )
    row = fs.compare(ratings, ["bias"], folds=3).iloc[0]
    assert (row["rmse"], row["rmse_sd"]) == pytest.approx((each.mean(), each.std()))


def test_runs_on_other_rows_are_not_compared(frame, small):
    for other, what in ((fs.Split.of(fs.load(frame), seed=1), "split"), (fs.Split.of(fs.load(frame[1:])), "data")):
        with pytest.raises(fs.SettingError, match=f"differ in their {what}"):
            fs.differences(run_of(fs.Bias(), small), run_of(fs.Bias(), other))


def test_a_real_difference_is_called_one(demo_split):
    bias, mean = run_of(fs.Bias(), demo_split), run_of(fs.Mean(), demo_split)
    popular = run_of(fs.Popular(), demo_split)
    (stars,), (lists,) = fs.differences(bias, mean), fs.differences(bias, popular)
    assert (stars.better, lists.better) == (bias.id, popular.id)
    assert stars.low < stars.difference < stars.high < 0
    assert stars.difference == pytest.approx(bias.metrics["rmse"] - mean.metrics["rmse"])
    assert lists.difference == pytest.approx(bias.metrics["ndcg@10"] - popular.metrics["ndcg@10"])
    assert differing_settings(bias, run_of(fs.Bias(reg=9), demo_split)) == {"reg": (bias.settings["reg"], 9)}


def test_two_seeds_are_seldom_called_different(demo_split):
    models = fs.FunkSVD(factors=16, epochs=20, reg=0.08), fs.ImplicitALS(factors=16, epochs=8, reg=30, alpha=0.5)
    pairs = (
        [run_of(replace(model, seed=2 * n + side), demo_split) for side in (0, 1)]
        for model in models
        for n in range(10)
    )
    verdicts = [one.better for pair in pairs for one in fs.differences(*pair)]
    assert len(verdicts) == 30
    assert sum(map(bool, verdicts)) <= 3


def search(split, **options):
    return fs.Tuning("funk", split, 10, fixed={"factors": "4"}, **options)


def test_tuning_sees_no_test_row_and_is_no_worse_than_the_defaults(small):
    tuned = fs.tune(small, "funk", 10, fixed={"factors": 4}, resume=False)
    fooled = fs.tune(
        replace(
            small, test=replace(small.test, events=replace(small.test.events, values=5.5 - small.test.events.values))
        ),
        "funk",
        10,
        fixed={"factors": 4},
        resume=False,
    )
    pd.testing.assert_frame_equal(tuned.trials, fooled.trials)
    best = tuned.trials.loc[tuned.trials["rmse"].idxmin()]
    assert tuned.settings["factors"] == 4
    assert (tuned.settings["reg"], tuned.settings["lr"]) == (best["reg"], best["lr"])
    assert tuned.trials["reg"].nunique() > 7
    assert tuned.metrics == fs.evaluate(fs.FunkSVD(**tuned.settings).fit(small.train), small.test)


def test_the_measure_is_the_one_picked(small):
    tuned = fs.tune(small, "knn", 5, measure="recall@5")
    assert tuned.settings["shrink"] == tuned.trials.loc[tuned.trials["recall@5"].idxmax(), "shrink"]
    with pytest.raises(fs.SettingError, match="ndcg@10"):
        fs.tune(small, "knn", measure="rmse")


def test_an_interrupted_search_resumes_to_the_same_end(small, monkeypatch):
    whole = list(search(small, resume=False).steps())
    list(islice(search(small).steps(), 6))
    tried, real = [], tuning._try
    monkeypatch.setattr(tuning, "_try", lambda *args: tried.append(1) or real(*args))
    assert list(search(small).steps()) == whole
    assert len(tried) == 4


def test_a_sweep_shows_under_and_overfitting(demo_split):
    swept = fs.sweep(demo_split, "funk", "reg", [0, 0.08, 1], {"factors": 16, "epochs": 40})
    assert swept["train"].is_monotonic_increasing
    assert swept["validation"].idxmin() == 1


def test_a_search_leaves_out_the_settings_that_the_data_has_no_use_for(frame):
    counts = fs.load(frame.drop(columns="time"), kind="counts")
    trials = fs.tune(counts, "blend", trials=3, fixed={"factors": 4}).trials
    assert list(trials.columns[2:]) == ["popular", "ease", "ials", "broad", "alpha", "reg", "ease_reg"]
    assert trials["ndcg@10"].notna().all()
