"""The next item on the Amazon benchmarks, against ICSRec's published NDCG@10 and the time of one epoch of SASRec.

As in the papers, a user's last event is the test, and the one before it is history but trains nothing.
`SEEDS=1 python -m tests.benchmarks.next_item` runs this part alone, with one seed. `PEERS_PYTHON` names the Python
that has RecTools.
"""

import os
import statistics
import subprocess
import time
from dataclasses import replace
from pathlib import Path

import factorscope as fs
from tests.benchmarks.report import SEEDS, Report
from tests.real_data import FOLDER

PEERS_PYTHON = Path(os.environ.get("PEERS_PYTHON", Path(__file__).parents[2] / ".venv-peers" / "bin" / "python"))
ICSREC = {"amazon-beauty": 0.0578}  # from the README of ICSRec (WSDM 2024), which uses ids alone
# The model, whether it is given the items' features, and its reach: times ICSRec's NDCG, and in SASRec epochs.
ENTRANTS = {
    "TwoTower, with features": (fs.TwoTower, True, 1.05, 1),
    "TwoTower, ids alone": (fs.TwoTower, False, None, None),
    "Blend, with features": (fs.Blend, True, 1.15, 2),
}


def sides(folder, features):
    """All of each user's events but two, all but one, and the last."""
    log = fs.load(folder / "sequences.txt", items=folder / "items.csv")
    history, test = (log if features else replace(log, item_features=None)).split(1, by="last")
    return history.split(1, by="last")[0], history, test


def measure(model, folder, features):
    """The NDCG@10, and the seconds of the fit, choosing included."""
    train, history, test = sides(folder, features)
    start = time.perf_counter()
    model.fit(train, threads=2, validate="last")
    seconds = time.perf_counter() - start
    return fs.evaluate(model, test, history=history)["ndcg@10"], seconds


def sasrec_epoch(folder):
    """Its seconds; None where the peers' environment is missing."""
    if not PEERS_PYTHON.exists():
        return None
    command = [PEERS_PYTHON, Path(__file__).with_name("sasrec.py"), folder / "sequences.txt"]
    return float(subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.split()[-1])


def run(report, quick):
    columns = "Data", "Model", "NDCG@10", f"Over {SEEDS} seeds", "ICSRec", "Ratio", "Reach", ""
    report.table("The next item", *columns)
    times = []
    for name, theirs in ICSREC.items():
        if not (folder := FOLDER / name).exists():
            continue
        sample, epoch = sides(folder, True)[0].filter(sample=2_000), sasrec_epoch(folder)
        for title, (kind, features, reach, epochs) in ENTRANTS.items():
            kind().fit(sample).recommend(history=sample)  # compiles the kernels
            ndcgs, seconds = zip(*(measure(kind(seed=seed), folder, features) for seed in range(SEEDS)), strict=True)
            ours, spread = statistics.mean(ndcgs), f"{min(ndcgs):.4f} to {max(ndcgs):.4f}"
            figures = f"{ours:.4f}", spread, f"{theirs:.4f}", f"{ours / theirs:.3f}", f"≥ {reach:g}" if reach else ""
            report.row(name, title, *figures, met=reach and ours >= reach * theirs)
            times.append((name, title, statistics.median(seconds), epoch, epochs))

    columns = "Data", "Model", "Fit", "One SASRec epoch", "Ratio", "Reach", ""
    report.table("The next item: a default fit on two threads", *columns)
    for name, title, ours, epoch, reach in times:
        if epoch is None:
            report.row(name, title, f"{ours:.1f} s", f"not measured: there is no {PEERS_PYTHON}")
            continue
        figures = f"{ours:.1f} s", f"{epoch:.1f} s", f"{ours / epoch:.2f}", f"≤ {reach:g}" if reach else ""
        report.row(name, title, *figures, met=reach and ours <= reach * epoch)


if __name__ == "__main__":
    run(report := Report(), False)
    report.close()
