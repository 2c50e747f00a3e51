"""Generated CSV files in three shapes, and commands run on them."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import pyarrow as pa
from pyarrow import csv

from tests.benchmarks.synthetic import MOVIELENS_LIKE, generate
from tests.terminal import FACTORSCOPE

FOLDER = Path(tempfile.gettempdir()) / f"factorscope-bench-{os.getuid()}"
SHAPES = {
    "MovieLens-like": lambda rows, make: make(rows, *(MOVIELENS_LIKE | {32_000_000: (200_000, 85_000)})[rows], seed=1),
    "many users": lambda rows, make: make(rows, rows // 10, int(3 * rows**0.5), seed=1, user_tail=0.5),
    "large catalogue": lambda rows, make: make(rows, rows // 100, rows // 50, seed=1, text_items=True),
}


def csv_of(shape, rows, make=generate):
    """At ten million rows, "many users" has a million of them, and "large catalogue" 200,000 items."""
    if not (path := FOLDER / f"{shape.replace(' ', '-')}-{rows}-{make.__name__}.csv").exists():
        FOLDER.mkdir(exist_ok=True)
        table = pa.Table.from_pandas(SHAPES[shape](rows, make), preserve_index=False)
        csv.write_csv(table, FOLDER / "partial", csv.WriteOptions(quoting_style="none"))
        (FOLDER / "partial").rename(path)
    return path


def peak_memory(pid="self"):
    """Bytes, since the start or the last `reset_peak`. This is Linux's figure."""
    status = Path(f"/proc/{pid}/status").read_text()
    return 1024 * int(status.split("VmHWM:")[1].split()[0]) if "VmHWM:" in status else 0


def reset_peak():
    Path("/proc/self/clear_refs").write_text("5")


def command(*args):
    """The seconds and the peak bytes of one command."""
    start, peak = time.perf_counter(), 0
    with subprocess.Popen(
        [*FACTORSCOPE, *map(str, args)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as process:
        while process.poll() is None:
            peak = max(peak, peak_memory(process.pid))
            time.sleep(0.01)
        assert process.returncode == 0, process.stderr.read()
    return time.perf_counter() - start, peak
