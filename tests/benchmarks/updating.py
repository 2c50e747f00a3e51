"""`updated` with 2% more events, against a fit on all of them with the same settings.

`SEEDS=1 python -m tests.benchmarks.updating` runs this part alone, with one seed.
"""

import statistics
from functools import partial

import factorscope as fs
from tests.benchmarks.report import SEEDS, Report, race
from tests.benchmarks.synthetic import generate_log
from tests.real_data import FOLDER

MODELS = "ials", "als", "funk", "bpr", "tower"
TIME, NDCG = 0.2, 0.99


def frames(quick):
    """Each data set that is here, oldest events first."""
    if (path := FOLDER / "movietweetings-100k").exists():
        yield "MovieTweetings", fs.load(path).to_frame().sort_values("time", kind="stable")
    if not quick:
        yield "1M generated", generate_log(1_000_000, 20_000, 5_000)


def load(frame):
    return fs.load(frame, kind="ratings")


def compare(name, frame, seeds=SEEDS):
    """The seconds of an update and of a fit, and each one's NDCG@10 on the tenth that follows, for each seed."""
    known, test = frame[: int(0.9 * len(frame))], load(frame[int(0.9 * len(frame)) :])
    earlier, further = known[: round(len(known) / 1.02)], known[round(len(known) / 1.02) :]
    settings = fs.create(name).fit(load(earlier), threads=2).settings
    for seed in range(seeds):
        older = fs.create(name, settings | {"seed": seed}).fit(load(earlier), threads=2)
        older.updated(further)  # compiles the kernels
        seconds, models = race(
            lambda older=older: partial(older.updated, load(further), threads=2),
            lambda older=older: partial(fs.create(name, older.settings).fit, load(known), threads=2),
            rounds=1,
        )
        yield *seconds, *(fs.evaluate(model, test)["ndcg@10"] for model in models)


def run(report, quick):
    columns = "Data", "Measure", "Update", "Fit", "Ratio", f"Over {SEEDS} seeds", "Reach", ""
    report.table("An update with 2% more events", *columns)
    for data, frame in frames(quick):
        for name in MODELS:
            update, fit, *ndcgs = zip(*compare(name, frame), strict=True)
            for measure, ours, theirs in (("Seconds", update, fit), ("NDCG@10", *ndcgs)):
                ratio, each = sum(ours) / sum(theirs), [one / other for one, other in zip(ours, theirs, strict=True)]
                means = (f"{statistics.mean(side):.3g}" for side in (ours, theirs))
                reach, met = (f"≤ {TIME}", ratio <= TIME) if measure == "Seconds" else (f"≥ {NDCG}", ratio >= NDCG)
                spread = f"{min(each):.3f} to {max(each):.3f}"
                report.row(data, f"{measure} of {name}", *means, f"{ratio:.3f}", spread, reach, met=met)


if __name__ == "__main__":
    run(report := Report(), False)
    report.close()
