"""Pane 4: the items, placed by what the model has learnt."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal

import factorscope as fs
from factorscope_tui import text
from factorscope_tui.dialogs.table import TableDialog, TablePage
from factorscope_tui.drawing import margins
from factorscope_tui.panes.base import Pane
from factorscope_tui.widgets.canvas import Canvas
from factorscope_tui.widgets.listing import Row, plain

if TYPE_CHECKING:
    from factorscope.explore.projection import Projection
    from factorscope_tui.drawing.scatter import Mark, Scatter

_SIZES = (400, 1_000, 5_000, None, 100)
_COLOURS = ("genre", "popularity", "year")
_MIDDLE = 0.5, 0.5
_WALK, _PAN = "Move the cursor from item to item", "Pan"


class MapPane(Pane, can_focus=True):
    NAME = "Map"
    HELP = (
        "Item vectors, projected on their principal components. Near items appeal to the same people. The axes and "
        "their signs mean nothing by themselves, and two of them hold only a little of the variance, so neighbours "
        "are found in the full space and may lie apart here. Vectors are made of length 1, or popularity would be "
        "the first axis."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left,h", "walk(-1, 0)", "Walk", key_display="←↓↑→", tooltip=_WALK),
        Binding("down,j", "walk(0, 1)", "Walk", show=False, tooltip=_WALK),
        Binding("up,k", "walk(0, -1)", "Walk", show=False, tooltip=_WALK),
        Binding("right,l", "walk(1, 0)", "Walk", show=False, tooltip=_WALK),
        Binding("slash", "app.search", "Search", tooltip="Jump to a title"),
        Binding("plus,equals_sign", "zoom(2)", "Zoom", key_display="+-", tooltip="Zoom in or out"),
        Binding("minus", "zoom(0.5)", "Zoom", show=False, tooltip="Zoom in or out"),
        *(
            Binding(key, f"pan{way}", _PAN, show=False)
            for key, way in zip("HJKL", ((-1, 0), (0, -1), (0, 1), (1, 0)), strict=True)
        ),
        Binding(
            "u", "overlay", "Overlay", tooltip="Lay the user's seen and recommended items over the map; then yours"
        ),
        Binding("g", "isolate", "Genre", tooltip="Isolate each genre, or group, in turn"),
        Binding("c", "colour", "Colour", tooltip="Colour by genre, popularity or year"),
        Binding("n", "size", "Items", tooltip="Show 400, 1,000, 5,000, all or 100 items"),
        Binding("x", "axis(0)", "Axes", key_display="x v", tooltip="The next component across, or up"),
        Binding("v", "axis(1)", "Axes", show=False, tooltip="The next component across, or up"),
        Binding("e", "ends", "Ends", tooltip="List the items at the ends of both axes"),
        Binding("r", "raw", "Raw", show=False, tooltip="Switch between vectors of length 1 and raw ones"),
        Binding("escape", "clear", "Clear", show=False, tooltip="Clear the cursor, the zoom and the overlay"),
    ]

    most, colour, normalize = _SIZES[0], _COLOURS[0], True
    components, zoom, centre = (1, 2), 1.0, _MIDDLE
    isolated: int | None = None
    scatter: "Scatter | None" = None
    _followed: Any = None

    def compose(self) -> ComposeResult:
        with Horizontal():
            yield Canvas("plane", "box")
            yield Canvas("near", "box")
        yield Canvas("map-axes")
        yield Canvas("legend")

    def draw(self) -> None:
        from factorscope_tui.drawing import scatter

        state, run, plane, near = self.state, self.state.run, self.canvas("plane"), self.canvas("near")
        marked, answer = self._marked(), None
        live = state.live_map if state.item is None and not state.overlay else None
        if run and not live:
            answer = self.ask("map", _project, run, self.most, self.normalize, marked.items if self.most else [])
        near.display = bool(marked.near)
        if not (shown := live or (answer and answer.value)):
            self.scatter = None
            plane.label("Map")
            plane.show_text((answer.error or "Projecting…") if answer else self.waiting)
            self.canvas("legend").show_text("")
            self.canvas("map-axes").show_text("")
            return
        title, projection = shown
        self._look_at(scatter.Scatter(projection, self.components, self.zoom, self.centre))
        _, names = projection.groups(self.colour)
        self.isolated = self.isolated if (self.isolated or 0) < len(names) else None
        count = min(self.most or len(projection.codes), len(projection.codes))
        heading = f"Map of {count:,} items, {title}"
        plane.label(f"{heading}, learning" if live else heading, self._footnote(None if live else projection))
        plane.paint(scatter.draw, self.scatter, self.colour, self.isolated, marked.on(projection, state.item))
        self.canvas("map-axes").paint(margins.axes, [] if live else projection.axes, self.components)
        near.label("Nearest")
        near.paint(margins.nearest, marked.near)
        agreement = None if live else projection.agreement
        self.canvas("legend").paint(margins.legend, names, self.isolated, marked.whose, agreement)

    def _marked(self) -> "_Marked":
        state, run = self.state, self.state.run
        near = self.ask("near", _neighbours, run, state.item).value if run and state.item is not None else None
        if not (run and state.overlay):
            return _Marked(near or [], [], [])
        user = self.data.split.train.users.values[state.user]
        person, whose = (state.known_ratings, "you") if state.overlay == "me" else (user, f"user {text.safe(user)}")
        seen, listed = self.ask("overlay", _overlay, run, person, state.n).value or ([], [])
        return _Marked(near or [], seen, listed, whose)

    def _footnote(self, projection: "Projection | None") -> str:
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

    def _look_at(self, wanted: "Scatter") -> None:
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
        if action == "clear":
            return self.state.item is not None or self.zoom > 1 or bool(self.state.overlay) or self.isolated is not None
        return self.scatter is not None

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
        catalog = self.data.split.train.catalog
        known = [one for one in _COLOURS if one != "year" or (catalog is not None and "year" in catalog)]
        self.colour, self.isolated = _next(known, self.colour), None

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
        self.app.push_screen(TableDialog("The ends of the axes", _ends, self.scatter.projection, self.components))

    def action_clear(self) -> None:
        self.state.item = self.state.overlay = self.isolated = None
        self.zoom, self.centre = 1.0, _MIDDLE

    def on_click(self, event: events.Click) -> None:
        plane = self.canvas("plane").content_region
        if self.scatter and plane.contains_point(event.screen_offset):
            self._pick(event.screen_offset - plane.offset)

    def on_mouse_scroll_up(self) -> None:
        self.action_zoom(2)

    def on_mouse_scroll_down(self) -> None:
        self.action_zoom(0.5)


class _Marked(NamedTuple):
    """The items that stand out on the map."""

    near: list[Row]  # the one under the cursor, then its neighbours
    seen: list[Any]
    listed: list[Any]
    whose: str | None = None

    @property
    def items(self) -> list[Any]:
        return [*self.seen, *self.listed, *(row["item"] for row in self.near)]

    def on(self, projection: "Projection", cursor: Any) -> "tuple[Mark, ...]":
        from factorscope_tui.drawing.scatter import Mark

        looks = [(item, "★", "bold accent", False) for item in self.listed]
        looks += [(item, "✓", "bold good", len(self.seen) <= 12) for item in self.seen]
        looks += [(row["item"], str(row["rank"]), "reverse bold", False) for row in self.near[1:]]
        if cursor is not None:
            looks.append((cursor, "◉", "cursor", True))
        places = projection.place([look[0] for look in looks])
        return tuple(Mark(int(place), *look[1:]) for place, look in zip(places, looks, strict=True) if place >= 0)


def _next(choices: Sequence[Any], current: Any) -> Any:
    return choices[(choices.index(current) + 1) % len(choices)] if current in choices else choices[0]


def _project(run: "fs.Run", most: int | None, normalize: bool, include: list[Any]) -> "tuple[str, Projection]":
    projection = fs.project(run.model, most, normalize, include)
    projection.groups(), projection.agreement, projection.axes
    return run.model.title, projection


def _neighbours(run: "fs.Run", item: Any) -> list[Row]:
    """The item itself, then its nearest. Items that few have rated come last, as their vectors are mostly noise."""
    train = run.model.fitted.train
    if item not in train.items:
        return []
    return text.records(train.about([item])) + text.records(train.titled(run.model.similar(item, 9, min_ratings=5)))


def _overlay(run: "fs.Run", person: Any, n: int) -> tuple[list[Any], list[Any]]:
    if isinstance(person, dict):
        return list(person), run.model.recommend_for(person, n, skip_dislikes=True)["item"].tolist()
    return run.history(person)["item"].tolist(), run.recommend([person], n)["item"].tolist()


def _ends(projection: "Projection", components: tuple[int, int]) -> TablePage:
    rows: list[Row] = []
    for component in (min(one, projection.points.shape[1]) for one in components):
        low, high = (map(text.title, text.records(end)) for end in projection.ends(component, 7))
        rows += [{"axis": f"PC{component}", "low": one, "high": other} for one, other in zip(low, high, strict=True)]
    columns = plain("axis", 4, role="accent"), plain("low", title="low end"), plain("high", title="high end")
    return TablePage(rows, columns, "An axis and its sign mean nothing by themselves; any meaning is yours to find.")
