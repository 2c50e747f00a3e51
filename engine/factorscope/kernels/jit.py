"""The one way that kernels are compiled and cached."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from time import perf_counter
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

FAST = ("reassoc", "contract", "nsz")  # not "nnan" or "ninf": divergence has to stay visible

# numba's cache watches only a kernel's own file. This digest, put in the name of each cache entry, makes an
# edit to a file that kernels share count too.
_SHARED = ("jit.py", "simd.py", "heap.py", "rng.py")
_DIGEST = zlib.crc32(b"".join(Path(__file__).with_name(name).read_bytes() for name in _SHARED))


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first call, and keep the machine code beside the source or in the user's cache folder."""
    function.__qualname__ += f"_{_DIGEST:08x}"
    compiled = njit(nogil=True, fastmath=set(FAST), error_model="numpy")(function)
    with suppress(RuntimeError):  # nowhere to write: compile in each process
        compiled.enable_caching()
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
def compiling(tell: Callable[[], object]) -> Iterator[None]:
    """Call `tell` whenever a kernel has to be compiled, and is not just read from the cache."""

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: Any) -> None:
            with suppress(Exception):  # an error here would leave numba's compiler half way
                tell()

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
