"""Shuffling the pieces of a log into blocks of users, splitting those, and building the training matrix both ways.

Codes are those of a single machine: ids in sorted order and, in the matrix, only those with training events. A block
is a range of codes, and blocks hold about equal numbers of events.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from factorscope.compute.csr import CSR, indptr_of, tally
from factorscope.compute.pool import Pool
from factorscope.dataset import splits
from factorscope.dataset.events import Events
from factorscope.dataset.ratings import Ratings
from factorscope.dataset.scale import Scale
from factorscope.dataset.splits import SplitRule
from factorscope.errors import SettingError
from factorscope.experiments.batch.source import Log, block_size
from factorscope.experiments.batch.workspace import Scratch, Workspace, in_task_order
from factorscope.kernels.arrays import Array, Codes, Floats, evenly

_COLUMNS = {"users": np.int32, "items": np.int32, "values": np.float32, "times": np.int64}
_ROW_COST = 4  # in events; it also bounds the vectors of a block whose rows are short
_SCALE_SAMPLE = 2_000  # values from each block


class Axis(NamedTuple):
    """The users or the items of the training matrix."""

    name: str
    codes: Array  # of each row, in the log's vocabulary
    counts: Array  # the entries of each row
    blocks: list[slice]  # of rows


@dataclass(frozen=True)
class Matrix:
    """The training matrix. Block b of an axis is a CSR in the file `{axis.name}-{b}`."""

    users: Axis
    items: Axis
    header: Ratings  # the log's, with the scale of the whole matrix
    sample: Ratings  # all training events of evenly spaced users, with that scale too
    rule: SplitRule | None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.users.codes), len(self.items.codes)


class _Shuffled(NamedTuple):
    """A file of events in the order of their blocks."""

    name: str
    dtype: Any
    offsets: Array  # where the events of each block start


class _Slice(NamedTuple):
    """The events of one block in one such file."""

    name: str
    dtype: Any
    start: int
    stop: int


class _Block(NamedTuple):
    number: int
    codes: slice
    slices: list[_Slice]


class _Trained(NamedTuple):
    """What the client needs to know of a block's training events."""

    user_counts: Array
    values: Floats  # a sample, with the lowest and the highest
    mean: float
    variance: float
    sample: Events
    held_out: int


def partition(work: Workspace, log: Log, rule: SplitRule | None) -> Matrix:
    """Write the training matrix and, for each block of users, its held-out events in `test-{b}`."""
    work.progress("Grouping the events by user", None)
    size = block_size(log.size)
    user_blocks = _blocks(log.user_events, size)
    shuffled = in_task_order(work.spread(partial(_shuffle_pieces, user_blocks), log.pieces))
    work.scratch.delete("piece-")
    tasks = _by_block(user_blocks, shuffled)
    stride = -(-log.size // size)  # so that a sample of the users is about one block
    if rule and rule.by == "time" and rule.at is None:  # all blocks must cut at one moment
        sampled = _joined(work.map(partial(_sample_block, stride), tasks))
        rule = replace(rule, at=splits.cut_moments(sampled, [rule.test], log.header.repeats)[0])

    work.progress("Building the training matrix", None)
    shares = work.spread(partial(_split_blocks, log.header, rule, stride, len(log.items)), tasks)
    work.scratch.delete("by-user-")
    blocks = in_task_order([blocks for blocks, _ in shares])
    user_counts = np.concatenate([one.user_counts for one in blocks])
    item_counts = np.sum([counts for _, counts in shares], axis=0)
    users, items = np.flatnonzero(user_counts), np.flatnonzero(item_counts)
    if not any(len(one.sample) for one in blocks):
        raise SettingError("Too few events are left to train on. Cut at a later date.")
    if rule and not any(one.held_out for one in blocks):
        raise SettingError(f"No event is held out {rule.describe()}. Hold out more, or give no split.")
    user_rows = [slice(*np.searchsorted(users, [block.start, block.stop]).tolist()) for block in user_blocks]
    item_rows = _blocks(item_counts[items], size)
    user_axis = Axis("users", users, user_counts[users], user_rows)
    item_axis = Axis("items", items, item_counts[items], item_rows)
    work.scratch.save("axis-users", user_axis)
    work.scratch.save("axis-items", item_axis)
    shuffled = in_task_order(work.spread(_write_user_blocks, range(len(user_rows))))
    work.scratch.delete("train-")
    work.map(_write_item_block, _by_block(item_rows, shuffled))
    work.scratch.delete("by-item-")

    events = _joined([one.sample for one in blocks])
    sample = replace(log.header, users=log.users, items=log.items, events=events, split_rule=rule).observed
    header = replace(log.header, split_rule=rule)
    vars(sample)["scale"] = vars(header)["scale"] = _scale(blocks)
    return Matrix(user_axis, item_axis, header, sample, rule)


def _blocks(counts: Array, size: int) -> list[slice]:
    """Ranges of rows with about `size` events each. A row is never cut."""
    cost = indptr_of(counts + _ROW_COST)
    cuts = np.searchsorted(cost, np.linspace(0, cost[-1], -(-int(counts.sum()) // size) + 1))
    return [slice(*pair) for pair in pairwise(np.unique(cuts).tolist())]


def _shuffle(scratch: Scratch, name: str, events: Events, block_of: Array, blocks: int) -> _Shuffled:
    """Write `events` in the order of their blocks, and otherwise in the order that they have."""
    columns = {column: values for column in _COLUMNS if (values := getattr(events, column)) is not None}
    records = np.empty(len(events), [(column, _COLUMNS[column]) for column in columns])
    order = np.argsort(block_of, kind="stable")
    for column, values in columns.items():
        records[column] = values[order]
    with scratch.writing(name) as file:
        file.write(records.data)
    return _Shuffled(name, records.dtype, indptr_of(np.bincount(block_of, minlength=blocks)))


def _block_of_each_row(blocks: list[slice]) -> Array:
    """As 16-bit numbers, which numpy sorts by radix."""
    return np.repeat(np.arange(len(blocks), dtype=np.uint16), [block.stop - block.start for block in blocks])


def _by_block(blocks: list[slice], files: list[_Shuffled]) -> list[_Block]:
    slices = ([_Slice(name, dtype, *pair) for pair in pairwise(offsets.tolist())] for name, dtype, offsets in files)
    return [_Block(number, blocks[number], list(own)) for number, own in enumerate(zip(*slices, strict=True))]


def _gather(scratch: Scratch, slices: list[_Slice]) -> Events:
    records: list[Any] = [
        np.fromfile(scratch.folder / name, dtype, stop - start, offset=start * dtype.itemsize)
        for name, dtype, start, stop in slices
    ]
    return _joined([Events(**{column: one[column] for column in one.dtype.names}) for one in records])


def _joined(parts: list[Events]) -> Events:
    present = [column for column in _COLUMNS if getattr(parts[0], column) is not None]
    columns: dict[str, Any] = {name: np.concatenate([getattr(part, name) for part in parts]) for name in present}
    return Events(**columns)


def _shuffle_pieces(blocks: list[slice], scratch: Scratch, pieces: Sequence[str], _pool: Pool) -> list[_Shuffled]:
    (users, items), block_of = scratch.load("vocabularies"), _block_of_each_row(blocks)

    def shuffle(name: str) -> _Shuffled:
        piece = scratch.load(name)
        events = piece.events.recoded(users.find(piece.users), items.find(piece.items))
        return _shuffle(scratch, f"by-user-{name}", events, block_of[events.users], len(blocks))

    return [shuffle(name) for name in pieces]


def _sample_block(stride: int, scratch: Scratch, task: _Block) -> Events:
    events = _gather(scratch, task.slices)
    return events.take(events.users % stride == 0)


def _split_blocks(
    header: Ratings, rule: SplitRule | None, stride: int, items: int,
    scratch: Scratch, tasks: Sequence[_Block], _pool: Pool,
) -> tuple[list[_Trained], Array]:  # fmt: skip
    """Also returns the number of users of each item, in these blocks."""
    results, item_counts = [], np.zeros(items, np.int64)
    for block, users, slices in tasks:
        train, test = _split(_gather(scratch, slices), rule and replace(rule, seed=rule.seed + block), header.repeats)
        cells = train.merged(add=header.kind == "counts")
        scratch.save(f"train-{block}", replace(cells, times=None))
        scratch.save(f"test-{block}", test)
        item_counts += tally(cells.items, items)
        counts = tally(cells.users - np.int32(users.start), users.stop - users.start)
        sample = train.take(train.users % stride == 0)
        results.append(_Trained(counts, *_summary(cells.values), sample, len(test)))
    return results, item_counts


def _summary(values: Floats) -> tuple[Floats, float, float]:
    if not len(values):
        return values, 0.0, 0.0
    sample = np.append(values[evenly(len(values), _SCALE_SAMPLE)], [values.min(), values.max()])
    return sample, float(values.mean(dtype=np.float64)), float(values.var(dtype=np.float64))


def _split(events: Events, rule: SplitRule | None, repeats: bool) -> tuple[Events, Events]:
    nothing = events.take(slice(0))
    if rule is None:
        return events, nothing
    if rule.at is not None and events.times is not None and not events.times.min() < rule.at <= events.times.max():
        return (events, nothing) if events.times.max() < rule.at else (nothing, events)
    train, test, _ = splits.split_masks(events, rule, repeats)
    return events.take(train), events.take(test)


def _scale(blocks: list[_Trained]) -> Scale:
    """The levels come from a sample, and the mean and the spread from every value."""
    sizes, means = [one.user_counts.sum() for one in blocks], np.array([one.mean for one in blocks])
    mean = float(np.average(means, weights=sizes))
    variance = np.average([one.variance for one in blocks] + (means - mean) ** 2, weights=sizes)
    scale = Scale.of(np.concatenate([one.values for one in blocks]))
    return replace(scale, mean=mean, spread=float(np.sqrt(variance)) if scale.low < scale.high else scale.spread)


def _rows_of_codes(axis: Axis) -> Codes:
    """For each code up to the highest with training events, its row of the matrix or -1."""
    rows = np.full(axis.codes[-1] + 1, -1, np.int32)
    rows[axis.codes] = np.arange(len(axis.codes))
    return rows


def _write_user_blocks(scratch: Scratch, blocks: Sequence[int], pool: Pool) -> list[_Shuffled]:
    """Also shuffles their entries by block of items."""
    users, items = scratch.load("axis-users"), scratch.load("axis-items")
    user_rows, item_rows, block_of = _rows_of_codes(users), _rows_of_codes(items), _block_of_each_row(items.blocks)

    def write(block: int) -> _Shuffled:
        cells, rows = scratch.load(f"train-{block}").recoded(user_rows, item_rows), users.blocks[block]
        matrix = CSR.group(cells.users - np.int32(rows.start), cells.items, cells.values, users.counts[rows])
        scratch.save(f"users-{block}", matrix)
        cells = Events(matrix.rows + np.int32(rows.start), matrix.indices, matrix.values)
        return _shuffle(scratch, f"by-item-{block}", cells, block_of[cells.items], len(items.blocks))

    return pool.map(write, blocks)


def _write_item_block(scratch: Scratch, task: _Block) -> None:
    block, rows, slices = task
    cells = _gather(scratch, slices)
    items = cells.items - np.int32(rows.start)
    scratch.save(f"items-{block}", CSR.group(items, cells.users, cells.values, tally(items, rows.stop - rows.start)))
