"""Holding BLAS to one thread while any thread pool is open.

BLAS's own threads would compete with the pool's, and would make sums depend on the number of cores.
"""

import os
import sys
from functools import cache
from threading import RLock
from typing import Any

from threadpoolctl import OpenBLASController, ThreadpoolController

_lock = RLock()  # reentrant, because the garbage collector can close a pool in the middle of `acquire`
_holders = 0
_original: dict[str, tuple[Any, int]] = {}  # by file: each library that is limited, and its earlier thread count

if sys.platform != "win32":  # a child must not inherit the lock from a thread that it does not have
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


def acquire() -> None:
    """Limit BLAS to one thread, until each call is matched by a `release`."""
    global _holders
    with _lock:
        _holders += 1
        apply()


def apply() -> None:
    """Apply the limit, if it is held, in the calling thread. MKL and OpenMP builds keep a limit for each thread."""
    with _lock:
        for library in _libraries("scipy.linalg" in sys.modules) if _holders else ():
            if (threads := library.num_threads) != 1:
                _original.setdefault(library.filepath, (library, threads))
                _set_threads(library, 1)


def release() -> None:
    """The last holder gives each library its threads back."""
    global _holders
    with _lock:
        _holders -= 1
        while not _holders and _original:
            _set_threads(*_original.popitem()[1])


def _set_threads(library: Any, threads: int) -> None:
    # threadpoolctl ignores every thread but the one that set the limit last. Pools open on any thread, and
    # `_lock` already keeps them in order, so control is taken for this one call and then given up.
    OpenBLASController.clear_controlling_thread(force=True)
    library.set_num_threads(threads)
    OpenBLASController.clear_controlling_thread()


@cache
def _libraries(_with_scipy: bool) -> list[Any]:
    """Finding the loaded libraries is slow, so it is repeated only once scipy has loaded its own BLAS."""
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)
