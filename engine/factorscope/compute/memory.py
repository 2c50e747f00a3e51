"""Refusing a job that would not fit in memory, before it allocates."""

from contextlib import suppress
from pathlib import Path

from factorscope.errors import TooLargeError

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
_SURE_TO_FIT = 50_000_000


def available() -> int:
    """Bytes that this process can still take."""
    import psutil

    free, used = psutil.virtual_memory().available, psutil.Process().memory_info().rss
    with suppress(OSError, ValueError):  # no container, or no limit
        free = min(free, int(_CONTAINER_LIMIT.read_text()) - used)
    return int(free)


def require(size: int, what: str, way_forward: str) -> None:
    if size > _SURE_TO_FIT and size > (free := available()):
        raise TooLargeError(f"{what} needs {size / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB is free. {way_forward}")
