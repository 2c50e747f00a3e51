"""Whatever version 0.1.0 stored opens whole. It wrote the files in `runs_v1` and `home_v1`, and `expected.json`."""

import json
import shutil
from pathlib import Path

import pytest

import factorscope as fs
from factorscope.store.profile import Profile

RUNS, HOME = Path(__file__).with_name("runs_v1"), Path(__file__).with_name("home_v1")
EXPECTED = json.loads((HOME / "expected.json").read_text())


@pytest.fixture
def old_home(home):
    shutil.copytree(HOME, home)
    yield home
    for file in HOME.rglob("*.run"):
        assert (home / file.relative_to(HOME)).read_bytes() == file.read_bytes()


def assert_same_list(frame, expected):
    items, scores = zip(*expected, strict=True)
    assert frame["item"].tolist() == list(items)
    assert frame["score"].tolist() == pytest.approx(scores, rel=1e-3)


@pytest.mark.parametrize("name", ["blend", "ease", "knn", "svd", "random"])
def test_each_kind_of_scorer_opens(name):
    run, expected = fs.Runs(RUNS)[name], json.loads((RUNS / "expected.json").read_text())[name]
    lists = run.recommend(["007"], 3)
    assert lists["title"].tolist() == expected["titles"]
    assert lists["score"].tolist() == pytest.approx(expected["scores"], rel=1e-4)
    metrics = fs.evaluate(run.model, run.test)
    assert {key: metrics[key] for key in run.metrics} == pytest.approx(run.metrics, rel=1e-3)


@pytest.mark.parametrize("name", ["ials", "bayes", "blend", "funk"])
def test_a_run_gives_the_same_answers_and_can_be_saved_again(name, old_home, tmp_path):
    run, expected = fs.Runs()[name], EXPECTED[name]
    run.model.save(tmp_path / "again")
    assert_same_list(run.recommend([1, 2], 4), expected["lists"])
    for model in (run.model, fs.load_model(tmp_path / "again")):
        assert_same_list(model.recommend_for({"i1": 5, "i7": 2, "i12": 4}, 4), expected["newcomer"])
        assert model.similar("i1", 3)["item"].tolist() == expected["similar"]
        assert model.explain(1, "i2").because["effect"].tolist() == pytest.approx(expected["effects"], abs=1e-4)


def test_an_id_with_a_decomposed_accent_is_found_in_either_spelling(old_home):
    model = fs.Runs()["bayes"].model
    assert model.similar("Am\u00e9lie 3").equals(model.similar("Ame\u0301lie 3"))


def test_old_runs_are_on_the_same_split_as_new_ones(old_home):
    split = fs.Split.of(fs.load(old_home / "ratings.csv"))
    assert {run.name for run in fs.Runs().on(split)} == {"ials", "blend"}
    new = fs.Run.of(fs.Training(fs.Popular(), split).run())
    assert [gap.measure for gap in fs.differences(fs.Runs()["ials"], new)] == ["ndcg@10"]


def test_a_model_a_search_and_a_profile(old_home):
    assert fs.load_model(old_home / "als.model").predict([1, 2], ["i1", "i2"]) == pytest.approx(EXPECTED["model"])
    tuning = fs.Tuning("knn", fs.Split.of(fs.load(old_home / "ratings.csv")), trials=3)
    assert [trial.value for trial in tuning.steps()] == EXPECTED["search"]
    assert len(list((old_home / "searches").glob("*.json"))) == 1
    assert Profile("demo").read() == {"260": 5, "1": 3.5}
