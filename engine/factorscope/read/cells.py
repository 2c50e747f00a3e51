"""What one cell's text looks like. These judge the first rows; `convert` reads them all."""

import re
from collections.abc import Callable, Iterable

EMPTY = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?")
_NUMBER = re.compile(r"[-+−]?[$€£]? ?(\d[\d,.' \u00a0\u202f]*|[.,]\d+)(e[-+]?\d+)? ?[$€£]?|[-+]?inf(inity)?", re.I)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAYS = (
    r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}",  # 2024-12-31, 31.12.24
    rf"\d\d?\w*\.?[ -]{_MONTH},?[ -]\d\d+",  # 31 Dec 2024
    rf"{_MONTH} \d\d?\w*,? \d{{4}}",  # December 31st, 2024
)
_DATE = re.compile(rf"([a-z]+,? )?({'|'.join(_DAYS)})([ T,].*)?|\d{{4}}-\d\d", re.I)


def is_empty(text: str) -> bool:
    return text.lower() in EMPTY


def is_date(text: str) -> bool:
    return bool(_DATE.fullmatch(text))


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text)) and not re.fullmatch(r"\d\d?\.\d\d?\.\d+", text)


def is_fraction(text: str) -> bool:
    """A short number that is not whole, such as 3.5. A long one may be an id that is written in parts."""
    return is_number(text) and len(text) < 6 and not re.fullmatch(r"-?\d+(\.0+)?", text)


def is_time(text: str) -> bool:
    """A date, or seconds (or finer) since 1970 from 1973 on."""
    return is_date(text) or bool(re.fullmatch(r"\d{9,19}(\.\d*)?", text))


def mostly(test: Callable[[str], bool], cells: Iterable[str]) -> bool:
    """Whether most cells that are not empty pass. The others are then bad rows, and no reason to doubt."""
    passed = [test(cell) for cell in cells if not is_empty(cell)]
    return sum(passed) > len(passed) / 2
