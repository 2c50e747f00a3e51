"""A data set in an archive: its vocabularies and features, and its events with their times and order."""

from typing import Any, cast

import pandas as pd

from factorscope.compute.csr import CSR
from factorscope.dataset.events import Events
from factorscope.dataset.features import FeatureKind, Features
from factorscope.dataset.log import Kind
from factorscope.dataset.ratings import Ratings
from factorscope.dataset.scale import Scale
from factorscope.dataset.splits import SplitBy, SplitRule
from factorscope.dataset.vocabulary import Vocabulary
from factorscope.store.manifest import StoredData, StoredEvents, StoredMatrix, StoredRule, StoredScale, StoredTable
from factorscope.store.members import Reader, Writer

_SCALE = {
    "low": "lowest",
    "high": "highest",
    "step": "step",
    "floor": "zero_stars",
    "liked": "liked_from",
    "mean": "mean",
    "spread": "deviation",
}
_COUNTS = {"user_events": "events_by_user", "item_events": "events_by_item", "item_counts": "users_by_item"}


def write(writer: Writer, name: str, data: Ratings, beside: tuple[Ratings, StoredData] | None = None) -> StoredData:
    """`beside` is a data set that was written already, whose tables serve this one too if they are shared."""
    if beside and beside[0].users is data.users and beside[0].items is data.items:
        users, items = beside[1].users, beside[1].items
    else:
        users = _write_table(writer, f"{name}/users", data.users, data.user_features)
        items = _write_table(writer, f"{name}/items", data.items, data.item_features)
    scale = {stored: getattr(data.scale, field) for field, stored in _SCALE.items()} if len(data.events) else None
    rule, events = data.split_rule, _write_events(writer, f"{name}/events", data.events)
    parts: dict[str, Any] = {
        "indptr": data.by_user.indptr,
        "items": data.by_user.indices,
        "values": data.by_user.values,
    }
    matrix = StoredMatrix(**{part: writer.array(f"{name}/matrix/{part}", array) for part, array in parts.items()})
    counts = {stored: writer.array(f"{name}/{stored}", getattr(data, field)) for field, stored in _COUNTS.items()}
    return StoredData(
        data.name, data.kind, users, items, matrix, events, counts,
        scale=StoredScale(**scale) if scale else None, repeats=bool(data.repeats), ordered=bool(data.ordered),
        filters=list(data.filters),
        split=StoredRule(rule.by, float(rule.test), int(rule.seed), rule.at) if rule else None,
    )  # fmt: skip


def read(reader: Reader, stored: StoredData, tables_of: Ratings | None = None) -> Ratings:
    """`tables_of` is a data set that was read from the same tables."""
    if tables_of is None:
        (users, user_features), (items, item_features) = (
            _read_table(reader, table, noun) for table, noun in ((stored.users, "user"), (stored.items, "item"))
        )
    else:
        users, user_features = tables_of.users, tables_of.user_features
        items, item_features = tables_of.items, tables_of.item_features
    matrix = CSR(*map(reader.array, (stored.matrix.indptr, stored.matrix.items, stored.matrix.values)))
    inside = reader.mapped or not len(matrix.indices) or 0 <= matrix.indices.min() <= matrix.indices.max() < len(items)
    if not inside or len(matrix.indptr) != len(users) + 1 or matrix.indptr[-1] != len(matrix.indices):
        raise ValueError("its events do not match its ids")
    if stored.events is None:
        events = Events(matrix.rows, matrix.indices, matrix.values).known_distinct()
    else:
        events = _read_events(reader, stored.events)
    split = stored.split
    rule = SplitRule(cast(SplitBy, split.by), split.test, split.seed, split.at) if split else None
    data = Ratings(
        users, items, events, cast(Kind, stored.kind), stored.name,
        user_features, item_features, stored.repeats, stored.ordered, filters=tuple(stored.filters), split_rule=rule,
    )  # fmt: skip
    # These fill cached properties. The scale is the one that the model was trained with, and the rest saves time.
    vars(data).update(by_user=matrix, user_counts=matrix.counts)
    vars(data).update({field: reader.array(stored.counts[name]) for field, name in _COUNTS.items() if stored.counts})
    if stored.scale:
        vars(data)["scale"] = Scale(**{field: getattr(stored.scale, name) for field, name in _SCALE.items()})
    return data


def _write_table(writer: Writer, name: str, ids: Vocabulary, features: Features | None) -> StoredTable:
    if features is None:
        return StoredTable(writer.table(name, [("id", ids.values)]))
    file = writer.table(name, [("id", ids.values), *features.frame.items()])
    return StoredTable(file, dict(features.kinds), features.title, features.group)


def _read_table(reader: Reader, stored: StoredTable, noun: str) -> tuple[Vocabulary, Features | None]:
    ids, frame = reader.table(stored.file)
    if stored.kinds is None or not len(frame.columns):
        return Vocabulary(ids, noun), None
    kinds = {name: cast(FeatureKind, stored.kinds[name]) for name in frame}
    title, group = (name if name in frame else None for name in (stored.title, stored.group))
    return Vocabulary(ids, noun), Features(frame, kinds, title, group)


def _write_events(writer: Writer, name: str, events: Events) -> StoredEvents:
    types = events.types
    columns = {part: getattr(events, part) for part in ("users", "items", "values", "times", "baskets")}
    columns["types"] = None if types is None else types.codes
    return StoredEvents(
        **{part: writer.array(f"{name}/{part}", column) for part, column in columns.items() if column is not None},
        type_names=[] if types is None else types.categories.astype("str").tolist(),
        distinct=events.latest is None,
    )


def _read_events(reader: Reader, stored: StoredEvents) -> Events:
    users, items, values = map(reader.array, (stored.users, stored.items, stored.values))
    times, types, baskets = (
        reader.array(name) if name else None for name in (stored.times, stored.types, stored.baskets)
    )
    categories = None if types is None else pd.Categorical.from_codes(types, stored.type_names, validate=False)
    events = Events(users, items, values, times, categories, baskets)
    return events.known_distinct() if stored.distinct else events
