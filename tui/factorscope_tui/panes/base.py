"""The base of every pane."""

from typing import ClassVar

from textual import events
from textual.containers import Container

from factorscope_tui.widgets.listing import Listing
from factorscope_tui.widgets.view import View

WIDE, TALL = 120, 34


class Pane(View, Container):
    NAME: ClassVar[str]
    HELP: ClassVar[str]

    def __init__(self) -> None:
        super().__init__(id=self.NAME.lower())

    @property
    def waiting(self) -> str:
        """What to say in place of results while there is no run in view."""
        return "Training…" if self.workbench.training.job else "No model yet. Train one in pane 2."

    def enter(self) -> None:
        if self.state.data:
            self.draw()  # the next key may come before the next frame
        if not (self.screen.focused and self in self.screen.focused.ancestors_with_self):
            self.screen.set_focus(next(iter(self.query(Listing)), self))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return self.state.data is not None and self.allows(action)

    def allows(self, action: str) -> bool:
        return True

    def focused_list(self) -> Listing | None:
        return focused if isinstance(focused := self.screen.focused, Listing) else None

    def on_resize(self, event: events.Resize) -> None:
        self.set_class(event.size.width >= WIDE, "-wide")
        self.set_class(event.size.height >= TALL, "-tall")
        self.shell.request_frame()
