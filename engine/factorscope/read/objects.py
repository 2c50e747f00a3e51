"""JSON."""

import json
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

import pyarrow as pa

from factorscope.errors import DataError
from factorscope.read import limits, lines
from factorscope.read.files import File
from factorscope.read.table import HEAD_ROWS, Hints, Piece, Table, as_text, bad_row, narrow


class JsonTable(Table):
    """An object a line, or one array of objects. Numbers are kept as they were written, so that ids stay whole."""

    def __init__(self, file: File, is_array: bool) -> None:
        self.file, self.name, self._array = file, file.name, _array(file) if is_array else None
        self.form = "a JSON array" if is_array else "JSON Lines"
        first = next(self._batches())[0][:HEAD_ROWS]
        self.names = list(dict.fromkeys(key for row in first for key in row))
        self.head = [
            [cell.strip() for cell in cells] for cells in zip(*(_texts(first, key) for key in self.names), strict=True)
        ]

    def pieces(self, places: Sequence[int], hints: Hints) -> Iterator[Piece]:
        for rows, count, share in self._batches():
            self.names += sorted(set(chain.from_iterable(rows)) - set(self.names))  # keys that the first rows lack
            columns = [narrow(pa.array(_texts(rows, self.names[place]), pa.string())) for place in places]
            yield Piece(columns, count, {"blank": count - len(rows)}, share)

    def locate_in(self, piece: int, row: int) -> tuple[str, str]:
        if self._array:
            return f"object {row + 1}", str(self._array[row])
        return next(islice(self._lines(), self._starts[piece] + row, None))

    def _lines(self) -> Iterator[tuple[str, str]]:
        every = (line for block in lines.blocks(self.file) for line in block.text.splitlines())
        return ((f"line {number}", line.decode()) for number, line in enumerate(every, 1) if line.strip())

    def _batches(self) -> Iterator[tuple[list[dict[str, Any]], int, float]]:
        """Some objects, the number of lines that they take, and the share of the file that is read."""
        if self._array:
            yield self._array, len(self._array), 1.0
            return
        for text, share in lines.blocks(self.file):
            written = [line for line in text.splitlines() if line.strip()]
            if (rows := _objects(b"[%s]" % b",".join(written))) is None or len(rows) != len(written):
                where, line = next(one for one in self._lines() if len(_objects(f"[{one[1]}]".encode()) or ()) != 1)
                raise bad_row(self.name, where, line, "this is not one JSON object. Write one object a line.")
            yield rows, lines.count(text), share


def _array(file: File) -> list[dict[str, Any]]:
    whole = bytearray()
    for block in lines.decoded(file):
        whole += block.text
        limits.check_size(file.name, len(whole), len(whole), limits.WHOLE_BYTES)
    if not (rows := _objects(bytes(whole))):
        raise DataError(f"{file.name} is not a valid JSON array of objects. Write one object a line.")
    return rows


def _objects(text: bytes) -> list[dict[str, Any]] | None:
    try:
        rows = json.loads(text, parse_int=str, parse_float=str, parse_constant=str)
    except ValueError, RecursionError:
        return None
    return rows if all(type(row) is dict for row in rows) else None


def _texts(rows: list[dict[str, Any]], key: str) -> list[str]:
    return [value if type(value := row.get(key)) is str and value.isascii() else _spelt(value) for row in rows]


def _spelt(value: Any) -> str:
    if isinstance(value, list):
        value = "|".join(map(str, value))
    return "" if value is None else as_text(int(value) if isinstance(value, bool) else value)
