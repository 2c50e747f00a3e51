"""How a text table is laid out: its separator, its header, and what stands above that."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from factorscope.errors import DataError
from factorscope.read import limits, names
from factorscope.read.cells import is_empty, is_number, is_time, mostly
from factorscope.read.table import HEAD_ROWS, bad_row

SEPARATORS = {"\t": "tabs", "::": "::", ";": "semicolons", ",": "commas", "|": "pipes", " ": "spaces"}


class Record(NamedTuple):
    line: int  # where it starts, from 0
    cells: list[str]


@dataclass(frozen=True)
class Dialect:
    separator: str

    @property
    def delimiter(self) -> str:
        """The one character that stands between fields after `tidy`."""
        return "\x1f" if self.separator == "::" else self.separator

    def tidy(self, text: bytes) -> bytes:
        """The same lines, as a CSV parser needs them."""
        if self.separator == "::":
            return text.replace(b"::", self.delimiter.encode())
        if self.separator == " ":
            if text.startswith(b" ") or any(run in text for run in (b"  ", b"\t", b" \n", b"\n ")):
                return re.sub(rb'("[^"\n]*")|[ \t]+', _one_space, text)
        elif b'"' in text and not self.quotes_pair(text):
            return re.sub(rb'(?<=[%s]) +"' % self.delimiter.encode(), b'"', text)
        return text

    def quotes_pair(self, text: bytes) -> bool:
        """Whether each field that opens with a quote closes with one. If not, quotes are plain text."""
        if b'"' not in text:
            return True
        end = rf"\x{ord(self.delimiter):02x}\n"
        field = rf'(?:"(?:[^"]|"")*" *| *[^" {end}][^{end}]*| *)'
        return self.separator != "::" and bool(
            pc.match_substring_regex(pa.scalar(text), rf"\A(?:{field}[{end}])*\z").as_py()
        )

    def records(self, text: bytes) -> Iterator[Record]:
        """The slow way through tidy text, for its first rows and to find a bad one. Empty lines are no records."""
        csv.field_size_limit(max(csv.field_size_limit(), 8 * limits.LINE_BYTES))
        quotes = self.separator in ",;" or self.quotes_pair(text)
        lines = (line.decode() for line in text.splitlines(keepends=True))
        reader, line = csv.reader(lines, delimiter=self.delimiter, quotechar='"' if quotes else None), 0
        for cells in reader:
            if cells:
                yield Record(line, [cell.strip() for cell in cells])
            line = reader.line_num


def _one_space(match: re.Match[bytes]) -> bytes:
    text = match.string
    at_edge = text[match.start() - 1 : match.start()] in (b"", b"\n") or text[match.end() : match.end() + 1] == b"\n"
    return match[1] or (b"" if at_edge else b" ")


class Layout(NamedTuple):
    dialect: Dialect
    header: list[str] | None
    head: list[Record]  # the first rows of data
    width: int
    titles: int  # lines with text above the header


def sniff(name: str, text: bytes) -> Layout:
    """The layout of a table that starts with `text`."""
    trials = [_trial(Dialect(separator), text) for separator in SEPARATORS]
    score, dialect, records, width = max(trials, key=lambda trial: trial[0])
    if not records:
        raise DataError(f"{name} is empty. It needs a row for each rating: user, item, rating.")
    if not score:
        cause = "this has one column, where a user and an item are needed, with commas or tabs between."
        raise bad_row(name, f"line {records[0].line + 1}", records[0].cells[0], cause)
    body = [record.cells for record in records if len(record.cells) == width][-100:]
    at = _named_header(records)
    if at is None:  # a title is too short, or is one cell that a spreadsheet has padded
        at = next((n for n, (_, cells) in enumerate(records) if len(cells) == width and sum(map(bool, cells)) > 1), 0)
        for line, cells in records[:at]:
            if sum(map(bool, cells)) > 1 and is_number(cells[0]) and is_number(cells[1]):
                raise bad_row(name, f"line {line + 1}", dialect.separator.join(cells), wrong_width(cells, width))
        if not _is_header(records[at].cells, [row for row in body if row is not records[at].cells]):
            return Layout(dialect, None, records[at:], width, at)
    header, rest = records[at].cells, records[at + 1 :]
    if len(header) == width - 1 and any(row[-1] for row in body):
        header = ["", *header]  # R writes no name above its row names
    elif (len(header) < width and any(any(row[len(header) :]) for row in body)) or any(header[width:]):
        width = len(header)  # the first row that differs will be named
    return Layout(dialect, (header + [""] * width)[:width], rest, width, at)


def wrong_width(cells: list[str], width: int) -> str:
    advice = "Put quotes around text that holds the separator." if len(cells) > width else "Mend or remove it."
    return f"this row has {len(cells)} field{'s' * (len(cells) != 1)}, where the table has {width}. {advice}"


def _trial(dialect: Dialect, text: bytes) -> tuple[float, Dialect, list[Record], int]:
    """How well a separator cuts the first rows into the same number of fields."""
    start = b"".join(line[0] for line in islice(re.finditer(rb"\n*.*\n", text), 2 * HEAD_ROWS))
    start = start if start.count(b'"') % 2 == 0 else text
    records = list(islice((one for one in dialect.records(dialect.tidy(start)) if any(one.cells)), HEAD_ROWS))
    widths = Counter(len(cells) for _, cells in reversed(records) if len(cells) > 1)
    if not widths:
        return 0, dialect, records, 1
    width, agreeing = widths.most_common(1)[0]
    score = (agreeing / len(records)) ** 2 * min(width - 1, 2) * (0.2 if dialect.separator == " " else 1)
    return (
        score * (4 if _named_header(records) is not None and dialect.separator != " " else 1),
        dialect,
        records,
        width,
    )


def _named_header(records: list[Record]) -> int | None:
    """The first row in which two cells are names of columns."""
    return next((n for n, (_, cells) in enumerate(records[:30]) if sum(map(names.is_known, cells[:100])) > 1), None)


def _is_header(first: list[str], body: list[list[str]]) -> bool:
    """Whether the first row has words where the rest has numbers or dates, or labels a matrix."""
    if any(map(names.is_known, first[:100])) and not any(map(is_number, first[:1])):
        repeated = any(names.is_known(cell) and cell == row[at] for row in body for at, cell in enumerate(first[:5]))
        if not repeated and (names.is_known(first[0]) or not any(map(is_number, first))):
            return True
    if not first[0] and all(first[1:]):
        return True
    columns = list(zip(*body, strict=True))[:100]
    valued = [at for at, column in enumerate(columns) if mostly(is_number, column) or mostly(is_time, column)]
    words = [at for at in valued if not (is_number(first[at]) or is_time(first[at]) or is_empty(first[at]))]
    if len(first) > 4 and (words == [0] or any(is_empty(row[1]) for row in body)):
        return all(first[1:])  # a matrix whose items are numbers
    return bool(words) and words == [at for at in valued if first[at]]
