"""What people wait for: default fits on large catalogues, a command on a run, the first start, 100M ratings."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial

import pandas as pd
import pyarrow as pa
from pyarrow import csv

import factorscope as fs
from tests.benchmarks import files
from tests.benchmarks.costs import GIVEN
from tests.benchmarks.report import race
from tests.benchmarks.synthetic import generate
from tests.real_data import FOLDER
from tests.terminal import FACTORSCOPE, Terminal

COLUMNS = "Work", "Data", "Measured", "Figure", "Reach", ""
# Seconds from a first start of 0.1.0 to a top ten, on the machine of docs/benchmarks.md. Where FACTORSCOPE_RELEASED
# names the Python of an environment with 0.1.0, that is timed instead.
RELEASED_FIRST_START = 12.9


def row(report, work, data, ours, theirs, other, reach):
    measured = f"{ours:.2f} s; {other} {theirs:.2f} s"
    report.row(work, data, measured, f"{ours / theirs:.2f}×", f"≤ {reach:g}×", met=ours <= reach * theirs)


def memory_row(report, work, data, peak, reach):
    report.row(work, data, "peak", f"{peak / 1e9:.2f} GB", f"≤ {reach} GB", met=peak <= reach * 1e9)


def beauty():
    lines = map(str.split, (FOLDER / "amazon-beauty" / "sequences.txt").read_text().splitlines())
    return fs.load(pd.DataFrame([(user, item) for user, *items in lines for item in items], columns=["user", "item"]))


def default_ease(report, name, ratings):
    """The exact solver gets the `reg` that the sparse one chose: a search of its own would take a minute."""
    train, test = ratings.split(by="random")
    fits = (lambda kind=kind: partial(kind().fit, replace(train)) for kind in (fs.EASE, fs.ImplicitALS))
    (ours, theirs), (model, _) = race(*fits, rounds=3)
    row(report, "`EASE` on defaults", name, ours, theirs, "`ImplicitALS`", 2)
    exact = fs.EASE(reg=model.settings["reg"], solver="exact").fit(train)
    ours, theirs = (fs.evaluate(one, test)["ndcg@10"] for one in (model, exact))
    measured = f"{ours:.4f}; exact {theirs:.4f}"
    report.row("its NDCG@10", name, measured, f"{ours / theirs:.3f}", "≥ 0.98", met=ours >= 0.98 * theirs)


def one_user(report, name, path, model, *settings):
    files.command("train", path, "--model", model, "--name", "waiting", "--replace", *settings)
    user = pd.read_csv(path, nrows=1)["user"][0]
    commands = (
        [*FACTORSCOPE, "recommend", "waiting", "--user", str(user)],
        [sys.executable, "-c", "import numpy, pandas"],
    )
    # An installed package has its bytecode, as numpy and pandas have. The first round writes it for a checkout.
    env = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}
    runners = (lambda one=one: partial(subprocess.check_output, one, env=env) for one in commands)
    (ours, theirs), _ = race(*runners, rounds=9)
    row(report, f"`recommend RUN --user ID`, {model}", name, ours, theirs, "importing numpy and pandas", 2)


def first_start(python):
    """The seconds until the Users pane has a list by Funk SVD, and by implicit ALS, with nothing compiled."""
    with tempfile.TemporaryDirectory() as home:
        env = {"FACTORSCOPE_HOME": home, "NUMBA_CACHE_DIR": home}
        env |= {"PYTHONPATH": ""} if python != sys.executable else {}
        start, seconds = time.perf_counter(), []
        with Terminal(env=env, command=[python, "-P", "-m", "factorscope_tui"]) as terminal:
            terminal.until("more to come")
            terminal.send("3")
            for model in ("", "Implicit ALS"):
                terminal.until(f"user 1, by {model}")
                seconds.append(time.perf_counter() - start)
    return seconds


def first_starts(report):
    funk, ials = map(statistics.median, zip(*(first_start(sys.executable) for _ in range(3)), strict=True))
    if released := os.environ.get("FACTORSCOPE_RELEASED"):
        for model, ours, theirs in zip(("Funk SVD", "implicit ALS"), (funk, ials), first_start(released), strict=True):
            row(report, f"first start, to a top ten by {model}", "demo", ours, theirs, "0.1.0", 0.5)
    else:
        row(report, "first start, to a top ten by implicit ALS", "demo", ials, RELEASED_FIRST_START, "0.1.0 took", 0.5)


def run(report, quick):
    report.table("Waiting", *COLUMNS)
    for model in (fs.EASE(solver="sparse"), fs.ImplicitALS()):
        model.fit(fs.load(generate(20_000, 400, 500)))  # compile
    if FOLDER.is_dir():
        default_ease(report, "MovieTweetings", fs.load(FOLDER / "movietweetings-100k"))
        default_ease(report, "Beauty", beauty())
    rows = 100_000 if quick else 10_000_000
    for shape in ("MovieLens-like", "many users"):
        one_user(report, f"{rows:,}, {shape}", files.csv_of(shape, rows), "funk", "--set=epochs=1", "--set=reg=0.05")
    one_user(report, "100,000, MovieLens-like", files.csv_of("MovieLens-like", 100_000), "blend")
    first_starts(report)


def catalogue(report, quick):
    """Each model is fitted in a process of its own, so that the memory is its alone."""
    report.table("A large catalogue", *COLUMNS)
    path, name = files.csv_of("large catalogue", rows := 100_000 if quick else 10_000_000), f"{rows // 50:,} items"

    def measure(model):
        return json.loads(subprocess.check_output([sys.executable, "-m", __name__, path, model]))

    ials, ease = measure("ials"), measure("ease")
    row(report, "`EASE` on defaults", name, ease["fit"], ials["fit"], "`ImplicitALS`", 5)
    memory_row(report, "its memory", name, ease["peak"], 2)
    row(report, "`Blend`'s top ten for all", name, measure("blend")["lists"], ials["lists"], "`ImplicitALS`'s", 5)


def fit_and_list(path, model):
    fs.create(model).fit(fs.load(generate(20_000, 400, 500))).recommend()  # compile
    ratings, start = fs.load(path), time.perf_counter()
    fitted = fs.create(model).fit(ratings)
    found = {"fit": time.perf_counter() - start, "peak": files.peak_memory()}
    if model == "ease":
        return found
    return found | {"lists": race(lambda: fitted.recommend, rounds=1)[0][0]}


def hundred_million(report, quick):
    """Ten copies of the 10M file, each with users of its own: the Netflix Prize has many more users, not items."""
    report.table("100M ratings", *COLUMNS)
    small = files.csv_of("MovieLens-like", rows := 100_000 if quick else 10_000_000)
    with tempfile.NamedTemporaryFile(suffix=".csv", dir=small.parent) as large:
        table = csv.read_csv(small)
        users = table["user"].to_numpy()
        with csv.CSVWriter(large.name, table.schema) as writer:
            for copy in range(10):
                writer.write_table(table.set_column(0, "user", pa.array(users + copy * users.max())))
        del table, users
        theirs = min(files.command("train", small, *GIVEN)[0] for _ in range(2))
        ours, peak = files.command("train", large.name, *GIVEN)
    row(report, "`factorscope train`", f"{10 * rows:,}", ours, theirs, f"on {rows:,}", 12)
    memory_row(report, "its memory", f"{10 * rows:,}", peak, 5)


if __name__ == "__main__":
    print(json.dumps(fit_and_list(*sys.argv[1:])))
