"""What the two panes with recommendations share: their length, filters and reasons."""

from typing import Any, ClassVar

from textual.binding import Binding, BindingType

import factorscope as fs
from factorscope_tui import text
from factorscope_tui.dialogs.features import filter_form
from factorscope_tui.dialogs.table import TableDialog, TablePage
from factorscope_tui.dialogs.why import why
from factorscope_tui.drawing import wording
from factorscope_tui.drawing.lines import bar
from factorscope_tui.panes.base import Pane
from factorscope_tui.widgets.listing import Column, Row

_LENGTHS = (1, 3, 5, 10, 15, 20, 30, 50, 100, 500)
_DIAL = "From popular to niche"

LIST_BINDINGS: list[BindingType] = [
    Binding("g", "on_map", "On map", tooltip="Go to the item on the map, with these items laid over it"),
    Binding("left,h", "side(-1)", "Lists", key_display="←→", tooltip="Move between the lists"),
    Binding("right,l", "side(1)", "Lists", show=False, tooltip="Move between the lists"),
    Binding("f", "filter", "Filter", tooltip="Filter by any category, by year or popularity, or to new items"),
    Binding("plus,equals_sign", "length(1)", "Length", key_display="+-", tooltip="A longer or shorter list"),
    Binding("minus", "length(-1)", "Length", show=False, tooltip="A longer or shorter list"),
    Binding("less_than_sign", "lean(-1)", "Niche", key_display="<>", tooltip="Lean to popular or to niche items"),
    Binding("greater_than_sign", "lean(1)", "Niche", show=False, tooltip="Lean to popular or to niche items"),
    Binding("d", "dial", "Dial", show=False, tooltip="Show what leaning costs in NDCG and gains in coverage"),
]


class ListsPane(Pane):
    OVERLAY: ClassVar[str]

    @property
    def person(self) -> Any:
        """A user's id, or a newcomer's ratings."""
        raise NotImplementedError

    @property
    def history(self) -> fs.Ratings | None:
        """The events that the list in view goes by, where those are not the user's training events."""
        return None

    @property
    def picked(self) -> Row | None:
        row = listing.row if (listing := self.focused_list()) else None
        return row if row and "item" in row else None

    def shaping(self) -> str:
        """The filters in force and, if the dial is turned, what that does."""
        filters, run = self.state.filters, self.state.run
        years = filters.get("years") and "-".join(str(year or "") for year in dict.fromkeys(filters["years"]))
        content = [
            filters.get("only") and "new items",
            *("|".join(values) for values in filters.get("having", {}).values()),
            years,
            filters.get("min_ratings") is not None
            and f"{filters['min_ratings']}+ {wording.raters(self.data.split.train)}",
        ]
        if niche := filters.get("niche"):
            costs = self.ask("dial", _costs, run, niche).value if run else None
            content.append(f"{'niche' if niche > 0 else 'popular'} {abs(niche):g}{costs or ''}")
        return " · ".join(part for part in content if part)

    def allows(self, action: str) -> bool:
        if action in ("why", "on_map"):
            return self.state.run is not None and bool(self.picked)
        return self.state.run is not None or action != "dial"

    def action_side(self, step: int) -> None:
        self.screen.focus_next() if step > 0 else self.screen.focus_previous()

    def action_length(self, step: int) -> None:
        self.state.n = _LENGTHS[min(max(_LENGTHS.index(self.state.n) + step, 0), len(_LENGTHS) - 1)]

    def action_lean(self, step: int) -> None:
        niche = min(max(self.state.filters.get("niche", 0) + step / 4, -1), 1)
        self.state.filters = self.state.filters | {"niche": niche}

    def action_filter(self) -> None:
        def accept(filters: dict[str, Any]) -> None:
            state.filters = state.filters | filters

        state = self.state
        self.app.push_screen(filter_form(self.data.split.train, state.filters, accept))

    def action_dial(self) -> None:
        self.app.push_screen(TableDialog(_DIAL, _dial, self.state.run))

    def action_why(self) -> None:
        row = self.picked
        assert row
        question = self.state.run, self.person, row["item"], self.history
        self.app.push_screen(TableDialog(f"Why {text.title(row)}?", why, *question))

    def action_on_map(self) -> None:
        row = self.picked
        assert row
        self.state.item, self.state.overlay = row["item"], self.OVERLAY
        self.shell.show_pane("map")


def _costs(run: fs.Run, niche: float) -> str:
    if len(found := fs.dial(run.model, run.test, (0, niche))) < 2 or not found["ndcg"][0]:
        return ""
    change = found.iloc[1] / found.iloc[0] - 1
    return f": NDCG {change['ndcg']:+.0%}, coverage {change['coverage']:+.0%}"


def _dial(run: fs.Run) -> TablePage:
    rows = text.records(fs.dial(run.model, run.test))

    def gauge(name: str, title: str, role: str) -> Column:
        most = max((row[name] for row in rows), default=0) or 1
        return Column(title, lambda row: f"{row[name]:.4f} {bar(row[name] / most, 20)}", role=role)

    columns = (
        Column("niche", lambda row: f"{row['niche']:g}", 6, True),
        gauge("ndcg", "NDCG@10", "accent"),
        gauge("coverage", "coverage", "primary"),
    )
    return TablePage(
        rows, columns, "Leaning to niche items shows more of the catalogue, and finds fewer of the held-out items."
    )
