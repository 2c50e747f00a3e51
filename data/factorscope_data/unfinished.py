"""Files that appear whole or not at all, and that leave nothing behind when their process is ended."""

import os
import platform
import signal
import tempfile
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

lazy import psutil

SUFFIX = ".partial"
_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]
_DAY = 86_400
_writing: dict[Path, int] = {}  # each file that is being written, and by which process: a fork inherits this


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A new file that its owner alone can read, and that takes the place of `path` once the block has ended well."""
    _clear_leftovers(path.parent)
    with _removing_on_signals():
        handle, name = tempfile.mkstemp(SUFFIX, f".factorscope-{_host()}-{os.getpid()}-", path.parent)
        _writing[partial := Path(name)] = os.getpid()
        try:
            os.close(handle)
            yield partial
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
            del _writing[partial]


def remove_all() -> None:
    """Remove the files that this process has not finished. Call it before `os._exit`."""
    for path, writer in list(_writing.items()):
        if writer == os.getpid():
            path.unlink(missing_ok=True)


@contextmanager
def _removing_on_signals() -> Iterator[None]:
    """By default these signals end Python with no `finally`. A program's own handlers are left as they are."""
    can_handle = threading.current_thread() is threading.main_thread()
    unhandled = [number for number in _SIGNALS if can_handle and signal.getsignal(number) == signal.SIG_DFL]
    for number in unhandled:
        signal.signal(number, _end)
    try:
        yield
    finally:
        for number in unhandled:
            signal.signal(number, signal.SIG_DFL)


def _end(number: int, _frame: object) -> None:
    remove_all()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


def _clear_leftovers(folder: Path) -> None:
    """Remove what a killed process left. On a shared disk, another machine's file is known dead only by its age."""
    for path in folder.glob(f".factorscope-*-*-*{SUFFIX}"):
        _, host, writer, *_ = path.name.split("-")
        with suppress(OSError, ValueError, OverflowError):
            if (host == _host() and not psutil.pid_exists(int(writer))) or time.time() - path.stat().st_mtime > _DAY:
                path.unlink()


def _host() -> str:
    return f"{zlib.crc32(platform.node().encode()):08x}"
