"""A line is a list of (text, roles). Text is never parsed for markup."""

import textwrap
from collections.abc import Mapping, Sequence

from rich.cells import cell_len, set_cell_size

from factorscope_tui import text

type Line = list[tuple[str, str]]


def fit(words: str, width: int, right: bool = False) -> str:
    """Exactly `width` cells, wide characters and combining marks included."""
    if (spare := width - cell_len(words)) >= 0:
        return " " * spare + words if right else words + " " * spare
    return set_cell_size(words, width - 1) + "…" if width > 0 else ""


def length(line: Line) -> int:
    return sum(cell_len(words) for words, _ in line)


def spread(left: Line, right: Line, width: int) -> Line:
    """`right` at the right edge, if there is room for it."""
    gap = width - length(left) - length(right)
    return [*left, (" " * gap, ""), *right] if gap > 0 else left


def wrap(words: str, roles: str, width: int) -> list[Line]:
    paragraphs = text.safe_lines(words).split("\n")
    return [[(line, roles)] for one in paragraphs for line in textwrap.wrap(one, max(width, 1)) or [""]]


def flow(parts: Sequence[Line], width: int, gap: str = "  ") -> list[Line]:
    """The parts side by side, going on to a new line where one is full."""
    lines: list[Line] = []
    for part in parts:
        if lines and length(lines[-1]) + len(gap) + length(part) <= width:
            lines[-1] += [(gap, ""), *part]
        else:
            lines.append(list(part))
    return lines


def centred(words: str, roles: str, width: int, height: int) -> list[Line]:
    lines = wrap(words, roles, min(width - 2, 64))
    above: list[Line] = [[]] * ((height - len(lines)) // 2)
    return above + [[(" " * ((width - length(line)) // 2), ""), *line] for line in lines]


def as_given(lines: list[Line], width: int, height: int) -> list[Line]:
    return lines


def bar(share: float, width: int) -> str:
    eighths = round(8 * width * min(max(share, 0), 1))
    return "█" * (eighths // 8) + " ▏▎▍▌▋▊▉"[eighths % 8].strip()


def bars(values: Mapping[str, float], form: str, width: int, height: int) -> list[Line]:
    """A row for each value that there is room for."""
    shown = {text.safe(name): (value, format(value, form)) for name, value in list(values.items())[:height]}
    if not shown:
        return []
    names, digits = min(max(map(cell_len, shown)), width * 2 // 5), max(len(content) for _, content in shown.values())
    most, room = max(value for value, _ in shown.values()) or 1, width - names - digits - 2
    return [
        [
            (fit(name, names) + " ", ""),
            (fit(bar(value / most, room), room), "primary"),
            (fit(content, digits + 1, True), "muted"),
        ]
        for name, (value, content) in shown.items()
    ]


def upright(values: Sequence[int], most: int, rows: int) -> list[str]:
    """Rows of text, from the top down, with a bar one cell wide for each value. Only 0 draws nothing."""
    eighths = [-(-8 * rows * value // most) for value in values]
    return ["".join(" ▁▂▃▄▅▆▇█"[min(max(one - 8 * row, 0), 8)] for one in eighths) for row in reversed(range(rows))]


def columns(values: Mapping[str, int], width: int, height: int) -> list[Line]:
    """Upright bars, with as many of their labels as fit below."""
    each, most, rows = max(width // len(values), 1), max(values.values()), height - 1
    thick, margin = max(each - 1, 1), (" " * ((width - each * len(values)) // 2), "")
    lines: list[Line] = [
        [margin, ("".join((glyph * thick).ljust(each) for glyph in row), "primary")]
        for row in upright(list(values.values()), most, rows)
    ]
    labels, free = "", width
    for place, label in reversed(list(enumerate(values))):  # from the right, so that the top of the scale is named
        start = min(len(margin[0]) + place * each + (thick - len(label)) // 2, width - len(label))
        if (
            start >= 0
            and start + len(label) < free + (free == width)
            and (each > len(label) or not label.endswith(".5"))
        ):
            labels, free = label.ljust(free - start) + labels, start
    return [*lines, [(" " * free + labels, "muted")]]
