"""Dialogs that ask for something."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Input, Label

from factorscope_tui import text
from factorscope_tui.dialogs.base import Dialog, TextBox
from factorscope_tui.drawing import lines
from factorscope_tui.drawing.lines import Line
from factorscope_tui.state import Data
from factorscope_tui.widgets import items
from factorscope_tui.widgets.canvas import Canvas
from factorscope_tui.widgets.choice import Choice
from factorscope_tui.widgets.listing import Column, Listing, Row

_LABEL_WIDTH = 13


class Field(NamedTuple):
    name: str
    value: str = ""
    hint: str = ""
    options: Sequence[str] = ()  # if any, the value is chosen among these and not typed


class Form(Dialog):
    """`accept` gets the text of each field. If it raises a ValueError, that is shown and the form stays."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "app.focus_next", "Field", key_display="↑↓"),
        Binding("up", "app.focus_previous", "Field", show=False),
    ]

    def __init__(self, heading: str, fields: Sequence[Field], accept: Callable[..., object]) -> None:
        super().__init__(heading)
        self.fields, self.accept = fields, accept
        self._inputs: list[TextBox | Choice] = []

    def content(self) -> ComposeResult:
        yield from self.rows()
        yield Canvas("problem")

    def rows(self, part: slice = slice(None)) -> ComposeResult:
        width = min(max(_LABEL_WIDTH, *(len(field.name) + 2 for field in self.fields)), 2 * _LABEL_WIDTH)
        for name, value, hint, options in self.fields[part]:
            with Horizontal(classes="field"):
                yield (label := Label(text.safe(name), markup=False))
                label.styles.width = width
                self._inputs.append(Choice(options, value, hint) if options else TextBox(value, hint))
                yield self._inputs[-1]

    def field(self, name: str) -> TextBox | Choice:
        return self._inputs[[field.name for field in self.fields].index(name)]

    @property
    def values(self) -> list[str]:
        return [one.value for one in self._inputs]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return len(self.fields) > 1 or "focus" not in action

    def action_accept(self) -> None:
        try:
            self.accept(*self.values)
        except ValueError as error:
            self.canvas("problem").paint(paragraph, str(error), "error")
        else:
            self.action_close()


class Confirm(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("y", "yes", "Yes"), Binding("n", "close", "No")]

    def __init__(self, question: str, accept: Callable[[], object]) -> None:
        super().__init__("Are you sure?")
        self.question, self.accept = question, accept

    def content(self) -> ComposeResult:
        yield Canvas("problem")

    def draw(self) -> None:
        self.canvas("problem").show_text(f"{self.question} (y/n)", "bold")

    def action_yes(self) -> None:
        if self.action_close():
            self.accept()


class Picker(Dialog):
    """A list that follows what is typed."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "move(1)", "Move", key_display="↑↓"),
        Binding("up", "move(-1)", "Move", show=False),
    ]

    def __init__(
        self,
        heading: str,
        hint: str,
        columns: Sequence[Column],
        search: Callable[[str], list[Row]],
        accept: Callable[[Row], object],
    ) -> None:
        super().__init__(heading)
        self.hint, self.columns, self.search, self.accept = hint, columns, search, accept
        self._submitted: str | None = None  # what had been typed when enter was pressed

    def content(self) -> ComposeResult:
        yield TextBox(hint=self.hint)
        yield (found := Listing("found", ""))
        found.can_focus, found.always_show_cursor = False, True

    def draw(self) -> None:
        typed, found = self.query_one(Input).value, self.listing("found")
        typed = typed if self._submitted is None else self._submitted
        answer = self.ask("found", self.search, typed)
        found.show(
            answer.value or [], self.columns, answer.error or ("Nothing is like that." if answer.question else "…")
        )
        # Enter waits for the answer to all that was typed, so that a quick typist gets what they meant.
        if self._submitted is not None and answer.question == (self.search, (typed,)):
            self._submitted = None
            self.shell.request_frame()
            if found.row and self.action_close():
                self.accept(found.row)

    def on_input_changed(self) -> None:
        self.listing("found").go(0)
        self.shell.request_frame()

    def action_accept(self) -> None:
        self._submitted = self.query_one(Input).value

    def action_move(self, rows: int) -> None:
        self.listing("found").action_move(rows)


def find_item(data: Data, heading: str, accept: Callable[[Row], object]) -> Picker:
    columns = *items.ABOUT, Column("", lambda row: f"{row['ratings']:,}", 6, True, "faint")
    return Picker(heading, "Type a title", columns, partial(_titles, data), accept)


def _titles(data: Data, typed: str) -> list[Row]:
    return text.records(data.titles.search(typed, 30))


def paragraph(words: str, roles: str, width: int, height: int) -> list[Line]:
    return lines.wrap(words, roles, width)
