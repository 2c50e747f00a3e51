"""What panes and dialogs have in common, and all that they may know of the app."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, cast

from textual.dom import DOMNode

from factorscope_tui.state import Data, State
from factorscope_tui.widgets.canvas import Canvas
from factorscope_tui.widgets.listing import Listing, Row
from factorscope_tui.workbench.actions import Workbench
from factorscope_tui.workbench.questions import Answer


class Shell(Protocol):
    """The app, as a pane or a dialog sees it."""

    workbench: Workbench

    def request_frame(self) -> None:
        """Redraw soon. A key, a click or a finished background task does this by itself."""

    def show_pane(self, name: str) -> None:
        """Switch to the pane with this lower-case name."""


class View(DOMNode):
    @property
    def shell(self) -> Shell:
        return cast(Shell, self.app)

    @property
    def workbench(self) -> Workbench:
        return self.shell.workbench

    @property
    def state(self) -> State:
        return self.workbench.state

    @property
    def data(self) -> Data:
        """The open data set. A pane is drawn, and gets keys, only while there is one."""
        return self.workbench.data

    def canvas(self, id: str) -> Canvas:
        return self.query_one(f"#{id}", Canvas)

    def listing(self, id: str) -> Listing:
        return self.query_one(f"#{id}", Listing)

    def ask[Value](self, topic: str, function: Callable[..., Value], *args: Any) -> Answer[Value]:
        """The latest answer on a topic, at once. If it is not `function(*args)`, a worker computes that."""
        return self.workbench.questions.ask((self.id or id(self), topic), function, *args)

    def draw(self) -> None:
        """Bring the widgets up to date with the state. It is called for each frame, so it must be cheap."""

    def export_rows(self) -> Sequence[Row]:
        """The rows that `y` copies and `w` writes: those of the focused list, or else of the first."""
        lists = sorted(self.query(Listing), key=lambda one: one is not one.screen.focused)
        return lists[0].rows if lists else []
