"""The first rows of a table, with each column's role above it and a cursor that moves from column to column."""

from collections.abc import Callable
from typing import ClassVar

from rich.cells import cell_len
from textual.binding import Binding, BindingType

from factorscope_tui import text
from factorscope_tui.drawing.lines import Line, fit, flow
from factorscope_tui.widgets.canvas import Canvas
lazy from factorscope.explore.preview import Preview

_KEYS = {"u": "user", "i": "item", "r": "rating", "t": "time", "e": "type", "b": "basket", "x": "unused"}
_WIDEST = 22
_GAP = 2


class RoleTable(Canvas, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "screen.accept", "Open"),
        Binding("left,h", "move(-1)", "Column", key_display="←→", tooltip="Move from column to column"),
        Binding("right,l", "move(1)", "Column", show=False, tooltip="Move from column to column"),
        *(
            Binding(key, f"assign('{role}')", f"Give the column the role: {role}", show=False)
            for key, role in _KEYS.items()
        ),
    ]

    def __init__(self, id: str, assigned: Callable[[int, str], object]) -> None:
        """`assigned` is called with a column's place and the role that the user gives it."""
        super().__init__(id)
        self.preview: Preview | None = None
        self.cursor = self._left = 0
        self._assigned, self._drawing = assigned, (self._draw, ())

    def show(self, preview: Preview | None) -> None:
        if preview is not self.preview:
            self.preview = preview
            self.action_move(0)

    def action_move(self, columns: int) -> None:
        self.cursor = max(min(self.cursor + columns, len(self.preview.names) - 1 if self.preview else 0), 0)
        self.redraw()

    def action_assign(self, role: str) -> None:
        if self.preview:
            self._assigned(self.cursor, role)

    def watch_has_focus(self, _has_focus: bool) -> None:
        super().watch_has_focus(_has_focus)
        self.redraw()

    def _cells(self, place: int) -> list[str]:
        assert self.preview
        rows = ([*row[place : place + 1], ""][0] for row in self.preview.rows)
        return [*map(text.safe, (self.preview.column_roles[place], self.preview.names[place] or place + 1, *rows))]

    def _width(self, place: int) -> int:
        return min(max(map(cell_len, self._cells(place))), _WIDEST)

    def _in_view(self, width: int) -> range:
        """The columns that fit, scrolled as little as brings the cursor among them."""
        assert self.preview
        self._left = max(min(self._left, self.cursor), self.cursor - width)
        while (
            self._left < self.cursor
            and sum(self._width(at) + _GAP for at in range(self._left, self.cursor + 1)) > width
        ):
            self._left += 1
        end, used = self._left, 0
        while end < len(self.preview.names) and used < width:
            end, used = end + 1, used + self._width(end) + _GAP
        return range(self._left, end)

    def _draw(self, width: int, height: int) -> list[Line]:
        if not self.preview:
            return []
        columns = []
        for place in self._in_view(width):
            role, name, *cells = (fit(cell, self._width(place)) for cell in self._cells(place))
            used, picked = self.preview.column_roles[place] != "unused", self.has_focus and place == self.cursor
            head = (role, "cursor" if picked else "bold accent" if used else "faint"), (name, "bold")
            columns.append([*head, *((cell, "" if used else "muted") for cell in cells)])
        rows = [[span for cell in row for span in (cell, (" " * _GAP, ""))] for row in zip(*columns, strict=True)]
        return [*rows[: height - 1], self._help(width)]

    def _help(self, width: int) -> Line:
        assert self.preview
        if not self.has_focus:
            return [
                (f"{len(self.preview.names):,} columns. Move here with the arrow keys to change their roles.", "faint")
            ]
        return flow([[(key, "bold accent"), (f" {role}", "")] for key, role in _KEYS.items()], width)[0]
