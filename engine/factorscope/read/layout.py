"""How a text table is laid out: its separator, its header, and what stands above that."""

import re
from collections import Counter
from itertools import islice
from typing import NamedTuple

from factorscope.read import names
from factorscope.read.cells import is_empty, is_number, is_time, is_value, mostly
from factorscope.read.dialect import SEPARATORS, Dialect, Record
from factorscope.read.table import HEAD_ROWS, NoRowsError, bad_row, price_header

_JUDGED_COLUMNS = 100  # a wide table may have many thousands
_MOST_TITLE_LINES = 30


class Layout(NamedTuple):
    dialect: Dialect
    headers: list[list[str]]  # none, one, or the two or three rows that yfinance writes
    head: list[Record]  # the first rows of data


class _Trial(NamedTuple):
    score: float
    separator: str
    records: list[Record]
    width: int


def sniff(name: str, text: bytes, headed: bool | None = None) -> Layout:
    """The layout of a table that starts with `text`."""
    start = b"".join(line[0] for line in islice(re.finditer(rb"\n*.*\n", text), 2 * HEAD_ROWS))
    present = [separator for separator in SEPARATORS if separator.encode() in start]
    score, separator, records, width = max((_try(one, start) for one in present or ","), key=lambda trial: trial.score)
    if not records:
        raise NoRowsError(name)
    if not score:
        cause = "this has one column, where a user and an item are needed, with commas or tabs between."
        raise bad_row(name, f"line {records[0].line + 1}", records[0].cells[0], cause)
    if (top := _named_header(records)) is None:
        top = _first_full_row(records, width)
        for line, cells in records[:top]:
            if len(cells) > 1 and is_number(cells[0]) and is_number(cells[1]):  # a broken row, not a title
                raise bad_row(name, f"line {line + 1}", separator.join(cells), wrong_width(cells, separator, width))
    first, body = records[top].cells, _full_rows(records[top + 1 :], width)
    headers = _price_headers(records[top:], width)
    if not headers and (headed or (headed is None and (_named_header(records) == top or _is_header(first, body)))):
        headers = [_fitted(first, body, width)]
    if not (head := records[top + len(headers) :]):
        raise NoRowsError(name)
    return Layout(Dialect(separator, len(headers[0]) if headers else width), headers, head)


def wrong_width(cells: list[str], separator: str, width: int) -> str:
    advice = "Put quotes around text that holds the separator." if len(cells) > width else "Mend or remove it."
    if separator == " " or all(map(str.isdigit, cells)):
        advice += " If each line has a user and their items, give --columns sequences."
    return f"this row has {len(cells)} field{'s' * (len(cells) != 1)}, where the table has {width}. {advice}"


def _price_headers(records: list[Record], width: int) -> list[list[str]]:
    """yfinance's rows of fields and of tickers, and the row that holds only "Date" if there is one."""
    rows = [list(cells) for _, cells in records[:3] if len(cells) == width]
    if len(rows) < 3 or is_time(rows[1][0]) or any(map(is_time, rows[1][1:_JUDGED_COLUMNS])):
        return []
    for place in range(1, width):  # a workbook merges equal neighbours
        rows[0][place] = rows[0][place] or rows[0][place - 1]
    return rows[: 2 + (not any(rows[2][1:]))] if price_header(*rows[:2]) else []


def _try(separator: str, text: bytes) -> _Trial:
    """How well a separator cuts the first rows into the same number of fields."""
    dialect = Dialect(separator)
    filled = (record for record in dialect.records(dialect.tidy(text)[0]) if any(record.cells))
    records = list(islice(filled, HEAD_ROWS))
    widths = Counter(len(cells) for _, cells in reversed(records) if len(cells) > 1)  # a tie goes against a title
    if not widths:
        return _Trial(0, separator, records, 1)
    width, agreeing = widths.most_common(1)[0]
    score = (agreeing / len(records)) ** 2 * min(width - 1, 2)  # two fields may be one decimal comma
    if separator == " ":
        score *= 0.2  # names and dates have spaces in them
    elif _named_header(records) is not None:
        score *= 4
    return _Trial(score, separator, records, width)


def _named_header(records: list[Record]) -> int | None:
    """The first row in which two cells are names of columns."""
    for place, (_, cells) in enumerate(records[:_MOST_TITLE_LINES]):
        if sum(map(names.is_known, cells[:_JUDGED_COLUMNS])) > 1:
            return place
    return None


def _first_full_row(records: list[Record], width: int) -> int:
    """A title is too short, is one cell that a spreadsheet has padded, or is a comment of a graph file."""
    full = (place for place, (_, cells) in enumerate(records) if len(cells) == width and sum(map(bool, cells)) > 1)
    return next((place for place in full if records[place].cells[0] != "%"), 0)


def _full_rows(records: list[Record], width: int) -> list[list[str]]:
    return [cells for _, cells in records if len(cells) == width][-100:]


def _fitted(header: list[str], body: list[list[str]], width: int) -> list[str]:
    """The header at the width of the rows, where the two differ only by empty cells."""
    if len(header) == width - 1 and any(row[-1] for row in body):
        return ["", *header]  # R writes no name above its row names
    if any(header[width:]) or any(any(row[len(header) :]) for row in body):
        return header  # the first row that differs from it will be named
    return (header + [""] * width)[:width]


def _is_header(first: list[str], body: list[list[str]]) -> bool:
    """Whether the first row names a column, labels a matrix, or has words where the rest has numbers or dates."""
    if _names_a_column(first, body) or (not first[0] and all(first[1:])):
        return True
    columns = list(islice(zip(*body, strict=True), min(len(first), _JUDGED_COLUMNS)))
    valued = [place for place, column in enumerate(columns) if mostly(is_value, column) or mostly(is_time, column)]
    words = [place for place in valued if _is_word(first[place], mostly(is_number, columns[place]))]
    if len(first) > 4 and (words == [0] or any(is_empty(row[1]) for row in body)):
        return all(first[1:])  # a matrix whose items are numbers
    return bool(words) and words == [place for place in valued if first[place]]


def _names_a_column(first: list[str], body: list[list[str]]) -> bool:
    known = [place for place, cell in enumerate(first[:_JUDGED_COLUMNS]) if names.is_known(cell)]
    if any(row[place] == first[place] for row in body for place in known if place < len(row)):
        return False  # a film may be called "Time"
    return bool(known) and (known[0] == 0 or not any(map(is_number, first)))


def _is_word(cell: str, above_numbers: bool) -> bool:
    return not ((is_number if above_numbers else is_value)(cell) or is_time(cell) or is_empty(cell))
