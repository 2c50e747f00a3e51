"""Pane 4: the items, placed by what the model has learnt."""

from collections.abc import Sequence
from typing import Any, ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal

from factorscope_tui import text
from factorscope_tui.dialogs.features import describable, description_form
from factorscope_tui.dialogs.table import TableDialog
from factorscope_tui.drawing import margins, wording
from factorscope_tui.panes import map_items
from factorscope_tui.panes.base import Pane
from factorscope_tui.panes.map_items import Marked
from factorscope_tui.widgets.canvas import Canvas
from factorscope_tui.widgets.listing import Row
lazy from factorscope.explore.described import DESCRIBED_ID
lazy from factorscope.explore.projection import Projection
lazy from factorscope_tui.drawing import scatter
lazy from factorscope_tui.drawing.scatter import Scatter

_SIZES = (400, 1_000, 5_000, None, 100)
_MIDDLE = 0.5, 0.5
_WALK, _PAN = "Move the cursor from item to item", "Pan"


class MapPane(Pane, can_focus=True):
    NAME = "Map"
    HELP = (
        "Item vectors, projected on their principal components. Near items appeal to the same people. The axes and "
        "their signs mean nothing by themselves, and two of them hold only a little of the variance, so neighbours "
        "are found in the full space and may lie apart here. Vectors are made of length 1, or popularity would be "
        "the first axis. N marks a new item: it has no training events, and its place is estimated from its features."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left,h", "walk(-1, 0)", "Walk", key_display="←↓↑→", tooltip=_WALK),
        Binding("down,j", "walk(0, 1)", "Walk", show=False, tooltip=_WALK),
        Binding("up,k", "walk(0, -1)", "Walk", show=False, tooltip=_WALK),
        Binding("right,l", "walk(1, 0)", "Walk", show=False, tooltip=_WALK),
        Binding("slash", "app.search", "Search", tooltip="Jump to a title"),
        Binding("a", "audience", "Audience", tooltip="List the users who would want the item that you described"),
        Binding("c", "colour", "Colour", tooltip="Colour by each category in turn, by popularity or by year"),
        Binding(
            "d", "describe", "Describe", tooltip="Describe an item that does not exist yet, and see where it lands"
        ),
        Binding("plus,equals_sign", "zoom(2)", "Zoom", key_display="+-", tooltip="Zoom in or out"),
        Binding("minus", "zoom(0.5)", "Zoom", show=False, tooltip="Zoom in or out"),
        *(
            Binding(key, f"pan{way}", _PAN, show=False)
            for key, way in zip("HJKL", ((-1, 0), (0, -1), (0, 1), (1, 0)), strict=True)
        ),
        Binding(
            "u", "overlay", "Overlay", tooltip="Lay the user's seen and recommended items over the map; then yours"
        ),
        Binding("g", "isolate", "Isolate", tooltip="Isolate each colour in turn"),
        Binding("i", "new_items", "New items", tooltip="Add items with no training events, placed by their features"),
        Binding("n", "size", "Items", tooltip="Show 400, 1,000, 5,000, all or 100 items"),
        Binding("x", "axis(0)", "Axes", key_display="x v", tooltip="The next component across, or up"),
        Binding("v", "axis(1)", "Axes", show=False, tooltip="The next component across, or up"),
        Binding("e", "ends", "Ends", tooltip="List the items at the ends of both axes"),
        Binding("r", "raw", "Raw", show=False, tooltip="Switch between vectors of length 1 and raw ones"),
        Binding(
            "escape", "clear", "Clear", show=False, tooltip="Clear the cursor, the zoom, the overlay and your item"
        ),
    ]

    most, colour, normalize, with_new = _SIZES[0], "genre", True, False
    components, zoom, centre = (1, 2), 1.0, _MIDDLE
    isolated: int | None = None
    scatter: Scatter | None = None
    _followed: Any = None
    _audience: list[Row] = []  # noqa: RUF012

    def compose(self) -> ComposeResult:
        with Horizontal():
            yield Canvas("plane", "box")
            yield Canvas("near", "box")
        yield Canvas("map-axes")
        yield Canvas("legend")

    def draw(self) -> None:
        state, plane, near = self.state, self.canvas("plane"), self.canvas("near")
        mapped, error = self._mapped()
        marked, answer = self._marked(mapped), None
        live = state.live_map if state.item is None and not (state.overlay or state.description) else None
        if mapped and not live:
            include = marked.items + [_described_id()] * bool(state.description)
            answer = self.ask("map", map_items.project, mapped, self.most, self.normalize, include, self.with_new)
        near.display = bool(marked.near)
        if not (shown := live or (answer and answer.value)):
            self.scatter = None
            plane.label("Map")
            plane.show_text(error or (answer and answer.error) or ("Projecting…" if state.run else self.waiting))
            self.canvas("legend").show_text("")
            self.canvas("map-axes").show_text("")
            return
        title, projection = shown
        self._look_at(scatter.Scatter(projection, self.components, self.zoom, self.centre))
        self.colour = self.colour if self.colour in projection.colourings else "genre"
        self.isolated = self.isolated if (self.isolated or 0) < len(projection.groups(self.colour)[1]) else None
        new = int(projection.is_new.sum())
        count = min(self.most or len(projection.codes), len(projection.codes) - new)
        heading = f"Map of {count:,} items{f' and {new:,} new' * bool(new)}, {title}"
        plane.label(f"{heading}, learning" if live else heading, self._footnote(None if live else projection))
        plane.paint(scatter.draw, self.scatter, self.colour, self.isolated, marked.on(projection, state.item))
        self.canvas("map-axes").paint(margins.axes, [] if live else projection.axes, self.components)
        self.canvas("legend").paint(margins.legend, projection, self.colour, self.isolated, marked.whose, not live)
        is_described = bool(marked.near) and marked.near[0]["item"] == _described_id()
        near.label("Nearest")
        near.paint(margins.nearest, marked.near, wording.raters(projection.train), self._audience * is_described)

    def _mapped(self) -> tuple[map_items.Mapped | None, str]:
        """The run in view or, once an item is described, its model with that item; or why there is none."""
        state, self._audience = self.state, []
        if not (state.run and state.description):
            return state.run, ""
        answer = self.ask("described", map_items.describe, state.run, state.description)
        if answer.question != (map_items.describe, (state.run, state.description)):
            return None, ""
        if not answer.value:
            return None, f"{answer.error} Press esc to remove your item."
        described, self._audience = answer.value
        return described, ""

    def _marked(self, mapped: map_items.Mapped | None) -> Marked:
        state, run, near = self.state, self.state.run, None
        if mapped and state.item is not None:
            near = self.ask("near", map_items.neighbours, mapped, state.item).value
        if not (run and state.overlay):
            return Marked(near or [], [], [])
        user = self.data.split.train.users.values[state.user]
        person, whose = (state.known_ratings, "you") if state.overlay == "me" else (user, f"user {text.safe(user)}")
        seen, listed = self.ask("overlay", map_items.overlay, run, person, state.n).value or ([], [])
        return Marked(near or [], seen, listed, whose)

    def _footnote(self, projection: Projection | None) -> str:
        """The axes' shares of the variance, once they have settled, and how the view differs from the usual one."""
        notes = []
        if projection:
            shares = (projection.explained[min(one, len(projection.explained)) - 1] for one in self.components)
            notes += [
                f"{way} PC{one} {share:.0%}" for way, one, share in zip("→↑", self.components, shares, strict=True)
            ]
        if self.zoom > 1:
            notes.append(f"×{self.zoom:g}")
        if not self.normalize:
            notes.append("raw")
        return "  ".join(notes)

    def _look_at(self, wanted: Scatter) -> None:
        """Keep the view that is there if it is the same, and bring a cursor that has moved into the window."""
        self.scatter = self.scatter if wanted == self.scatter else wanted
        if (place := self._place) is not None and self._followed != (self.state.item, self.zoom, self.components):
            self._followed, at = (self.state.item, self.zoom, self.components), self.scatter.unit[:, place]
            if self.zoom > 1 and max(abs(at - self.centre)) * self.zoom > 0.45:
                self.centre = float(at[0]), float(at[1])
                self.scatter = type(wanted)(wanted.projection, self.components, self.zoom, self.centre)

    @property
    def _place(self) -> int | None:
        if not self.scatter or self.state.item is None:
            return None
        place = int(self.scatter.projection.place([self.state.item])[0])
        return place if place >= 0 else None

    def _pick(self, cell: tuple[int, int] | None, towards: tuple[int, int] = (0, 0)) -> None:
        """Put the cursor on the item nearest to a cell, or to where it is."""
        assert self.scatter
        size, groups = self.canvas("plane").size, self.scatter.projection.groups(self.colour)[0]
        if cell is None and (place := self._place) is not None:
            columns, rows = self.scatter.cells(*size)
            cell = columns[place], rows[place]
        elif cell is None:
            cell, towards = (size.width // 2, size.height // 2), (0, 0)
        among = groups >= 0 if self.isolated is None else groups == self.isolated
        if (found := self.scatter.nearest(*cell, size, among, towards)) is not None:
            self.state.item = self.scatter.projection.items[found]

    def export_rows(self) -> Sequence[Row]:
        return text.records(self.scatter.projection.to_frame(self.components)) if self.scatter else []

    def allows(self, action: str) -> bool:
        state = self.state
        if action == "clear":
            is_marked = state.item is not None or state.overlay or state.description or self.isolated is not None
            return bool(is_marked) or self.zoom > 1
        if action == "describe":
            return state.run is not None
        return self.scatter is not None and (action != "audience" or bool(self._audience))

    def action_walk(self, across: int, down: int) -> None:
        self._pick(None, (across, down))

    def action_zoom(self, factor: float) -> None:
        self.zoom = min(max(self.zoom * factor, 1), 256)
        if self.zoom == 1:
            self.centre = _MIDDLE
        elif self.scatter and (place := self._place) is not None:
            self.centre = float(self.scatter.unit[0, place]), float(self.scatter.unit[1, place])

    def action_pan(self, across: int, up: int) -> None:
        x, y = (min(max(at + way / self.zoom / 4, 0), 1) for at, way in zip(self.centre, (across, up), strict=True))
        self.centre = x, y

    def action_overlay(self) -> None:
        self.state.overlay = _next((None, "user", "me"), self.state.overlay)

    def action_isolate(self) -> None:
        assert self.scatter
        self.isolated = _next((None, *range(len(self.scatter.projection.groups(self.colour)[1]))), self.isolated)

    def action_colour(self) -> None:
        assert self.scatter
        self.colour, self.isolated = _next(self.scatter.projection.colourings, self.colour), None

    def action_new_items(self) -> None:
        train = self.data.split.train
        self.with_new = not self.with_new
        if not (train.item_features and train.item_features.described[train.shape[1] :].any()):
            self.with_new = False
            self.workbench.show_message("This data has no new items: none has features and no training events.")

    def action_describe(self) -> None:
        def accept(description: dict[str, str]) -> None:
            state.description, state.item = description, _described_id()

        state, train = self.state, self.data.split.train
        if describable(train):
            self.app.push_screen(description_form(train, state.description, accept))
        else:
            self.workbench.show_message("The items have no features to describe one by. o takes a table of items.")

    def action_audience(self) -> None:
        self.app.push_screen(TableDialog("Who would want it", map_items.audience, self._audience))

    def action_size(self) -> None:
        self.most = _next(_SIZES, self.most)

    def action_raw(self) -> None:
        self.normalize = not self.normalize

    def action_axis(self, axis: int) -> None:
        assert self.scatter
        every = range(1, self.scatter.projection.points.shape[1] + 1)
        moved = _next([one for one in every if one != self.components[1 - axis]], self.components[axis])
        self.components = (moved, self.components[1]) if axis == 0 else (self.components[0], moved)

    def action_ends(self) -> None:
        assert self.scatter
        self.app.push_screen(
            TableDialog("The ends of the axes", map_items.ends, self.scatter.projection, self.components)
        )

    def action_clear(self) -> None:
        self.state.item = self.state.overlay = self.isolated = None
        self.zoom, self.centre, self.state.description = 1.0, _MIDDLE, {}

    def on_click(self, event: events.Click) -> None:
        plane = self.canvas("plane").content_region
        if self.scatter and plane.contains_point(event.screen_offset):
            self._pick(event.screen_offset - plane.offset)

    def on_mouse_scroll_up(self) -> None:
        self.action_zoom(2)

    def on_mouse_scroll_down(self) -> None:
        self.action_zoom(0.5)


def _described_id() -> str:
    return DESCRIBED_ID


def _next(choices: Sequence[Any], current: Any) -> Any:
    return choices[(choices.index(current) + 1) % len(choices)] if current in choices else choices[0]
