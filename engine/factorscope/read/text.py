"""Delimited text, parsed by Arrow a block to a thread."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

from factorscope.compute.pool import Pool
from factorscope.errors import DataError
from factorscope.read import limits, lines
from factorscope.read.dialect import SEPARATORS, Record
from factorscope.read.files import File
from factorscope.read.layout import sniff, wrong_width
from factorscope.read.table import HEAD_ROWS, Grid, Hints, Piece, Progress, Table, bad_row, narrow, price_header

_PLAIN = re.compile(r"\d+(\.\d\d?)?")  # a number that can be read in one way only
_MANY_COLUMNS = 2_000  # Arrow spends more on each column of a block than on a few hundred cells


class TextTable(Table):
    unit = "line"
    above, between = "above the table", "blank"  # what lines are that give no row

    def __init__(self, file: File, headed: bool | None = None) -> None:
        """`headed` overrules what the first rows suggest."""
        self.file, self.name = file, file.name
        self.dialect, headers, head = sniff(file.name, self._start(), headed)
        self.width, self.headed, self.first_line = self.dialect.width, bool(headers), head[0].line
        self.names = headers[0] if headers else [str(place + 1) for place in range(self.width)]
        if len(headers) > 1 and (found := price_header(*headers[:2])):
            self.names, self.closes = found
        if all(re.fullmatch(r".*:(token|float)(_seq)?", name) for name in self.names):  # RecBole
            self.declared = [name.rpartition(":")[2] for name in self.names]
            self.names = [name.rpartition(":")[0] for name in self.names]
        self.head = [cells for _, cells in head if len(cells) == self.width]
        self.decimal_comma = self.dialect.separator == ";"
        self.form = f"{SEPARATORS[self.dialect.separator]} between fields, {'a' if self.headed else 'no'} header"
        self._above = self.first_line - len(headers)
        if len(head[0].cells) != self.width:
            raise self._flaw(0)

    def pieces(self, places: Sequence[int], hints: Hints) -> Iterator[Piece]:
        plain = {at: kind for at, kind in hints.items() if all(map(_PLAIN.fullmatch, self.sample(at)))}
        with Pool() as pool:
            for number, piece in enumerate(pool.stream(lambda block: self._parse(block, places, plain), self._body())):
                if piece is None:
                    raise self._flaw(number)
                above = 0 if number else self._above
                yield piece._replace(
                    lines=piece.lines + above, skipped=Counter({self.above: above}) + Counter(piece.skipped)
                )

    def grid(self, places: Sequence[int], progress: Progress | None = None) -> Grid:
        if self.width < _MANY_COLUMNS:
            return super().grid(places, progress)
        chunks, wanted = [], np.isin(np.arange(self.width), places)
        for text, share in self._body():
            rows = [row for _, row in self.dialect.records(self.dialect.tidy(text)[0]) if len(row) == self.width]
            cells = pa.array(chain.from_iterable(rows), pa.string())
            chunks.append(cells.filter(np.tile(wanted, len(rows))).dictionary_encode())
            if progress:
                progress(share)
        return chunks, "C"

    def locate_in(self, piece: int, row: int) -> tuple[str, str]:
        rows = ((where, text) for record, where, text in self._records(piece) if len(record.cells) == self.width)
        return next(islice(rows, row, None))

    def blocks(self) -> Iterator[lines.Block]:
        return lines.blocks(self.file)

    def _start(self) -> bytes:
        """The first block, or the first three where lines are so long that it holds few of them."""
        blocks = (block.text for block in self.blocks())
        start = next(blocks, b"")
        return start if start.count(b"\n") > HEAD_ROWS else start + b"".join(islice(blocks, 2))

    def _body(self) -> Iterator[lines.Block]:
        """The text from the first row of data on."""
        skip = self.first_line
        for text, share in self.blocks():
            if skip:
                *skipped, text = text.split(b"\n", skip)
                skip -= len(skipped)
            if text:
                yield lines.Block(text, share)

    def _parse(self, block: lines.Block, places: Sequence[int], types: Hints) -> Piece | None:
        """None if the text is not such a table."""
        text, unclosed = self.dialect.tidy(block.text)
        if unclosed is not None:
            return None
        quoted, blank = bool(self.dialect.quote) and b'"' in text, f'{self.dialect.delimiter} \t"'
        wanted = {str(place): types.get(place, pa.string()) for place in places}
        names = list(map(str, range(self.width)))
        blanks = []

        def judge(row: Any) -> str:
            """A row of the wrong width is let pass only if it is blank."""
            blanks.append(row)
            return "error" if row.text.strip(blank) else "skip"

        try:
            table = csv.read_csv(
                pa.BufferReader(text),
                csv.ReadOptions(use_threads=False, block_size=4 * limits.LINE_BYTES, column_names=names),
                csv.ParseOptions(
                    delimiter=self.dialect.delimiter,
                    quote_char=quoted and '"',
                    newlines_in_values=quoted,
                    invalid_row_handler=judge,
                ),
                csv.ConvertOptions(check_utf8=False, column_types=wanted, null_values=[], include_columns=list(wanted)),
            )
        except pa.ArrowInvalid:
            return self._parse(block, places, {}) if types else None
        pieces = {place: table[str(place)] for place in places}  # combining copies even a single piece
        columns = {at: one.chunk(0) if one.num_chunks == 1 else one.combine_chunks() for at, one in pieces.items()}
        count, continued = lines.count(text), 0
        if quoted and (continued := count - len(table) - len(blanks)) and b"\n\n" in b"\n" + text:
            cells = re.findall(rb'"(?<![^%s\n]")(?:[^"]++|"")*+"' % self.dialect.delimiter.encode(), text)
            continued = b"".join(cells).count(b"\n")  # Arrow does not say how many empty lines it passed
        skipped = {"inside a quoted cell": continued, self.between: count - continued - len(table)}
        return Piece(
            [columns[at] if at in types else narrow(columns[at]) for at in places], count, skipped, block.share
        )

    def _records(self, number: int) -> Iterator[tuple[Record, str, str]]:
        """The records of one block, each with its place in the file and its text. A quote that stays open raises."""
        blocks = self._body()
        first = self.first_line + sum(lines.count(block.text) for block in islice(blocks, number))
        written = next(blocks).text
        (text, unclosed), shown = self.dialect.tidy(written), written.decode().split("\n")
        for record in self.dialect.records(text):
            where, line = f"{self.unit} {first + record.line + 1}", shown[record.line]
            if record.line == unclosed:
                raise bad_row(self.name, where, line, 'a quote does not close its field. Write a quote in text as "".')
            yield record, where, line

    def _flaw(self, number: int) -> DataError:
        """The error for the first row of a block that cannot be parsed."""
        for (_, cells), where, text in self._records(number):
            if len(cells) != self.width and any(cells):
                return bad_row(self.name, where, text, wrong_width(cells, self.dialect.separator, self.width))
        return DataError(f"{self.name} has a quote that does not close its field. Save it again as CSV.")
