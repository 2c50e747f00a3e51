"""A table with a cursor. Only the rows in view are drawn, so it may have millions."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

from textual import events
from textual.binding import Binding, BindingType

from factorscope_tui import text
from factorscope_tui.drawing.lines import Line, centred, fit
from factorscope_tui.widgets.canvas import Canvas

type Row = dict[str, Any]


class Column(NamedTuple):
    title: str
    text: Callable[[Row], str]
    width: int = -1  # below 0: that many shares of the room that is left
    right: bool = False
    role: str | Callable[[Row], str] = ""
    min_table_width: int = 0  # the least width of the table at which this column is shown


def plain(key: str, width: int = -1, right: bool = False, role: str = "", title: str | None = None) -> Column:
    """A column that shows one value of each row as it is."""
    return Column(key if title is None else title, lambda row: text.cell(row.get(key)), width, right, role)


class Listing(Canvas, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)", "Row up", show=False),
        Binding("down,j", "move(1)", "Row down", show=False),
        Binding("pageup", "page(-1)", "Page up", show=False),
        Binding("pagedown", "page(1)", "Page down", show=False),
        Binding("home", "page(-1000000000)", "First row", show=False),
        Binding("end", "page(1000000000)", "Last row", show=False),
    ]

    def __init__(self, id: str | None = None, classes: str = "box", header: bool = False) -> None:
        super().__init__(id, classes)
        self.rows: Sequence[Row] = ()
        self.columns: Sequence[Column] = ()
        self.header, self.empty = header, ""
        self.cursor = self._top = 0
        self.always_show_cursor = False  # whether the cursor shows without the focus
        self.moved: Callable[[int], object] = lambda _row: None  # content when the user moves the cursor
        self._drawing = self._draw, ()

    @property
    def row(self) -> Row | None:
        return self.rows[self.cursor] if self.cursor < len(self.rows) else None

    def show(self, rows: Sequence[Row], columns: Sequence[Column], empty: str = "") -> None:
        if rows is not self.rows or (columns, empty) != (self.columns, self.empty):
            self.rows, self.columns, self.empty = rows, columns, empty
            self.go(self.cursor)

    def go(self, row: int) -> None:
        self.cursor = max(min(row, len(self.rows) - 1), 0)
        self.redraw()

    def action_move(self, rows: int) -> None:
        self.go(self.cursor + rows)
        self.moved(self.cursor)

    def action_page(self, pages: int) -> None:
        self.action_move(pages * max(self.size.height - 1, 1))

    def on_click(self, event: events.Click) -> None:
        if at := event.get_content_offset(self):
            self.action_move(self._top + max(at.y - self.header, 0) - self.cursor)

    def on_mouse_scroll_down(self) -> None:
        self.action_move(1)

    def on_mouse_scroll_up(self) -> None:
        self.action_move(-1)

    def watch_has_focus(self, _has_focus: bool) -> None:
        super().watch_has_focus(_has_focus)
        self.redraw()

    def _draw(self, width: int, height: int) -> list[Line]:
        if not self.rows:
            return centred(self.empty, "muted", width, height)
        height = max(height - self.header, 1)
        self._top = max(min(self._top, self.cursor, len(self.rows) - height), self.cursor - height + 1, 0)
        scrolls = len(self.rows) > height
        columns = [column for column in self.columns if width >= column.min_table_width]
        room = width - scrolls - sum(max(column.width, 0) + 1 for column in columns)
        shares = -sum(min(column.width, 0) for column in columns)
        widths = [column.width if column.width >= 0 else room * -column.width // shares for column in columns]
        sized = list(zip(columns, widths, strict=True))
        lines: list[Line] = [[(fit(one.title, size, one.right) + " ", "muted") for one, size in sized]] * self.header
        thumb = round((height - 1) * self._top / (len(self.rows) - height)) if scrolls else 0
        for place in range(self._top, min(self._top + height, len(self.rows))):
            row = self.rows[place]
            highlighted = (" cursor" if self.has_focus else " bold underline" * self.always_show_cursor) * (
                place == self.cursor
            )
            line = [
                (
                    fit(one.text(row), size, one.right) + " ",
                    (one.role if isinstance(one.role, str) else one.role(row)) + highlighted,
                )
                for one, size in sized
            ]
            spare = width - scrolls - sum(widths) - len(widths)
            edge = [("┃", "muted") if place - self._top == thumb else (" ", "")] * scrolls
            lines.append([*line, (" " * spare, highlighted.replace("underline", "")), *edge])
        return lines
