"""What one cell's text looks like. These judge the first rows, and `convert` reads all by the same grammar."""

import re
from collections.abc import Callable, Iterable
from itertools import filterfalse, islice

from factorscope.dataset import moments

EMPTY = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?")
TRUTHS = dict.fromkeys(["true", "yes", "t", "y", "like"], "1") | dict.fromkeys(
    ["false", "no", "f", "n", "dislike"], "0"
)
SPACES = " \u00a0\u202f'’"  # between thousands; not a raw string, since Arrow's regular expressions have no \u
_DIGITS = rf"(\d+|\d{{1,3}}([,.{SPACES}]\d{{3}})+)([.,]\d*)?|[.,]\d+"
NUMBER = re.compile(rf"[-+−]?([$€£][{SPACES}]?[-−]?)?({_DIGITS})(e[-+]?\d+)?([{SPACES}]?[$€£%])?|[-+]?inf(inity)?")


def is_empty(text: str) -> bool:
    return text.lower() in EMPTY


def is_date(text: str) -> bool:
    return bool(moments.DATE.fullmatch(text))


def is_clock(text: str) -> bool:
    return bool(moments.CLOCK.fullmatch(text))


def is_number(text: str) -> bool:
    return bool(NUMBER.fullmatch(text.lower()))


def is_value(text: str) -> bool:
    """A number, or a word such as true or no."""
    return is_number(text) or text.lower() in TRUTHS


def is_fraction(text: str) -> bool:
    """A short number that is not whole, such as 3.5. A long one may be an id that is written in parts."""
    return is_number(text) and len(text) < 6 and not re.fullmatch(r"-?\d+(\.0+)?", text)


def is_time(text: str) -> bool:
    """A date, or seconds (or finer) since 1970 from 1973 on."""
    return is_date(text) or bool(re.fullmatch(r"\d{9,19}(\.\d*)?|(19|20)\d\d[01]\d[0-3]\d", text))


def mostly(test: Callable[[str], bool], cells: Iterable[str]) -> bool:
    """Whether most of the first cells that are not empty pass. The others are bad rows, and no reason to doubt."""
    passed = list(map(test, islice(filterfalse(is_empty, cells), 40)))
    return sum(passed) > len(passed) / 2
