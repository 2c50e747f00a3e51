"""`fs.load`."""

import os
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np
import pandas as pd

from factorscope.dataset import account
from factorscope.dataset.events import Events, OtherColumns
from factorscope.dataset.log import Kind
from factorscope.dataset.ratings import Ratings
from factorscope.dataset.vocabulary import Vocabulary
from factorscope.errors import AmbiguousDataError, DataError, SettingError
from factorscope.kernels.arrays import Array
from factorscope.read import gather, wide
from factorscope.read.cells import is_number
from factorscope.read.columns import Roles, assign, given_roles, label, time_columns
from factorscope.read.features import Asked, with_tables
from factorscope.read.formats import as_table
from factorscope.read.options import OFF, ROLES, Columns, Told, event_weights, missing_values
from factorscope.read.settle import settle
from factorscope.read.table import Progress, Table
from factorscope_data.datasets import DATASETS, TERMS, Dataset, DownloadError


class _Options(NamedTuple):
    columns: Columns | None
    kind: Kind | None
    missing: list[str]
    weights: dict[str, float]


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
    item_features: Any = None,
    user_features: Any = None,
) -> Ratings:
    """Read a data set's name, a path or pattern ("-" is standard input), several paths, a DataFrame or a sparse matrix.

    `items` and `users` are tables of features, each a path or a DataFrame. `item_features` and `user_features`
    correct how their columns are read, as in {"price": "number", "name": "title"}.
    `kind` and `columns` overrule what is found out: `columns` lists the user, item, rating and time columns, or
    maps some roles to columns (None switches one off), or is "wide", "matrix" or "sequences".
    `missing` is the value or values that mean "not rated", or "none". `events` maps event types to weights, and
    leaves out the others. `repeats` says that an item can be taken again.
    `progress` is told what is being done and the share that is done.

    `ratings.notes` accounts for every row and column. A source that can be read in two ways raises
    `AmbiguousDataError`, with the options for each.
    """
    if kind not in (None, *get_args(Kind.__value__)):
        raise SettingError(f"There is no kind {kind!r}. Use ratings, counts or prices.")
    options = _Options(columns, kind, missing_values(missing), event_weights(events))
    tables = Asked(items, item_features), Asked(users, user_features)
    if isinstance(source, Ratings):
        ratings = _read_again(source, options)
        ratings = replace(ratings, repeats=True) if repeats else ratings
        return with_tables(ratings, *tables) if any(one is not None for pair in tables for one in pair) else ratings
    report = progress or (lambda _doing, _share: None)
    if dataset := named(source):
        try:
            source = dataset.fetch(partial(report, f"Downloading {dataset.name}"))
        except DownloadError as error:
            raise DataError(str(error)) from error
    table, file = as_table(source, Told.of(columns).layout)
    roles = assign(table, columns, kind, bool(options.weights))
    ratings = replace(_read(table, roles, options, partial(report, f"Reading {table.name}")), repeats=repeats)
    if isinstance(source, str | os.PathLike) and source != "-":
        ratings = replace(ratings, name=dataset.name if dataset else Path(source).resolve().name)
    ratings = with_tables(ratings, *tables, file, table, roles.get("item"))
    notes = ratings.read_notes
    notes["unused_columns"] = [name for name in notes["unused_columns"] if name not in notes.get("item_columns", ())]
    notes["format"] += f"; not read: {', '.join(file.passed_over[:8])}" if file and file.passed_over else ""
    notes |= {"terms": TERMS} if dataset else {}
    return ratings


def _read(table: Table, roles: Roles, options: _Options, progress: Progress) -> Ratings:
    told, kind, rows = Told.of(options.columns), options.kind, None
    words = [value for value in options.missing if not is_number(value)]
    if roles:
        kind = kind if "user" in roles else "prices"
        cells, used = gather.long(table, roles, told, kind, words, progress), set(roles.values())
        described = ", ".join(f"{role}={label(table, roles[role])}" for role in ROLES if role in roles)
    else:
        plan = wide_plan(table, told, kind)
        kind = "prices" if plan.prices else kind
        cells, rows, filled = gather.wide(table, plan, told, kind, words, progress)
        used = {*filled, -1 if plan.label is None else plan.label}
        described = f"wide: a {'date' if plan.prices else 'user'} a row, and {len(filled):,} items across"
    size, unused = len(cells.values), [place for place in range(len(table.names)) if place not in used]
    kind = settle(cells, kind, options.missing, options.weights)
    notes = _row_notes(table, cells, rows) | {"columns": described}
    notes["unused_columns"] = [table.names[place] or str(place + 1) for place in unused]
    readers = {
        table.names[at]: partial(gather.other_column, table, at, size) for at in unused if roles and table.names[at]
    }
    timely = [label(table, at) for at in time_columns(table, roles)] if roles and "time" not in roles else []
    events = _events(cells, OtherColumns(readers, timely))
    if timely and "time" not in told.roles:
        notes["time_columns"] = timely
        if kind == "ratings" and events.latest is not None:
            answers = [told.answer(f"the latest by {name}", time=name) for name in timely]
            question = f"{table.name}: some users rated an item twice, and it is not clear which rating counts."
            raise AmbiguousDataError(question, [*answers, told.answer("the last in the file", time=OFF)])
    users, items = Vocabulary(cells.users, "user"), Vocabulary(cells.items, "item")
    notes |= _type_notes(events, options.weights)
    return Ratings(users, items, events, kind, table.name, ordered=table.ordered, read_notes=notes).observed


def _row_notes(table: Table, cells: gather.Cells, rows: Array | None) -> dict[str, Any]:
    """The notes on rows. `rows` has, for a wide table, the row that each cell came from."""
    left_out = Counter(table.skipped)
    notes: dict[str, Any] = {"format": table.form, "rows": table.length}
    if rows is None:
        notes["rows_used"] = table.length - left_out.total() if table.ordered else len(cells.values)
        left_out += cells.left_out
    else:
        notes["rows_used"] = len(np.unique(rows if cells.kept is None else rows[cells.kept]))
        left_out["no cell used"] = table.length - left_out.total() - notes["rows_used"]
        notes["cells_left_out"] = dict(cells.left_out)
    counted = {"empty": cells.left_out["no value"], "zero_counts": cells.left_out["a count of 0"]}
    return notes | {"left_out": dict(+left_out)} | {key: count for key, count in counted.items() if count} | cells.notes


def _read_again(ratings: Ratings, options: _Options) -> Ratings:
    """A data set that is loaded already, as another kind or with some values left out."""
    kind = options.kind or ("counts" if options.weights else ratings.kind)
    if options.columns is None and kind == ratings.kind and not (options.missing or options.weights):
        return ratings
    if options.columns is not None or "prices" in (kind, ratings.kind):
        raise SettingError(f"{ratings.name} is loaded already. To change its columns or its prices, load its source.")
    columns = {
        name: getattr(ratings.events, name) for name in ("users", "items", "values", "times", "types", "baskets")
    }
    columns = {name: column for name, column in columns.items() if column is not None}
    cells = gather.Cells(
        ratings.users.values, ratings.items.values, columns, "", lambda at: (f"event {at + 1}", ""), ratings.name
    )
    settle(cells, kind, [*options.missing, "none"], options.weights)
    events, total = _events(cells, ratings.events.other), len(ratings.events)
    notes = {key: value for key, value in ratings.read_notes.items() if key not in account.NOTES or "columns" in key}
    notes |= {"format": "a loaded data set", "rows": total, "rows_used": len(events), "left_out": dict(cells.left_out)}
    notes |= _type_notes(events, options.weights)
    return replace(ratings, events=events, kind=kind, read_notes=notes).observed_first()


def _events(cells: gather.Cells, other: OtherColumns) -> Events:
    columns: dict[str, Any] = cells.columns | {"values": cells.values.astype(np.float32, copy=False)}
    return Events(**columns, other=other if cells.kept is None or not other else other.take(cells.kept))


def _type_notes(events: Events, weights: dict[str, float]) -> dict[str, Any]:
    if events.types is None:
        return {}
    counts = events.types.value_counts().sort_values(ascending=False, kind="stable").head(50)
    notes = {"event_types": {str(name): int(count) for name, count in counts.items() if count}}
    return notes | ({"event_weights": weights} if weights else {})


def wide_plan(table: Table, told: Told, kind: str | None) -> wide.Plan:
    given = given_roles(table, told)
    return wide.plan(table, told, given.get("user", given.get("time")), kind)


def read_pairs(source: Any) -> tuple[pd.Index, pd.Index]:
    """The user and the item of each row of a table, repeats included."""
    table, _ = as_table(source)
    if "user" not in (roles := assign(table, dict.fromkeys(ROLES[2:]))):
        raise DataError(f"{table.name} needs a row for each pair, with the columns user and item.")
    cells = gather.long(table, roles, Told(), None)
    users, items = cells.columns["users"], cells.columns["items"]
    cells.refuse((users < 0) != (items < 0), "the user or the item is empty. Fill it in, or remove the row.")
    return cells.users.take(users[users >= 0]), cells.items.take(items[users >= 0])


def named(source: Any) -> Dataset | None:
    """A file or folder that is here goes before a download of the same name."""
    if isinstance(source, str) and source in DATASETS and (source == "demo" or not Path(source).exists()):
        return DATASETS[source]
    return None
