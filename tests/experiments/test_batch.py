"""`fs.batch` on a cluster of real processes, against a single machine."""

import json
import subprocess
import sys
from threading import Timer

import numpy as np
import pandas as pd
import psutil
import pytest
from distributed.core import Status

import factorscope as fs
from factorscope.compute import dask_cluster
from factorscope.experiments.batch import source
from tests.cli.test_commands import ask, call
from tests.cluster import eventually, left_on, start_cluster

SETTINGS = {
    "als": {"factors": 6, "epochs": 4, "reg": 0.1, "bias_reg": 5.0},
    "ials": {"factors": 6, "epochs": 4, "reg": 5.0, "alpha": 0.5, "damping": "none"},
}


@pytest.fixture(scope="module")
def cluster():
    with start_cluster() as running:
        yield running


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(source, "SMALLEST_BLOCK", 1_000)


@pytest.fixture
def output(tmp_path):
    return tmp_path / "shared" / "output"


@pytest.fixture
def parts(tmp_path):
    """Writes a frame as a folder of three Parquet files with several row groups each."""

    def write(frame):
        (folder := tmp_path / "events").mkdir(exist_ok=True)
        for part, rows in enumerate(np.array_split(np.arange(len(frame)), 3)):
            frame.iloc[rows].to_parquet(folder / f"part-{part}.parquet", index=False, row_group_size=700)
        return folder

    return write


@pytest.fixture
def batch(cluster, parts, frame, output):
    def run(events=frame, model="ials", address=cluster.address, **options):
        options.setdefault("settings", SETTINGS.get(model))
        return fs.batch(parts(events), model, output, address, **options)

    return run


def scores(users, items, mean):
    users, items = users.set_index("user"), items.set_index("item")
    products = users.filter(regex=r"^f\d") @ items.filter(regex=r"^f\d").T
    return products.add(users.get("bias", 0), axis=0) + items.get("bias", 0) + mean


def assert_agrees(output, result, model, **list_options):
    """The vectors give the model's scores, and the lists are its lists but for near ties."""
    lists, users, items = (pd.read_parquet(output / table) for table in ("lists", "users", "items"))
    expected = scores(fs.factors(model, "users"), fs.factors(model, "items"), model.fitted.scorer.mean)
    pd.testing.assert_frame_equal(scores(users, items, result.mean), expected, atol=5e-3, rtol=0)
    own = model.recommend(stars=True, **list_options)
    assert list(lists.columns) == list(own.columns)
    pd.testing.assert_frame_equal(lists[["user", "rank", "score"]], own[["user", "rank", "score"]], atol=5e-3, rtol=0)
    assert (lists["item"] == own["item"]).mean() > 0.98


def as_counts(frame):
    """Repeated pairs, far apart in the files, and text ids."""
    events = pd.concat([frame, frame[::3].assign(time=frame["time"][::3] + 1)], ignore_index=True)
    named = events.assign(user="u" + events["user"].astype(str), item="é " + events["item"].astype(str))
    return named.assign(plays=(2 * named["rating"]).astype(int)).drop(columns="rating")


LOGS = {
    "ratings": lambda frame: frame,
    "sorted": lambda frame: frame.sort_values(["rating", "user"]).drop(columns="time"),
    "rated twice": lambda frame: pd.concat([frame, frame[::4].assign(rating=1.0, time=frame["time"][::4] + 1)]),
    "counts": as_counts,
    "pairs": lambda frame: frame[["user", "item"]],
    "dislikes": lambda frame: frame.assign(rating=(frame["rating"] > 3).astype(int)),
    "one busy user": lambda frame: pd.concat([frame, pd.DataFrame({"user": 7, "item": range(500, 3000)})]).fillna(4),
}


@pytest.mark.parametrize(
    ("name", "log"), [("als", "ratings"), ("als", "rated twice"), ("als", "sorted"), *[("ials", log) for log in LOGS]]
)
def test_the_result_agrees_with_one_machines(batch, frame, output, name, log):
    result = batch(events := LOGS[log](frame), name, n=5)
    model = fs.create(name, SETTINGS[name]).fit(fs.load(events))
    assert len([*(output / "users").iterdir()]) > 3
    assert_agrees(output, result, model, n=5)
    assert (result.events, result.users, result.items) == (len(events), *model.fitted.train.shape)
    assert not result.metrics
    assert json.loads((output / "batch.json").read_text())["settings"] == result.settings == model.settings


@pytest.mark.parametrize(
    ("name", "log", "repeats", "split"),
    [
        ("als", "ratings", False, {"at": "2018-01-01"}),
        ("als", "ratings", False, {"by": "last", "test": 3}),
        ("ials", "dislikes", False, {"at": "2018-01-01"}),
        ("ials", "counts", False, {"at": "2018-01-01"}),
        ("ials", "counts", True, {"at": "2018-01-01"}),
    ],
)
def test_the_metrics_agree_with_one_machines(batch, frame, output, name, log, repeats, split):
    newcomers = frame[:40].assign(user=frame["user"] + 900 * (frame.index % 2), item=frame["item"] + 900, time=17e8)
    events = LOGS[log](pd.concat([frame, newcomers.dropna().astype(frame.dtypes)], ignore_index=True))
    result = batch(events, name, repeats=repeats, k=[5, 10], **split)
    train, test = fs.load(events, repeats=repeats).split(**split)
    model = fs.create(name, SETTINGS[name]).fit(train)
    assert_agrees(output, result, model, also_seen=test)
    assert {"ndcg@5", "recall@10", "coverage@10", "cold"} <= set(result.metrics)
    assert result.baselines
    for one, metrics in ({name: result.metrics} | result.baselines).items():
        expected = fs.evaluate(model if one == name else fs.create(one).fit(train), test, k=[5, 10])
        assert metrics == pytest.approx({key: expected[key] for key in expected if "lift" not in key}, rel=0.01)


@pytest.mark.parametrize("by", ["random", "time"])
def test_a_share_is_held_out_and_unset_settings_are_chosen(batch, frame, by):
    result = batch(model="als", settings={"factors": 4}, by=by, test=0.3)
    train, test = fs.load(frame).split(by=by, test=0.3)
    assert None not in result.settings.values()
    assert result.metrics["rmse"] == pytest.approx(fs.evaluate(fs.ALS(factors=4).fit(train), test)["rmse"], rel=0.06)
    assert result.metrics["rmse"] < result.baselines["mean"]["rmse"]


def test_a_reg_that_is_chosen_on_a_sample_grows_with_the_matrix(batch, monkeypatch):
    sizes, scaled_up = [], fs.ImplicitALS.scaled_up

    def watched(model, chosen, sample, shape):
        sizes.extend([chosen["reg"], sample, shape])
        return scaled_up(model, chosen, sample, shape)

    monkeypatch.setattr(fs.ImplicitALS, "scaled_up", watched)
    result = batch(settings={"factors": 4})
    chosen, sample, shape = sizes
    assert sample[0] < shape[0] / 2
    assert 1.1 * chosen < result.settings["reg"] < (shape[0] / sample[0]) ** 0.5 * chosen


def test_a_worker_that_dies_costs_time_and_the_last_one_the_job(batch, output, monkeypatch):
    def kill_in_training(worker):
        """The worker is stopped first, so that it dies with a job that it has not finished."""

        def progress(doing, _share):
            if "epoch 2" in doing and worker.poll() is None:
                psutil.Process(worker.pid).suspend()
                Timer(0.3, worker.kill).start()

        return progress

    def tables():
        return {path.relative_to(output): path.read_bytes() for path in output.rglob("*.*")}

    batch()
    undisturbed = tables()
    with start_cluster() as (address, workers, _):
        batch(address=address, replace=True, progress=kill_in_training(workers[0]))
        assert workers[0].poll() is not None
        assert tables() == undisturbed

        monkeypatch.setattr(dask_cluster, "RESTART_SECONDS", 0.5)
        with pytest.raises(fs.ClusterError, match="lost all its workers"):
            batch(address=address, replace=True, n=3, progress=kill_in_training(workers[1]))
    assert tables() == undisturbed
    assert [*output.parent.iterdir()] == [output]


CLIENT = """
import sys, factorscope as fs
def wait(doing, share):
    if "Writing" in doing:
        print(flush=True)
        sys.stdin.read()
fs.batch(sys.argv[1], fs.ALS(factors=2, epochs=1, reg=0.1), *sys.argv[2:], progress=wait)
"""


def test_a_killed_client_leaves_nothing_and_does_not_disturb_another_job(cluster, parts, frame, output):
    command = [sys.executable, "-c", CLIENT, parts(frame), output.with_name("killed"), cluster.address]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as client:
        assert client.stdout.readline()
        [scratch] = output.parent.iterdir()
        fs.batch(command[3], "als", output, cluster.address, settings=SETTINGS["als"])
        assert scratch.exists()
        client.kill()
    assert eventually(lambda: [*output.parent.iterdir()] == [output] and not any(left_on(cluster.client)))


def test_an_output_is_replaced_only_if_asked_and_only_whole(batch, output):
    def interrupt(doing, _share):
        if "Writing" in doing:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        batch(progress=interrupt)
    assert not [*output.parent.iterdir()]
    batch(n=2)
    with pytest.raises(fs.StoreError, match="--replace"):
        batch(n=3)
    batch(n=4, replace=True)
    assert pd.read_parquet(output / "lists")["rank"].max() == 4
    (output / "notes.txt").touch()
    with pytest.raises(fs.StoreError, match="no batch job wrote"):
        batch(replace=True)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (None, {"model": "ease"}, "trains als or ials"),
        (None, {"by": "new-items"}, "cannot split by new-items"),
        (None, {"at": "2040-01-01"}, "No event is held out"),
        (None, {"at": "1980-01-01"}, "Cut at a later date"),
        (None, {"test": 0.2, "liked": 9}, "past the top of the scale"),
        (None, {"columns": "user,film"}, "film"),
        (lambda frame: frame.drop(columns="time"), {"by": "time"}, "needs a time column"),
        (lambda frame: frame[:0], {}, "no rows"),
        (as_counts, {"model": "als"}, "counts"),
    ],
)
def test_a_job_that_cannot_be_done_is_refused(batch, frame, output, change, options, message):
    with pytest.raises(fs.FactorscopeError, match=message):
        batch(change(frame) if change else frame, **options)
    assert not [*output.parent.glob("*")]


def test_a_bad_file_is_named(batch, cluster, frame, output, parts):
    with pytest.raises(fs.DataError, match=r"no file or folder nowhere"):
        fs.batch("nowhere", "als", output, cluster.address)
    last = parts(frame) / "part-3.parquet"
    frame.drop(columns="rating").to_parquet(last)
    with pytest.raises(fs.DataError, match=r"part-3.parquet has no column 'rating'"):
        batch()
    last.write_text("user,item\n1,2\n")
    with pytest.raises(fs.DataError, match=r"part-3.parquet cannot be read as Parquet"):
        batch()


def test_vectors_past_a_workers_memory_limit_are_refused(batch, monkeypatch):
    workers = dask_cluster.Cluster.workers
    limited = lambda self: [worker._replace(memory_limit=10_000) for worker in workers(self)]  # noqa: E731
    monkeypatch.setattr(dask_cluster.Cluster, "workers", limited)
    with pytest.raises(fs.TooLargeError, match="fewer factors"):
        batch()


def test_workers_that_dask_has_paused_are_not_waited_for(batch, cluster, monkeypatch):
    def set_status(status):
        cluster.client.run(lambda dask_worker: setattr(dask_worker, "status", status))

    monkeypatch.setattr(dask_cluster, "RESTART_SECONDS", 2)
    try:
        with pytest.raises(fs.ClusterError, match="memory limit"):
            batch(progress=lambda doing, _: "epoch 2" in doing and set_status(Status.paused))
    finally:
        set_status(Status.running)


def test_the_command_takes_the_settings_of_a_run_on_a_sample(cluster, frame, output, parts):
    events = parts(frame)
    run = ask("train --model ials --set factors=4 --sample 0.5 --repeats --name tried", events / "part-0.parquet")
    job = events, "--cluster", cluster.address, "--output", output
    result = ask("batch --like tried --set epochs=2 -n 3", *job)
    assert result["settings"] == run["settings"] | {"epochs": 2}
    lists = pd.read_parquet(output / "lists")
    assert len(lists) == 3 * frame["user"].nunique()
    assert len(lists.merge(frame, on=["user", "item"]))  # the run allows repeats
    assert "ndcg@10" in call("batch --model ials --like tried --test 0.2 --replace", *job).stdout
    assert "Leave out --model" in call("batch --model als --like tried", *job).stderr
    assert "--like RUN" in call("batch", *job).stderr
