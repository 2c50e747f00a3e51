"""What stands beside the map: the items nearest to the cursor, and the legend."""

from typing import TYPE_CHECKING, Any

from factorscope_tui import text
from factorscope_tui.drawing import lines, theme
from factorscope_tui.drawing.lines import Line

if TYPE_CHECKING:
    from factorscope.explore.axes import Axis


def nearest(rows: list[dict[str, Any]], width: int, height: int) -> list[Line]:
    if not rows:
        return []
    item, genres = rows[0], str(rows[0].get("genres", "")).replace("|", ", ")
    content = [
        *lines.wrap(text.title(item), "bold", width)[:3],
        *lines.wrap(genres, "primary", width)[:2],
        [(f"{item['ratings']:,} ratings", "muted")],
        [],
    ]
    return content + [
        [
            (f"{row['rank']} ", "bold"),
            (lines.fit(text.title(row, year=width > 36), width - 7), ""),
            (f"{row['score']:5.2f}", "muted"),
        ]
        for row in rows[1:]
    ]


def axes(described: "list[Axis]", components: tuple[int, int], width: int, height: int) -> list[Line]:
    """What goes with each end of the two axes on the map, and how strong that correlation is."""
    drawn: list[Line] = []
    for direction, component in zip(("left to right", "bottom to top"), components if described else (), strict=False):
        axis = described[min(component, len(described)) - 1]
        strength = "" if axis.strength is None else f"  r {axis.strength:.2f}"
        label = lines.fit(text.safe(axis.label), width - len(direction) - len(strength) - 2).rstrip()
        drawn.append([(f"{direction}: ", "muted"), (label, ""), (strength, "muted")])
    return drawn


def legend(
    names: list[str],
    isolated: int | None,
    whose: str | None,
    agreement: tuple[float, float] | None,
    width: int,
    height: int,
) -> list[Line]:
    parts: list[Line] = [
        [
            (f"{theme.MARKERS[group]} ", f"g{group}"),
            (lines.fit(text.safe(name), 16).rstrip(), "reverse" if group == isolated else "muted"),
        ]
        for group, name in enumerate(names)
    ]
    if whose:
        parts = [[("✓ ", "bold good"), (f"seen by {whose}", "")], [("★ ", "bold accent"), ("recommended", "")], *parts]
    if agreement:
        parts.append([("Neighbours share a genre {:.0%} of the time; by chance {:.0%}".format(*agreement), "muted")])
    return lines.flow(parts, width)
