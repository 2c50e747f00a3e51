"""Runs that last."""

import json
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import factorscope as fs
from factorscope.store.profile import Profile

KEEP = "import factorscope as fs; run = fs.Run.of(fs.Training(fs.Popular(), fs.Split.of(fs.load('demo'))).run())\n"


@pytest.fixture
def run(small):
    return fs.Run.of(fs.Training(fs.ALS(factors=4, epochs=3, reg=0.1), small).run())


def another(small, name=None, **options):
    return fs.Runs().keep(fs.Run.of(fs.Training(fs.Bias(), small).run()), name, **options)


def test_a_run_stands_alone(frame, tmp_path):
    frame.to_csv(source := tmp_path / "ratings.csv", index=False)
    kept = fs.Runs().keep(fs.Run.of(fs.Training(fs.ALS(factors=4), fs.Split.of(fs.load(source))).run()), "best")
    source.unlink()
    found = fs.Runs()["best"]
    assert found.summary() == kept.summary()
    assert list(map(tuple, found.curve)) == kept.curve
    pd.testing.assert_frame_equal(found.recommend(n=500), kept.recommend(n=500))
    assert fs.evaluate(found.model, found.test) == pytest.approx(kept.metrics)


def test_lists_leave_out_the_held_out_rows_too(run, frame):
    lists = pd.concat(run.recommend_all(n=500))
    assert lists.merge(frame, on=["user", "item"]).empty
    assert len(lists) + len(frame) == frame["user"].nunique() * frame["item"].nunique()
    assert len(run.history(5)) == (frame["user"] == 5).sum()
    hits = sum(run.as_evaluated(user)["hit"].sum() for user in frame["user"].unique())
    assert hits == round(run.metrics["precision@10"] * 10 * run.metrics["users_judged"])


def test_files_are_private_and_hold_no_pickle(run, home):
    fs.Runs().keep(run, "mine")
    Profile("demo").update({1: 5})
    assert {path.stat().st_mode & 0o077 for path in [home, *home.rglob("*")]} == {0}
    with zipfile.ZipFile(run.path) as archive:
        assert {Path(name).suffix for name in archive.namelist()} == {".json", ".npy", ".arrow"}
        assert not any(
            np.load(archive.open(name), allow_pickle=False).dtype.hasobject
            for name in archive.namelist()
            if name.endswith("npy")
        )


def test_names(small):
    first, second, runs = another(small, "a"), another(small), fs.Runs()
    for taken in ("a", first.id):
        with pytest.raises(fs.StoreError, match="in use"):
            another(small, taken)
    for bad in ("../x", "/etc/x", "..", " ", "x\x1b[2J", "x" * 100):
        with pytest.raises(fs.StoreError, match="will not do"):
            runs.rename(second.id, bad)
    with pytest.raises(fs.StoreError, match="no run"):
        runs[f"../runs/{first.id}"]
    runs.rename(second.id, "a", replace=True)
    assert [(run.id, run.name) for run in runs] == [(first.id, None), (second.id, "a")]
    runs.delete("a")
    assert [run.id for run in runs] == [first.id]


def test_a_later_or_damaged_run_hides_no_other(small):
    good, later, cut = (another(small) for _ in range(3))
    with zipfile.ZipFile(later.path, "w") as archive:
        archive.writestr("manifest.json", json.dumps({"format": "factorscope", "version": 3}))
    cut.path.write_bytes(cut.path.read_bytes()[:999])
    runs = fs.Runs()
    assert [run.id for run in runs] == [good.id]
    assert len(runs.problems) == 2
    with pytest.raises(fs.StoreError, match=r"version 3.*Upgrade"):
        runs[later.id]
    with pytest.raises(fs.StoreError, match="damaged"):
        runs[cut.id]
    runs.delete(cut.id)
    assert not cut.path.exists()


def test_a_flipped_bit_is_an_error_or_harmless_and_never_a_wrong_answer(run, tmp_path):
    run.model.save(path := tmp_path / "model")
    whole, expected, refused = path.read_bytes(), run.model.recommend(), 0
    for place in np.random.default_rng(0).integers(len(whole), size=150):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :])
        try:
            pd.testing.assert_frame_equal(fs.load_model(path).recommend(), expected)
        except fs.StoreError:
            refused += 1
    assert refused > 120


@pytest.mark.parametrize("moment", ["os.fsync", "zipfile.ZipFile.writestr", "pathlib.Path.replace"])
def test_a_kill_leaves_no_half_run(small, home, moment):
    earlier = another(small, "earlier")
    script = f"""{KEEP}import os, pathlib, zipfile
{moment} = lambda *_: os.kill(os.getpid(), 9)
fs.Runs().keep(run, 'earlier', True)"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    runs = fs.Runs()
    assert ([run.id for run in runs], runs.problems, runs["earlier"].id) == ([earlier.id], [], earlier.id)
    another(small)
    assert not list(home.rglob("*.partial"))


def test_a_full_disk_loses_nothing(run, small, home, tmp_path):
    earlier = another(small)
    run.model.save(saved := tmp_path / "model")
    script = f"""{KEEP}import resource, signal
signal.signal(signal.SIGXFSZ, signal.SIG_IGN); resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
for write in (lambda: fs.Runs().keep(run), lambda: run.model.save({str(saved)!r})):
    try: write()
    except fs.StoreError as error: print(error)"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).count("nothing older was lost") == 2
    assert [run.id for run in fs.Runs()] == [earlier.id]
    assert fs.load_model(saved).id == "als"
    assert not list(tmp_path.rglob("*.partial"))


def test_two_processes_at_once():
    script = f"""{KEEP}import copy, os
from factorscope.store.profile import Profile
print(flush=True); input()
for n in range(8):
    Profile('demo').update({{f'{{os.getpid()}}-{{n}}': 4}})
    try: fs.Runs().keep(copy.copy(run), f'name {{n}}')
    except fs.StoreError: fs.Runs().keep(copy.copy(run))"""
    both = [
        subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        for _ in range(2)
    ]
    for process in both:
        process.stdout.readline()
    for process in both:
        process.stdin.write(b"\n")
        process.stdin.close()
    assert [process.wait() for process in both] == [0, 0]
    runs = list(fs.Runs())
    assert len({run.model.id for run in runs}) == 1
    assert len(runs) == len(Profile("demo").read()) == 16
    assert sorted(run.name for run in runs if run.name) == [f"name {n}" for n in range(8)]


def test_a_damaged_profile_is_not_overwritten():
    profile = Profile("demo")
    assert profile.update({1: 5, 2: 3}) == {"1": 5, "2": 3}
    assert profile.update({"1": None}) == Profile("demo").read() == {"2": 3}
    profile.path.write_text("{")
    with pytest.raises(fs.StoreError, match="Mend or remove"):
        profile.update({3: 1})
    assert profile.path.read_text() == "{"


def test_exports_keep_text_as_text_and_overwrite_nothing_unasked(tmp_path):
    table = pd.DataFrame({"item": ["=1+1", "@x", "-2", "007", "a\x1b[2Jb"], "score": [-1.5, 2, 3, 4, 5]})
    assert fs.export([table[:2], table[2:]], tmp_path / "out.csv") == 5
    assert (tmp_path / "out.csv").read_text().splitlines() == [
        "item,score",
        "'=1+1,-1.5",
        "'@x,2",
        "'-2,3",
        "007,4",
        "a [2Jb,5",
    ]
    fs.export([table[:2], table[2:]], tmp_path / "out.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), table)
    with pytest.raises(fs.StoreError, match="exists"):
        fs.export(table, tmp_path / "out.csv")
