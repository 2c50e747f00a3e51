"""Giving a rating."""

from collections.abc import Callable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from factorscope_tui.dialogs.base import Dialog
from factorscope_tui.widgets.canvas import Canvas
lazy from factorscope.dataset.scale import Scale


class Rating(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [
        *(Binding(str(stars), f"give({stars})", "Stars", key_display="1-5") for stars in range(1, 6)),
        Binding("left,h", "move(-1)", "Finer", key_display="←→"),
        Binding("right,l", "move(1)", "Finer"),
        Binding("enter", "accept", "OK"),
    ]

    def __init__(self, title: str, scale: Scale, value: float | None, accept: Callable[[float], object]) -> None:
        super().__init__(title)
        self.scale, self.accept = scale, accept
        self.value = scale.liked if value is None else min(max(value, scale.low), scale.high)

    def content(self) -> ComposeResult:
        yield Canvas("problem")

    def draw(self) -> None:
        stars = round(self.scale.stars_of(self.value))
        content = f"{'★ ' * stars}{'· ' * (5 - stars)} {self.value:.3g} of {self.scale.high:.3g}"
        self.canvas("problem").show_text(f"{content}\nPress 1 (poor) to 5 (loved it).", "bold accent")

    def action_give(self, stars: int) -> None:
        self.value = self.scale.from_stars(stars)
        self.action_accept()

    def action_move(self, steps: int) -> None:
        self.value = min(max(self.value + steps * self.scale.step, self.scale.low), self.scale.high)

    def action_accept(self) -> None:
        if self.action_close():
            self.accept(round(self.value, 4))
