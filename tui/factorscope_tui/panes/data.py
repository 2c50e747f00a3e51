"""Pane 1: what the data looks like."""

from collections.abc import Sequence
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Grid

import factorscope as fs
from factorscope_tui import text
from factorscope_tui.dialogs.table import TableDialog, TablePage
from factorscope_tui.drawing import charts, lines
from factorscope_tui.drawing.charts import Chart, Series
from factorscope_tui.drawing.lines import Line
from factorscope_tui.panes.base import Pane
from factorscope_tui.state import Data
from factorscope_tui.widgets import items
from factorscope_tui.widgets.canvas import Canvas
from factorscope_tui.widgets.listing import Column, Row

# The most that a patch may be filled for each glyph.
_SHADES = (
    (0, " ", ""),
    (0.004, "·", "faint"),
    (0.02, "░", "faint"),
    (0.06, "░", "primary"),
    (0.15, "▒", "primary"),
    (0.35, "▓", "primary"),
    (1, "█", "primary"),
)
_NOUNS = {"prices": ("returns", "dates", "assets")}


class DataPane(Pane, can_focus=True):
    NAME = "Data"
    HELP = (
        "How much of the table is known, and how unevenly. The matrix is drawn with the busiest users at the top "
        "and the most rated items at the left. A fifth of the rows is held out to judge the models."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("a", "anomalies", "Anomalies", tooltip="List the cells that a model of rank 3 explains worst"),
        Binding("i", "details", "How it was read", tooltip="Show every figure, and how the source was read"),
    ]

    def compose(self) -> ComposeResult:
        with Grid():
            for name in ("facts", "values", "density", "genres", "left", "right"):
                yield Canvas(name, "box")
        yield Canvas("reading")

    def draw(self) -> None:
        data, box = self.data, self.canvas
        portrait, market = data.portrait, data.market
        box("facts").label(portrait.stats["source"])
        box("facts").paint(_facts, portrait.stats)
        box("reading").paint(_reading, portrait.stats)
        box("values").label(_NOUNS.get(data.kind, (data.kind,))[0].capitalize(), f"mean {portrait.stats['mean']:.3g}")
        box("values").paint(lines.columns, portrait.histogram)
        box("genres").label("Sectors" if market else "Genres")
        if portrait.genres:
            box("genres").paint(lines.bars, portrait.genres, ",")
        else:
            box("genres").show_text("None. An items table brings them.")
        if market:
            box("density").label("Share of variance")
            box("left").label("First, and market", f"correlation {market.correlation or 0:.3f}")
            box("right").label("Error by rank", "out of sample")
            for name in ("density", "left", "right"):
                box(name).paint(_market, data, name)
            return
        box("density").label("The matrix", "users ↓ items →")
        box("density").paint(_density, data)
        for name, noun, tail in (("left", "user", portrait.user_tail), ("right", "item", portrait.item_tail)):
            box(name).label(f"{data.kind.capitalize()} per {noun}", f"median {portrait.stats[f'median_per_{noun}']:g}")
            box(name).paint(
                charts.draw,
                Chart([Series("", tail, "accent")], "", (0, 100), [(0, "0"), (50, "50"), (100, "100%")], True),
            )

    def export_rows(self) -> Sequence[Row]:
        return _details(self.data).rows

    def action_anomalies(self) -> None:
        self.app.push_screen(TableDialog("Anomalies", _anomalies, self.data))

    def action_details(self) -> None:
        self.app.push_screen(TableDialog("How it was read", _details, self.data))


def _facts(stats: dict[str, Any], width: int, height: int) -> list[Line]:
    nouns = _NOUNS.get(stats["kind"], (stats["kind"], "users", "items"))
    facts = {noun: f"{stats[key]:,}" for noun, key in zip(nouns, ("ratings", "users", "items"), strict=True)}
    facts |= {
        "sparsity": f"{stats['sparsity']:.2%}",
        "as dense": text.size(stats["dense_bytes"]),
        "as sparse": text.size(stats["sparse_bytes"]),
    }
    digits = 9 if stats["kind"] == "counts" else 3
    facts["range"] = f"{stats['lowest']:.3g} to {stats['highest']:.{digits}g}"
    if "first_time" in stats:
        facts["years"] = f"{stats['first_time'][:4]} to {stats['last_time'][:4]}"
    gap: list[Line] = [[]] * (height >= 2 * len(facts))
    rows = (
        lines.spread([(name, "muted")], [(fact, "bold accent" if name == "sparsity" else "bold")], width)
        for name, fact in facts.items()
    )
    return [line for row in rows for line in (*gap, row)]


def _reading(stats: dict[str, Any], width: int, height: int) -> list[Line]:
    origin = stats.get("terms", stats.get("format", ""))
    content = "; ".join([f"Read as {stats['kind']}", *text.left_out(stats), stats.get("columns", ""), origin])
    return lines.wrap(content, "muted", width) if height > 1 else [[(lines.fit(text.safe(content), width), "muted")]]


def _density(data: Data, width: int, height: int) -> list[Line]:
    shades = (
        (next(shade for shade in _SHADES if share <= shade[0]) for share in row)
        for row in data.portrait.density(height, width)
    )
    return [[(glyph, role) for _, glyph, role in row] for row in shades]


def _market(data: Data, box: str, width: int, height: int) -> list[Line]:
    assert data.market
    components, paths = data.market.components.set_index("rank"), data.market.paths
    if box == "density":
        return lines.bars({str(rank): share for rank, share in components["variance"].items()}, ".1%", width, height)
    if box == "right":
        return charts.draw(Chart([Series("", list(components["test_error"].items()), "accent")]), width, height)
    series = [
        Series("market", list(enumerate(paths["market"])), "primary", "faint"),
        Series("first", list(enumerate(paths["first"])), "accent"),
    ]
    return charts.draw(Chart(series, x_ticks=[(at, paths.index[at][:4]) for at in (0, len(paths) - 1)]), width, height)


def _details(data: Data) -> TablePage:
    rows = [
        {"figure": name, "value": text.cell(value)} for name, value in data.portrait.stats.items() if name != "terms"
    ]
    columns = (
        Column("", lambda row: row["figure"].replace("_", " "), 18, role="muted"),
        Column("", lambda row: row["value"]),
    )
    return TablePage(rows, columns, data.portrait.stats.get("terms", ""))


def _anomalies(data: Data) -> TablePage:
    rows = text.records(data.ratings.titled(fs.anomalies(data.ratings, n=100)))
    who = Column("date" if data.kind == "prices" else "user", lambda row: text.safe(row["user"]), 10)
    among = " among the training rows" * (data.ratings is data.split.train)
    return TablePage(
        rows,
        (who, *items.about(rows), items.rated(data.kind), items.expected(data.kind)),
        f"The cells that a model of rank 3 explains worst{among}."
        + " Counts are compared by their ratio to the expected count." * (data.kind == "counts"),
    )
