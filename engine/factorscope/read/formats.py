"""Telling formats apart by their content, and the ones that are not delimited text."""

import csv
import io
import json
import os
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import islice
from typing import Any

import pandas as pd
import pyarrow as pa

from factorscope.errors import DataError, TooLargeError
from factorscope.read import files, limits, lines
from factorscope.read.files import File
from factorscope.read.sequences import SequenceTable, is_sequences
from factorscope.read.table import HEAD_ROWS, Chunks, FrameTable, Hints, Progress, Table, as_text, bad_row
from factorscope.read.text import TextTable, narrow


def as_table(source: Any) -> tuple[Table, File | None]:
    table: Table
    if isinstance(source, pd.DataFrame | pd.Series):
        table, file = FrameTable(pd.DataFrame(source)), None
    elif isinstance(source, str | os.PathLike):
        file = files.find(source)
        table = open_table(file)
    else:
        raise DataError(f"The type {type(source).__name__} cannot be read. Give a path, DataFrame or sparse matrix.")
    if not table.head or not table.names:
        raise DataError(f"{table.name} is empty. It needs a row for each rating: user, item, rating.")
    return table, file


def open_table(file: File) -> Table:
    if file.start(4) == b"PAR1":
        return _parquet(file)
    if files.is_workbook(file) or file.start(4) == b"\xd0\xcf\x11\xe0":
        return _workbook(file)
    start = next(lines.blocks(file), lines.Block(b"", 1)).text
    if is_sequences(start):
        return SequenceTable(file)
    start = start[:200].translate(None, b" \t\n")
    return JsonTable(file) if start.startswith((b'{"', b'[{"')) else TextTable(file)


def _parquet(file: File) -> Table:
    from pyarrow import parquet

    with file.open() as stream:
        try:
            content = parquet.ParquetFile(stream)
            groups = map(content.metadata.row_group, range(content.num_row_groups))
            limits.check_rows(file.name, content.metadata.num_rows)
            limits.check_size(file.name, sum(group.total_byte_size for group in groups), limits.BYTES)
            # As floats, long ids beside a hole would lose digits.
            frame = content.read().to_pandas(self_destruct=True, split_blocks=True, integer_object_nulls=True)
        except TooLargeError:
            raise
        except (pa.ArrowException, ValueError, LookupError, TypeError) as error:  # the last three from pandas's notes
            raise DataError(f"{file.name} is a damaged Parquet file ({error}). Write it again.") from error
    table = FrameTable(frame, file.name)
    table.form = "Parquet"
    return table


def _workbook(file: File) -> Table:
    """The longest sheet, passed on as text: a title, a header and empty rows are then found as in a CSV."""
    from python_calamine import CalamineError, CalamineWorkbook

    with file.open() as stream:
        try:
            book = CalamineWorkbook.from_filelike(stream)
            sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names]
        except CalamineError as error:
            raise DataError(f"{file.name} is not a workbook that can be read ({error}). Save it as CSV.") from error
    named = [sheet for sheet in sheets if sheet.name.lower() == "ratings"]
    sheet, text = max(named or sheets, key=lambda one: one.height), io.StringIO()
    top, _ = sheet.start or (0, 0)
    text.write("\n" * top)
    csv.writer(text, delimiter="\t").writerows([_cell(cell) for cell in row] for row in sheet.to_python())
    table = TextTable(files.of_bytes(file.name, text.getvalue().encode("utf-8-sig")), unit="row")
    table.form = f"the sheet {sheet.name!r}, {table.form.split(', ', 1)[1]}"
    return table


def _cell(value: Any) -> Any:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value.isoformat() if isinstance(value, date) else value


class JsonTable(Table):
    """An object a line, or one array of objects. Numbers are kept as they were written, so that ids stay whole."""

    form = "JSON Lines"

    def __init__(self, file: File) -> None:
        self.file, self.name = file, file.name
        first = next(self._batches())[0][:HEAD_ROWS]
        self.names = list(dict.fromkeys(key for row in first for key in row))
        self.head = [
            [cell.strip() for cell in cells] for cells in zip(*(_texts(first, key) for key in self.names), strict=True)
        ]

    def read(self, places: Sequence[int], progress: Progress | None = None, hints: Hints | None = None) -> list[Chunks]:
        columns: list[Chunks] = [[] for _ in places]
        for rows, share in self._batches():
            for chunks, place in zip(columns, places, strict=True):
                chunks.append(narrow(pa.array(_texts(rows, self.names[place]), pa.string())))
            if progress:
                progress(share)
        return columns

    def locate(self, row: int) -> tuple[str, str]:
        if self._is_array():
            return f"object {row + 1}", str(next(self._batches())[0][row])
        return next(islice(self._lines(), row, None))

    def _is_array(self) -> bool:
        return next(lines.blocks(self.file)).text.lstrip().startswith(b"[")

    def _lines(self) -> Iterator[tuple[str, str]]:
        every = (line for block in lines.blocks(self.file) for line in block.text.splitlines())
        return ((f"line {number}", line.decode()) for number, line in enumerate(every, 1) if line.strip())

    def _batches(self) -> Iterator[tuple[list[dict[str, Any]], float]]:
        if self._is_array():
            whole = bytearray()
            for block in lines.blocks(self.file):
                whole += block.text
                limits.check_size(self.name, len(whole), len(whole), limits.WHOLE_BYTES)
            if (rows := _objects(bytes(whole))) is None:
                raise DataError(f"{self.name} is not a valid JSON array of objects. Write one object a line.")
            yield rows, 1.0
            return
        for text, share in lines.blocks(self.file):
            written = [line for line in text.splitlines() if line.strip()]
            if (rows := _objects(b"[%s]" % b",".join(written))) is None or len(rows) != len(written):
                where, line = next(one for one in self._lines() if len(_objects(f"[{one[1]}]".encode()) or ()) != 1)
                raise bad_row(self.name, where, line, "this is not one JSON object. Write one object a line.")
            yield rows, share


def _objects(text: bytes) -> list[dict[str, Any]] | None:
    try:
        rows = json.loads(text, parse_int=str, parse_float=str, parse_constant=str)
    except (ValueError, RecursionError):
        return None
    return rows if all(type(row) is dict for row in rows) else None


def _texts(rows: list[dict[str, Any]], key: str) -> list[str]:
    values = (row.get(key) for row in rows)
    return [value if type(value) is str and value.isascii() else _spelt(value) for value in values]


def _spelt(value: Any) -> str:
    if isinstance(value, list):
        value = "|".join(map(str, value))
    return "" if value is None else as_text(int(value) if isinstance(value, bool) else value)
