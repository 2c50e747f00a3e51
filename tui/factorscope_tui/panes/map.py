"""Pane 4: the items, placed by what the model has learnt."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal

import factorscope as fs
from factorscope_tui import look, text
from factorscope_tui.dialogs.sheet import Page, Sheet
from factorscope_tui.drawing import lines
from factorscope_tui.drawing.lines import Line
from factorscope_tui.panes.base import Pane
from factorscope_tui.widgets.canvas import Canvas
from factorscope_tui.widgets.listing import Row, plain

if TYPE_CHECKING:
    from factorscope.explore.projection import Projection
    from factorscope_tui.drawing.scatter import Scatter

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
        yield Canvas("legend")

    def draw(self) -> None:
        from factorscope_tui.drawing import scatter
        from factorscope_tui.drawing.scatter import Mark, Scatter

        state, plane, near = self.state, self.canvas("plane"), self.canvas("near")
        run, item, live = (state.run, state.item, state.learning if state.item is None and not state.overlay else None)
        neighbours = (self.ask("near", _neighbours, run, item).value if run and item is not None else None) or []
        person = state.known_ratings if state.overlay == "me" else self.bench.data.split.train.users.values[state.user]
        seen, listed = (
            self.ask("overlay", _overlay, run, person, state.n).value if run and state.overlay else None
        ) or ([], [])
        extra = [*seen, *listed, *(row["item"] for row in neighbours)]
        answer = (
            None
            if live or not run
            else self.ask("map", _project, run, self.most, self.normalize, extra if self.most else [])
        )
        near.display = bool(neighbours)
        if not (shown := live or (answer and answer.value)):
            self.scatter = None
            plane.label("Map")
            plane.say((answer.error or "Projecting…") if answer else self.waiting)
            self.canvas("legend").say("")
            return
        title, projection = shown
        self._look_at(Scatter(projection, self.components, self.zoom, self.centre))
        assert self.scatter

        def marked(items: list[Any], symbol: str, role: str, named: bool) -> list[Mark]:
            return (
                [Mark(int(place), symbol, role, named) for place in projection.place(items) if place >= 0]
                if items
                else []
            )

        marks = marked(listed, "★", "bold accent", False) + marked(seen, "✓", "bold good", len(seen) <= 12)
        marks += [
            mark for row in neighbours[1:] for mark in marked([row["item"]], str(row["rank"]), "reverse bold", False)
        ]
        marks += marked([item] * (item is not None), "◉", "cursor", True)
        _, names = projection.groups(self.colour)
        self.isolated = self.isolated if (self.isolated or 0) < len(names) else None
        shares = (
            f"{way} PC{one} {projection.explained[min(one, len(projection.explained)) - 1]:.0%}"
            for way, one in zip("→↑", self.components, strict=True)
        )
        count = min(self.most or len(projection.codes), len(projection.codes))
        plane.label(
            f"Map of {count:,} items, {title}{', learning' * bool(live)}",
            "  ".join(shares) * (not live) + f"  ×{self.zoom:g}" * (self.zoom > 1) + "  raw" * (not self.normalize),
        )
        plane.paint(scatter.draw, self.scatter, self.colour, self.isolated, tuple(marks))
        near.label("Nearest")
        near.paint(_near, neighbours)
        whose = state.overlay and ("you" if state.overlay == "me" else f"user {text.safe(person)}")
        self.canvas("legend").paint(_legend, names, self.isolated, whose, None if live else projection.agreement)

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
        place = (
            int(self.scatter.projection.place([self.state.item])[0])
            if self.scatter and self.state.item is not None
            else -1
        )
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

    def table(self) -> Sequence[Row]:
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
        catalog = self.bench.data.split.train.catalog
        known = [one for one in _COLOURS if one != "year" or (catalog is not None and "year" in catalog)]
        self.colour, self.isolated = _next(known, self.colour), None

    def action_size(self) -> None:
        self.most = _next(_SIZES, self.most)

    def action_raw(self) -> None:
        self.normalize = not self.normalize

    def action_axis(self, axis: int) -> None:
        assert self.scatter
        free = [
            one for one in range(1, self.scatter.projection.points.shape[1] + 1) if one != self.components[1 - axis]
        ]
        moved = _next(free, self.components[axis])
        self.components = (moved, self.components[1]) if axis == 0 else (self.components[0], moved)

    def action_ends(self) -> None:
        assert self.scatter
        self.app.push_screen(Sheet("The ends of the axes", _ends, self.scatter.projection, self.components))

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


def _next(choices: Sequence[Any], current: Any) -> Any:
    return choices[(choices.index(current) + 1) % len(choices)] if current in choices else choices[0]


def _project(run: "fs.Run", most: int | None, normalize: bool, include: list[Any]) -> "tuple[str, Projection]":
    projection = fs.project(run.model, most, normalize, include)
    projection.groups(), projection.agreement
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


def _ends(projection: "Projection", components: tuple[int, int]) -> Page:
    rows: list[Row] = []
    for component in (min(one, projection.points.shape[1]) for one in components):
        low, high = (map(text.title, text.records(end)) for end in projection.ends(component, 7))
        rows += [{"axis": f"PC{component}", "low": one, "high": other} for one, other in zip(low, high, strict=True)]
    columns = plain("axis", 4, role="accent"), plain("low", title="low end"), plain("high", title="high end")
    return Page(rows, columns, "An axis and its sign mean nothing by themselves; any meaning is yours to find.")


def _near(rows: list[Row], width: int, height: int) -> list[Line]:
    if not rows:
        return []
    item, genres = rows[0], str(rows[0].get("genres", "")).replace("|", ", ")
    told = [
        *lines.wrap(text.title(item), "bold", width)[:3],
        *lines.wrap(genres, "primary", width)[:2],
        [(f"{item['ratings']:,} ratings", "muted")],
        [],
    ]
    return told + [
        [
            (f"{row['rank']} ", "bold"),
            (lines.fit(text.title(row, year=width > 36), width - 7), ""),
            (f"{row['score']:5.2f}", "muted"),
        ]
        for row in rows[1:]
    ]


def _legend(
    names: list[str],
    isolated: int | None,
    whose: str | None,
    agreement: tuple[float, float] | None,
    width: int,
    height: int,
) -> list[Line]:
    parts: list[Line] = [
        [
            (f"{look.MARKERS[group]} ", f"g{group}"),
            (lines.fit(text.safe(name), 16).rstrip(), "reverse" if group == isolated else "muted"),
        ]
        for group, name in enumerate(names)
    ]
    if whose:
        parts = [[("✓ ", "bold good"), (f"seen by {whose}", "")], [("★ ", "bold accent"), ("recommended", "")], *parts]
    if agreement:
        parts.append(
            [(f"Neighbours share a genre {agreement[0]:.0%} of the time; by chance {agreement[1]:.0%}", "muted")]
        )
    return lines.flow(parts, width)
