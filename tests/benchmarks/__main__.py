"""`make bench`. Name parts to run only those; `quick` leaves out ten million ratings and more."""

import os
import platform
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from tests.benchmarks import (
    accuracy,
    batch,
    costs,
    features,
    later_events,
    new_items,
    next_item,
    remote,
    speed,
    updating,
    waiting,
)
from tests.benchmarks.report import Report

PARTS = {
    "speed": speed.run,
    "later": later_events.run,
    "accuracy": accuracy.run,
    "next": next_item.run,
    "new-items": new_items.run,
    "updating": updating.run,
    "bayes": speed.bayes,
    "costs": costs.run,
    "factors": speed.other_sizes,
    "haswell": speed.without_avx512,
    "app": remote.run,
    "waiting": waiting.run,
    "catalogue": waiting.catalogue,
    "features": features.run,
    "batch": batch.run,
}
# These take long, and run only when they are named.
ON_REQUEST = {"100m": waiting.hundred_million, "features-10m": features.large, "one-user": features.one_user}
PARTS |= ON_REQUEST
LIBRARIES = "numba numpy pandas pyarrow textual cornac cmfrec implicit irspack myfm pyspark scikit-surprise"

if unknown := set(sys.argv[1:]) - {*PARTS, "quick"}:
    sys.exit(f"There is no part {unknown.pop()!r}. The parts are: {', '.join(PARTS)}, and quick.")
processor = next(
    (line.split(": ")[1] for line in Path("/proc/cpuinfo").read_text().splitlines() if "model name" in line),
    platform.machine(),
)
print(
    f"{processor}, {os.cpu_count()} cores; Python {platform.python_version()};",
    ", ".join(f"{name} {version(name)}" for name in LIBRARIES.split()),
)
report = Report()
with tempfile.TemporaryDirectory() as os.environ["FACTORSCOPE_HOME"]:
    for name in [name for name in PARTS if name in sys.argv] or [name for name in PARTS if name not in ON_REQUEST]:
        PARTS[name](report, "quick" in sys.argv)
report.close()
