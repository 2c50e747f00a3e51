"""The state, the queues of background work, and the messages about it."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

import factorscope as fs
from factorscope_tui.source import Source
from factorscope_tui.state import PACES, Data, Message, State
from factorscope_tui.workbench import preferences
from factorscope_tui.workbench.jobs import Job, JobQueue, Post, error_message
from factorscope_tui.workbench.questions import Questions, StartWorker


class Background:
    def __init__(self, post: Post, start_worker: StartWorker) -> None:
        self.state, self.pace = State(), PACES[0]
        self.hurried = False  # the pane in view shows only finished runs, so training is not slowed to its pace
        self.message: Message | None = None
        self.tried: Source | None = None  # the last source that was asked for
        self.failures: list[BaseException] = []
        self.loading, self.training, self.drafting = (JobQueue(post, self.fail) for _ in range(3))
        self.questions = Questions(post, start_worker, self.fail)
        self.pending_writes = 0
        self._post, self._writer = post, ThreadPoolExecutor(1)  # one thread keeps the writes in order

    @property
    def queues(self) -> tuple[JobQueue, ...]:
        return self.loading, self.drafting, self.training

    @property
    def job(self) -> Job | None:
        """The one whose progress is shown."""
        return next((queue.job for queue in self.queues if queue.job), None)

    @property
    def data(self) -> Data:
        assert self.state.data
        return self.state.data

    def show_message(self, message: str, is_error: bool = False) -> None:
        self.message = Message(message, is_error)

    def fail(self, error: BaseException) -> None:
        self.failures.append(error)
        self.show_message(error_message(error), is_error=True)

    def attempt(self, action: Callable[..., object], *args: Any) -> bool:
        """Call the engine for something quick. An error of the user's becomes a message."""
        try:
            action(*args)
        except fs.FactorscopeError as error:
            self.fail(error)
            return False
        return True

    def write(self, save: Callable[[], Any], then: Callable[[Any], object] = lambda _: None) -> None:
        """Call `save` off the UI thread, as it may wait for a file lock, and pass its result to `then` on it."""

        def finish(saved: Future[Any]) -> None:
            self.pending_writes -= 1
            self.fail(error) if (error := saved.exception()) else then(saved.result())

        self.pending_writes += 1
        self._writer.submit(save).add_done_callback(lambda saved: self._post(partial(finish, saved), True))

    def finish_writes(self) -> None:
        """Block until every write is on disk. Called once, when the app ends."""
        self._writer.shutdown()

    def remember(self, **changes: Any) -> None:
        """Store some fields of `Preferences`."""
        self.write(partial(preferences.update, **changes))

    def select_run(self, run: fs.Run | None) -> None:
        self.state.run = run
        for other in self.state.runs:
            if other is not run:
                other.release()
