"""What stands beside the map: the items nearest to the cursor, and the legend."""

from typing import Any

from factorscope_tui import text
from factorscope_tui.drawing import lines, theme
from factorscope_tui.drawing.lines import Line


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
