"""A form whose fields are options of a `Source`, under their command-line names."""

from typing import ClassVar

from textual import on
from textual.binding import Binding, BindingType
from textual.widgets import Input

from factorscope_tui import text
from factorscope_tui.dialogs.forms import Form
from factorscope_tui.drawing.lines import Line, fit
from factorscope_tui.source import Source


class SourceForm(Form):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+y", "copy_command", "Copy command")]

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
