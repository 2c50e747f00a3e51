"""Pane 1: what the data looks like."""

from collections.abc import Sequence
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Grid

from factorscope_tui import text
from factorscope_tui.dialogs import data_pages as pages
from factorscope_tui.dialogs.table import TableDialog
from factorscope_tui.drawing import charts, lines, wording
from factorscope_tui.drawing.charts import Chart, Series
from factorscope_tui.drawing.lines import Line
from factorscope_tui.panes.base import Pane
from factorscope_tui.state import Data
from factorscope_tui.widgets.canvas import Canvas
from factorscope_tui.widgets.listing import Row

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
        "How sparse the matrix is, and how unevenly. It is drawn with the most active users at the top and the most "
        "popular items at the left. Below are the reader's account of the rows and columns, and the features with "
        "their coverage: the share of the items or users that have a value."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("a", "anomalies", "Anomalies", tooltip="List the cells that a model of rank 3 explains worst"),
        Binding("i", "details", "Details", tooltip="Show how the source was read, and every figure"),
        Binding("f", "features", "Features", tooltip="List the features, with their kinds, coverage and values"),
    ]

    def compose(self) -> ComposeResult:
        with Grid():
            for name in ("facts", "values", "density", "genres", "left", "right"):
                yield Canvas(name, "box")
        with Container(id="account"):
            yield Canvas("reading", "box")
            yield Canvas("features", "box")

    def draw(self) -> None:
        data, box = self.data, self.canvas
        portrait, market = data.portrait, data.market
        box("facts").label(portrait.stats["source"])
        box("facts").paint(_facts, portrait.stats)
        box("reading").label("How it was read")
        box("reading").paint(_reading, data)
        box("features").label("Features", "coverage")
        box("features").paint(_coverage, self.ask("features", pages.feature_rows, data).value)
        box("values").label(_NOUNS.get(data.kind, (data.kind,))[0].capitalize(), f"mean {portrait.stats['mean']:.3g}")
        box("values").paint(lines.columns, portrait.histogram)
        box("genres").label(wording.group(data.split.train).capitalize(), "items" * bool(portrait.genres))
        if portrait.genres:
            box("genres").paint(lines.bars, portrait.genres, ",")
        else:
            box("genres").show_text("None. An items table brings them.")
        if market:
            box("density").label("Share of variance")
            box("left").label("PC1 and the market", f"correlation {market.correlation or 0:.3f}")
            box("right").label("Error by rank", "out of sample")
            for name in ("density", "left", "right"):
                box(name).paint(_market, data, name)
            return
        box("density").label("The matrix", "users ↓ items →")
        box("density").paint(_density, data)
        for name, noun, tail in (("left", "user", portrait.user_tail), ("right", "item", portrait.item_tail)):
            counted = "ratings" if data.kind == "ratings" else {"user": "items", "item": "users"}[noun]
            box(name).label(f"{counted.capitalize()} per {noun}", f"median {portrait.stats[f'median_per_{noun}']:g}")
            ticks = [(0, "0"), (50, "50%"), (100, "100%")]
            chart = Chart([Series("", tail, "accent")], f"{noun}s, busiest first", (0, 100), ticks, True)
            box(name).paint(charts.draw, chart)

    def export_rows(self) -> Sequence[Row]:
        return pages.figures(self.data)

    def action_anomalies(self) -> None:
        self.app.push_screen(TableDialog("Anomalies", pages.anomalies, self.data))

    def action_details(self) -> None:
        self.app.push_screen(TableDialog("How it was read", pages.details, self.data))

    def action_features(self) -> None:
        self.app.push_screen(TableDialog("Features", pages.features, self.data))


def _facts(stats: dict[str, Any], width: int, height: int) -> list[Line]:
    nouns = _NOUNS.get(stats["kind"], (stats["kind"], "users", "items"))
    nouns = ("interactions", *nouns[1:]) if stats["kind"] == "counts" else nouns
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


def _reading(data: Data, width: int, height: int) -> list[Line]:
    sentences, stats = pages.account(data), data.portrait.stats
    if height == 1:
        if "rows" in stats and not data.stored:
            used, unused = stats["rows_used"], ", ".join(stats["unused_columns"]) or "none"
            sentences = [f"{used:,} rows used, {stats['rows'] - used:,} left out. Unused columns: {unused}."]
        return [[(lines.fit(text.safe(" ".join(sentences)), width), "muted")]]
    drawn = [line for sentence in sentences for line in lines.wrap(sentence, "", width)]
    return drawn if len(drawn) <= height else [*drawn[: height - 1], [("… i shows the rest.", "muted")]]


def _coverage(rows: list[Row] | None, width: int, height: int) -> list[Line]:
    """The share of the items, or users, that have each feature: in one line, or as a bar for each."""
    if not rows:
        return [] if rows is None else [[("No features. o takes a table of items or of users.", "muted")]]
    if height == 1:
        shares = ", ".join(f"{row['column']} {pages.percent(row['coverage'])}" for row in rows)
        return [[(lines.fit(text.safe(f"Features: {shares}"), width), "muted")]]
    room = max(width - 41, 0)
    drawn: list[Line] = [
        [
            (f"{row['of']} ", "muted"),
            (lines.fit(text.safe(row["column"]), 20) + " ", ""),
            (lines.fit(row["kind"], 9), "muted"),
            (lines.fit(lines.bar(row["coverage"], room), room), "primary"),
            (lines.fit(pages.percent(row["coverage"]), 5, True), "muted"),
        ]
        for row in rows
    ]
    return drawn if len(drawn) <= height else [*drawn[: height - 1], [("… f shows the rest.", "muted")]]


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
        return charts.draw(Chart([Series("", list(components["test_error"].items()), "accent")], "rank"), width, height)
    series = [
        Series("market", list(enumerate(paths["market"])), "primary", "faint"),
        Series("PC1", list(enumerate(paths["first"])), "accent"),
    ]
    return charts.draw(Chart(series, x_ticks=[(at, paths.index[at][:4]) for at in (0, len(paths) - 1)]), width, height)
