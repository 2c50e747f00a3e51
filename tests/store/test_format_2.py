import json
import subprocess
import sys
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import factorscope as fs
from factorscope.dataset.features import Features
from factorscope.dataset.vocabulary import Vocabulary
from factorscope.store import members


@pytest.fixture
def log(frame):
    log = fs.load(
        pd.concat([frame, frame.head(500).assign(time=frame["time"].head(500) + 99)]), kind="counts", repeats=True
    )
    size = len(log.events)
    types = pd.Categorical(np.where(np.arange(size) % 3, "view", "buy"))
    log = replace(log, events=replace(log.events, types=types, baskets=np.arange(size, dtype=np.int32) // 4))
    table = pd.DataFrame({"id": ["a", None], "price": [1.5, 2.0], "launch": pd.to_datetime(["2020-01-01", None])})
    kinds = {"id": "category", "price": "number", "launch": "date"}
    return log.with_features("item", pd.Index([3, 9999]), Features(table, kinds, group="id")).filter(min_item=2)


def test_a_run_keeps_times_order_types_baskets_features_and_filters(log):
    split = fs.Split.of(log)
    kept = fs.Runs()[fs.Runs().keep(fs.Run.of(fs.Training(fs.Popular(), split).run())).id]
    assert (kept.filters, kept.held_out, kept.split) == ([{"min_item": 2}], split.how, split.key)
    for read, written in ((kept.fitted.train, split.train), (kept.test, split.test)):
        pd.testing.assert_frame_equal(read.to_frame(), written.to_frame())
        pd.testing.assert_frame_equal(read.item_features.frame, written.item_features.frame)
        np.testing.assert_array_equal(read.events.baskets, written.events.baskets)
        assert (read.repeats, read.split_rule, read.fingerprint) == (True, written.split_rule, written.fingerprint)
        assert (read.item_features.kinds, read.item_features.group) == (written.item_features.kinds, "id")


@pytest.mark.parametrize(
    ("path", "value"),
    [(("run", "metrics"), None), (("run", "metrics"), {"rmse": "low"}), (("run", "created"), 5),
     (("run", "curve"), [1]), (("settings",), []), (("model",), None), (("run",), None), (("run", "split"), {}),
     (("version",), "2")],
)  # fmt: skip
def test_a_wrong_type_in_one_manifest_hides_no_other_run(small, path, value):
    good, bad = (fs.Runs().keep(fs.Run.of(fs.Training(fs.Mean(), small).run())) for _ in range(2))
    with zipfile.ZipFile(bad.path) as archive:
        manifest = json.loads(archive.read("manifest.json"))
    (manifest[path[0]] if len(path) == 2 else manifest)[path[-1]] = value
    with zipfile.ZipFile(bad.path, "w") as archive:
        archive.writestr("manifest.json", json.dumps(manifest))
    runs = fs.Runs()
    assert [run.id for run in runs] == [good.id]
    assert "damaged" in runs.problems[0]


def test_a_run_does_not_change_when_its_model_is_fitted_again(small, demo):
    training = fs.Training(fs.ALS(factors=4, epochs=3, reg=0.1), small).run()
    run = fs.Run.of(training)
    before, metrics = run.recommend([1]), dict(run.metrics)
    training.model.fit(demo)
    run.model.fit(demo)
    later = fs.Run.of(training)
    training.metrics.clear()
    for one in (run, later):
        pd.testing.assert_frame_equal(one.recommend([1]), before)
        assert one.metrics == metrics == one.evaluation().metrics


@pytest.mark.parametrize(
    "model", [fs.ALS(factors=4, epochs=2, reg=0.1), fs.EASE(reg=50), fs.ItemKNN(shrink=1)], ids=repr
)
def test_a_mapped_run_answers_alike_and_leaves_its_file_alone(small, model, monkeypatch):
    monkeypatch.setattr(members, "_LARGE", 1)
    run = fs.Runs().keep(fs.Run.of(fs.Training(model, small).run()))
    content, mapped = run.path.read_bytes(), fs.Runs(mapped=True)[run.id]
    everyone = run.recommend(n=100)
    for user in (1, 70, 150):
        expected = everyone[everyone["user"] == user].reset_index(drop=True)
        pd.testing.assert_frame_equal(mapped.recommend([user], n=100), expected, atol=1e-5)
    values = mapped.fitted.train.events.values
    assert not values.flags.owndata and values.ctypes.data % 64 == 0
    values[:] = 0
    assert run.path.read_bytes() == content


def test_one_users_list_from_a_run_imports_neither_numba_nor_scipy(small):
    models = fs.ALS(epochs=2, reg=0.1), fs.EASE(reg=50), fs.EASE(reg=50, solver="sparse"), fs.Popular()
    for model in models:
        fs.Runs().keep(fs.Run.of(fs.Training(model, small).run()))
    script = (
        "import sys, factorscope as fs\n"
        "print([len(run.recommend(['3'])) for run in fs.Runs(mapped=True)], {'numba', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[10, 10, 10, 10] set()\n"


@pytest.mark.parametrize("dtype", ["int64", "str"])
def test_one_id_is_found_in_a_large_vocabulary_as_among_many(dtype):
    ids = Vocabulary(pd.Index(np.arange(30_000)[::-1] - 5).astype(dtype), "user")
    asked = [7, "7", "007", 7.0, 7.5, "-3", "x", "", 10**6, "9" * 19, "9" * 30, "+7", 0]
    assert [ids.find(one)[0] for one in asked] == ids.find(asked).tolist()
