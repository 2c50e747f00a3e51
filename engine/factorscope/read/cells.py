"""What one cell's text looks like. These judge the first rows; `convert` reads them all."""

import re
from collections.abc import Callable, Iterable

EMPTY = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?")
_NUMBER = re.compile(r"[-+−]?[$€£]? ?(\d[\d,.' \u00a0\u202f]*|[.,]\d+)(e[-+]?\d+)? ?[$€£]?|[-+]?inf(inity)?", re.I)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"([a-z]+,? )?(\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|\d\d?\w*\.?[ -]{_MONTH},?[ -]\d\d+|{_MONTH} \d\d?\w*,? \d{{4}})([ T,].*)?"
    r"|\d{4}-\d\d",
    re.I,
)


def is_empty(text: str) -> bool:
    return text.lower() in EMPTY


def is_date(text: str) -> bool:
    return bool(_DATE.fullmatch(text))


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text)) and not re.fullmatch(r"\d\d?\.\d\d?\.\d+", text)


def is_time(text: str) -> bool:
    """A date, or seconds (or finer) since 1970 from 1973 on."""
    return is_date(text) or bool(re.fullmatch(r"\d{9,19}(\.\d*)?", text))


def mostly(test: Callable[[str], bool], cells: Iterable[str]) -> bool:
    """Whether most cells that are not empty pass. The others are then bad rows, and no reason to doubt."""
    passed = [test(cell) for cell in cells if not is_empty(cell)]
    return sum(passed) > len(passed) / 2
