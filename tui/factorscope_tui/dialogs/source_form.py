"""A form whose fields are options of a `Source`, under their command-line names."""

from collections.abc import Sequence
from typing import ClassVar

from textual import on
from textual.binding import Binding, BindingType
from textual.widgets import Input

from factorscope_tui import text
from factorscope_tui.dialogs.forms import Field, Form
from factorscope_tui.drawing.lines import Line, fit
from factorscope_tui.source import Source


class SourceForm(Form):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+y", "copy_command", "Copy command", tooltip="Copy the command line that has the same options")
    ]

    def __init__(self, heading: str, fields: Sequence[Field]) -> None:
        super().__init__(heading, fields, lambda *_: None)
        self.submitted = False  # `draw` acts on it, once the preview has caught up with the keys

    def action_accept(self) -> None:
        self.submitted = True

    @property
    def source(self) -> Source:
        """What the fields say. Raises a ValueError for a field that makes no sense."""
        raise NotImplementedError

    def action_copy_command(self) -> None:
        try:
            command = self.source.command_line()
        except ValueError as error:
            self.workbench.show_message(str(error), is_error=True)
        else:
            self.app.copy_to_clipboard(command)
            self.workbench.show_message(f"Asked the terminal to copy: {command}")

    @on(Input.Changed)
    def _redraw(self) -> None:
        self.shell.request_frame()


def command(source: Source | None, width: int, height: int) -> list[Line]:
    """The command line that opens a source."""
    return [[("$ ", "faint"), (fit(text.safe(source.command_line()), width - 2), "muted")]] if source else []
