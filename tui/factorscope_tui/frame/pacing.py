"""When to draw a frame. With nothing to show there are none, so an idle app sends nothing."""

from asyncio import TimerHandle, get_running_loop
from collections.abc import Callable
from time import monotonic
from typing import Any

from textual.app import App

from factorscope_tui.widgets.canvas import Canvas

_AFTER_A_KEY, _AFTER_WORK, _LONGEST = 0.025, 0.12, 1.0  # seconds between frames
_BYTES_A_CELL = 9  # a second, for frames that nobody waits for: 17 kB at 80×24, with room for a burst


class Pacer:
    def __init__(self, app: App[Any], draw: Callable[[], None]) -> None:
        self._app, self._draw = app, draw
        self._next: tuple[float, TimerHandle] | None = None
        self._last, self._bytes_before = 0.0, 0

    @property
    def pending(self) -> bool:
        return self._next is not None

    def soon(self, gap: float = _AFTER_A_KEY) -> None:
        """Ask for a frame `gap` after the last one. Any number of calls before then bring just the one."""
        due = max(self._last + gap, monotonic())
        if self._next is None or due < self._next[0] - 0.005:
            if self._next:
                self._next[1].cancel()
            # Not Textual's timer: it drops a call that is late, and no frame would ever follow.
            self._next = due, get_running_loop().call_later(due - monotonic(), self._app.call_next, self.now)

    def when_link_is_free(self) -> None:
        """Ask for a frame that nobody waits for: it comes once a slow link has had time to send the last."""
        sending = (Canvas.bytes_drawn - self._bytes_before) / (_BYTES_A_CELL * max(self._app.size.area, 1))
        self.soon(min(max(_AFTER_WORK, sending), _LONGEST))

    def now(self) -> None:
        self._next, self._last, self._bytes_before = None, monotonic(), Canvas.bytes_drawn
        self._draw()
