"""Values as text that is safe on a screen: users' text never becomes markup or an escape code."""

import locale
import math
import os
import re
from collections.abc import Mapping
from typing import Any

lazy import psutil
lazy from anyascii import anyascii

# Control characters, line separators, and the marks that reverse the direction of text.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_STAND_INS = {
    "-": "─╌", "=": "━▄▅", "|": "│┃▏▎▍▌", "+": "╭╮╰╯┌┐└┘├┤┬┴┼▒", "#": "█▇▆▋▊▉■", "_": "▃▂▁", ":": "░", ".": "·",
    "*": "•★", "o": "●", "^": "▲↑", "%": "◆", "X": "▓", "v": "▼↓✓", "@": "◉", ">": "›→", "<": "←", "~": "…≈", "x": "×",
    "<->": "↔", "T": "ᵀ",
}  # fmt: skip
_SYMBOLS = {ord(symbol): plain for plain, symbols in _STAND_INS.items() for symbol in symbols}

ascii_only = False  # set once, when the app starts


def safe(value: object) -> str:
    text = _ACTIVE.sub(" ", str(value))
    return to_ascii(text) if ascii_only else text


def to_ascii(text: str) -> str:
    return text if text.isascii() else anyascii(text.translate(_SYMBOLS))


def safe_lines(value: object) -> str:
    return "\n".join(map(safe, str(value).split("\n")))


def missing(value: Any) -> bool:
    """None, NaN or pandas's NA, without importing pandas."""
    return value is None or type(value).__name__ == "NAType" or (isinstance(value, float) and math.isnan(value))


def number(value: float) -> str:
    if isinstance(value, int) or abs(value) >= 1000:
        return f"{value:,.0f}"
    return f"{value:z.4f}" if abs(value) < 10 else f"{value:.1f}"


def cell(value: Any) -> str:
    if missing(value):
        return ""
    return number(value) if isinstance(value, float) else settings(value) if isinstance(value, dict) else safe(value)


def setting(value: Any) -> str:
    return "" if value is None else f"{value:g}" if isinstance(value, float) else str(value)


def settings(values: Mapping[str, Any]) -> str:
    return " ".join(f"{name}={setting(value)}" for name, value in values.items() if value is not None)


def size(count: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:,.1f} TB"


def seconds(time: float) -> str:
    return f"{time * 1000:.0f} ms" if time < 0.9995 else f"{time:.1f} s"


def records(frame: Any) -> list[dict[str, Any]]:
    """A DataFrame's rows, in which a missing value is absent."""
    return [{name: one for name, one in row.items() if not missing(one)} for row in frame.to_dict("records")]


def parse_years(text: str) -> tuple[int | None, int | None] | None:
    if not (found := re.fullmatch(r"(\d{4})?\s*(?:(-)\s*(\d{4})?)?", text.strip())):
        raise ValueError("Write years as 1999, 1990-1999, 2010- or -1980.")
    first, last = (int(year) if year else None for year in (found[1], found[3] if found[2] else found[1]))
    return (first, last) if first or last else None


def left_out(notes: Mapping[str, Any]) -> list[str]:
    """What reading a source did with the rows that it could not take as they were."""
    content = {"empty": "empty left out", "zero_counts": "zeros left out", "repeats": "repeats merged"}
    return [f"{notes[key]:,} {what}" for key, what in content.items() if notes.get(key)]


def title(row: Mapping[str, Any], year: bool = True) -> str:
    """An item's title and year, or its id where it has no title."""
    name = safe(row["item"] if missing(row.get("title")) else row["title"])
    return f"{name} ({int(row['year'])})" if year and not missing(row.get("year")) else name


def speaks_utf8() -> bool:
    """Whether the user's locale is UTF-8. Python's UTF-8 mode, which is the default, says nothing about that."""
    if locale.getencoding().lower().replace("-", "") != "utf8":
        return False
    if "LC_CTYPE" not in os.environ:
        return True
    # In the C locale Python sets LC_CTYPE to a UTF-8 one (PEP 538). The process's original environment shows that.
    return psutil.Process().environ().get("LC_CTYPE") == os.environ["LC_CTYPE"]
