"""The frame of every dialog."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Input

from factorscope_tui import text
from factorscope_tui.widgets.bars import BottomBars
from factorscope_tui.widgets.view import View


class Dialog(View, ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "close", "Back"), Binding("q", "app.quit", "Quit")]

    def __init__(self, heading: str) -> None:
        super().__init__()
        self.heading = heading

    def compose(self) -> ComposeResult:
        with Vertical(id="dialog") as frame:
            frame.border_title = Content(text.safe(self.heading))
            yield from self.content()
        yield BottomBars()

    def on_mount(self) -> None:
        self.set_focus(next((one for one in self.query("*") if one.can_focus), None))

    def on_screen_resume(self) -> None:
        self.shell.request_frame()

    def content(self) -> ComposeResult:
        raise NotImplementedError

    def action_close(self) -> bool:
        """Whether it was this call that closed the dialog: keys may come faster than screens change."""
        if closing := self.app.screen is self:
            self.app.pop_screen()
            self.workbench.questions.forget(id(self))
            self.shell.request_frame()
        return closing


class TextBox(Input):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "screen.accept", "OK")]

    def __init__(self, value: str = "", hint: str = "") -> None:
        super().__init__(value if value.isprintable() else text.safe(value), text.safe(hint), compact=True)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        """One line has nothing to scroll, so up and down belong to the dialog."""
        return action not in ("scroll_up", "scroll_down")
