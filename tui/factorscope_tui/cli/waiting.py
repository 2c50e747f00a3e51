"""A progress bar on standard error, for any wait that lasts long enough to be noticed."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from factorscope_tui import text

type Report = Callable[[str, float | None], None]  # what is being done, and the share of it if known

_DELAY = 0.5  # seconds; a shorter wait shows nothing, and does not pay for importing rich


@contextmanager
def progress(doing: str = "Starting") -> Iterator[Report]:
    """A bar on a terminal, and nothing in a pipe."""
    if not sys.stderr.isatty():
        yield lambda _doing, _share: None
        return
    bar = _Bar((doing, None))
    (timer := threading.Timer(_DELAY, bar.show)).start()
    try:
        yield bar.report
    finally:
        timer.cancel()
        timer.join()
        if bar.shown:
            bar.shown.stop()


class _Bar:
    def __init__(self, latest: tuple[str, float | None]) -> None:
        self.latest = latest
        self.shown: Progress | None = None

    def show(self) -> None:
        columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
        shown = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
        shown.add_task("", total=None)
        self.shown = shown
        self.report(*self.latest)
        shown.start()

    def report(self, doing: str, share: float | None) -> None:
        self.latest = doing, share
        if self.shown:
            (task,) = self.shown.tasks
            task.total = None if share is None else 1  # with no total, the bar pulses
            self.shown.update(task.id, description=text.safe(doing), completed=min(share or 0, 0.999))
