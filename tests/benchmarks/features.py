"""Every feature through each interface with nothing set, in three shapes of data, with its peak memory."""

import asyncio
import json
import os
import subprocess
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import factorscope as fs
from tests.benchmarks import files
from tests.benchmarks.synthetic import generate_log

SLOWEST = 8  # rows in the closing table


def run(report, quick):
    by_shape(report, (100_000,) if quick else (100_000, 1_000_000))


def large(report, quick):
    by_shape(report, (10_000_000,))


def by_shape(report, sizes):
    found = {}
    for shape in files.SHAPES:
        columns = [measure(files.csv_of(shape, rows, generate_log)) for rows in sizes]
        report.table(f"Every feature: {shape}", "Feature", *(f"{rows:,}" for rows in sizes))
        for feature in columns[0]:
            report.row(feature, *(cell(column[feature]) for column in columns))
        found |= {(feature, shape): figures for feature, figures in columns[-1].items() if figures}
    report.table(f"The slowest at {sizes[-1]:,} events", "Feature", "Shape", "Time and peak memory")
    for key in sorted(found, key=found.get, reverse=True)[:SLOWEST]:
        report.row(*key, cell(found[key]))


def one_user(report, quick):
    """A crawler or a shop's walk-in account: one user with as many items as rows, beside ordinary users."""
    rows, timed = 50_000 if quick else 1_000_000, Stopwatch()
    rng = np.random.default_rng(0)
    others = generate_log(20_000, 400, 500)
    times = rng.integers(others["time"].min(), others["time"].max(), rows)
    own = pd.DataFrame({"user": 0, "item": np.arange(rows), "rating": rng.integers(1, 6, rows), "time": times})
    warm_up()
    ratings = fs.load(pd.concat([own, others]))
    report.table(f"One user with {rows:,} rows", "Feature", "Time and peak memory")
    for name in (name for name, kind in fs.MODELS.items() if kind.suits(ratings)):
        timed(name, lambda name=name: len(fs.create(name).fit(ratings).recommend([0, 1])))
        report.row(f"fit {name}, and two lists", cell(timed[name]))


def cell(figures):
    if figures is None:
        return "refused"
    seconds, peak = figures
    return f"{f'{seconds * 1000:.0f} ms' if seconds < 1 else f'{seconds:.1f} s'}, {peak / 1e9:.1f} GB"


def measure(path):
    """In a process of its own, so that the memory is this data's alone."""
    return json.loads(subprocess.check_output([sys.executable, "-m", __name__, path]))


class Stopwatch(dict):
    """The seconds and the peak bytes of each feature; None for one that was refused as too large."""

    def __call__(self, feature, action, *args, **options):
        files.reset_peak()
        start = time.perf_counter()
        try:
            result = action(*args, **options)
        except fs.TooLargeError:
            self[feature] = None
            return None
        self[feature] = time.perf_counter() - start, files.peak_memory()
        return result


def items_table(ids):
    """A category, tags and a title for each item."""
    words = pd.DataFrame(np.random.default_rng(0).zipf(1.3, (len(ids), 6)) % [50, 20, 20, 5_000, 5_000, 5_000])
    a, b, c, *title = ("w" + words[column].astype("str") for column in words)
    return pd.DataFrame({"item": ids, "brand": a, "genres": b + "|" + c, "title": title[0].str.cat(title[1:], " ")})


def warm_up():
    """Imports and reading the kernels' cache are the commands' cost, and not the API's."""
    frame = generate_log(12_000, 300, 400)
    split = fs.Split.of(fs.load(frame, items=items_table(frame["item"].unique())), by="time")
    for kind in (kind for kind in fs.MODELS.values() if kind.suits(split.train)):
        fs.Training(kind(), split).run()


def api(path, home, timed):
    frame = pd.read_csv(path)
    items_table(frame["item"].unique()).to_csv(home / "items.csv", index=False)
    frame.tail(len(frame) // 50).assign(time=frame["time"].max() + 1).to_csv(home / "newer.csv", index=False)
    del frame
    timed("API load", lambda: len(fs.load(path)))
    ratings = timed("API load, with features", fs.load, path, items=home / "items.csv")
    timed("API stats", fs.stats, ratings)
    filters = {"min_user": 5, "since": "2021-01-01", "where": "rating > 2", "sample": 0.1}
    for name, value in filters.items():
        timed(f"API filter {name}", lambda one={name: value}: len(ratings.filter(**one)))
    for by in ("random", "last", "new-items", "new-users", "time"):
        split = timed(f"API split by {by}", fs.Split.of, ratings, by=by)
    train, newer = split.train, fs.load(home / "newer.csv")
    users, item = train.users.values[: min(train.shape[0], 1_000)], train.items.values[0]
    for name in (name for name, kind in fs.MODELS.items() if kind.suits(train)):
        model = timed(f"API fit {name}", fs.create(name).fit, train)
        if model and name in ("ials", "ease", "tower", "content", "blend"):
            timed(f"API evaluate {name}", fs.evaluate, model, split.test)
            timed(f"API top ten by {name} for 1,000", model.recommend, users)
            timed(f"API top ten by {name} from history=", model.recommend, history=newer, unknown="popular")
            timed(f"API similar by {name}, all items", model.similar, None)
            timed(f"API explain {name}", model.explain, users[0], item)
        if name in ("ials", "tower"):
            timed(f"API update {name}", model.updated, newer)
        if name == "ials":
            timed("API top ten for all", model.recommend)
            timed("API top ten for one", model.recommend, users[0])
            timed("API fold-in", model.recommend_for, dict.fromkeys(train.items.values[:20], 4))
            timed("API map of all items", lambda model=model: len(fs.project(model, None).to_frame()))
            timed("API save", model.save, home / "model")
            timed("API reopen", fs.load_model, home / "model")
    return users[0], item


def cli(path, home, user, item, timed):
    (home / "mine.csv").write_text(f"item,rating\n{item},4\n")
    commands = {
        "stats": ("stats", path),
        "split": ("split", path, "--by", "time", "--output", home / f"split-{os.getpid()}"),
        "train ials": ("train", path, "--model", "ials", "--name", "r", "--replace"),
        "update": ("update", "r", home / "newer.csv", "--name", "newer", "--replace"),
        "recommend --user": ("recommend", "r", "--user", user),
        "recommend --ratings": ("recommend", "r", "--ratings", home / "mine.csv"),
        "recommend --all": ("recommend", "r", "--all", "--json"),
        "recommend --all --history": ("recommend", "r", "--all", "--history", home / "newer.csv", "--unknown=popular"),
        "similar": ("similar", "r", "--item", item),
        "similar --all": ("similar", "r", "--all", "--json"),
        "explain": ("explain", "r", "--user", user, "--item", item),
        "map": ("map", "r"),
        "axes": ("axes", "r"),
    }
    for feature, args in commands.items():
        timed[f"CLI {feature}"] = files.command(*args)


async def app(path, timed):
    """From a key to the last redraw that it causes, on the run that the CLI has made."""
    from factorscope_tui.app import Factorscope
    from factorscope_tui.source import Source
    from factorscope_tui.workbench import actions

    actions.AT_START["ratings"] = ("mean",)
    shell = Factorscope(Source(str(path)))

    async def step(feature, *keys):
        files.reset_peak()
        start, bench = time.perf_counter(), shell.workbench
        for key in keys:
            shell.simulate_key(key)
        await asyncio.sleep(0.003)
        while (
            not bench.state.data
            or any(queue.jobs for queue in bench.queues)
            or bench.questions.busy
            or shell.frames.pending
            or not shell._message_queue.empty()
        ):
            await asyncio.sleep(0.002)
        timed[f"app {feature}"] = time.perf_counter() - start, files.peak_memory()
        await asyncio.sleep(0.1)

    async with shell.run_test(size=(150, 48)):
        await step("open")
        shell.workbench.select_run(next(run for run in shell.workbench.state.runs if run.name == "r"))
        steps = {
            "Data": "1",
            "Train": "2",
            "Users, reading the run": "3",
            "next user": "j",
            "Compare": "5",
            "Me": "6",
            "Factors": "7",
            "Map": "4",
            "map of all items": "nnn",
            "walk on it": "l",
            "zoom it": "+",
        }
        for feature, keys in steps.items():
            await step(feature, *(key.replace("+", "plus") for key in keys))
    assert not shell.workbench.failures


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    source, folder, stopwatch = sys.argv[1], Path(os.environ["FACTORSCOPE_HOME"]), Stopwatch()
    warm_up()
    cli(source, folder, *api(source, folder, stopwatch), stopwatch)
    asyncio.run(app(source, stopwatch))
    print(json.dumps(stopwatch))
