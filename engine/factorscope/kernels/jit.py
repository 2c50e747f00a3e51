"""The one way to declare a kernel. numba is imported when the first kernel is called, and not before."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import update_wrapper
from time import perf_counter
from typing import Any, cast

import numpy as np

from factorscope.kernels.cache import Preparation
lazy from factorscope.kernels.compiler import dispatcher_for


class Kernel:
    """A function that is handed to numba on first use, from Python or from another kernel."""

    def __init__(self, function: Callable[..., Any], inlined: bool = False, allocates: bool = True) -> None:
        update_wrapper(self, function)
        self._function, self._inlined, self._allocates = function, inlined, allocates

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.interpreted(*arguments) if self._inlined else self.dispatcher(*arguments, **keywords)

    def interpreted(self, *arguments: Any) -> Any:
        """Run as plain Python, for a job so small that importing numba would be most of it."""
        with np.errstate(all="ignore"):
            return self._function(*arguments)

    def __reduce__(self) -> str:
        return self._function.__name__

    @property
    def dispatcher(self) -> Any:
        if "_dispatcher" not in vars(self):
            start, before = perf_counter(), Preparation.seconds
            # Of two threads that come at once, both take the first one's, so that it is compiled once.
            vars(self).setdefault("_dispatcher", dispatcher_for(self._function, self._inlined, self._allocates))
            Preparation.seconds = max(Preparation.seconds, before + perf_counter() - start)
        return vars(self)["_dispatcher"]

    @property
    def _numba_type_(self) -> Any:
        return self.dispatcher._numba_type_


def kernel(function: Callable[..., Any]) -> Kernel:
    """Compile on first call, and keep the machine code beside the source or in the user's cache folder."""
    return Kernel(function)


def plain_kernel(function: Callable[..., Any]) -> Kernel:
    """A kernel that makes and returns no array, and so compiles sooner."""
    return Kernel(function, allocates=False)


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """A helper that is compiled into each kernel that calls it, and makes no array. From Python it is interpreted."""
    return cast(Function, Kernel(function, inlined=True, allocates=False))


def clock() -> float:
    """Seconds, on a clock that stands still while a kernel is compiled or read from the cache."""
    return perf_counter() - Preparation.seconds


@contextmanager
def compiling(notify: Callable[[], object]) -> Iterator[None]:
    """Call `notify` whenever a kernel has to be compiled, and is not just read from the cache."""
    Preparation.listeners.append(notify)
    try:
        yield
    finally:
        Preparation.listeners.remove(notify)
