"""`fs.load`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, get_args

import pandas as pd
import pyarrow as pa

from factorscope.dataset.log import Kind
from factorscope.dataset.ratings import Ratings
from factorscope.errors import AmbiguousDataError, DataError, SettingError
from factorscope.read import gather, names, shapes
from factorscope.read.columns import Columns, Roles, assign
from factorscope.read.convert import naming_rows
from factorscope.read.features import Asked, with_tables
from factorscope.read.formats import as_table
from factorscope.read.settle import settle
from factorscope.read.table import Table
from factorscope_data.datasets import DATASETS, TERMS, Dataset, DownloadError

_MANY_ROWS = 4_000_000  # for fewer, handing the parser's memory back costs more time than it is worth


def load(
    source: Any,
    items: Any = None,
    kind: Kind | None = None,
    columns: Columns | None = None,
    progress: Callable[[str, float], object] | None = None,
    *,
    users: Any = None,
    item_features: Any = None,
    user_features: Any = None,
    missing: Any = None,
    repeats: bool = False,
    events: Any = None,
) -> Ratings:
    """Read a data set's name, a path ("-" is standard input), a DataFrame or a scipy sparse matrix.

    `items` and `users` are tables of features, each a path or a DataFrame. `item_features` and `user_features`
    correct how their columns are read, as in {"price": "number", "name": "title"}. `kind` and `columns` overrule what
    is found out: `columns` lists the user, item, rating and time columns, or maps some of these roles to columns, or
    is "wide". `progress` is told what is being done and the share that is done. `ratings.notes` says how the
    source was read.
    """
    if kind not in (None, *get_args(Kind)):
        raise SettingError(f"There is no kind {kind!r}. Use ratings, counts or prices.")
    tables = Asked(items, item_features), Asked(users, user_features)
    if isinstance(source, Ratings):
        return source if items is None and users is None else with_tables(source, *tables)
    report = progress or (lambda _doing, _share: None)
    if hasattr(source, "tocoo"):
        return with_tables(settle(gather.sparse(source), "matrix", kind), *tables)
    if dataset := _named(source):
        try:
            source = dataset.fetch(partial(report, f"Downloading {dataset.name}"))
        except DownloadError as error:
            raise DataError(str(error)) from error
    table, file = as_table(source)
    if kind == "prices" and columns is None and shapes.is_wide(table) is None:
        columns = "wide"
    roles = assign(table, columns)
    if kind is None and _holds_prices(table, roles):
        kind = "prices"
    reading = partial(report, f"Reading {table.name}")
    with naming_rows(table):
        cells = gather.long(table, roles, kind, reading) if roles else gather.wide(table, kind, reading)
    if len(cells.values) > _MANY_ROWS:
        pa.default_memory_pool().release_unused()
    cells.notes = {"format": table.form} | cells.notes | ({"terms": TERMS} if dataset else {})
    ratings = replace(settle(cells, table.name, kind), repeats=repeats, ordered=table.ordered)
    if file and source != "-":
        ratings = replace(ratings, name=dataset.name if dataset else Path(source).resolve().name)
    return with_tables(ratings, *tables, file, table, roles["item"] if roles else None)


class Preview(NamedTuple):
    form: str
    names: list[str]
    rows: list[list[str]]
    roles: Roles | None  # empty for a wide table, and None where it is not clear
    problem: str  # why it is not clear
    question: AmbiguousDataError | None = None

    @property
    def column_roles(self) -> list[str]:
        """For each column, its role or "unused"."""
        by_place = {place: role for role, place in (self.roles or {}).items()}
        return [by_place.get(place, "unused") for place in range(len(self.names))]


def preview(source: str, columns: Columns | None = None, **options: Any) -> Preview | None:
    """The first rows of a source and how they would be read; None for a data set that is not downloaded yet."""
    if (dataset := _named(source)) and not dataset.path.exists():
        return None
    if not dataset and (source in ("", "-") or Path(source).is_fifo() or Path(source).is_char_device()):
        raise DataError("Type the path of a file, or the name of a data set.")  # a look would use up a stream
    table, _ = as_table(dataset.path if dataset else source)
    try:
        return Preview(table.form, table.names, table.head[:20], assign(table, columns), "")
    except DataError as error:
        return Preview(table.form, table.names, table.head[:20], None, str(error))


def read_pairs(source: Any) -> tuple[pd.Index, pd.Index]:
    """The user and the item of each row of a table, repeats included."""
    table, _ = as_table(source)
    roles = assign(table, {"rating": None, "time": None})
    with naming_rows(table):
        cells = gather.long(table, roles)
    return cells.users.take(cells.user_codes), cells.items.take(cells.item_codes)


def _named(source: Any) -> Dataset | None:
    """A file or folder that is here goes before a download of the same name."""
    if isinstance(source, str) and source in DATASETS and (source == "demo" or not Path(source).exists()):
        return DATASETS[source]
    return None


def _holds_prices(table: Table, roles: Roles) -> bool:
    if roles:
        return shapes.is_price_list(table) and bool(names.find([table.names[roles["user"]]], names.ROLES["time"]))
    return shapes.starts_with_dates(table)
