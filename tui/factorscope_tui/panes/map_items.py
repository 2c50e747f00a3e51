"""The items that stand out on the map, and the engine calls behind the Map pane. Those run off the UI thread."""

from typing import Any, NamedTuple

import factorscope as fs
from factorscope_tui import text
from factorscope_tui.dialogs.table import TablePage
from factorscope_tui.widgets import items
from factorscope_tui.widgets.listing import Row, plain
lazy from factorscope.explore.described import DescribedItem
lazy from factorscope.explore.projection import Projection, new_items
lazy from factorscope_tui.drawing.scatter import Mark

type Mapped = "fs.Run | DescribedItem"  # either has the model whose items are on the map


class Marked(NamedTuple):
    near: list[Row]  # the item under the cursor, then its neighbours
    seen: list[Any]
    listed: list[Any]
    whose: str | None = None

    @property
    def items(self) -> list[Any]:
        return [*self.seen, *self.listed, *(row["item"] for row in self.near)]

    def on(self, projection: Projection, cursor: Any) -> tuple[Mark, ...]:
        looks = [(item, "★", "bold accent", False) for item in self.listed]
        looks += [(item, "✓", "bold good", len(self.seen) <= 12) for item in self.seen]
        looks += [(row["item"], str(row["rank"]), "reverse bold", False) for row in self.near[1:]]
        if cursor is not None:
            looks.append((cursor, "◉", "cursor", True))
        places = projection.place([look[0] for look in looks])
        return tuple(Mark(int(place), *look[1:]) for place, look in zip(places, looks, strict=True) if place >= 0)


def project(mapped: Mapped, most: int | None, normalize: bool, include: list[Any], new: bool) -> tuple[str, Projection]:
    """`new` adds items with no training events: all of them, or a quarter as many as `most`."""
    model = mapped.model
    projection = fs.project(model, most, normalize, include + (new_items(model, most and most // 4) if new else []))
    projection.agreement, projection.axes, [projection.groups(by) for by in projection.colourings]
    return model.title, projection


def neighbours(mapped: Mapped, item: Any) -> list[Row]:
    """The item itself, then its nearest. Items that few have rated come last, as their vectors are mostly noise."""
    train = mapped.model.fitted.train
    if item not in train.items:
        return []
    near = train.titled(mapped.model.similar(item, 9, min_ratings=5), new=True)
    return text.records(train.about([item])) + text.records(near)


def overlay(run: fs.Run, person: Any, n: int) -> tuple[list[Any], list[Any]]:
    if isinstance(person, dict):
        return list(person), run.model.recommend_for(person, n, skip_dislikes=True)["item"].tolist()
    return run.history(person)["item"].tolist(), run.recommend([person], n, unknown="popular")["item"].tolist()


def describe(run: fs.Run, description: dict[str, str]) -> tuple[DescribedItem, list[Row]]:
    """The item, and the users who would want it most."""
    described = DescribedItem.of(run.model, description)
    return described, text.records(described.audience())


def audience(rows: list[Row]) -> TablePage:
    stars = [items.STARS] * ("stars" in rows[0])
    columns = plain("user"), plain("events", 8, True, "muted"), items.SCORE._replace(width=8), *stars
    note = "The users whose score for your item is highest. It is an estimate, from the item's features alone."
    return TablePage(rows, columns, note)


def ends(projection: Projection, components: tuple[int, int]) -> TablePage:
    rows: list[Row] = []
    for component in (min(one, projection.points.shape[1]) for one in components):
        low, high = (map(text.title, text.records(end)) for end in projection.ends(component, 7))
        rows += [{"axis": f"PC{component}", "low": one, "high": other} for one, other in zip(low, high, strict=True)]
    columns = plain("axis", 4, role="accent"), plain("low", title="low end"), plain("high", title="high end")
    return TablePage(rows, columns, "An axis and its sign mean nothing by themselves; any meaning is yours to find.")
