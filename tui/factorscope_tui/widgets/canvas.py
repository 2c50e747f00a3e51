"""A widget that shows what a drawing function returns, and sends only the lines that changed."""

from collections.abc import Callable
from typing import Any, ClassVar

from rich.segment import Segment
from textual.content import Content
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from factorscope_tui import text
from factorscope_tui.drawing import theme
from factorscope_tui.drawing.lines import Line, as_given, centred

_STYLE_BYTES = 40  # a change of style, in 24-bit colour


class Canvas(Widget):
    ALLOW_SELECT = False
    bytes_drawn: ClassVar[int] = 0  # about how many bytes all redraws have cost; the app paces its frames by this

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

    def show_text(self, words: str, roles: str = "muted") -> None:
        self.paint(centred, words, roles)

    def label(self, title: str, subtitle: str = "") -> None:
        if (title, subtitle) != self._labels:
            self._labels = title, subtitle
            self._count(self._lines)  # Textual repaints the whole box
            self.border_title, self.border_subtitle = (Content(text.safe(one)) if one else None for one in self._labels)

    def redraw(self) -> None:
        (function, args), (width, height) = self._drawing, self.size
        drawn = function(*args, width, height)[:height] if width > 0 and height > 0 else []
        old, self._lines = self._lines, [_joined(line) for line in drawn]
        for y in range(max(len(old), len(self._lines))):
            if old[y : y + 1] != self._lines[y : y + 1]:
                self.refresh(Region(0, y, width, 1))
                self._count(self._lines[y : y + 1])

    def _count(self, lines: list[Line]) -> None:
        Canvas.bytes_drawn += sum(2 * self.size.width + _STYLE_BYTES * (4 + len(line)) for line in lines)

    def on_resize(self) -> None:
        self.redraw()

    def render_line(self, y: int) -> Strip:
        background, name = self.rich_style, self.app.theme
        line = self._lines[y] if y < len(self._lines) else []
        segments = [Segment(words, background + theme.style(name, roles)) for words, roles in line if words]
        return Strip(segments).adjust_cell_length(self.size.width, background)


def _joined(line: Line) -> Line:
    """As few changes of style as will do: a blank looks the same in any colour."""
    joined: Line = []
    for words, roles in line:
        last = joined[-1][1] if joined else None
        shows = any(role in f"{last} {roles}" for role in ("cursor", "reverse", "underline"))
        if joined and (roles == last or not (words.strip() or shows)):
            joined[-1] = joined[-1][0] + words, joined[-1][1]
        else:
            joined.append((words, roles))
    return joined
