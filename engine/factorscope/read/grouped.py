"""Text that is grouped by user or by item: a user and their items on each line, and the Netflix Prize's blocks."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from factorscope.read import lines
from factorscope.read.files import File
from factorscope.read.table import HEAD_ROWS, Hints, Piece, Table, narrow
from factorscope.read.text import TextTable


def is_sequences(start: bytes) -> bool:
    """Lines of many lengths, with blanks between ids, each of which starts with another id."""
    rows = [row for line in start.splitlines()[:HEAD_ROWS] if (row := line.split())]
    widths = Counter(map(len, rows))
    ragged = len(widths) > 2 or max(widths.values(), default=0) <= 0.75 * len(rows)  # not a table with a broken row
    if not ragged or max(widths, default=0) < 5 or len({row[0] for row in rows}) < len(rows):
        return False
    return b"\t\t" not in start and all(re.fullmatch(rb"[A-Za-z_]*\d\w*", cell) for row in rows for cell in row[:20])


class SequenceTable(Table):
    form, ordered = "a user and their items on each line", True

    def __init__(self, file: File) -> None:
        self.file, self.name, self.names = file, file.name, ["user", "item"]
        first = next((piece.columns for piece in self.pieces([0, 1], {})), [])
        self.head = [list(map(str, row)) for row in zip(*(ids[:HEAD_ROWS].to_pylist() for ids in first), strict=True)]

    def pieces(self, places: Sequence[int], hints: Hints) -> Iterator[Piece]:
        for text, share in lines.blocks(self.file):
            written = pa.array(text.translate(bytes.maketrans(b",;", b"  ")).decode().split("\n")[:-1])
            cells = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(written))
            items = pc.list_slice(cells, 1)
            pair = pc.list_element(cells, 0).take(pc.list_parent_indices(items)), items.flatten()
            skipped = {"no item": pc.list_value_length(items).to_pylist().count(0)}
            yield Piece([narrow(pair[place]) for place in places], len(written), skipped, share)

    def locate_in(self, piece: int, row: int) -> tuple[str, str]:
        user, item = (ids[row] for ids in next(islice(self.pieces([0, 1], {}), piece, None)).columns)
        return f"the line of user {user}", str(item)


class NetflixTable(TextTable):
    """A line such as `17:` names the item of the rows below it."""

    above = between = "naming an item"

    def __init__(self, file: File) -> None:
        super().__init__(file, headed=False)
        self.names = {2: ["user"], 3: ["user", "date"]}.get(self.width, ["user", "rating", "date", *self.names[4:]])
        self.names, self.headed, self.form = [*self.names, "item"], True, "the Netflix Prize's blocks"

    def blocks(self) -> Iterator[lines.Block]:
        """The same lines, with the item as a last field, and with those that named it left blank."""
        items = [b""]
        for text, share in super().blocks():
            parts = re.split(rb"\n(\d+):(?=\n)", b"\n" + text)
            items, pieces = [items[-1], *parts[1::2]], []
            for item, rows in zip(items, parts[::2], strict=True):
                filled = rows.rstrip(b"\n")
                tagged = filled[1:].replace(b"\n", b",%s\n" % item)
                pieces.append((b"\n%s,%s" % (tagged, item) if filled else b"") + rows[len(filled) :])
            yield lines.Block(b"\n".join(pieces)[1:], share)
