"""A command as a process: signals, and standard streams that are closed or full."""

import errno
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

_CANNOT_WRITE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EBADF)


def unwind_on_signals() -> None:
    """SIGTERM and SIGHUP unwind the stack as Ctrl-C does, so locks, partial files and workers are cleaned up."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda received, _frame: sys.exit(128 + received))


def end_quietly() -> NoReturn:
    """The reader has gone, as `head` does. That is no failure, so a script under `pipefail` goes on."""
    _discard_output()
    sys.exit(0)


@contextmanager
def checked_streams() -> Iterator[None]:
    """Output that cannot be written is an error with a message."""
    if sys.stderr is None:
        sys.stderr = open(os.devnull, "w")  # noqa: SIM115, PTH123
    if sys.stdout is None:
        sys.exit("Error: Standard output is closed. Redirect it to a file or to /dev/null.")
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        yield
    except OSError as error:
        if error.filename is not None or error.errno not in _CANNOT_WRITE:
            raise
        _discard_output()
        with suppress(OSError):
            print(f"Error: Could not write the output: {error.strerror}. It is incomplete.", file=sys.stderr)
        sys.exit(1)


def _discard_output() -> None:
    """Python flushes standard output at exit, which would fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
