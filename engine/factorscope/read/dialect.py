"""How one separator cuts text into fields."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from factorscope.read import limits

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

    @property
    def always_quotes(self) -> bool:
        """In CSV proper, a quote that does not close is an error. Between tabs or pipes it is common, as text."""
        return self.separator in (",", ";")

    def tidy(self, text: bytes) -> bytes:
        """The same lines, as a CSV parser needs them."""
        if self.separator == "::":
            return text.replace(b"::", self.delimiter.encode())
        if self.separator == " ":
            if text.startswith(b" ") or any(run in text for run in (b"  ", b"\t", b" \n", b"\n ")):
                return re.sub(rb'("[^"\n]*")|[ \t]+', _one_space, text)
        elif b'"' in text and not self.quotes_pair(text):
            return re.sub(rb'(?<=[%s]) +"' % self.delimiter.encode(), b'"', text)  # a space before a quote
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
        quotes = self.always_quotes or self.quotes_pair(text)
        lines = (line.decode() for line in text.splitlines(keepends=True))
        reader, line = csv.reader(lines, delimiter=self.delimiter, quotechar='"' if quotes else None), 0
        for cells in reader:
            if cells:
                yield Record(line, [cell.strip() for cell in cells])
            line = reader.line_num


def _one_space(match: re.Match[bytes]) -> bytes:
    """Quoted text stays. Other blanks become one space, or none at either end of a line."""
    text = match.string
    at_edge = text[match.start() - 1 : match.start()] in (b"", b"\n") or text[match.end() : match.end() + 1] == b"\n"
    return match[1] or (b"" if at_edge else b" ")
