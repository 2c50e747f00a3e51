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

from factorscope_tui.app import Factorscope
from factorscope_tui.state import Source

_GRACE = 2.0  # seconds that the app gets to close


class _Process(Factorscope):
    def on_load(self) -> None:
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, self._end)

    def _end(self) -> None:
        threading.Timer(_GRACE, os._exit, [1]).start()  # a stalled link must not keep the process alive
        self.exit()

    def _print_error_renderables(self) -> None:
        """Textual would print every local variable. This says where it broke, and nothing of the user's data."""
        self._exit_renderables.clear()
        if error := self._exception:
            self._exception = None
            places = (
                f"  {Path(frame.filename).name}:{frame.lineno} in {frame.name}"
                for frame in traceback.extract_tb(error.__traceback__)
            )
            told = (
                f"factorscope crashed with {type(error).__name__}. Your runs and ratings are kept. Please report this:"
            )
            print(told, *places, sep="\n", file=sys.__stderr__)


def launch(source: Source, ascii_only: bool) -> None:
    threading.Thread(target=_leave_with_the_terminal, daemon=True).start()
    sys.setswitchinterval(0.001)  # a worker that runs Python hands over to the UI sooner
    app = _Process(source, ascii_only)
    app.run()
    with suppress(OSError):
        sys.stdout.flush()
        sys.stderr.flush()
    os._exit(app.return_code or 0)  # all that is kept is on disk, so no kernel is waited for


def _leave_with_the_terminal() -> None:
    """With no SIGHUP, Textual would spin on a terminal that has gone. Asked for no event, poll waits for that alone."""
    watcher = select.poll()
    watcher.register(0, 0)
    if any(event & (select.POLLHUP | select.POLLERR) for _, event in watcher.poll()):
        os._exit(1)
