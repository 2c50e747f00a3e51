"""Running the app as a process: signals, a terminal that vanishes, a crash, and a quick end."""

import asyncio
import os
import select
import signal
import sys
import threading
import traceback
from contextlib import suppress
from pathlib import Path

from factorscope.experiments import precompile
from factorscope_data import unfinished
from factorscope_tui.app import Factorscope
from factorscope_tui.source import Source

_GRACE = 2.0  # seconds that the app gets to close


class _Process(Factorscope):
    def on_load(self) -> None:
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, self._end)

    def _end(self) -> None:
        threading.Timer(_GRACE, _exit, [1]).start()  # a stalled link must not keep the process alive
        self.exit()


def launch(source: Source, ascii_only: bool) -> None:
    """Run the app until it is closed, then end the process."""
    threading.Thread(target=_exit_when_terminal_closes, daemon=True).start()
    sys.setswitchinterval(0.001)  # a worker that runs Python hands over to the UI sooner
    app = _Process(source, ascii_only)
    app.error_console.quiet = True  # Textual's crash report prints every local variable, and so the user's data
    with precompile.in_background():
        app.run(loop=asyncio.new_event_loop())  # `asyncio.run` would wait for the workers to finish
    app.workbench.finish_writes()
    if error := getattr(app, "_exception", None):  # Textual has no public accessor for it
        _report_crash(error)
    with suppress(OSError):
        sys.stdout.flush()
        sys.stderr.flush()
    _exit(app.return_code or 0)  # everything is on disk, so there is no need to wait for a running kernel


def _exit(code: int) -> None:
    unfinished.remove_all()
    os._exit(code)


def _report_crash(error: BaseException) -> None:
    """Print where the app broke, and none of the user's data."""
    frames = traceback.extract_tb(error.__traceback__)
    print(
        f"factorscope crashed with {type(error).__name__}. Your runs and ratings are saved. Please report this:",
        *(f"  {Path(frame.filename).name}:{frame.lineno} in {frame.name}" for frame in frames),
        sep="\n",
        file=sys.stderr,
    )


def _exit_when_terminal_closes() -> None:
    """Without a SIGHUP, Textual would spin on a closed terminal. With an empty mask, poll waits only for a hang-up."""
    watcher = select.poll()
    watcher.register(0, 0)
    if any(event & (select.POLLHUP | select.POLLERR) for _, event in watcher.poll()):
        _exit(1)
