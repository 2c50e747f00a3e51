"""The items and users tables of a data set: those that were given, or those that lie beside its events."""

import re
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from factorscope.dataset.features import USER_TAGS, Features
from factorscope.dataset.log import Side
from factorscope.dataset.ratings import Ratings
from factorscope.dataset.vocabulary import Vocabulary
from factorscope.errors import DataError, SettingError, TooLargeError
from factorscope.kernels.arrays import Array
from factorscope.read import convert, names
from factorscope.read.feature_kinds import strings
from factorscope.read.feature_roles import Plan, plan_beside_events, plan_table
from factorscope.read.feature_table import Reading
from factorscope.read.files import File
from factorscope.read.formats import as_table, open_table
from factorscope.read.table import Chunks, Table

_ENOUGH = 0.8  # a table that was only found nearby must know this share of the ids with events
_USERS = re.compile(r".*\.user|users\.(csv|tsv|dat|parquet)(\.gz)?", re.I)
_TAGS = re.compile(r"tags\.(csv|dat)(\.gz)?", re.I)


class Asked(NamedTuple):
    """What `load` was given for one side."""

    table: Any = None  # a path or a DataFrame
    corrections: Any = None  # "column=kind,...", or a mapping


class Described(NamedTuple):
    """A table that is read: row r of `features` describes `ids[r]`."""

    name: str
    ids: pd.Index
    features: Features
    share: float  # of the ids with events that it has
    remarks: list[str]
    plan: Plan


def with_tables(
    ratings: Ratings,
    items: Asked,
    users: Asked,
    file: File | None = None,
    table: Table | None = None,
    item_place: int | None = None,
) -> Ratings:
    """`ratings` with its features, and with notes on how they were read.

    `file` and `table` are where the events came from, and `item_place` is the item's column there.
    """
    ratings, beside = replace(ratings, read_notes=dict(ratings.read_notes)), file
    found: Described | None
    if items.table is not None:
        found, beside = _given(ratings, "item", items)
    else:
        nearby = file.items_beside() if file else []
        corrections = None if nearby else items.corrections
        found = _among_events(ratings, table, item_place, corrections) if table and item_place is not None else None
        if found is None or (nearby and items.corrections):
            found = _found(ratings, "item", nearby, items, "items_table")
    if found:
        ratings = _attached(ratings, "item", found)
        if beside and "imdb" not in found.features.frame:
            ratings = _with_links(ratings, beside)
        if file and USER_TAGS not in (*found.features.frame, *found.plan.left_out):
            ratings = _with_user_tags(ratings, file)
    if users.table is not None:
        ratings = _attached(ratings, "user", _given(ratings, "user", users)[0])
    elif about := _found(ratings, "user", file.beside(_USERS) if file else [], users, "users_table"):
        ratings = _attached(ratings, "user", about)
    for side, asked, features in (("item", items, ratings.item_features), ("user", users, ratings.user_features)):
        if features:
            ratings.read_notes[f"{side}_features"] = features.summary
        elif asked.corrections:
            raise SettingError(f"There is no table whose {side} features could be corrected. Give one with --{side}s.")
    return ratings


def _given(ratings: Ratings, side: Side, asked: Asked) -> tuple[Described, File | None]:
    table, file = as_table(asked.table)
    described = _read(ratings, side, table, asked.corrections, strict=True)
    earlier = getattr(ratings, f"{side}_features")  # a table with its columns may describe new ids alone
    if not described.share and not (earlier and earlier.kinds.keys() & described.features.kinds.keys()):
        column, example = described.plan.names[described.plan.roles["id"]], _vocabulary(ratings, side).values[0]
        raise DataError(
            f"{table.name} has none of the {side}s, such as {example}, in its column {column}. "
            f"Name the column that has their ids, with --{side}-features COLUMN=id."
        )
    if not described.features.kinds:
        raise DataError(f"{table.name} has ids and nothing else. Add a column that describes the {side}s.")
    ratings.read_notes[f"{side}s_table"] = table.name
    return described, file


def _found(ratings: Ratings, side: Side, candidates: list[File], asked: Asked, note: str) -> Described | None:
    """The first of some tables nearby that is about these ids. Nobody asked for it, so it cannot fail a load."""
    for file in candidates:
        try:
            described = _read(ratings, side, open_table(file), asked.corrections, strict=False)
        except (DataError, TooLargeError) as error:
            if asked.corrections:
                raise
            ratings.read_notes[note] = f"not used: {error}"
            continue
        if described.share >= _ENOUGH and described.features.kinds:
            ratings.read_notes[note] = file.name
            return described
        lack = f"only {described.share:.0%} of the {side}s. --{side}s insists on it" if described.features.kinds else ""
        ratings.read_notes[note] = f"{file.name} not used: it has {lack or 'ids and nothing else'}."
    return None


def _read(ratings: Ratings, side: Side, table: Table, corrections: Any, strict: bool) -> Described:
    known = _vocabulary(ratings, side)
    plan = plan_table(table, known, corrections)
    chunks = _chunks(table, plan)
    with convert.naming_rows(table):
        places, ids = convert.ids(chunks[plan.roles["id"]], table.typed and known.values.dtype == "str")
    codes = np.append(known.find(ids), -1)[places]  # an empty id, -1, picks the -1 at the end
    rows = _last_rows(places, len(ids))
    reading = Reading(table, plan, ratings, side, strict, codes, rows)
    features, remarks = reading.read(chunks), reading.remarks
    if unnamed := int((places < 0).sum()):
        remarks.append(f"rows with no id are left out: {unnamed:,}")
    if (repeated := np.bincount(places[places >= 0], minlength=len(ids)) > 1).any():
        remarks.append(f"repeated ids keep their last row: {repeated.sum():,}, such as {ids[repeated.argmax()]}")
    has_events = np.append(getattr(ratings, f"{side}_events"), 0)[codes[rows]] > 0
    total = ratings.shape[side == "item"]
    if lacking := total - int(has_events.sum()):
        remarks.append(f"{side}s with events and no row: {lacking:,} of {total:,}")
    # A price table has no new assets to rank, and a row that holds only an id describes nothing.
    new = ~has_events & features.frame.notna().any(axis=1).to_numpy()[rows] & (ratings.kind != "prices")
    if ids.dtype == "str" != known.values.dtype and (footer := new & ids.str.lower().isin(names.TOTALS)).any():
        remarks.append(f"the row {ids[footer.argmax()]} is left out")
        new &= ~footer
    kept = has_events | new
    if new.any():
        remarks.append(f"ids that match no events are new {side}s: {new.sum():,}, such as {ids[new.argmax()]}")
    if (ids := ids[kept]).dtype == "str" != known.values.dtype:
        if ids.str.fullmatch(r"0|-?[1-9]\d{0,17}").all():
            ids = ids.astype(np.int64)
        elif new.any():
            remarks.append("not all of them are whole numbers, so every id is now text")
    return Described(table.name, ids, features.take(rows[kept]), has_events.sum() / total, remarks, plan)


def _among_events(ratings: Ratings, table: Table, item_place: int, corrections: Any) -> Described | None:
    """Titles and genres from the events' own table. A column that varies within an item is about the event."""
    plan = plan_beside_events(table, item_place, corrections)
    if len(plan.names) == 1:
        return None
    chunks = _chunks(table, plan)
    with convert.naming_rows(table):
        places, ids = convert.ids(chunks.pop(item_place), table.typed)
    codes, of_items = ratings.items.find(ids), {}
    for place, column in chunks.items():
        values, distinct = convert.texts(column)
        filled = np.where(np.asarray(distinct != "")[values], places, -1)
        last = np.append(values, len(distinct))[_last_rows(filled, len(ids))]
        repeats = np.count_nonzero(filled >= 0) - np.count_nonzero(last < len(distinct))
        if np.count_nonzero((values != last[filled]) & (filled >= 0)) <= 0.2 * repeats:
            of_items[place] = [pa.array(np.append(distinct.to_numpy(object), "")[last[codes >= 0]], pa.string())]
        elif plan.asked.get(place, "unused") != "unused":
            raise DataError(f"{plan.names[place]} differs between the events of one item, so it is no item feature.")
    plan = plan.only({*of_items, item_place})
    reading = Reading(table, plan, ratings, "item", strict=False, codes=codes[codes >= 0], rows=slice(None))
    features = reading.read(of_items)
    if not (features.title or features.group or plan.asked):
        return None
    ratings.read_notes["item_columns"] = [table.names[place] for place in of_items]
    return Described(table.name, ids[codes >= 0], features, 1.0, reading.remarks, plan)


def _attached(ratings: Ratings, side: Side, described: Described) -> Ratings:
    if described.remarks:
        ratings.read_notes[f"{side}_remarks"] = "; ".join(described.remarks)
    return ratings.with_features(side, described.ids, described.features)


def _with_links(ratings: Ratings, file: File) -> Ratings:
    links = _found(ratings, "item", file.links_beside(), Asked(), "links_table")
    if links is None or "imdb" not in links.features.frame:
        return ratings
    known = np.flatnonzero(ratings.items.find(links.ids) >= 0)
    numbers = Features(links.features.frame[["imdb"]], {"imdb": "unused"}).take(known)
    return ratings.with_features("item", links.ids[known], numbers)


def _with_user_tags(ratings: Ratings, file: File) -> Ratings:
    """MovieLens's tags: a row for each user, film, tag and time."""
    for nearby in file.beside(_TAGS):
        try:
            table = open_table(nearby)
            if len(table.names) != 4 or (table.headed and names.plain(table.names[2]) != "tag"):
                continue
            users, items, tags, times = table.read(range(4))
            with convert.naming_rows(table):
                ids = {"user": convert.ids(users, table.typed), "item": convert.ids(items, table.typed)}
                frame = pd.DataFrame({"tag": strings(tags).str.lower(), "time": convert.times(times)})
        except (DataError, TooLargeError) as error:
            ratings.read_notes["tags_table"] = f"not used: {error}"
            continue
        frame = frame.assign(**{name: pd.Categorical.from_codes(*column) for name, column in ids.items()}).dropna()
        assert ratings.item_features
        ratings.read_notes["tags_table"] = nearby.name
        return replace(ratings, item_features=replace(ratings.item_features, user_tags=frame)).with_own_tags()
    return ratings


def _vocabulary(ratings: Ratings, side: Side) -> Vocabulary:
    return ratings.items if side == "item" else ratings.users


def _chunks(table: Table, plan: Plan) -> dict[int, Chunks]:
    columns = table.read(list(plan.names))
    if plan.first_row:
        columns = [[first.slice(1), *rest] for first, *rest in columns]
    return dict(zip(plan.names, columns, strict=True))


def _last_rows(places: Array, size: int) -> Array:
    """For each of `size` places, the last row that has it, or -1."""
    rows = np.full(size + 1, -1)
    rows[places] = np.arange(len(places))
    return rows[:-1]
