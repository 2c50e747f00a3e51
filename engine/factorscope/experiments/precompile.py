"""Compiling the most used kernels in a second process, since numba compiles on one core at a time.

The first process finds them in the disk cache. It waits for none: what is not there yet, it compiles itself.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

lazy import numpy as np
lazy import pandas as pd

from factorscope.kernels import cache
lazy from factorscope.dataset.events import Events
lazy from factorscope.dataset.ratings import Ratings
lazy from factorscope.dataset.vocabulary import Vocabulary
lazy from factorscope.evaluation.report import Evaluation
lazy from factorscope.models.funk import FunkSVD
lazy from factorscope.models.ials import ImplicitALS


@contextmanager
def in_background() -> Iterator[None]:
    """Compile for as long as the block lasts, if the cache is empty."""
    process = None
    if cache.is_empty():
        with suppress(OSError):
            nowhere = subprocess.DEVNULL
            command = [sys.executable, "-P", "-m", __name__]
            process = subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere)
    try:
        yield
    finally:
        if process:
            process.kill()
            process.wait()


def _train_on_toy_data() -> None:
    """Funk SVD, its lists and implicit ALS, in the order in which the app needs them."""
    side = 120
    users, items = np.divmod(np.arange(side * side, dtype=np.int32), np.int32(side))
    ids, events = pd.RangeIndex(side), Events(users, items, (users * items % 5 + 1).astype(np.float32))
    train, test = Ratings(Vocabulary(ids, "user"), Vocabulary(ids, "item"), events).split()
    _ = Evaluation(FunkSVD(epochs=1, reg=0.1).fit(train, threads=1).fitted, test, threads=1).metrics
    ImplicitALS(factors=8, epochs=1, alpha=1, reg=1).fit(train, threads=1)


if __name__ == "__main__":
    _train_on_toy_data()
