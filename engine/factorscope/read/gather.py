"""The cells of a long table, a wide one or a sparse matrix, as they were written."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from factorscope.arrays import Array, Codes
from factorscope.errors import DataError
from factorscope.pool import Pool
from factorscope.read import convert, names
from factorscope.read.columns import Roles
from factorscope.read.table import Chunks, Progress, Table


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

    def keep(self, rows: Array) -> None:
        fault = self.fault
        self.fault = lambda cell, cause: fault(int(np.arange(size)[rows][cell]), cause)
        size, self.idle_ids = len(self.values), True
        self.user_codes, self.item_codes, self.values = (
            self.user_codes[rows],
            self.item_codes[rows],
            self.values[rows],
        )
        self.times = None if self.times is None else self.times[rows]


def long(table: Table, roles: Roles, prices: bool, counts: bool, progress: Progress | None) -> Cells:
    """A row for each cell. For prices, the user's column holds the dates."""
    dtype = np.float64 if prices else np.float32
    types = {"time": pa.int64()} | ({} if table.decimal_comma else {"rating": pa.from_numpy_dtype(dtype)})
    wanted = {place: types[role] for role, place in roles.items() if role in types}
    columns = dict(zip(roles, table.read(list(roles.values()), progress, wanted), strict=True))
    value_name = names.plain(table.names[roles["rating"]]) if "rating" in roles else None
    if prices:
        columns["time"] = columns["user"]
    marks = table.decimal_comma, counts or value_name in names.COUNTS
    readers: dict[str, Callable[[Chunks], Any]] = {
        "user": lambda chunks: convert.ids(chunks, table.typed),
        "item": lambda chunks: convert.ids(chunks, table.typed),
        "rating": lambda chunks: convert.numbers(chunks, "price" if prices else "rating", *marks, dtype),
        "time": convert.times,
    }
    with Pool() as pool:
        found = [role for role in readers if role in columns]
        read = dict(zip(found, pool.map(lambda role: readers[role](columns.pop(role)), found), strict=True))
    users, items, times = read["user"], read["item"], read.get("time")
    values = read["rating"] if "rating" in read else np.ones(len(users[0]), np.float32)
    cells = Cells(*users, *items, values, times, table.fault, value_name)
    cells.notes["columns"] = ", ".join(
        f"{role}={table.names[place] or place + 1}"
        for role, place in sorted(roles.items(), key=lambda one: list(names.ROLES).index(one[0]))
    )
    if min(users[0].min(), items[0].min()) >= 0:
        return cells
    cells.keep(~((users[0] < 0) & (items[0] < 0) & (np.isnan(values) | (value_name is None))))  # empty rows
    for role, codes in (("user", cells.user_codes), ("item", cells.item_codes)):
        if (codes < 0).any():
            raise cells.fault(int(np.argmin(codes)), f"the {role} is empty. Fill it in, or remove the row.")
    return cells


def wide(table: Table, prices: bool, counts: bool, progress: Progress | None) -> Cells:
    """A user, or a date, a row and an item a column."""
    places = [place for place in range(1, len(table.names)) if table.names[place]]
    if not places:
        raise DataError(f"{table.name} has no columns of items. A wide table names them in its first row.")
    labels, *columns = table.read([0, *places], progress)
    (user_codes, users), height = convert.ids(labels, table.typed), sum(map(len, labels))
    item_codes, items = convert.ids([pa.array([table.names[place] for place in places])], typed=False)
    try:
        chunks = [chunk for column in columns for chunk in column]
        values = convert.numbers(
            chunks, "price" if prices else "rating", table.decimal_comma, counts, np.float64 if prices else np.float32
        )
    except convert.BadValue as bad:
        raise table.fault(
            bad.row % height, f"in the column {table.names[places[bad.row // height]]!r}, {bad.cause}"
        ) from None
    rows, across = np.nonzero(~np.isnan(matrix := values.reshape(len(places), height).T))
    times = convert.times(labels)[rows] if prices else None
    cells = Cells(
        user_codes[rows],
        users,
        item_codes[across],
        items,
        matrix[rows, across],
        times,
        lambda cell, cause: table.fault(rows[cell], cause),
    )
    cells.idle_ids = True
    cells.notes["columns"] = f"wide: {'a date' if prices else 'a user'} a row, and {len(places):,} columns of items"
    if (cells.user_codes < 0).any():
        raise cells.fault(int(np.argmin(cells.user_codes)), "the first cell is empty. Fill it in, or remove the row.")
    return cells


def sparse(matrix: Any) -> Cells:
    """The stored cells, zeros among them. Ids are row and column numbers."""
    if matrix.ndim != 2:
        raise DataError("A sparse matrix of ratings has two dimensions: users and items.")
    stored = matrix.tocoo(copy=True)

    def fault(cell: int, cause: str) -> DataError:
        return DataError(f"Row {stored.row[cell]}, column {stored.col[cell]} of the matrix: {cause}")

    try:
        values = convert.numbers([pa.array(stored.data.astype(np.float64))], "rating")
    except convert.BadValue as bad:
        raise fault(bad.row, bad.cause) from None
    if not len(values):
        raise DataError("The matrix is empty. It needs a stored cell for each rating.")
    users, items = (convert.ids([pa.array(codes)], typed=True) for codes in (stored.row, stored.col))
    return Cells(*users, *items, values, None, fault)
