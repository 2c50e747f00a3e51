"""What stands beside the map: the items nearest to the cursor, and the legend."""

from typing import Any

from factorscope_tui import text
from factorscope_tui.drawing import lines, theme, wording
from factorscope_tui.drawing.lines import Line
lazy from factorscope.explore.axes import Axis
lazy from factorscope.explore.projection import Projection


def nearest(
    rows: list[dict[str, Any]], raters: str, audience: list[dict[str, Any]], width: int, height: int
) -> list[Line]:
    """`rows` are an item and its neighbours. `audience` has the users who would want it, if that is to be shown."""
    if not rows:
        return []
    item, genres = rows[0], str(rows[0].get("genres", "")).replace("|", ", ")
    content = [
        *lines.wrap(text.title(item), "bold", width)[:3],
        *lines.wrap(genres, "primary", width)[:2],
        [(f"{item['ratings']:,} {raters}", "muted") if item["ratings"] else ("new: placed by features", "good")],
    ]
    listed: list[Line] = [
        [
            (f"{row['rank']} ", "bold"),
            ("new " * row["new"], "bold good"),
            (lines.fit(text.title(row, year=width > 36), width - 7 - 4 * row["new"]), ""),
            (f"{row['score']:5.2f}", "muted"),
        ]
        for row in rows[1:]
    ]
    users = lines.fit(text.safe(", ".join(str(row["user"]) for row in audience[:20])), width)
    wanted: list[Line] = [[("Users who would want it:", "muted")], [(users, "")]] if audience else []
    gap: list[Line] = [[]] * (len(content) + len(listed) + len(wanted) + bool(wanted) < height)
    return [*content, *gap, *listed, *gap, *wanted]


def axes(described: list[Axis], components: tuple[int, int], width: int, height: int) -> list[Line]:
    """What goes with each end of the two axes on the map, and how strong that correlation is."""
    drawn: list[Line] = []
    for direction, component in zip(("left to right", "bottom to top"), components if described else (), strict=False):
        axis = described[min(component, len(described)) - 1]
        strength = "" if axis.strength is None else f"  r {axis.strength:.2f}"
        label = lines.fit(text.safe(axis.label), width - len(direction) - len(strength) - 2).rstrip()
        drawn.append([(f"{direction}: ", "muted"), (label, ""), (strength, "muted")])
    return drawn


def legend(
    projection: Projection, colour: str, isolated: int | None, whose: str | None, settled: bool, width: int, height: int
) -> list[Line]:
    """`whose` items are laid over the map. Once it has `settled`, the legend says how well it keeps groups together."""
    train, names = projection.train, projection.groups(colour)[1]
    parts: list[Line] = [
        [
            (f"{theme.MARKERS[group]} ", f"g{group}"),
            (lines.fit(text.safe(name), 16).rstrip(), "reverse" if group == isolated else "muted"),
        ]
        for group, name in enumerate(names)
    ]
    if colour != "genre":
        parts.insert(0, [(f"{text.safe(colour)}:", "bold")])
    if projection.is_new.any():
        parts.insert(0, [(f"{theme.NEW_MARKER} ", "bold"), ("new", "")])
    if whose:
        seen = f"{wording.verb(train).lower()} by {whose}"
        parts = [[("✓ ", "bold good"), (seen, "")], [("★ ", "bold accent"), ("recommended", "")], *parts]
    if colour == "genre" and settled and projection.agreement:
        shared = "Same {}: {:.0%} of neighbours, {:.0%} by chance"
        parts.append(
            [
                (
                    shared.format(text.safe(wording.group(train).replace("genres", "genre")), *projection.agreement),
                    "muted",
                )
            ]
        )
    return lines.flow(parts, width)
