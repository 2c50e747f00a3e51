"""Several files as one table: daily exports, or the parts of a Parquet data set."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from factorscope.errors import DataError
from factorscope.read.files import File, several_tables
from factorscope.read.table import Hints, NoRowsError, Piece, Table

_SIDES = re.compile(r"(?<![a-z])(train|test|valid|val)(ing|ation)?(?![a-z])", re.I)  # of a split, not of one log


class JoinedTable(Table):
    """Columns are matched by name. A folder such as `day=2024-05-01` adds a column to the files in it."""

    def __init__(self, files: list[File], open_table: Callable[[File], Table]) -> None:
        self.parts: list[Table] = []
        for file in files:
            with suppress(NoRowsError):  # a day with no events
                self.parts.append(open_table(file))
                del self.parts[-1].head[40:]  # there may be thousands of parts
        if not self.parts:
            raise NoRowsError(files[0].name)
        first = self.parts[0]
        if files[0].found_in and not _alike(self.parts):
            raise several_tables(files[0].found_in, files)
        self.name, self.form = f"{first.name} and {len(files) - 1:,} more", f"{len(files):,} files; {first.form}"
        self.headed, self.ordered, self.declared, self.closes = (
            first.headed,
            first.ordered,
            first.declared,
            first.closes,
        )
        self.typed, self.decimal_comma = all(part.typed for part in self.parts), first.decimal_comma
        self.names = list(dict.fromkeys(name for part in self.parts for name in (*part.names, *_keys(part))))
        self.head = [
            [cells.get(name, "") for name in self.names]
            for part in self.parts[:10]
            for cells in (_keys(part) | dict(zip(part.names, row, strict=True)) for row in part.head)
        ]

    def pieces(self, places: Sequence[int], hints: Hints) -> Iterator[Piece]:
        self._origins: list[tuple[Table, int]] = []  # of each piece: its part, and its number there
        wanted = [self.names[place] for place in places]
        for done, part in enumerate(self.parts):
            own = [name for name in wanted if name in part.names] or part.names[:1]
            if lacking := set(wanted) - {*own, *_keys(part)}:
                raise DataError(f"{part.name} has no column {min(lacking)!r}. Give each file the same columns.")
            own_hints = {part.names.index(self.names[at]): hint for at, hint in hints.items() if self.names[at] in own}
            for number, piece in enumerate(part.pieces(list(map(part.names.index, own)), own_hints)):
                self._origins.append((part, number))
                zeros = np.zeros(len(piece.columns[0]), np.int32)
                columns = {key: pa.DictionaryArray.from_arrays(zeros, [value]) for key, value in _keys(part).items()}
                columns |= zip(own, piece.columns, strict=True)
                yield piece._replace(
                    columns=[columns[name] for name in wanted], share=(done + piece.share) / len(self.parts)
                )

    def locate_in(self, piece: int, row: int) -> tuple[str, str]:
        part, number = self._origins[piece]
        part.read([0])  # a part numbers its rows as it is read
        where, text = part.locate_in(number, row)
        return f"{where} of {part.name}", text


def _keys(part: Table) -> dict[str, str]:
    return {key: unquote(value) for key, value in re.findall(r"([^/=]+)=([^/]*)/", part.name)}


def _alike(parts: list[Table]) -> bool:
    """Whether files that only happen to share a folder are one log: by their headers, or else by their names."""
    numbered = len({re.sub(r"\d", "", part.name) for part in parts}) == 1
    by_header = parts[0].headed and not any(_SIDES.search(part.name) for part in parts)
    return len({frozenset(part.names) for part in parts}) == 1 and (numbered or by_header)
