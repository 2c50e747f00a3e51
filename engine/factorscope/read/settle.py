"""From cells as they were written to `Ratings`: their kind, empty cells, repeats, and prices as returns."""

import numpy as np
import pandas as pd

from factorscope.compute.pool import Pool, chunks
from factorscope.dataset.ratings import Kind, Ratings
from factorscope.dataset.vocabulary import Vocabulary
from factorscope.errors import DataError
from factorscope.kernels.arrays import Array
from factorscope.read import names
from factorscope.read.convert import NO_TIME
from factorscope.read.gather import Cells

_FEW_ROWS = 500_000  # so few are checked for repeats far sooner than numba is imported


def settle(cells: Cells, name: str, kind: Kind | None) -> Ratings:
    _leave_out(cells, np.isnan(cells.values), "empty")
    if cells.times is not None:
        cells.refuse(cells.times == NO_TIME, "the time is empty. Fill it in, or name the columns without it.")
    if kind == "ratings" and cells.value_name is None:
        raise DataError(f"{name} has no column of ratings. Name one with --columns, or read it as counts.")
    kind = kind or (_recognise(cells) if len(cells.values) else "ratings")
    if kind == "counts":
        cells.refuse(cells.values < 0, "a count is below 0. Remove it, or use --kind ratings.")
        _leave_out(cells, cells.values == 0, "zero_counts")
    if kind == "prices":
        _number_dates(cells, name)
    superseded = _merge_repeats(cells, kind)
    if kind == "prices":
        _to_returns(cells)
    if len(cells.values) < 2:
        found = "only a single row" if len(cells.values) else "no row"
        raise DataError(f"{name} has {found} with a value. There is nothing to learn from that: add more {kind}.")
    users, items = Vocabulary(cells.users, "user"), Vocabulary(cells.items, "item")
    values = cells.values.astype(np.float32, copy=False)
    ratings = Ratings(
        users, items, cells.user_codes, cells.item_codes, values, cells.times, kind,
        name=name, notes=cells.notes, superseded=superseded,
    )  # fmt: skip
    return ratings.take(slice(None)) if cells.idle_ids else ratings


def _leave_out(cells: Cells, rows: Array, note: str) -> None:
    if count := int(np.count_nonzero(rows)):
        cells.notes[note] = count
        cells.keep(~rows)


def _recognise(cells: Cells) -> Kind:
    values = cells.values
    if cells.value_name is None or cells.value_name in names.COUNTS:
        return "counts"
    sample = values[:: len(values) // 50_000 + 1]
    levels = np.unique(np.append(sample, [values.min(), values.max()]))
    if _look_counted(sample, levels, called_stars=cells.value_name in names.STARS):
        return "counts"
    if 4 < len(levels) <= 30 and len(values) > 20:
        _refuse_stray(cells, levels)
    return "ratings"


def _look_counted(sample: Array, levels: Array, called_stars: bool) -> bool:
    """Counts pile up at the bottom and trail far off; ratings stay within a scale."""
    low, high = levels[0], levels[-1]
    if low == high == 1:
        return True
    if low < 0 or not (positive := sample[sample > 0]).size:
        return False
    median = np.median(positive)  # many scales have a crowded 0 for "seen, not rated"
    varied = len(levels) > (20 if called_stars else min(20, len(sample) / 2))
    long_tail = varied and high > max(100, 20 * median)
    mostly_ones = not called_stars and high > 10 and median <= 2 and (positive == 1).mean() > 0.4
    return bool(long_tail or (mostly_ones and (levels % 1 == 0).all()))


def _refuse_stray(cells: Cells, levels: Array) -> None:
    """A slip of the finger, or 99 for "not rated", would stretch the whole scale. Any scale may start at 0 or 1."""
    for stray, rest in ((levels[-1], levels[:-1]), (levels[0], levels[1:])):
        if stray not in (0, 1) and np.abs(rest - stray).min() > 3 * np.ptp(rest):
            cause = f"{stray:g} is far off the other ratings, {rest[0]:g} to {rest[-1]:g}. Mend it, or give --kind."
            cells.refuse(cells.values == stray, cause)


def _merge_repeats(cells: Cells, kind: Kind) -> Ratings | None:
    """Of a repeated user and item, keep the latest row, for counts with the sum. Returns the others, if dated."""
    few = len(cells.values) < _FEW_ROWS
    if few and pd.Index(cells.user_codes.astype(np.int64) * len(cells.items) + cells.item_codes).is_unique:
        return None
    add, dated = kind == "counts", cells.times is not None and kind != "prices"
    written = cells.values.copy() if add and dated else cells.values  # counts are added up in place
    rows, old = _superseded(cells, add), None
    if dated and rows.any():
        ids = Vocabulary(cells.users, "user"), Vocabulary(cells.items, "item")
        old = Ratings(*ids, cells.user_codes, cells.item_codes, written, cells.times, kind).take(rows)
    _leave_out(cells, rows, "repeats")
    return old


def _superseded(cells: Cells, add: bool) -> Array:
    from factorscope.kernels.repeats import sort_by_user, superseded

    by_user = np.empty((size := len(cells.values), 2), np.uint32)
    given = cells.user_codes, cells.item_codes, len(cells.users), by_user
    with Pool() as pool:
        starts = pool.map(lambda half: sort_by_user(half.start, half.stop, *given), chunks(size, size // 2 + 1))
    times = np.empty(0, np.int64) if cells.times is None else cells.times
    counts = cells.values if add else np.empty(0, np.float32)
    return np.asarray(superseded(np.stack(starts), by_user, len(cells.items), times, counts))


def _number_dates(cells: Cells, name: str) -> None:
    """However the dates were spelt, the users become ISO dates, in order."""
    if cells.times is None:
        raise DataError(f"{name} has no dates. A table of prices has a date a row and an asset a column.")
    moments, codes = np.unique(cells.times, return_inverse=True)
    spelt = np.datetime_as_string(moments.astype("datetime64[s]"), "s" if (moments % 86_400).any() else "D")
    cells.user_codes, cells.users = codes.astype(np.int32), pd.Index(spelt, dtype="str")


def _to_returns(cells: Cells) -> None:
    """Each price over the one of the date before, less 1. A return needs both, so a hole makes two holes."""
    if (cells.values < 0).mean() > 0.2 and np.median(np.abs(cells.values)) < 0.2:
        cells.notes["values"] = "returns already"
        return
    cells.refuse(cells.values <= 0, "a price is not above 0. Leave the cell empty if there is none.")
    cells.keep(np.lexsort((cells.user_codes, cells.item_codes)))
    follows = np.append(False, (np.diff(cells.user_codes) == 1) & (np.diff(cells.item_codes) == 0))[: len(cells.values)]
    cells.values = cells.values / np.roll(cells.values, 1) - 1
    cells.keep(follows)
    cells.keep(np.lexsort((cells.item_codes, cells.user_codes)))
    cells.notes["values"] = "prices, turned into returns"
