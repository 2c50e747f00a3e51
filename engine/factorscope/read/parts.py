"""Several files as one table: daily exports, or the parts of a Parquet data set."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from factorscope.errors import DataError
from factorscope.read import limits
from factorscope.read.files import File, several_tables
from factorscope.read.table import Chunks, Hints, NoRowsError, Progress, Table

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
        self.headed, self.ordered, self.declared = first.headed, first.ordered, first.declared
        self.typed, self.decimal_comma = all(part.typed for part in self.parts), first.decimal_comma
        self.names = list(dict.fromkeys(name for part in self.parts for name in (*part.names, *_keys(part))))
        self.head = [
            [cells.get(name, "") for name in self.names]
            for part in self.parts[:10]
            for cells in (_keys(part) | dict(zip(part.names, row, strict=True)) for row in part.head)
        ]

    def read(self, places: Sequence[int], progress: Progress | None = None, hints: Hints | None = None) -> list[Chunks]:
        columns: list[Chunks] = [[] for _ in places]
        self._rows: list[int] = []
        for done, part in enumerate(self.parts):
            own = {at: part.names.index(self.names[at]) for at in places if self.names[at] in part.names}
            report = (lambda share, done=done: progress((done + share) / len(self.parts))) if progress else None
            read = part.read(
                [*own.values()] or [0], report, {own[at]: one for at, one in (hints or {}).items() if at in own}
            )
            self._rows.append(rows := sum(map(len, read[0])))
            limits.check_rows(self.name, sum(self._rows))
            for chunks, at in zip(columns, places, strict=True):
                if at in own:
                    chunks += read[list(own).index(at)]
                elif (value := _keys(part).get(self.names[at])) is not None:
                    chunks.append(pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), [value]))
                else:
                    raise DataError(f"{part.name} has no column {self.names[at]!r}. Give each file the same columns.")
        self.length = sum(part.length for part in self.parts)
        self.skipped = sum((Counter(part.skipped) for part in self.parts), Counter())
        return columns

    def lines_of(self, rows: int) -> int:
        return sum(part.lines_of(rows) for part in self.parts) if self.ordered else rows

    def locate(self, row: int) -> tuple[str, str]:
        number = int(np.searchsorted(np.cumsum(self._rows), row, "right"))
        where, text = self.parts[number].locate(row - sum(self._rows[:number]))
        return f"{where} of {self.parts[number].name}", text


def _keys(part: Table) -> dict[str, str]:
    return {key: unquote(value) for key, value in re.findall(r"([^/=]+)=([^/]*)/", part.name)}


def _alike(parts: list[Table]) -> bool:
    """Whether files that only happen to share a folder are one log: by their headers, or else by their names."""
    numbered = len({re.sub(r"\d", "", part.name) for part in parts}) == 1
    by_header = parts[0].headed and not any(_SIDES.search(part.name) for part in parts)
    return len({frozenset(part.names) for part in parts}) == 1 and (numbered or by_header)
