"""Reading, choosing defaults, and a whole command."""

import statistics
from dataclasses import replace
from functools import partial

import pandas as pd

import factorscope as fs
from tests.benchmarks.files import command, csv_of
from tests.benchmarks.report import race

GIVEN = "--model", "funk", "--set", "epochs=20", "--set", "reg=0.05"


def pandas_reads(path):
    frame = pd.read_csv(path)
    return pd.factorize(frame["user"]), pd.factorize(frame["item"])


def reading(report, rows):
    path = csv_of("MovieLens-like", rows)
    (ours, theirs), _ = race(lambda: partial(fs.load, path), lambda: partial(pandas_reads, path), rounds=9)
    measured = f"{ours:.3f} s; pandas and factorize {theirs:.3f} s"
    report.row("reading a CSV", f"{rows:,}", measured, f"{theirs / ours:.2f}×", "≥ 1×", met=ours <= theirs)


def choosing(report, model, name, train, rounds):
    def fit(given):
        return partial(fs.create(model, given).fit, replace(train))

    chosen = fit({})().settings
    (both, one), _ = race(partial(fit, {}), partial(fit, chosen), rounds=rounds)
    measured, fits = f"{both - one:.2f} s; one fit {one:.2f} s", both / one - 1
    report.row(f"choosing for {model}", name, measured, f"{fits:.1f} fits", "≤ 10", met=fits <= 10)


def whole_command(report):
    paths = [csv_of("MovieLens-like", rows) for rows in (1_000_000, 10_000_000)]
    command("train", paths[0], *GIVEN)
    rounds = [[command("train", path, *GIVEN) for path in paths] for _ in range(3)]
    small, large = (statistics.median(seconds for seconds, _ in size) for size in zip(*rounds, strict=True))
    peak, work = max(pair[1][1] for pair in rounds), "`factorscope train`"
    measured = f"{large:.1f} s; at 1,000,000 {small:.1f} s"
    report.row(f"{work}, time", "10,000,000", measured, f"{large / small:.1f}×", "≤ 12×", met=large <= 12 * small)
    report.row(f"{work}, memory", "10,000,000", "peak", f"{peak / 1e9:.2f} GB", "≤ 1 GB", met=peak <= 1e9)


def run(report, quick):
    report.table("Costs", "Work", "Data", "Measured", "Figure", "Reach", "")
    for rows in (1_000_000, 10_000_000)[: 2 - quick]:
        reading(report, rows)
    for name, source, rounds in (("demo", "demo", 3), ("1,000,000", csv_of("MovieLens-like", 1_000_000), 1))[
        : 2 - quick
    ]:
        train = fs.load(source).split()[0]
        for model in ("funk", "als", "ials", "svd", "bpr", "knn", "ease", "blend"):
            choosing(report, model, name, train, rounds)
    if not quick:
        whole_command(report)
