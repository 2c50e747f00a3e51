"""Refusing a job that would not fit in memory, before it allocates."""

lazy import psutil

from factorscope.compute import cgroups
from factorscope.errors import TooLargeError

_ALWAYS_FITS = 50_000_000  # bytes; a smaller job is not worth the time of a check


def available() -> int:
    """Bytes that this process can still allocate, on this machine and under its cgroup limits."""
    return int(min(psutil.virtual_memory().available, cgroups.free_memory()))


def require(size: int, what: str, way_forward: str) -> None:
    """Raise a TooLargeError unless `size` bytes are free. It names the job (`what`) and the user's next step."""
    if size > _ALWAYS_FITS and size > (free := available()):
        raise TooLargeError(f"{what} needs {size / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB is free. {way_forward}")
