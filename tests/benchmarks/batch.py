"""`factorscope batch` against Spark MLlib's implicit ALS on the same two cores, and on a very large source.

    python -m tests.benchmarks.batch [RATINGS]

Both sides start from the same Parquet files, on a cluster that is up and has run a small job already. Spark is
timed to the end of its fit. Ours also chooses `reg`, and writes both sets of vectors and everyone's top ten.
"""

import os
import re
import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import psutil

import factorscope as fs
from tests.benchmarks.report import Report
from tests.benchmarks.speed import LEVEL
from tests.benchmarks.synthetic import MOVIELENS_LIKE, generate
from tests.cluster import start_cluster

FACTORS, EPOCHS, ALPHA = 64, 10, 0.5
SPARK_REG = 0.1  # its default, which it multiplies by each row's number of ratings
PARTS = 8
REACH = 10
COPIES, MEMORY_LIMIT = 5, 800_000_000  # 50M events take 1 GB at the least, at 20 bytes each


def write_parts(frames, folder, **options):
    folder.mkdir()
    for part, frame in enumerate(frames):
        frame.to_parquet(folder / f"part-{part:03d}.parquet", index=False, **options)
    return folder


def in_parts(frame):
    return (frame[len(frame) * part // PARTS : len(frame) * (part + 1) // PARTS] for part in range(PARTS))


def folder_size(folder):
    return sum(file.stat().st_size for file in folder.rglob("*"))


def peak_memory(process):
    """The kernel's own record of the largest resident size, in bytes."""
    return 1024 * int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1])


class Cost(NamedTuple):
    seconds: float
    worker_cpu: pd.Series  # seconds, by stage
    scratch: int  # the peaks, in bytes
    worker_memory: int
    client_memory: int  # with the scheduler, which runs in the same process


def measure(source, warm_up, output, memory_limit="0"):
    model = fs.ImplicitALS(factors=FACTORS, epochs=EPOCHS, alpha=ALPHA, damping="none")
    marks, sizes, done = [], [0], threading.Event()

    def mark(stage, _share=None):
        marks.append((stage.split(":")[0], sum(sum(one.cpu_times()[:2]) for one in workers)))

    def watch_disk():
        while not done.wait(0.5):
            with suppress(OSError):  # a file was deleted meanwhile
                sizes.append(sum(map(folder_size, output.parent.glob(".factorscope-batch-*"))))

    with start_cluster(workers=2, memory_limit=memory_limit) as cluster:
        workers = [psutil.Process(one.pid) for one in cluster.workers]
        fs.batch(warm_up, model, output, cluster.address, replace=True)
        threading.Thread(target=watch_disk, daemon=True).start()
        start = time.perf_counter()
        fs.batch(source, model, output, cluster.address, replace=True, progress=mark)
        seconds = time.perf_counter() - start
        mark("done")
        done.set()
        stages, cpu = zip(*marks, strict=True)
        by_stage = pd.Series(np.diff(cpu), stages[:-1]).groupby(level=0, sort=False).sum()
        memory = max(map(peak_memory, workers)), peak_memory(psutil.Process())
        return Cost(seconds, by_stage, max(sizes), *memory)


def with_factorscope(*job):
    """In a new process, whose memory is then the client's alone."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(measure, *job).result()


def with_spark(source, warm_up):
    from pyspark.ml.recommendation import ALS
    from pyspark.sql import SparkSession

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    options = {"driver.memory": "8g", "ui.enabled": "false", "ui.showConsoleProgress": "false", "log.level": "ERROR"}
    builder = SparkSession.builder.master("local[2]")
    with builder.config(map={f"spark.{name}": value for name, value in options.items()}).getOrCreate() as spark:
        als = ALS(rank=FACTORS, maxIter=EPOCHS, alpha=ALPHA, regParam=SPARK_REG, implicitPrefs=True, seed=0)
        als.setNumBlocks(2)  # one for each core
        als.fit(spark.read.parquet(str(warm_up)), {als.maxIter: 2})
        start = time.perf_counter()
        model = als.fit(spark.read.parquet(str(source)))
        seconds = time.perf_counter() - start
        sides = (side.collect() for side in (model.userFactors, model.itemFactors))
        return seconds, [pd.DataFrame([row.features for row in rows], [row.id for row in rows]) for rows in sides]


def ndcg(users, items, train, test):
    """NDCG@10 of two tables of vectors, over at most 2,000 users."""
    chosen = users.index[:: len(users) // 2_000 + 1]
    scores = users.loc[chosen].to_numpy() @ items.to_numpy().T
    seen = train[train["user"].isin(chosen)]
    scores[chosen.get_indexer(seen["user"]), items.index.get_indexer(seen["item"])] = -np.inf
    best = items.index.to_numpy()[np.argsort(-scores)[:, :10]]
    lists = pd.DataFrame({"user": chosen.repeat(10), "rank": np.tile(range(1, 11), len(chosen)), "item": best.ravel()})
    held_out = fs.load(test[test["user"].isin(chosen)], kind="ratings")
    return fs.evaluate(lists, held_out, train=fs.load(train, kind="ratings"))["ndcg@10"]


def against_spark(report, train, test, warm_up, folder):
    source = write_parts(in_parts(train), folder / "source")
    ours = with_factorscope(source, warm_up, folder / "result").seconds
    tables = (pd.read_parquet(folder / "result" / f"{side}s").set_index(side) for side in ("user", "item"))
    our_vectors = [table.filter(regex=r"^f\d") for table in tables]
    theirs, their_vectors = with_spark(source, warm_up)

    title = f"Implicit ALS on a cluster: {len(train):,} ratings, {FACTORS} factors, {EPOCHS} epochs, two cores"
    report.table(title, "Peer", "Its time", "Its NDCG@10", "Our time", "Our NDCG@10", "Ratio", "Reach", "")
    their_ndcg, our_ndcg = (ndcg(*vectors, train, test) for vectors in (their_vectors, our_vectors))
    cells = f"{theirs:.1f} s", f"{their_ndcg:.4f}", f"{ours:.1f} s", f"{our_ndcg:.4f}", f"{theirs / ours:.1f}×"
    report.row("Spark MLlib", *cells, f"{REACH}×", met=theirs / ours >= REACH and our_ndcg >= (1 - LEVEL) * their_ndcg)


def past_memory(report, ratings, warm_up, folder):
    """A source of several copies of `ratings`, each with users of its own, and with a time for each event."""
    events, last_user = COPIES * len(ratings), ratings["user"].max()
    copies = (part.assign(user=part["user"] + copy * last_user) for copy in range(COPIES) for part in in_parts(ratings))
    source = write_parts(copies, folder / "large", compression=None, use_dictionary=False)
    cost, size = with_factorscope(source, warm_up, folder / "result", MEMORY_LIMIT), folder_size(source)

    title = f"A batch job on {events:,} events, with two workers limited to {MEMORY_LIMIT / 1e6:.0f} MB each"
    report.table(title, "Cost", "In all", "For each event", "")
    for what, peak in (("A worker's", cost.worker_memory), ("The client's and the scheduler's", cost.client_memory)):
        report.row(f"{what} peak memory", f"{peak / 1e6:.0f} MB", "", met=peak < MEMORY_LIMIT < size)
    for what, used in (("The source, as uncompressed Parquet", size), ("The scratch folder's peak", cost.scratch)):
        report.row(what, f"{used / 1e6:,.0f} MB", f"{used / events:.0f} bytes", "")
    for stage, seconds in cost.worker_cpu.items():
        report.row(f"CPU: {stage}", f"{seconds:.1f} s", f"{1e9 * seconds / events:,.0f} ns", "")


def run(report, quick, ratings=None):
    ratings = ratings or (1_000_000 if quick else 10_000_000)
    frame = generate(ratings + ratings // 10, *MOVIELENS_LIKE[ratings])
    frame = frame.take(np.random.default_rng(0).permutation(len(frame)))
    train, test = frame[:ratings].drop(columns="time"), frame[ratings:].drop(columns="time")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        warm_up = write_parts(in_parts(train[:1_200_000]), folder / "small")  # a block for each worker
        against_spark(report, train, test, warm_up, folder)
        if ratings >= 10_000_000:
            past_memory(report, frame[:ratings], warm_up, folder)


if __name__ == "__main__":
    run(report := Report(), quick=False, ratings=int(sys.argv[1]) if sys.argv[1:] else None)
    report.close()
