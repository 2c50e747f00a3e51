"""A field of a form that takes one of a few words."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType

from factorscope_tui.drawing.lines import Line
from factorscope_tui.widgets.canvas import Canvas


class Choice(Canvas, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "screen.accept", "OK"),
        Binding("left,h", "step(-1)", "Choose", key_display="←→"),
        Binding("right,l,space", "step(1)", "Choose", show=False),
    ]

    def __init__(self, options: Sequence[str], value: str, hint: str = "") -> None:
        super().__init__()
        self.options, self._value, self.hint = options, value, hint
        self.chosen: Callable[[], object] = lambda: None  # called when the user changes the value
        self._drawing = self._draw, ()

    @property
    def value(self) -> str:
        return self._value

    @value.setter
    def value(self, value: str) -> None:
        self._value = value
        self.redraw()

    def action_step(self, step: int) -> None:
        self.value = self.options[(self.options.index(self.value) + step) % len(self.options)]
        self.chosen()

    def on_click(self, event: events.Click) -> None:
        end = 0
        for place, option in enumerate(self.options):
            if event.x < (end := end + len(option) + 2):
                return self.action_step(place - self.options.index(self.value))

    def watch_has_focus(self, _has_focus: bool) -> None:
        super().watch_has_focus(_has_focus)
        self.redraw()

    def _draw(self, width: int, height: int) -> list[Line]:
        role = "cursor" if self.has_focus else "bold"
        options = [(f"[{one}]", role) if one == self.value else (f" {one} ", "muted") for one in self.options]
        return [[*options, (f"  {self.hint}", "faint")]]
