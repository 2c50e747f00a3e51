"""The cells of a long table, a wide one or a sparse matrix, as they were written."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from factorscope.compute.pool import Pool
from factorscope.dataset.events import OtherColumns
from factorscope.dataset.log import Kind
from factorscope.errors import DataError
from factorscope.kernels.arrays import Array, Codes
from factorscope.read import convert, names
from factorscope.read.columns import ROLES, Roles
from factorscope.read.table import Chunks, Hints, Progress, Table


@dataclass
class Cells:
    """A value is NaN where the rating was empty, and pairs may repeat."""

    user_codes: Codes
    users: pd.Index
    item_codes: Codes
    items: pd.Index
    values: Array
    times: Array | None
    fault: Callable[[int, str], DataError]  # the error for a cell, with its line
    value_name: str | None = ""  # None where there is no column of values
    notes: dict[str, str | int] = field(default_factory=dict)
    idle_ids: bool = False  # whether some ids may have no cell
    types: pd.Categorical | None = None
    baskets: Codes | None = None
    other: OtherColumns = field(default_factory=OtherColumns)

    def keep(self, rows: Array) -> None:
        """Drop or reorder cells, by a mask or by positions. A fault still names the line that a cell came from."""
        fault, size = self.fault, len(self.values)
        self.fault = lambda cell, cause: fault(int(np.arange(size)[rows][cell]), cause)
        self.user_codes, self.item_codes = self.user_codes[rows], self.item_codes[rows]
        self.values = self.values[rows]
        self.times = None if self.times is None else self.times[rows]
        self.types = None if self.types is None else self.types[rows]
        self.baskets = None if self.baskets is None else self.baskets[rows]
        self.other = self.other.take(rows)

    def refuse(self, bad: Array, cause: str) -> None:
        """Raise for the first cell that `bad` marks."""
        if bad.any():
            raise self.fault(int(np.argmax(bad)), cause)


def long(table: Table, roles: Roles, kind: Kind | None = None, progress: Progress | None = None) -> Cells:
    """A row for each cell. For prices, the user's column holds the dates."""
    value_name = names.plain(table.names[roles["rating"]]) if "rating" in roles else None
    if kind is None and value_name in names.COUNTS:
        kind = "counts"
    columns = dict(zip(roles, table.read(list(roles.values()), progress, _hints(table, roles, kind)), strict=True))
    if kind == "prices":
        columns["time"] = columns["user"]
    read = _converted(table, columns, kind)
    (user_codes, users), (item_codes, items) = read["user"], read["item"]
    values = read["rating"] if "rating" in read else np.ones(len(user_codes), np.float32)
    cells = Cells(user_codes, users, item_codes, items, values, read.get("time"), table.fault, value_name)
    if "type" in read:
        cells.types = pd.Categorical.from_codes(*read["type"])
    cells.baskets = read["basket"][0] if "basket" in read else None
    unused = {name: place for place, name in enumerate(table.names) if name and place not in roles.values()}
    cells.other = OtherColumns({name: partial(_other, table, place) for name, place in unused.items()})
    cells.notes["columns"] = ", ".join(
        f"{role}={table.names[roles[role]] or roles[role] + 1}" for role in ROLES if role in roles
    )
    _refuse_second_header(cells, table.names[roles["user"]], table.names[roles["item"]], table.headed)
    if min(user_codes.min(), item_codes.min()) < 0:
        _settle_empty_ids(cells)
    return cells


def _other(table: Table, place: int) -> Any:
    codes, distinct = convert.texts(table.read([place])[0])
    try:
        return pd.to_numeric(distinct.mask(distinct == "")).to_numpy()[codes]
    except ValueError:
        return distinct.array.take(codes)


def _hints(table: Table, roles: Roles, kind: Kind | None) -> Hints:
    hints = {roles["time"]: pa.int64()} if "time" in roles else {}
    if "rating" in roles and not table.decimal_comma:
        sample = table.sample(roles["rating"])
        # Further down a column of counts, 1.234 may be thousands, and only the text can tell.
        counted = all(map(str.isdigit, sample)) and (kind == "counts" or any(int(cell[:4]) > 100 for cell in sample))
        if not counted:
            hints[roles["rating"]] = pa.float64() if kind == "prices" else pa.float32()
    return hints


def _converted(table: Table, columns: dict[str, Chunks], kind: Kind | None) -> dict[str, Any]:
    """A column to a thread. Each is taken out of `columns`, so that its memory is free as soon as it is done."""
    ids = partial(convert.ids, typed=table.typed)
    readers: dict[str, Callable[[Chunks], Any]] = {
        "user": ids,
        "item": ids,
        "type": ids,
        "basket": ids,
        "rating": partial(_values, table, kind),
        "time": convert.times,
    }
    roles = [role for role in ROLES if role in columns]
    with Pool() as pool:
        return dict(zip(roles, pool.map(lambda role: readers[role](columns.pop(role)), roles), strict=True))


def _values(table: Table, kind: Kind | None, chunks: Chunks) -> Array:
    if kind == "prices":  # a return is a small difference of large numbers
        return convert.numbers(chunks, "price", table.decimal_comma, dtype=np.float64)
    return convert.numbers(chunks, "rating", table.decimal_comma, whole=kind == "counts")


def _refuse_second_header(cells: Cells, user: str, item: str, headed: bool) -> None:
    """Files that were joined end to end. With no column of numbers, nothing else would notice."""
    if headed and cells.value_name is None and user in cells.users and item in cells.items:
        again = (cells.user_codes == cells.users.get_loc(user)) & (cells.item_codes == cells.items.get_loc(item))
        cells.refuse(again, "this is the header again. Remove the row.")


def _settle_empty_ids(cells: Cells) -> None:
    """A row with nothing in it is dropped. One that lacks only some of its cells is an error."""
    valueless = np.isnan(cells.values) | (cells.value_name is None)
    cells.keep(~((cells.user_codes < 0) & (cells.item_codes < 0) & valueless))
    cells.refuse(cells.user_codes < 0, "the user is empty. Fill it in, or remove the row.")
    cells.refuse(cells.item_codes < 0, "the item is empty. Fill it in, or remove the row.")


def wide(table: Table, kind: Kind | None = None, progress: Progress | None = None) -> Cells:
    """A user, or a date, a row and an item a column."""
    places = [place for place in range(1, len(table.names)) if table.names[place]]
    if not places:
        raise DataError(f"{table.name} has no columns of items. A wide table names them in its first row.")
    item_names = [table.names[place] for place in places]
    _check_items(table, kind, item_names)
    labels, *columns = table.read([0, *places], progress)
    user_codes, users = convert.ids(labels, table.typed)
    item_codes, items = convert.ids([pa.array(item_names)], typed=False)
    matrix = _matrix(table, kind, columns, item_names)
    rows, across = np.nonzero(~np.isnan(matrix))
    times = convert.times(labels)[rows] if kind == "prices" else None

    def fault(cell: int, cause: str) -> DataError:
        return table.fault(rows[cell], f"in the column {item_names[across[cell]]!r}, {cause}")

    cells = Cells(user_codes[rows], users, item_codes[across], items, matrix[rows, across], times, fault, idle_ids=True)
    cells.notes["columns"] = f"wide: a {'user' if times is None else 'date'} a row, and {len(places):,} items across"
    if (unlabelled := rows[cells.user_codes < 0]).size:
        raise table.fault(unlabelled[0], "the first cell is empty. Fill it in, or remove the row.")
    if len(rows) and names.plain(str(users[cells.user_codes[-1]])) in names.TOTALS:
        raise table.fault(rows[-1], "this row sums up the others. Remove it.")
    return cells


def _check_items(table: Table, kind: Kind | None, item_names: list[str]) -> None:
    """Columns of numbers that are no items."""
    if kind == "prices":
        if {"open", "high", "low", "close"} <= set(map(names.plain, item_names)):
            raise DataError(f"{table.name} has the open, high, low and close of one asset. Give each asset a column.")
    elif names.plain(item_names[-1]) in names.TOTALS:  # not for prices, as ALL is a ticker
        raise DataError(f"{table.name}: the last column, {item_names[-1]!r}, sums up the others. Remove it.")


def _matrix(table: Table, kind: Kind | None, columns: list[Chunks], item_names: list[str]) -> Array:
    """All columns are converted as one, so that they agree on what `1,234` means."""
    height = sum(map(len, columns[0]))
    try:
        values = _values(table, kind, [chunk for column in columns for chunk in column])
    except convert.BadValue as bad:
        column, row = divmod(bad.row, height)
        raise table.fault(row, f"in the column {item_names[column]!r}, {bad.cause}") from None
    return values.reshape(len(columns), height).T


def sparse(matrix: Any) -> Cells:
    """The stored cells, zeros among them. Ids are row and column numbers."""
    if matrix.ndim != 2 or matrix.dtype.kind == "c":
        raise DataError("A sparse matrix of ratings has real numbers in two dimensions: users and items.")
    stored = matrix.tocoo(copy=True)
    if not stored.nnz:
        raise DataError("The matrix is empty. It needs a stored cell for each rating.")

    def fault(cell: int, cause: str) -> DataError:
        return DataError(f"Row {stored.row[cell]}, column {stored.col[cell]} of the matrix: {cause}")

    try:
        values = convert.numbers([pa.array(stored.data.astype(np.float64))], "rating")
    except convert.BadValue as bad:
        raise fault(bad.row, bad.cause) from None
    users, items = (convert.ids([pa.array(codes)], typed=True) for codes in (stored.row, stored.col))
    notes: dict[str, str | int] = {"format": "a sparse matrix", "columns": "a user a row, and an item a column"}
    return Cells(*users, *items, values, None, fault, notes=notes)
