"""Tables with a row for each user or date, and a column for each item."""

import re
from typing import NamedTuple

from factorscope.errors import AmbiguousDataError, Answer, DataError
from factorscope.read import names
from factorscope.read.cells import is_date, is_empty, is_fraction, is_number, is_time, is_value, mostly
from factorscope.read.options import Told
from factorscope.read.table import Table

JUDGED_COLUMNS = 200  # a wide table may have many thousands
MOST_LEVELS = 25  # of a rating scale; ids soon have more distinct values


class Plan(NamedTuple):
    label: int | None  # the column of users or dates; with none, the users are the rows' numbers
    dated: bool
    places: list[int]  # the items' columns
    prices: bool


def is_wide(table: Table) -> bool | None:
    """None if the table reads as well with a row for each rating."""
    label = _label(table)
    places = [at for at, name in enumerate(table.names[:JUDGED_COLUMNS]) if name and at != label]
    if table.closes:
        return True
    others = [table.names[place] for place in places]
    # Among many items, one may happen to be called "Time" or "Show".
    named = sum(bool(names.find(others, names.ROLES[role])) for role in ("user", "item", "rating", "time"))
    if not table.headed or len(places) < 2 or named > len(places) // 8:
        return False
    labels, columns = table.sample(label), [table.sample(place) for place in places]
    if len(set(labels)) < 0.9 * len(labels):
        return False
    if not all(map(_has_values, columns)):  # prices may have remarks beside them
        priced = sum(mostly(lambda cell: is_number(cell) and not cell.isdecimal(), cells) for cells in columns)
        return _is_dated(table, label) and priced > max(len(columns) / 2, 1)
    if _is_dated(table, label):  # two columns of whole numbers beside a date may be the user and the item
        return None if len(places) <= 3 and all(cell.isdecimal() for cells in columns[:2] for cell in cells) else True
    # In a long table, the second column would be the item: never empty, and never a fraction.
    if any(is_empty(cell) or is_fraction(cell) for cell in columns[0]):
        return True
    if any(mostly(is_time, cells) for cells in columns):
        return False
    if len(places) > 8 or sum(any(map(is_empty, cells)) for cells in columns) > 1:
        return True
    if not _share_a_scale(columns) or (len(places) == 2 and len(labels) < 8):
        return False
    return True if len(places) > 3 else None


def is_bare_matrix(table: Table) -> bool:
    """Whether a table with no header is ratings from edge to edge."""
    columns = [table.sample(place) for place in range(1, min(len(table.names), JUDGED_COLUMNS))]
    fractions = len(columns) > 4 and all(map(_has_values, columns)) and any(map(is_fraction, columns[0]))
    return fractions or (len(columns) > 4 and _share_a_scale(columns))


def matrix_answers(told: Told) -> list[Answer]:
    told = Told((), {key: value for key, value in told.keys.items() if key != "wide"})
    return [
        told.answer("every column is an item, and every row a user", matrix=""),
        told.answer("the same, but the first column has the users' ids", matrix="", user="1"),
        told.answer("the items start at column 2, as in Jester", matrix="2"),
    ]


def plan(table: Table, told: Told, label: int | None, kind: str | None) -> Plan:
    """`label` is the column of users or dates, if that was told."""
    if told.layout == "matrix":
        if not (first := told.keys["matrix"] or "1").isdecimal() or not 1 <= int(first) <= len(table.names):
            raise DataError(f"matrix= takes the number of the first item's column, from 1 to {len(table.names)}.")
        places = [place for place in range(int(first) - 1, len(table.names)) if place != label]
        return Plan(label, kind == "prices", places, kind == "prices")
    label = _label(table) if label is None else label
    places = sorted(table.closes) or [at for at, name in enumerate(table.names) if name and at != label]
    # A survey has names and remarks beside its items.
    places = [at for at in places if at >= JUDGED_COLUMNS or _has_values(table.sample(at))]
    if not (items := [table.names[place] for place in places]):
        raise DataError(f"{table.name} has no columns of items. A wide table names them in its first row.")
    if all(map(is_number, items[:JUDGED_COLUMNS])) and (
        len(set(items)) < len(items) or any(map(is_fraction, items[:99]))
    ):
        raise AmbiguousDataError(f"{table.name}: the first row holds values, not items' ids.", matrix_answers(told))
    dated = kind == "prices" or _is_dated(table, label)
    sample = [table.sample(place) for place in places[:JUDGED_COLUMNS]]
    if dated and kind is None and len(table.head) > 5 and _is_survey(sample):
        readings = {"ratings": "a survey, with a row for each person", "prices": "a row for each date"}
        answers = [Answer(text, {"kind": one}) for one, text in readings.items()]
        raise AmbiguousDataError(
            f"{table.name} has dates like a table of prices, but values on a short scale.", answers
        )
    prices = dated and kind in (None, "prices")
    if prices and {"open", "high", "low", "close"} <= set(map(names.plain, items[:JUDGED_COLUMNS])):
        raise DataError(f"{table.name} has the open, high, low and close of one asset. Give each asset a column.")
    if prices and (closes := [at for at in places if re.search(r"(^|[ _.])close([ _.]|$)", table.names[at], re.I)]):
        places = closes  # as in Close_AAPL beside Volume_AAPL
    if not prices and names.plain(items[-1]) in names.TOTALS:  # ALL is a ticker
        raise DataError(f"{table.name}: the last column, {items[-1]!r}, sums up the others. Remove it.")
    return Plan(label, dated, places, prices)


def _label(table: Table) -> int:
    """The first column, unless that holds numbers and another one holds dates."""
    dated = (at for at in range(min(len(table.names), JUDGED_COLUMNS)) if mostly(is_date, table.sample(at)[:20]))
    is_id = names.find(table.names[:1], names.ROLES["user"]) or not mostly(is_number, table.sample(0))
    return 0 if is_id else next(dated, len(table.names) - 1 if names.plain(table.names[-1]) == "date" else 0)


def _is_dated(table: Table, place: int) -> bool:
    return mostly(is_date, table.sample(place)) or bool(names.find([table.names[place]], names.ROLES["time"]))


def _has_values(cells: list[str]) -> bool:
    return mostly(is_value, cells) or all(map(is_empty, cells))


def _is_survey(columns: list[list[str]]) -> bool:
    """Whether a few whole or half numbers come again and again, as prices do not."""
    filled = [cell for cells in columns for cell in cells if not is_empty(cell)]
    coarse = not any(re.search(r"[.,](?![05]0*$)", cell) for cell in filled)
    return coarse and len(filled) > 2 * len(set(filled)) and (_share_a_scale(columns) or max(map(len, filled)) < 3)


def _share_a_scale(columns: list[list[str]]) -> bool:
    levels = {cell for cells in columns for cell in cells if not is_empty(cell)}
    return len(levels) < MOST_LEVELS and all(map(is_value, levels))
