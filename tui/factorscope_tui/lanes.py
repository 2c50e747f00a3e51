"""Worker threads. They never touch the state or the screen: they post functions for the UI thread to call."""

import os
import sys
import threading
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from time import monotonic
from typing import Any, Generic, TypeAlias, TypeVar

Post: TypeAlias = Callable[[Callable[[], None], bool], None]  # a change, and whether someone waits for it
Value = TypeVar("Value")

_REPORT_EVERY = 0.1  # seconds


class Cancelled(Exception):
    pass


def explain(error: BaseException) -> str:
    from factorscope.errors import FactorscopeError

    if isinstance(error, FactorscopeError):
        return str(error)
    if isinstance(error, MemoryError):
        return "Out of memory. Use fewer factors, a smaller model or a sample of the data."
    return f"That failed unexpectedly ({type(error).__name__}). Nothing was lost; please report it."


@dataclass(eq=False)
class Job:
    label: str
    work: Callable[["Job"], object]
    post: Post
    doing: str = ""
    share: float | None = None
    cancelled: bool = False
    steps: int | None = None  # while paused, how many epochs may still pass
    _signal: threading.Condition = field(default_factory=threading.Condition)
    _reported: float = 0.0
    _up_to_date: bool = True  # whether the last report was told
    _last_epoch: float = 0.0

    def control(self, **changes: Any) -> None:
        """For the UI thread: set `cancelled` or `steps`."""
        with self._signal:
            vars(self).update(changes)
            self._signal.notify_all()

    def send(self, change: Callable[[], None]) -> None:
        self.post(lambda: None if self.cancelled else change(), False)

    def report(self, doing: str, share: float | None = None, force: bool = False) -> bool:
        """Tell of progress, if it has not just been told; returns whether it was. This is where a job is cancelled."""
        if self.cancelled:
            raise Cancelled
        if due := force or share is None or self.steps is not None or monotonic() - self._reported > _REPORT_EVERY:
            self._reported = monotonic()
            self.send(lambda: vars(self).update(doing=doing, share=share))
        self._up_to_date = due
        return due

    def rest(self, pace: float) -> None:
        """Between two epochs: keep to the pace, and wait while paused."""
        with self._signal:
            if pace and self.steps is None:
                self._signal.wait(self._last_epoch + 1 / pace - monotonic())
            if self._up_to_date:  # or else pause after the next epoch, so that the screen shows where it stopped
                self._signal.wait_for(lambda: self.cancelled or self.steps != 0)
                self.steps = self.steps and self.steps - 1
        self._last_epoch = monotonic()


class Lane:
    """Jobs that run one after another on a thread that does not keep the process alive."""

    def __init__(self, post: Post, failed: Callable[[BaseException], None], humble: bool = True) -> None:
        self._post, self._failed, self._humble = post, failed, humble
        self.jobs: list[Job] = []  # the first is running

    @property
    def job(self) -> Job | None:
        return next((job for job in self.jobs if not job.cancelled), None)

    def add(self, label: str, work: Callable[[Job], object]) -> None:
        self.jobs.append(Job(label, work, self._post, label))
        if len(self.jobs) == 1:
            self._start()

    def cancel(self) -> None:
        for job in self.jobs:
            job.control(cancelled=True)
        del self.jobs[1:]

    def _start(self) -> None:
        threading.Thread(target=self._run, args=self.jobs[:1], daemon=True).start()

    def _run(self, job: Job) -> None:
        if self._humble and sys.platform == "linux":  # there, a thread has a priority of its own: keys go first
            with suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), 10)
        try:
            job.work(job)
        except Cancelled:
            pass
        except Exception as error:
            failure = error  # Python unbinds `error` when this block ends
            job.send(lambda: self._failed(failure))
        self._post(self._next, not self._humble)

    def _next(self) -> None:
        del self.jobs[0]
        if self.jobs:
            self._start()


@dataclass(frozen=True, eq=False)
class Answer(Generic[Value]):
    question: Any = None
    value: Value | None = None
    error: str = ""


class Questions:
    """Engine calls for the panes. A topic has one question at a time, the newest, so no backlog can build."""

    def __init__(self, post: Post, failed: Callable[[BaseException], None]) -> None:
        self._post, self._failed = post, failed
        self._answers: dict[Any, Answer[Any]] = {}
        self.busy: dict[Hashable, float] = {}  # when each topic that is being worked on was started

    def ask(self, topic: tuple[Hashable, str], function: Callable[..., Value], *args: Any) -> Answer[Value]:
        """The latest answer on a topic. If it is not `function(*args)`, that is worked out, and a redraw follows."""
        answer = self._answers.get(topic, Answer())
        if answer.question != (function, args) and topic not in self.busy:
            self.busy[topic] = monotonic()
            threading.Thread(target=self._work, args=(topic, function, args, self._answers), daemon=True).start()
        return answer

    def forget(self, asker: Hashable = None) -> None:
        """Drop the answers of one asker, or all of them."""
        self._answers = {topic: answer for topic, answer in self._answers.items() if asker not in (None, topic[0])}

    def _work(self, topic: Hashable, function: Callable[..., Any], args: Any, answers: dict[Hashable, Any]) -> None:
        failure: Exception | None = None
        try:
            answer = Answer((function, args), function(*args))
        except Exception as error:
            answer, failure = Answer((function, args), None, explain(error)), error

        def deliver() -> None:
            answers[topic] = answer
            del self.busy[topic]
            if failure and str(failure) != answer.error:  # not one of the engine's own, which the pane shows
                self._failed(failure)

        self._post(deliver, True)
