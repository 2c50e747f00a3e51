"""Threads for kernels that release the GIL.

numba's own thread layer can abort the process when two threads enter it, so it is not used. Jobs are cut by
the data alone and BLAS is held to one thread, which makes every result the same on any number of threads.
"""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from itertools import pairwise
from threading import Lock
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from factorscope.errors import SettingError
from factorscope.kernels.arrays import Array

Job = TypeVar("Job")
Result = TypeVar("Result")

_MOST_STREAMS = 8


@cache
def default_threads() -> int:
    """The cores that this process may use, by its affinity and its container's quota."""
    from loky import cpu_count

    return int(cpu_count())


@cache
def _blas(_with_scipy: bool) -> Any:
    """Finding the loaded libraries is slow, so it is repeated only once scipy has brought its own BLAS."""
    return ThreadpoolController()


class Pool:
    """`with Pool(threads) as pool: pool.map(function, jobs)`"""

    _lock: ClassVar[Lock] = Lock()
    _open: ClassVar[int] = 0
    _limits: ClassVar[list[Any]] = []  # BLAS's limit is global: the last pool to close lifts it

    def __init__(self, threads: int | None = None) -> None:
        if threads is not None and threads < 1:
            raise SettingError(f"threads must be 1 or more, not {threads}. Leave it out to use every core.")
        self.threads = threads or default_threads()
        self._helpers = ThreadPoolExecutor(max(self.threads - 1, 1), "factorscope")

    def __enter__(self) -> Self:
        with Pool._lock:
            blas = _blas("scipy.linalg" in sys.modules).select(user_api="blas")
            if any(library.num_threads != 1 for library in blas.lib_controllers):
                Pool._limits.append(blas.limit(limits=1))
            Pool._open += 1
        return self

    def __exit__(self, *_: object) -> None:
        self._helpers.shutdown(wait=False)
        with Pool._lock:
            Pool._open -= 1
            while not Pool._open and Pool._limits:
                Pool._limits.pop().restore_original_limits()

    def map(self, function: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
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

    def stream(self, function: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
        """`map` for jobs that are made on the way. The calling thread makes them, and only a few are held."""
        workers = min(self.threads, _MOST_STREAMS)
        with ThreadPoolExecutor(workers) as executor:
            running: deque[Future[Result]] = deque()
            for job in jobs:
                running.append(executor.submit(function, job))
                if len(running) > workers:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()


def chunks(length: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def row_chunks(starts: Array, work: int = 40_000, per_row: int = 16) -> list[slice]:
    """Runs of sparse rows of about equal work, where a cell costs one and a row `per_row` more."""
    running = starts + per_row * np.arange(len(starts))
    parts = int(np.clip(2 * np.ceil(running[-1] / work / 2), 2, 2048))
    cuts = np.unique(np.searchsorted(running, np.linspace(0, running[-1], parts + 1)))
    return [slice(*pair) for pair in pairwise(cuts.tolist())]
