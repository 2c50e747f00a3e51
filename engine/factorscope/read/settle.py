"""From cells as they were written to `Ratings`: their kind, empty cells, repeats, and prices as returns."""

import numpy as np
import pandas as pd

from factorscope.dataset.events import Events
from factorscope.dataset.log import Kind
from factorscope.dataset.ratings import Ratings
from factorscope.dataset.vocabulary import Vocabulary
from factorscope.errors import DataError
from factorscope.kernels.arrays import Array
from factorscope.read import names
from factorscope.read.convert import NO_TIME
from factorscope.read.gather import Cells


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
        _leave_out(cells, ~Events(cells.user_codes, cells.item_codes, cells.values).is_latest, "repeats")
        _to_returns(cells)
    if len(cells.values) < 2:
        found = "only a single row" if len(cells.values) else "no row"
        raise DataError(f"{name} has {found} with a value. There is nothing to learn from that: add more {kind}.")
    users, items = Vocabulary(cells.users, "user"), Vocabulary(cells.items, "item")
    values = cells.values.astype(np.float32, copy=False)
    ratings = Ratings(
        users,
        items,
        Events(cells.user_codes, cells.item_codes, values, cells.times, cells.types, cells.baskets, cells.other),
        kind,
        name,
        read_notes=cells.notes,
    )
    return ratings.observed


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
