"""Long background work, such as loading and training, which reports progress and can be paused or cancelled.

A job never touches the state or the screen. It posts functions, which the UI thread calls.
"""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

lazy from factorscope.errors import FactorscopeError

# Hands a function to the UI thread. The flag says that the user is waiting for it, so the redraw is urgent.
type Post = Callable[[Callable[[], None], bool], None]

_REPORT_INTERVAL = 0.1  # seconds


class Cancelled(Exception):
    """Raised inside a job, at its next progress report, once it has been cancelled."""


def error_message(error: BaseException) -> str:
    """What to show for an error. The text of an unexpected one is left out, as it may hold the user's data."""
    if isinstance(error, FactorscopeError):
        return str(error)
    if isinstance(error, MemoryError):
        return "Out of memory. Use fewer factors, a smaller model or a sample of the data."
    return f"That failed unexpectedly ({type(error).__name__}). Nothing was lost; please report it."


@dataclass(eq=False)
class Job:
    label: str
    work: Callable[[Job], object]
    post: Post
    doing: str = ""  # the last progress message
    key: object = None  # equal for jobs that would do the same work
    share: float | None = None  # the fraction that is done, if known
    cancelled: bool = False
    watched: bool = True  # False once something newer has taken over the live charts
    steps: int | None = None  # None while running; while paused, how many more epochs may run
    _signal: threading.Condition = field(default_factory=threading.Condition)
    _last_report: float = 0.0
    _report_shown: bool = True
    _last_epoch: float = 0.0

    def control(self, **changes: Any) -> None:
        """Set `cancelled` or `steps` from the UI thread, and wake the job."""
        with self._signal:
            vars(self).update(changes)
            self._signal.notify_all()

    def send(self, change: Callable[[], Any]) -> None:
        """Have the UI thread call `change`, unless the job is cancelled by then."""
        self.post(lambda: None if self.cancelled else change(), False)

    def report(self, doing: str, share: float | None = None, force: bool = False) -> bool:
        """Show progress, at most ten times a second. Returns whether it was shown, or raises `Cancelled`."""
        if self.cancelled:
            raise Cancelled
        due = force or share is None or self.steps is not None or monotonic() - self._last_report > _REPORT_INTERVAL
        if due:
            self._last_report = monotonic()
            self.send(lambda: vars(self).update(doing=doing, share=share))
        self._report_shown = due
        return due

    def wait_between_epochs(self, pace: float) -> None:
        """Slow down to `pace` epochs a second (0 is full speed), and block while the job is paused."""
        with self._signal:
            if pace and self.steps is None:
                self._signal.wait(self._last_epoch + 1 / pace - monotonic())
            if self._report_shown:  # otherwise pause one epoch later, so that the screen shows where it stopped
                self._signal.wait_for(lambda: self.cancelled or self.steps != 0)
                self.steps = self.steps and self.steps - 1
        self._last_epoch = monotonic()


class JobQueue:
    """Runs jobs one after another, each on a new low-priority thread, so that keys stay responsive.

    Textual's workers will not do here: they share a pool, and a thread cannot raise its priority again.
    """

    def __init__(self, post: Post, on_error: Callable[[BaseException], None]) -> None:
        self._post, self._on_error = post, on_error
        self.jobs: list[Job] = []  # the first is running

    @property
    def job(self) -> Job | None:
        """The first job that is not cancelled."""
        return next((job for job in self.jobs if not job.cancelled), None)

    def find(self, key: object) -> Job | None:
        return next((job for job in self.jobs if job.key == key and not job.cancelled), None)

    def add(self, label: str, work: Callable[[Job], object], key: object = None) -> None:
        self.jobs.append(Job(label, work, self._post, label, key))
        if len(self.jobs) == 1:
            self._start()

    def cancel(self) -> None:
        for job in self.jobs:
            job.control(cancelled=True)
        del self.jobs[1:]

    def _start(self) -> None:
        threading.Thread(target=self._run, args=self.jobs[:1], daemon=True).start()

    def _run(self, job: Job) -> None:
        if sys.platform == "linux":  # elsewhere, priority belongs to the whole process
            with suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), 10)
        try:
            job.work(job)
        except Cancelled:
            pass
        except Exception as error:
            failure = error  # Python unbinds `error` when this block ends
            job.send(lambda: self._on_error(failure))
        self._post(self._next, False)

    def _next(self) -> None:
        del self.jobs[0]
        if self.jobs:
            self._start()
