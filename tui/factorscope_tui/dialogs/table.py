"""A dialog with a table to read, which is worked out off the UI thread."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from factorscope_tui.dialogs.base import Dialog
from factorscope_tui.drawing import lines
from factorscope_tui.drawing.lines import Line
from factorscope_tui.widgets.canvas import Canvas
from factorscope_tui.widgets.listing import Column, Listing, Row


class TablePage(NamedTuple):
    rows: list[Row]
    columns: Sequence[Column]
    note: str = ""
    above: Sequence[Line] = ()


class TableDialog(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,question_mark", "close", "Back", show=False),
        Binding("y", "app.copy", "Copy"),
        Binding("w", "app.write", "Write"),
    ]

    def __init__(self, heading: str, make: Callable[..., TablePage], *args: Any) -> None:
        super().__init__(heading)
        self.make, self.args = make, args

    def content(self) -> ComposeResult:
        yield Canvas("note")
        yield Listing("rows", "")

    def draw(self) -> None:
        answer, note, rows = self.ask("page", self.make, *self.args), self.canvas("note"), self.listing("rows")
        page = answer.value or TablePage([], ())
        content = [*page.above, *(lines.wrap(page.note, "muted", rows.size.width or 70) if page.note else ())]
        note.styles.height = len(content) + bool(content)
        note.paint(lines.as_given, content)
        rows.header = any(column.title for column in page.columns)
        rows.show(page.rows, page.columns, answer.error or ("Nothing to list." if answer.value else "Working…"))

    def on_resize(self) -> None:
        self.shell.request_frame()
