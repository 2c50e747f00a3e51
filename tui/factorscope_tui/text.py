"""Values as text that is safe on a screen: users' text never becomes markup or an escape code."""

import math
import re
import sys
from collections.abc import Mapping
from typing import Any

# Control characters, line separators, and the marks that reverse the direction of text.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def safe(value: object) -> str:
    return _ACTIVE.sub(" ", str(value))


def safe_lines(value: object) -> str:
    return "\n".join(map(safe, str(value).split("\n")))


def missing(value: Any) -> bool:
    """None, NaN or pandas's NA, without importing pandas."""
    return (
        value is None or type(value).__name__ == "NAType" or (isinstance(value, float) and math.isnan(value))
    )


def number(value: float) -> str:
    if isinstance(value, int) or abs(value) >= 1000:
        return f"{value:,.0f}"
    return f"{value:.4f}" if abs(value) < 10 else f"{value:.1f}"


def cell(value: Any) -> str:
    if missing(value):
        return ""
    return (
        number(value)
        if isinstance(value, float)
        else settings(value)
        if isinstance(value, dict)
        else safe(value)
    )


def settings(values: Mapping[str, Any]) -> str:
    return " ".join(
        f"{name}={value:g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in values.items()
        if value is not None
    )


def size(count: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:,.1f} TB"


def seconds(time: float) -> str:
    return f"{time * 1000:.0f} ms" if time < 0.9995 else f"{time:.1f} s"


def title(row: Mapping[str, Any], year: bool = True) -> str:
    """An item's title and year, or its id where it has no title."""
    name = safe(row["item"] if missing(row.get("title")) else row["title"])
    return f"{name} ({int(row['year'])})" if year and not missing(row.get("year")) else name


def speaks_utf8() -> bool:
    """Whether the user's locale is UTF-8. Python quietly swaps "C" for UTF-8, so its own answer will not do."""
    import locale
    import os

    coerced = sys.flags.utf8_mode and not os.environ.get("PYTHONUTF8")
    return not coerced and locale.getencoding().lower().replace("-", "") == "utf8"
