"""The one way that kernels are compiled and cached."""

import os
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from time import perf_counter
from typing import Any, TypeVar, cast

import numpy as np
from numba import config, njit
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock

Function = TypeVar("Function", bound=Callable[..., Any])

FAST = ("reassoc", "contract", "nsz")  # not "nnan" or "ninf": divergence has to stay visible

# numba's cache watches only a kernel's own file. This digest, put in the name of each cache entry, makes an
# edit to a file that kernels share count too.
_SHARED = ("jit.py", "simd.py", "heap.py", "rng.py")
_DIGEST = zlib.crc32(b"".join(Path(__file__).with_name(name).read_bytes() for name in _SHARED))

if sys.platform != "win32":  # a child that is forked in the middle of a compilation could never compile
    _lock = global_compiler_lock
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


class _OptionalCache(FunctionCache):  # type: ignore[misc]
    """numba's disk cache, where a full disk or a damaged file costs a compilation and nothing more."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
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


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first call, and keep the machine code beside the source or in the user's cache folder."""
    if config.DISABLE_JIT:  # NUMBA_DISABLE_JIT=1, for a debugger. Compiled code overflows with no warning too.
        return np.errstate(all="ignore")(function)
    function.__qualname__ += f"_{_DIGEST:08x}"
    compiled = njit(nogil=True, fastmath=set(FAST), error_model="numpy")(function)
    with suppress(RuntimeError):  # nowhere to write: compile in each process
        compiled._cache = _OptionalCache(function)
    return cast(Callable[..., Any], compiled)


def inline(function: Function) -> Function:
    """A helper that is compiled into each kernel that calls it."""
    return cast(Function, njit(fastmath=set(FAST), error_model="numpy", forceinline=True)(function))


_LOADING = event.TimingListener()
event.register("numba:compiler_lock", _LOADING)


def clock() -> float:
    """Seconds, on a clock that stands still while a kernel is compiled or read from the cache."""
    return perf_counter() - (float(_LOADING.duration) if _LOADING.done else 0.0)


@contextmanager
def compiling(notify: Callable[[], object]) -> Iterator[None]:
    """Call `notify` whenever a kernel has to be compiled, and is not just read from the cache."""

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: Any) -> None:
            with suppress(Exception):  # an error here would leave numba's compiler half way
                notify()

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
