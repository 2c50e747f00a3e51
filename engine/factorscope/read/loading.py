"""`fs.load`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, get_args

import pandas as pd
import pyarrow as pa

from factorscope.dataset.features import Features
from factorscope.dataset.log import Kind
from factorscope.dataset.ratings import Ratings
from factorscope.errors import AmbiguousDataError, DataError, FactorscopeError, SettingError
from factorscope.read import gather, names, shapes
from factorscope.read.catalog import describes_items, read_catalog
from factorscope.read.columns import Columns, Roles, assign
from factorscope.read.convert import naming_rows
from factorscope.read.files import File
from factorscope.read.formats import as_table, open_table
from factorscope.read.settle import settle
from factorscope.read.table import Table
from factorscope_data.datasets import DATASETS, TERMS, Dataset, DownloadError

_MANY_ROWS = 4_000_000  # for fewer, handing the parser's memory back costs more time than it is worth
_ENOUGH_TITLES = 0.8  # a table that was only found nearby must know this share of the items


def load(
    source: Any,
    items: Any = None,
    kind: Kind | None = None,
    columns: Columns | None = None,
    progress: Callable[[str, float], object] | None = None,
    *,
    users: Any = None,
    missing: Any = None,
    repeats: bool = False,
    events: Any = None,
) -> Ratings:
    """Read a data set's name, a path ("-" is standard input), a DataFrame or a scipy sparse matrix.

    `items` is a path or a DataFrame with titles, years and genres. `kind` and `columns` overrule what is found
    out: `columns` lists the user, item, rating and time columns, or maps some of these roles to columns, or is
    "wide". `progress` is told what is being done and the share that is done. `ratings.notes` says how the
    source was read.
    """
    if kind not in (None, *get_args(Kind)):
        raise SettingError(f"There is no kind {kind!r}. Use ratings, counts or prices.")
    if isinstance(source, Ratings):
        return source
    report = progress or (lambda _doing, _share: None)
    if hasattr(source, "tocoo"):
        return _with_items(settle(gather.sparse(source), "matrix", kind), items, None)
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
    if items is None and roles and describes_items(table, roles["item"]):
        return _described(ratings, read_catalog(table, ratings.items, roles["item"])[0])
    return _with_items(ratings, items, file)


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


def _with_items(ratings: Ratings, items: Any, file: File | None) -> Ratings:
    if items is not None:
        table, file = as_table(items)
        catalog, share = read_catalog(table, ratings.items)
        if not share:
            example = ratings.items.values[0]
            raise DataError(
                f"{table.name} has none of the items, such as {example}. Put their ids in its first column."
            )
        ratings.read_notes["items_table"] = table.name
    elif (catalog := _found(ratings, file.items_beside() if file else [], "items_table")) is None:
        return ratings
    if file and "imdb" not in catalog and (links := _found(ratings, file.links_beside(), "links_table")) is not None:
        catalog = catalog.join(links.filter(["imdb"]))
    return _described(ratings, catalog)


def _described(ratings: Ratings, catalog: pd.DataFrame) -> Ratings:
    kinds: Any = {"title": "text", "year": "number", "genres": "tags", "imdb": "unused"}
    title, group = (name if name in catalog else None for name in ("title", "genres"))
    return replace(ratings, item_features=Features(catalog, {name: kinds[name] for name in catalog}, title, group))


def _found(ratings: Ratings, candidates: list[File], note: str) -> pd.DataFrame | None:
    """The first of some tables nearby that is about these items. Nobody asked for it, so it cannot fail a load."""
    for file in candidates:
        try:
            catalog, share = read_catalog(open_table(file), ratings.items)
        except FactorscopeError as error:
            ratings.read_notes[note] = f"not used: {error}"
            continue
        if share >= _ENOUGH_TITLES:
            ratings.read_notes[note] = file.name
            return catalog
        ratings.read_notes[note] = f"{file.name} not used: it has only {share:.0%} of the items. --items insists on it."
    return None
