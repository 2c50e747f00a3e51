"""A row of tabs that follows the state. Keys change the state elsewhere, so it never takes the focus."""

from collections.abc import Callable, Mapping

from textual.content import Content
from textual.widgets import Tab, Tabs


class KeyTabs(Tabs, can_focus=False):
    def __init__(self, labels: Mapping[str, str], clicked: Callable[[str], object]) -> None:
        """`labels` has the text of each tab by its name. `clicked` is called with a name."""
        super().__init__(*(Tab(Content(label), id=f"tab-{name}") for name, label in labels.items()))
        self._clicked = clicked

    def select(self, name: str) -> None:
        """Highlight a tab or, with an empty name, none."""
        self.active = name and f"tab-{name}"

    def on_tab_clicked(self, event: Tab.Clicked) -> None:
        self._clicked((event.tab.id or "").removeprefix("tab-"))
