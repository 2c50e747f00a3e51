"""How one separator cuts text into fields."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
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
    width: int = 0  # the number of fields, once that is known

    @property
    def delimiter(self) -> str:
        """The one character that stands between fields after `tidy`."""
        return "\x1f" if self.separator == "::" else self.separator

    @property
    def quote(self) -> str | None:
        return None if self.separator == "::" else '"'

    def tidy(self, text: bytes) -> tuple[bytes, int | None]:
        """The same lines as strict CSV, and the number of the first one whose quotes cannot be mended, if any."""
        if self.separator == "::":
            return text.replace(b"::", self.delimiter.encode()), None
        if self.separator == " " and (text[:1] == b" " or any(run in text for run in (b"  ", b"\t", b" \n", b"\n "))):
            text = re.sub(rb'("[^"\n]*")|[ \t]+', _one_space, text)
        if (
            b'"' not in text
            or self._is_strict(text, multiline=False)
            or (self._is_strict(text, multiline=True) and not self._may_swallow(text))
        ):
            return text, None
        pieces: list[bytes] = []
        whole, broken = self._record(possessive="+"), self._record(possessive="+", multiline=True)
        for match in re.finditer(f"((?:{whole})++)|({broken})|.*\n".encode(), text):
            lines = [] if match[1] else match[0].splitlines(keepends=True)
            # Two stray quotes look like one cell with line breaks, but each of its lines is a row of its own.
            if match[1] or (match[2] and not all(self._fills_a_row(line) for line in lines if line.strip())):
                pieces.append(match[0])
            elif match[2] or self.separator not in ",;" or self._mended(lines[0]):
                pieces += [self._mended(line) or self._as_text(line) for line in lines]
            else:
                return b"".join(pieces) + text[match.start() :], text.count(b"\n", 0, match.start())
        return b"".join(pieces), None

    def records(self, text: bytes) -> Iterator[Record]:
        """The slow way through tidy text, for its first rows and to find a bad one. Empty lines are no records."""
        csv.field_size_limit(max(csv.field_size_limit(), 8 * limits.LINE_BYTES))
        lines = (line.decode() for line in text.splitlines(keepends=True))
        reader, line = csv.reader(lines, delimiter=self.delimiter, quotechar=self.quote), 0
        for cells in reader:
            if cells:
                yield Record(line, list(map(str.strip, cells)))
            line = reader.line_num

    def _record(self, possessive: str = "", multiline: bool = False) -> str:
        """The pattern of a record in which each field that opens with a quote closes with one."""
        mark, inside = rf"\x{ord(self.delimiter):02x}", '[^"]' if multiline else r'[^"\n]'
        blank = "" if self.separator == " " else " *"
        field = rf'(?:"(?:{inside}+{possessive}|"")*{possessive}"{blank}|{blank}[^" {mark}\n][^{mark}\n]*|{blank})'
        return rf"(?:{field}{mark})*{possessive}{field}\n"

    def _is_strict(self, text: bytes, multiline: bool) -> bool:
        return bool(pc.match_substring_regex(pa.scalar(text), rf"\A(?:{self._record('', multiline)})*\z").as_py())

    def _may_swallow(self, text: bytes) -> bool:
        """Whether a line that leaves a quote open is a whole row, and so is the next one that is not empty."""
        codes = np.frombuffer(text, np.uint8)
        ends, quotes, marks = (np.flatnonzero(codes == ord(one)) for one in f'\n"{self.delimiter}')
        ends = ends[np.diff(ends, prepend=-1) > 1]
        is_open = np.diff(quotes.searchsorted(ends), prepend=0) % 2 == 1
        is_row = np.diff(marks.searchsorted(ends), prepend=0) == self.width - 1
        return bool((is_open[:-1] & is_row[:-1] & is_row[1:]).any())

    def _fills_a_row(self, line: bytes) -> bool:
        return line.count(self.delimiter.encode()) == self.width - 1

    def _mended(self, line: bytes) -> bytes | None:
        """The line as strict CSV, if its only faults are spaces before quotes and backslashes as escapes."""
        line = re.sub(rb'(^|[%s]) +"' % self.delimiter.encode(), rb'\1"', line)
        tries = (line, line.replace(rb"\"", b'""'))
        return next((one for one in tries if re.fullmatch(self._record("+").encode(), one)), None)

    def _as_text(self, line: bytes) -> bytes:
        """The line with its quotes as plain text, which is what they often are between tabs or pipes."""
        cells = line[:-1].split(self.delimiter.encode())
        return self.delimiter.encode().join(b'"%s"' % cell.replace(b'"', b'""') for cell in cells) + b"\n"


def _one_space(match: re.Match[bytes]) -> bytes:
    """Quoted text stays. Other blanks become one space, or none at either end of a line."""
    text = match.string
    at_edge = text[match.start() - 1 : match.start()] in (b"", b"\n") or text[match.end() : match.end() + 1] == b"\n"
    return match[1] or (b"" if at_edge else b" ")
