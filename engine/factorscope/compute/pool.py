"""Threads for kernels that release the GIL.

numba's own thread layer can abort the process when two threads enter it, so it is not used. Jobs are cut by
the data alone and BLAS is held to one thread, which makes every result the same on any number of threads.
"""

import math
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from itertools import pairwise
from typing import Self

import numpy as np

from factorscope.compute import blas, cgroups
from factorscope.errors import SettingError
from factorscope.kernels.arrays import Array

_MOST_STREAMS = 8


@cache
def default_threads() -> int:
    """The number of cores that this process may use, by its CPU affinity and its cgroup's quota."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return math.ceil(min(cores, cgroups.cpu_quota()))


class Pool:
    """`with Pool(threads) as pool: pool.map(function, jobs)`"""

    def __init__(self, threads: int | None = None) -> None:
        if threads is not None and threads < 1:
            raise SettingError(f"threads must be 1 or more, not {threads}. Leave it out to use every core.")
        self.threads = threads or default_threads()
        self._helpers = ThreadPoolExecutor(max(self.threads - 1, 1), "factorscope", blas.apply)

    def __enter__(self) -> Self:
        blas.acquire()
        return self

    def __exit__(self, *_: object) -> None:
        self._helpers.shutdown(wait=False)
        blas.release()

    def map[Job, Result](self, function: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
        """The results in order. The calling thread works too, and each thread takes the next job that is free."""
        results: dict[int, Result] = {}
        waiting = deque(enumerate(jobs))

        def work() -> None:
            try:
                while waiting:
                    try:
                        place, job = waiting.popleft()
                    except IndexError:
                        return
                    results[place] = function(job)
            finally:
                waiting.clear()  # a failure stops the other threads too

        helping = [self._helpers.submit(work) for _ in range(min(self.threads, len(jobs)) - 1)]
        try:
            work()
        finally:
            started = [future for future in helping if not future.cancel()]
            wait(started)
        for future in started:
            future.result()
        return [results[place] for place in range(len(jobs))]

    def stream[Job, Result](self, function: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
        """`map` for jobs that are made on the way. The calling thread makes them, and only a few are held."""
        workers = min(self.threads, _MOST_STREAMS)
        with ThreadPoolExecutor(workers, initializer=blas.apply) as executor:
            running: deque[Future[Result]] = deque()
            for job in jobs:
                running.append(executor.submit(function, job))
                if len(running) > workers:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()


def chunks(length: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover range(length)."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def row_chunks(indptr: Array, work: int = 40_000, per_row: int = 16) -> list[slice]:
    """Slices of a CSR matrix's rows of about equal `work`, where an entry costs one and a row `per_row` more."""
    running = indptr + per_row * np.arange(len(indptr))
    parts = int(np.clip(2 * np.ceil(running[-1] / work / 2), 2, 2048))
    cuts = np.unique(np.searchsorted(running, np.linspace(0, running[-1], parts + 1)))
    return [slice(*pair) for pair in pairwise(cuts.tolist())]
