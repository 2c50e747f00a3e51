"""Short engine calls that a pane needs in order to draw, such as one user's top-N, run on Textual's workers."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from time import monotonic
from typing import Any

from factorscope_tui.workbench.jobs import Post, error_message

type StartWorker = Callable[[Callable[[], None]], object]


@dataclass(frozen=True, eq=False)
class Answer[Value]:
    question: Any = None  # the (function, arguments) that this answers; None before the first answer
    value: Value | None = None
    error: str = ""


class Questions:
    """Caches one answer for each topic and computes only its newest question, so a held key builds no backlog."""

    def __init__(self, post: Post, start_worker: StartWorker, on_error: Callable[[BaseException], None]) -> None:
        self._post, self._start_worker, self._on_error = post, start_worker, on_error
        self._answers: dict[Any, Answer[Any]] = {}
        self.busy: dict[Hashable, float] = {}  # the start time of each topic that is being computed

    def ask[Value](self, topic: tuple[Hashable, str], function: Callable[..., Value], *args: Any) -> Answer[Value]:
        """Return the topic's latest answer at once. If it is not `function(*args)`, compute that and then redraw."""
        answer = self._answers.get(topic, Answer())
        if answer.question != (function, args) and topic not in self.busy:
            self.busy[topic] = monotonic()
            self._start_worker(partial(self._compute, topic, function, args, self._answers))
        return answer

    def forget(self, asker: Hashable = None) -> None:
        """Drop the answers of one pane or dialog, or all of them."""
        self._answers = {topic: answer for topic, answer in self._answers.items() if asker not in (None, topic[0])}

    def _compute(self, topic: Hashable, function: Callable[..., Any], args: Any, answers: dict[Hashable, Any]) -> None:
        failure: Exception | None = None
        try:
            answer = Answer((function, args), function(*args))
        except Exception as error:
            answer, failure = Answer((function, args), None, error_message(error)), error

        def deliver() -> None:
            answers[topic] = answer
            del self.busy[topic]
            if failure and str(failure) != answer.error:  # a FactorscopeError is shown by the pane instead
                self._on_error(failure)

        self._post(deliver, True)
