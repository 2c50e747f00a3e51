"""Reading a Parquet source on the workers, in pieces that are each read as `fs.load` reads a table."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import dataset, parquet

from factorscope.compute.pool import Pool
from factorscope.dataset.events import Events
from factorscope.dataset.ratings import Ratings
from factorscope.dataset.vocabulary import Vocabulary
from factorscope.errors import DataError
from factorscope.experiments.batch.workspace import Scratch, Workspace, in_task_order
from factorscope.kernels.arrays import Array, evenly
from factorscope.read import convert
from factorscope.read.columns import assign
from factorscope.read.formats import as_table
from factorscope.read.loading import load
from factorscope.read.options import ROLES, missing_values

Source = str | PathLike[str] | Iterable[str | PathLike[str]]

SMALLEST_BLOCK = 500_000  # events
_MOST_BLOCKS = 500  # a shuffle reads a slice for every pair of blocks, so past this the blocks grow instead
_BATCH_ROWS = 65_536
_SAMPLED_GROUPS = 8
_HEADER_EVENTS = 100


class RowGroup(NamedTuple):
    path: str
    number: int
    first_row: int  # in its file
    rows: int


class Piece(NamedTuple):
    """Consecutive events of the source, in codes of their own."""

    users: pd.Index
    items: pd.Index
    events: Events


@dataclass(frozen=True)
class Log:
    """A source that has been read into the scratch folder."""

    header: Ratings  # a few events, for their kind and how they were read
    users: Vocabulary
    items: Vocabulary
    user_events: Array
    pieces: list[str]  # the names of their files, in the order of the source

    @property
    def size(self) -> int:
        return int(self.user_events.sum())


def block_size(events: int) -> int:
    """The events that a worker handles at once. It depends on the data alone, and so does the result."""
    return max(SMALLEST_BLOCK, -(-events // _MOST_BLOCKS))


def row_groups(source: Source) -> list[RowGroup]:
    """The row groups of Parquet files, or of the files in folders, from their footers alone."""
    groups = []
    for given in [source] if isinstance(source, str | PathLike) else source:
        if not (path := Path(given).expanduser().absolute()).exists():
            raise DataError(f"There is no file or folder {given}. A batch job reads Parquet files, or folders of them.")
        for file in sorted(dataset.dataset(path, pa.schema([])).files):
            try:
                footer, first_row = parquet.read_metadata(file), 0
            except (pa.ArrowException, OSError) as error:
                raise DataError(f"{file} cannot be read as Parquet ({error}). A batch job reads only that.") from error
            for number in range(footer.num_row_groups):
                if rows := footer.row_group(number).num_rows:
                    groups.append(RowGroup(file, number, first_row, rows))
                    first_row += rows
    if not groups:
        raise DataError(f"{source} has no rows. A batch job reads Parquet files with a row for each event.")
    return groups


def inspect(
    work: Workspace, groups: list[RowGroup], reading: Mapping[str, Any]
) -> tuple[Ratings, dict[str, str | None]]:
    """A few events, which show the kind of the data, and the column of each role. `reading` is for `fs.load`."""
    work.progress("Reading the source", None)
    is_small = sum(group.rows for group in groups) <= _BATCH_ROWS
    sampled = groups if is_small else [groups[index] for index in evenly(len(groups), _SAMPLED_GROUPS)]
    header, columns = work.map(partial(_inspect, reading), [sampled])[0]
    if header.kind == "prices":
        raise DataError("A batch job makes lists, which mean nothing for prices. Use `factorscope train`.")
    return header, columns


def read(work: Workspace, groups: list[RowGroup], header: Ratings, reading: Mapping[str, Any]) -> Log:
    """Read the source into pieces. `reading` must name the kind and the columns, so that all pieces agree."""
    total = sum(group.rows for group in groups)
    parts = list(enumerate(_packed(groups, lambda group: group.rows, total, block_size(total))))
    shares = work.spread(partial(_read_parts, reading, block_size(total)), parts)
    user_events, item_events = (_summed([share[side] for share in shares]) for side in (1, 2))
    users, items = Vocabulary(user_events.index, "user"), Vocabulary(item_events.index, "item")
    work.scratch.save("vocabularies", (users, items))
    pieces = [name for names in in_task_order([share[0] for share in shares]) for name in names]
    return Log(header, users, items, user_events.to_numpy(), pieces)


def _packed[Item](items: Iterable[Item], rows_of: Callable[[Item], int], total: int, size: int) -> Iterator[list[Item]]:
    """Consecutive items in lists of about `size` rows, with no small list at the end."""
    pack, rows = [], 0
    for item in items:
        pack.append(item)
        rows, total = rows + rows_of(item), total - rows_of(item)
        if not total or (rows >= size and total >= size / 2):
            yield pack
            pack, rows = [], 0


def _batches(group: RowGroup, columns: list[str] | None = None) -> Iterator[tuple[RowGroup, Any]]:
    """A row group as a stream of small tables, each with its own place in the file."""
    try:
        with parquet.ParquetFile(group.path, buffer_size=2**20, pre_buffer=False) as file:
            if missing := set(columns or ()) - set(file.schema_arrow.names):
                raise DataError(f"{group.path} has no column {min(missing)!r}. Give all files the same columns.")
            for batch in file.iter_batches(_BATCH_ROWS, [group.number], columns, use_threads=False):
                yield group, pa.table(batch).replace_schema_metadata()
                group = group._replace(first_row=group.first_row + len(batch))
    except (pa.ArrowException, OSError) as error:
        advice = "Check that it is whole, and that every worker has it under this path."
        raise DataError(f"A worker cannot read {group.path} ({error}). {advice}") from error


def _load(batches: list[tuple[RowGroup, Any]], reading: Mapping[str, Any]) -> tuple[Ratings, pd.DataFrame]:
    try:
        table = pa.concat_tables([table for _, table in batches], promote_options="permissive")
        frame = table.to_pandas(integer_object_nulls=True)  # as floats, long ids beside a null would lose digits
        return load(frame, **reading), frame
    except (DataError, pa.ArrowException) as error:
        first = batches[0][0]
        raise DataError(f"Reading on from row {first.first_row + 1:,} of {first.path}: {error}") from error


def _inspect(reading: Mapping[str, Any], _: Scratch, groups: list[RowGroup]) -> tuple[Ratings, dict[str, str | None]]:
    """The kind of the data and the role of each column, from the first rows of some row groups."""
    sample, frame = _load([next(_batches(group)) for group in groups], reading)
    table = as_table(frame)[0]
    if not (roles := assign(table, reading.get("columns"), sample.kind, bool(reading.get("events")))):
        raise DataError("A batch job needs a row for each event, and this is a wide table. Name its --columns.")
    names = {role: str(frame.columns[roles[role]]) if role in roles else None for role in ROLES}
    few = sample.take(evenly(len(sample.events), _HEADER_EVENTS))
    header = replace(few, user_features=None, item_features=None).observed
    return header, names


def _read_parts(
    reading: Mapping[str, Any], size: int, scratch: Scratch, parts: Sequence[tuple[int, list[RowGroup]]], _: Pool
) -> tuple[list[list[str]], pd.Series, pd.Series]:
    """Returns the names of each part's pieces, and the number of events of each user and item in all of them."""
    columns = [name for name in reading["columns"].values() if name]
    # The sample has raised any question about the values. A piece is too narrow a view to raise one of its own.
    reading = {**reading, "missing": [*missing_values(reading.get("missing")), "none"]}
    names: list[list[str]] = []
    user_events: list[pd.Series] = []
    item_events: list[pd.Series] = []
    for part, groups in parts:
        names.append([])
        batches = (batch for group in groups for batch in _batches(group, columns))
        for pack in _packed(batches, lambda batch: len(batch[1]), sum(group.rows for group in groups), size):
            log = _load(pack, reading)[0].observed
            events = Events(log.events.users, log.events.items, log.events.values, log.events.times)
            names[-1].append(f"piece-{part}-{len(names[-1])}")
            scratch.save(names[-1][-1], Piece(log.users.values, log.items.values, events))
            _add(user_events, pd.Series(log.user_events, log.users.values))
            _add(item_events, pd.Series(log.item_events, log.items.values))
    return names, _summed(user_events), _summed(item_events)


def _add(counts: list[pd.Series], more: pd.Series) -> None:
    """Summing only once the new entries outnumber the old keeps both time and memory linear."""
    counts.append(more)
    if sum(map(len, counts)) > 2 * len(counts[0]):
        counts[:] = [_summed(counts)]


def _summed(counts: list[pd.Series]) -> pd.Series:
    """Counts by id, added up, with the ids in the order that `fs.load` gives them."""
    are_numbers = all(one.index.dtype == np.int64 for one in counts)
    ids = pa.chunked_array([pa.array(one.index if are_numbers else one.index.astype("str")) for one in counts])
    codes, distinct = convert.ids(ids.chunks, typed=True)
    return pd.Series(np.bincount(codes, np.concatenate(counts)).astype(np.int64), distinct)
