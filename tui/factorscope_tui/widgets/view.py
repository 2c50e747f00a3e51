"""What panes and dialogs have in common."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from textual.dom import DOMNode

from factorscope_tui.lanes import Answer
from factorscope_tui.state import State
from factorscope_tui.widgets.canvas import Canvas
from factorscope_tui.widgets.listing import Listing, Row
from factorscope_tui.workbench import Workbench

if TYPE_CHECKING:
    from factorscope_tui.app import Factorscope

Value = TypeVar("Value")


class View(DOMNode):
    @property
    def shell(self) -> "Factorscope":
        return self.app  # type: ignore[return-value]

    @property
    def bench(self) -> Workbench:
        return self.shell.bench

    @property
    def state(self) -> State:
        return self.bench.state

    def canvas(self, id: str) -> Canvas:
        return self.query_one(f"#{id}", Canvas)

    def listing(self, id: str) -> Listing:
        return self.query_one(f"#{id}", Listing)

    def ask(self, topic: str, function: Callable[..., Value], *args: Any) -> Answer[Value]:
        return self.bench.questions.ask((self.id or id(self), topic), function, *args)

    def draw(self) -> None:
        """Bring the widgets up to date with the state. It is called for each frame, so it must be cheap."""

    def table(self) -> Sequence[Row]:
        """The rows to copy or to write to a file: the focused list's, or else the first one's."""
        lists = sorted(self.query(Listing), key=lambda one: not one.has_focus)
        return lists[0].rows if lists else []
