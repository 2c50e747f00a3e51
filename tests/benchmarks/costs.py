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


def run(report, quick):
    report.table("Costs", "Work", "Data", "Measured", "Figure", "Reach", "")
    for rows in (1_000_000, 10_000_000)[: 2 - quick]:
        path = csv_of("MovieLens-like", rows)
        (ours, theirs), _ = race(*(partial(partial, read, path) for read in (fs.load, pandas_reads)), rounds=7)
        measured = f"{ours:.3f} s; pandas and factorize {theirs:.3f} s"
        report.row("reading a CSV", f"{rows:,}", measured, f"{theirs / ours:.2f}×", "≥ 1×", met=ours <= theirs)

    for name, source in (("demo", "demo"), ("1,000,000", csv_of("MovieLens-like", 1_000_000)))[: 2 - quick]:
        train = fs.load(source).split()[0]
        for model in ("funk", "als", "ials", "svd", "bpr", "knn", "ease", "blend"):
            chosen = fs.create(model).fit(train).settings
            fits = (
                lambda given=given, model=model, train=train: partial(fs.create(model, given).fit, replace(train))
                for given in ({}, chosen)
            )
            (both, one), _ = race(*fits, rounds=3 if name == "demo" else 1)
            fits = both / one - 1
            report.row(
                f"choosing for {model}",
                name,
                f"{both - one:.2f} s; one fit {one:.2f} s",
                f"{fits:.1f} fits",
                "≤ 10",
                met=fits <= 10,
            )

    if not quick:
        command("train", csv_of("MovieLens-like", 1_000_000), *GIVEN)
        rounds = [
            [command("train", csv_of("MovieLens-like", rows), *GIVEN) for rows in (1_000_000, 10_000_000)]
            for _ in range(3)
        ]
        small, large = (statistics.median(seconds for seconds, _ in size) for size in zip(*rounds, strict=True))
        peak = max(pair[1][1] for pair in rounds)
        report.row(
            "`factorscope train`, time",
            "10,000,000",
            f"{large:.1f} s; at 1,000,000 {small:.1f} s",
            f"{large / small:.1f}×",
            "≤ 12×",
            met=large <= 12 * small,
        )
        report.row(
            "`factorscope train`, memory", "10,000,000", "peak", f"{peak / 1e9:.2f} GB", "≤ 1 GB", met=peak <= 1e9
        )
