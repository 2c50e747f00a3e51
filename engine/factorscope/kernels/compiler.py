"""Compiling kernels with numba, and keeping their machine code on disk. Only `jit` imports this."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from numba import config, njit
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys

from factorscope.kernels.cache import DIGEST, Preparation
from factorscope.kernels.intrinsics import FAST

if sys.platform != "win32":  # a child that is forked in the middle of a compilation could never compile
    _lock = global_compiler_lock
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


class _OptionalCache(FunctionCache):  # type: ignore[misc]
    """numba's disk cache, where a full disk or a damaged file costs a compilation and nothing more."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            # numba's own method first imports all that its compiler knows, and scipy. Machine code needs none of it.
            rtsys.initialize(context)
            return self._load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise anything
            self._discard()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except Exception:
            self._discard()  # the index is written first, and may now point to an older version's machine code

    def _discard(self) -> None:
        with suppress(OSError):
            Path(self._cache_file._index_path).unlink()


def dispatcher_for(function: Callable[..., Any], inlined: bool, allocates: bool) -> Any:
    """numba's callable for a function. It compiles, or reads the cache, for each new set of argument types."""
    if config.DISABLE_JIT:  # NUMBA_DISABLE_JIT=1, for a debugger. Compiled code overflows with no warning too.
        return np.errstate(all="ignore")(function)
    # The wrappers through which C and Python call a function can take as long to compile as the function itself.
    options = {"fastmath": set(FAST), "error_model": "numpy", "no_cfunc_wrapper": True}
    options["_nrt"] = allocates  # so can the counting of references to arrays
    if inlined:
        return njit(**options, no_cpython_wrapper=True, forceinline=True)(function)
    function.__qualname__ = f"{function.__name__}_{DIGEST}"
    dispatcher = njit(**options, nogil=True)(function)
    with suppress(RuntimeError):  # nowhere to write: compile in each process
        dispatcher._cache = _OptionalCache(function)
    return dispatcher


class _Timer(event.Listener):  # type: ignore[misc]
    """Adds up the time during which some thread holds the compiler's lock, or waits for it."""

    depth, start, before = 0, 0.0, 0.0

    def on_start(self, _: Any) -> None:
        if not self.depth:
            self.start, self.before = perf_counter(), Preparation.seconds
        self.depth += 1

    def on_end(self, _: Any) -> None:
        self.depth -= 1
        if not self.depth:
            Preparation.seconds = self.before + perf_counter() - self.start


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, _: Any) -> None:
        for notify in list(Preparation.listeners):
            with suppress(Exception):  # an error here would leave numba's compiler half way
                notify()

    def on_end(self, _: Any) -> None:
        pass


event.register("numba:compiler_lock", _Timer())
event.register("numba:compile", _Announcer())
