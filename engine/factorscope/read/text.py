"""Delimited text, parsed by Arrow a block to a thread."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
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
from factorscope.read.table import HEAD_ROWS, Chunks, Hints, Progress, Table, bad_row

_PLAIN = re.compile(r"\d+(\.\d\d?)?")  # a number that can be read in one way only


class TextTable(Table):
    def __init__(self, file: File, unit: str = "line") -> None:
        self.file, self.name, self.unit = file, file.name, unit
        self.dialect, header, head, self.width, titles = sniff(file.name, _start(file))
        if not head:
            raise DataError(f"{file.name} has a header and no rows. It needs a row for each rating.")
        self.headed, self.first_line = header is not None, head[0].line
        self.names = header or [str(place + 1) for place in range(self.width)]
        typed = [re.fullmatch(r"(.*):((?:token|float)(?:_seq)?)", name) for name in self.names]
        if all(typed):
            self.declared = [match[2] for match in typed if match]
            self.names = [match[1] for match in typed if match]
        self.head = [cells for _, cells in head if len(cells) == self.width]
        self.decimal_comma = self.dialect.separator == ";"
        self.form = f"{SEPARATORS[self.dialect.separator]} between fields, {'a' if self.headed else 'no'} header"
        self.form += f", {titles} line{'s' * (titles > 1)} above it skipped" if titles else ""
        self._rows: list[int] = []  # in each block
        if len(head[0].cells) != self.width:
            raise self._flaw(0)

    def read(self, places: Sequence[int], progress: Progress | None = None, hints: Hints | None = None) -> list[Chunks]:
        plain = {at: kind for at, kind in (hints or {}).items() if all(map(_PLAIN.fullmatch, self.sample(at)))}
        parsed: list[Chunks] = []
        self._rows = []

        def parse(block: lines.Block) -> tuple[Chunks | None, float]:
            quick = self._parse(block.text, places, plain) if plain else None
            return quick or self._parse(block.text, places, {}), block.share

        with Pool() as pool:
            for columns, share in pool.stream(parse, self._blocks()):
                if columns is None:
                    raise self._flaw(len(parsed))
                parsed.append(columns)
                self._rows.append(len(columns[0]))
                limits.check_rows(self.name, sum(self._rows))
                if progress:
                    progress(share)
        return [list(chunks) for chunks in zip(*parsed, strict=True)]

    def locate(self, row: int) -> tuple[str, str]:
        number = int(np.searchsorted(np.cumsum(self._rows), row, "right"))
        rows = ((record, where) for record, *where in self._records(number) if len(record.cells) == self.width)
        where, text = next(islice(rows, row - sum(self._rows[:number]), None))[1]
        return where, text

    def _blocks(self) -> Iterator[lines.Block]:
        """The text from the first row of data on."""
        skip = self.first_line
        for text, share in lines.blocks(self.file):
            if skip:
                *skipped, text = text.split(b"\n", skip)
                skip -= len(skipped)
            if text:
                yield lines.Block(text, share)

    def _parse(self, text: bytes, places: Sequence[int], types: Hints) -> Chunks | None:
        """None if the text is not such a table."""
        text = self.dialect.tidy(text)
        quotes = self.dialect.quotes_pair(text)
        if not quotes and self.dialect.always_quotes:
            return None
        quoted = quotes and b'"' in text
        wanted = {str(place): types.get(place, pa.string()) for place in places}
        blank = f'{self.dialect.delimiter} \t"'
        try:
            table = csv.read_csv(
                pa.BufferReader(text),
                csv.ReadOptions(
                    use_threads=False, block_size=2 * limits.LINE_BYTES, column_names=list(map(str, range(self.width)))
                ),
                csv.ParseOptions(
                    delimiter=self.dialect.delimiter,
                    quote_char=quoted and '"',
                    newlines_in_values=quoted,
                    invalid_row_handler=lambda row: "error" if row.text.strip(blank) else "skip",
                ),
                csv.ConvertOptions(check_utf8=False, column_types=wanted, null_values=[], include_columns=list(wanted)),
            )
        except pa.ArrowInvalid:
            return None
        pieces = {place: table[str(place)] for place in places}  # combining copies even a single piece
        columns = {at: one.chunk(0) if one.num_chunks == 1 else one.combine_chunks() for at, one in pieces.items()}
        return [columns[place] if place in types else narrow(columns[place]) for place in places]

    def _records(self, number: int) -> Iterator[tuple[Record, str, str]]:
        """The records of one block, each with its place in the file and its text."""
        blocks = self._blocks()
        first = self.first_line + sum(block.text.count(b"\n") for block in islice(blocks, number))
        text = next(blocks).text
        written = text.split(b"\n")
        for record in self.dialect.records(self.dialect.tidy(text)):
            yield record, f"{self.unit} {first + record.line + 1}", written[record.line].decode()

    def _flaw(self, number: int) -> DataError:
        """The error for the first row of a block that cannot be parsed."""
        for (_, cells), where, text in self._records(number):
            # A cell with a line break in it has swallowed rows, unless the quotes do close.
            suspect = len(cells) != self.width or "\n" not in "".join(cells)
            line = self.dialect.tidy(text.encode() + b"\n")
            if suspect and self.dialect.always_quotes and not self.dialect.quotes_pair(line):
                return bad_row(self.name, where, text, 'a quote does not close its field. Write a quote in text as "".')
            if len(cells) != self.width and any(cells):
                return bad_row(self.name, where, text, wrong_width(cells, self.width))
        return DataError(f"{self.name} has a quote that does not close its field. Save it again as CSV.")


def _start(file: File) -> bytes:
    """The first block, or the first three where lines are so long that it holds few of them."""
    blocks = (block.text for block in lines.blocks(file))
    start = next(blocks, b"")
    return start if start.count(b"\n") > HEAD_ROWS else start + b"".join(islice(blocks, 2))


def narrow(texts: Any) -> Any:
    """Whole numbers if that loses nothing, so never for `007`; else each distinct text once."""
    if len(texts) and all(map(str.isdigit, texts[:50].to_pylist())):  # a cast that fails is slow
        offsets, data = np.frombuffer(texts.buffers()[1], np.int32, len(texts) + 1), texts.buffers()[2]
        lengths = np.diff(offsets)
        with suppress(pa.ArrowInvalid):
            numbers = texts.cast(pa.int32() if lengths.max() < 10 else pa.int64())
            odd = np.frombuffer(data, np.uint8).take(offsets[:-1]) <= ord("0")  # a sign or a zero
            if (lengths[odd] == 1).all():
                return numbers
    return texts.dictionary_encode()
