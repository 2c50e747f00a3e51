"""The cells of a long table or a wide one, as they were written."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from factorscope.compute.pool import Pool
from factorscope.dataset.moments import NO_TIME
from factorscope.errors import DataError
from factorscope.kernels.arrays import Array
from factorscope.read import convert, names
from factorscope.read.columns import Roles
from factorscope.read.options import Told
from factorscope.read.table import Chunks, Hints, Progress, Table, bad_row
from factorscope.read.wide import Plan

_MANY_ROWS = 4_000_000  # for fewer, handing the parser's memory back costs more time than it is worth


@dataclass
class Cells:
    """`columns` are those of `Events`, but a value may be NaN, and a code -1, where the source has none."""

    users: pd.Index
    items: pd.Index
    columns: dict[str, Any]
    value_name: str | None  # None where there is no column of values
    locate: Callable[[int], tuple[str, str]]  # the place and the text of a cell's row, by the cell's first position
    name: str
    kept: Array | None = None  # the first position of each cell, once some are dropped
    left_out: Counter[str] = field(default_factory=Counter)
    notes: dict[str, Any] = field(default_factory=dict)

    @property
    def values(self) -> Array:
        values: Array = self.columns["values"]
        return values

    def keep(self, cells: Array) -> None:
        """Drop or reorder cells, by a mask or by positions, with only one column copied at a time."""
        self.kept = (np.arange(len(self.values), dtype=np.int32) if self.kept is None else self.kept)[cells]
        for name in self.columns:
            self.columns[name] = self.columns[name][cells]

    def leave_out(self, cells: Array, reason: str) -> None:
        if count := int(np.count_nonzero(cells)):
            self.left_out[reason] += count
            self.keep(~cells)

    def where(self, cell: int) -> tuple[str, str]:
        return self.locate(int(cell if self.kept is None else self.kept[cell]))

    def refuse(self, bad: Array, cause: str) -> None:
        """Raise for the first cell that `bad` marks."""
        if bad.any():
            raise bad_row(self.name, *self.where(int(np.argmax(bad))), cause)


def long(
    table: Table,
    roles: Roles,
    told: Told,
    kind: str | None,
    empty: Sequence[str] = (),
    progress: Progress | None = None,
) -> Cells:
    """A row for each cell. `empty` has further words for a missing value."""
    value_name = names.plain(table.names[roles["rating"]]) if "rating" in roles else None
    kind = kind or ("counts" if value_name in names.COUNTS else None)
    ids = partial(convert.ids, typed=table.typed)
    readers: dict[str, Callable[[Chunks], Any]] = {
        "user": ids,
        "item": ids,
        "rating": partial(_values, table, told, kind, empty),
        "time": partial(convert.times, order=told.keys.get("dates")),
        "clock": convert.clock_seconds,
        "type": _types,
        "basket": _baskets,
    }
    chunks = dict(zip(roles, table.read(list(roles.values()), progress, _hints(table, roles, told, kind)), strict=True))
    size = sum(map(len, chunks["item"]))

    def converted(role: str) -> Any:
        """Each column's memory is handed back as soon as it is done."""
        column = readers[role](chunks.pop(role))
        if size > _MANY_ROWS:
            pa.default_memory_pool().release_unused()
        return column

    with convert.naming_rows(table, told), Pool() as pool:
        order = [role for role in readers if role in roles]
        read = dict(zip(order, pool.map(converted, order), strict=True))
    (user_codes, users), (item_codes, items) = read.get("user") or _no_users(size), read["item"]
    values = read["rating"] if "rating" in read else np.ones(size, np.float32)
    columns = {"users": user_codes, "items": item_codes, "values": values}
    if "time" in read:
        clock = read["clock"] * (read["time"] != NO_TIME) if "clock" in read else None
        columns["times"] = read["time"] if clock is None else read["time"] + clock
    if "type" in read:
        columns["types"] = read["type"]
    if "basket" in read:
        columns["baskets"] = read["basket"]
    cells = Cells(users, items, columns, value_name, table.locate, table.name)
    if value_name is None and table.headed and "user" in roles:
        _refuse_second_header(cells, table.names[roles["user"]], table.names[roles["item"]])
    return cells


def _no_users(size: int) -> tuple[Array, pd.Index]:
    """In a table of prices, the dates become the users later."""
    return np.zeros(size, np.int32), pd.Index([0])


def _hints(table: Table, roles: Roles, told: Told, kind: str | None) -> Hints:
    hints = {}
    if "time" in roles:
        hints[roles["time"]] = pa.uint32() if max(map(len, table.sample(roles["time"]))) <= 10 else pa.int64()
    if "rating" in roles and not table.decimal_comma and "decimal" not in told.keys:
        sample = table.sample(roles["rating"])
        # Further down a column of counts, 1.234 may be thousands, and only the text can tell.
        counted = all(map(str.isdecimal, sample)) and (kind == "counts" or any(int(cell[:4]) > 100 for cell in sample))
        if not counted:
            hints[roles["rating"]] = pa.float64() if kind == "prices" else pa.float32()
    return hints


def _values(table: Table, told: Told, kind: str | None, empty: Sequence[str], chunks: Chunks) -> Array:
    # A return is a small difference of large numbers.
    noun, dtype = ("price", np.float64) if kind == "prices" else ("rating", np.float32)
    return convert.numbers(chunks, noun, table.decimal_comma, kind == "counts", dtype, told.keys.get("decimal"), empty)


def _types(chunks: Chunks) -> pd.Categorical:
    """Names that differ only in letter case are one type, spelt as it most often is."""
    codes, distinct = convert.ids(chunks, typed=False)
    keys = distinct.astype("str").str.normalize("NFKC").str.casefold()
    counts = pd.Series(np.bincount(codes + 1, minlength=len(distinct) + 1)[1:], distinct)
    return pd.Categorical(counts.groupby(keys).idxmax().reindex(keys)).take(codes, allow_fill=True)


def _baskets(chunks: Chunks) -> Array:
    """Only their equality matters, so text is not sorted as ids are."""
    if all(pa.types.is_signed_integer(chunk.type) for chunk in chunks):
        return convert.ids(chunks, typed=True)[0]
    codes, distinct = convert.texts(chunks)
    return np.asarray(pd.factorize(distinct.mask(distinct == ""))[0].astype(np.int32)[codes])


def _refuse_second_header(cells: Cells, user: str, item: str) -> None:
    """Files that were joined end to end. With no column of numbers, nothing else would notice."""
    if user in cells.users and item in cells.items:
        again = cells.columns["users"] == cells.users.get_loc(user)
        cells.refuse(
            again & (cells.columns["items"] == cells.items.get_loc(item)), "this is the header again. Remove it."
        )


def other_column(table: Table, place: int, size: int) -> Any:
    """A column with no role, as numbers or dates if it holds only those, or else as text."""
    chunks = table.read([place])[0]
    if sum(map(len, chunks)) != size:
        raise DataError(f"{table.name} has changed since it was read. Open it again.")
    column = pa.chunked_array(chunks) if len({chunk.type for chunk in chunks}) == 1 else None
    if column is not None and pa.types.is_primitive(column.type):
        return column.to_pandas().array
    codes, distinct = convert.texts(chunks)
    if not table.typed and set(distinct.str.lower()) <= {"true", "false"}:
        return (distinct.str.lower() == "true").to_numpy()[codes]
    if not table.typed and not distinct.str.match(r"0\d").any():
        with suppress(convert.BadValue):
            return convert.numbers(chunks, "time", table.decimal_comma, dtype=np.float64)
    return distinct.mask(distinct == "").array.take(codes)


def wide(
    table: Table, plan: Plan, told: Told, kind: str | None, empty: Sequence[str], progress: Progress | None
) -> tuple[Cells, Array, list[int]]:
    """The cells that hold a value, the row of each, and the places of the columns that have any."""
    labels = table.read([plan.label or 0])[0]
    height = sum(map(len, labels))
    items = [table.names[at] if table.headed else str(number) for number, at in enumerate(plan.places, 1)]
    chunks, order = table.grid(plan.places, progress)
    with convert.naming_rows(table, told):
        try:  # as one column, so that they all agree on what `1,234` means
            matrix = _values(table, told, kind, empty, chunks).reshape((height, len(items)), order=order)
        except convert.BadValue as bad:
            row, column = np.unravel_index(bad.row, (height, len(items)), order)
            raise convert.BadValue(int(row), f"in the column {items[column]!r}, {bad.cause}", bad.readings) from None
        times = convert.times(labels, told.keys.get("dates")) if plan.dated else None
        numbered = plan.label is None or plan.dated
        user_codes, users = convert.ids([pa.array(np.arange(1, height + 1))] if numbered else labels, table.typed)
        item_codes, item_ids = convert.ids([pa.array(items)], typed=False)
    rows, across = np.nonzero(~np.isnan(matrix))
    columns = {"users": user_codes[rows], "items": item_codes[across], "values": matrix[rows, across]}
    columns |= {} if times is None else {"times": times[rows]}

    def locate(cell: int) -> tuple[str, str]:
        where, text = table.locate(rows[cell])
        return f"{where}, column {items[across[cell]]!r}", text

    if len(rows) and user_codes[rows[-1]] >= 0 and names.plain(str(users[user_codes[rows[-1]]])) in names.TOTALS:
        raise table.fault(rows[-1], "this row sums up the others. Remove it.")
    return (
        Cells(users, item_ids, columns, "", locate, table.name),
        rows,
        np.take(plan.places, np.unique(across)).tolist(),
    )
