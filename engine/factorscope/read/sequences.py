"""A user and their items, in order, on each line."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from factorscope.read import lines
from factorscope.read.files import File
from factorscope.read.table import HEAD_ROWS, Chunks, Hints, Progress, Table
from factorscope.read.text import narrow


def is_sequences(start: bytes) -> bool:
    rows = [line.split() for line in start.split(b"\n")[:HEAD_ROWS] if line.strip()]
    widths = Counter(map(len, rows))
    numbers = all(cell.isdigit() for row in rows for cell in row)
    return numbers and len(widths) > 2 and len({row[0] for row in rows}) == len(rows)


class SequenceTable(Table):
    form, ordered = "a user and their items on each line", True

    def __init__(self, file: File) -> None:
        self.name, self.names = file.name, ["user", "item"]
        self.lines = pa.array(b"".join(block.text for block in lines.blocks(file)).decode().splitlines())
        cells = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(self.lines))
        items = pc.list_slice(cells, 1)
        self.line_of = pc.list_parent_indices(items).to_numpy()
        self.columns = [pc.list_element(cells, 0).take(self.line_of), items.flatten()]
        self.head = np.transpose([column[:HEAD_ROWS].to_pylist() for column in self.columns]).tolist()

    def read(self, places: Sequence[int], progress: Progress | None = None, hints: Hints | None = None) -> list[Chunks]:
        return [[narrow(self.columns[place])] for place in places]

    def locate(self, row: int) -> tuple[str, str]:
        return f"line {self.line_of[row] + 1}", self.lines[self.line_of[row]].as_py()
