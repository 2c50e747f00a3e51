"""A widget that shows what a drawing function returns, and sends only the lines that changed."""

from collections.abc import Callable
from typing import Any

from rich.segment import Segment
from textual.content import Content
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from factorscope_tui import look, text
from factorscope_tui.drawing.lines import Line, as_given, centred


class Canvas(Widget):
    ALLOW_SELECT = False

    def __init__(self, id: str | None = None, classes: str = "") -> None:
        super().__init__(id=id, classes=classes)
        self._drawing: tuple[Callable[..., list[Line]], tuple[Any, ...]] = as_given, ([],)
        self._lines: list[Line] = []
        self._labels = "", ""

    def paint(self, function: Callable[..., list[Line]], *args: Any) -> None:
        """Show `function(*args, width, height)`. It is called again only when one of those has changed."""
        if (function, args) != self._drawing:
            self._drawing = function, args
            self.redraw()

    def say(self, words: str, roles: str = "muted") -> None:
        self.paint(centred, words, roles)

    def label(self, title: str, subtitle: str = "") -> None:
        if (title, subtitle) != self._labels:
            self._labels = title, subtitle
            self.border_title, self.border_subtitle = (Content(text.safe(one)) if one else None for one in self._labels)

    def redraw(self) -> None:
        (function, args), (width, height) = self._drawing, self.size
        old, self._lines = self._lines, function(*args, width, height)[:height] if width > 0 < height else []
        for y in range(max(len(old), len(self._lines))):
            if old[y : y + 1] != self._lines[y : y + 1]:
                self.refresh(Region(0, y, width, 1))

    def on_resize(self) -> None:
        self.redraw()

    def render_line(self, y: int) -> Strip:
        ground, theme = self.rich_style, self.app.theme
        line = self._lines[y] if y < len(self._lines) else []
        segments = [Segment(words, ground + look.style(theme, roles)) for words, roles in line if words]
        return Strip(segments).adjust_cell_length(self.size.width, ground)
