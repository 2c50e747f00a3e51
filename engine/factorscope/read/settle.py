"""From cells as they were written to events: their kind, the ones that are left out, and prices as returns."""

import numpy as np
import pandas as pd

from factorscope.dataset.events import Events
from factorscope.dataset.log import Kind
from factorscope.dataset.moments import NO_TIME
from factorscope.errors import DataError, SettingError
from factorscope.read import values
from factorscope.read.cells import is_number
from factorscope.read.gather import Cells


def settle(cells: Cells, kind: Kind | None, missing: list[str], weights: dict[str, float]) -> Kind:
    """Leave in `cells` only what can be an event, and return their kind."""
    columns = cells.columns
    if min(columns["users"].min(initial=0), columns["items"].min(initial=0)) < 0:
        cells.leave_out((columns["users"] < 0) & (columns["items"] < 0), "no user or item")
        cells.leave_out(columns["users"] < 0, "no user")
        cells.leave_out(columns["items"] < 0, "no item")
    cells.leave_out(np.isnan(cells.values), "no value")
    for value in filter(is_number, missing):
        number = pd.to_numeric(value.replace("−", "-"), errors="coerce")
        cells.leave_out(cells.values == cells.values.dtype.type(number), f"missing ({value})")
    if weights:
        _weigh(cells, weights)
        kind = kind or "counts"
    if "times" in columns:
        cells.refuse(columns["times"] == NO_TIME, "the time is empty. Fill it in, or give --columns time=-.")
    if kind == "ratings" and cells.value_name is None and not weights:
        raise DataError(f"{cells.name} has no column of ratings. Name one with --columns, or read it as counts.")
    found = kind or (values.recognise(cells) if len(cells.values) else "ratings")
    if found == "counts":
        cells.leave_out(cells.values < 0, "a return")
        cells.leave_out(cells.values == 0, "a count of 0")
    elif found == "prices":
        _to_returns(cells)
    elif "none" not in missing and not weights and len(cells.values):
        values.check_scale(cells, missing, strays_allowed=kind is not None)
    if len(cells.values) < 2:
        rows = "only a single row" if len(cells.values) else "no row"
        rows += "".join(f"; {count:,} left out as {reason}" for reason, count in cells.left_out.items())
        raise DataError(f"{cells.name} has {rows}. There is nothing to learn from that: add more {found}.")
    return found


def _weigh(cells: Cells, weights: dict[str, float]) -> None:
    if "types" not in cells.columns:
        raise DataError(f"{cells.name} has no column of event types for --events. Name one with --columns type=NAME.")
    types = [str(name).casefold() for name in cells.columns["types"].categories]
    # A name that the log lacks is harmless, unless it may be a misspelling of one that would be left out.
    if (unknown := weights.keys() - types) and set(types) - weights.keys():
        raise SettingError(f"{cells.name} has no event type {min(unknown)!r}. It has: {', '.join(types[:20])}.")
    by_code = np.array([*(weights.get(name, np.nan) for name in types), np.nan], np.float32)
    cells.columns["values"] = cells.values * by_code[cells.columns["types"].codes]
    cells.leave_out(np.isnan(cells.values), "a type not in --events")


def _to_returns(cells: Cells) -> None:
    """Each price over the one of the date before, less 1. A return needs both, so a hole makes two holes.

    However the dates were spelt, the users become ISO dates, in order.
    """
    columns = cells.columns
    if "times" not in columns:
        raise DataError(f"{cells.name} has no dates. A table of prices has a date a row and an asset a column.")
    moments, codes = np.unique(columns["times"], return_inverse=True)
    spelt = np.datetime_as_string(moments.astype("datetime64[s]"), "s" if (moments % 86_400).any() else "D")
    columns["users"], cells.users = codes.astype(np.int32), pd.Index(spelt, dtype="str")
    cells.leave_out(~Events(columns["users"], columns["items"], cells.values).is_latest, "a repeated date")
    if len(cells.values) and (cells.values < 0).mean() > 0.2 and np.median(np.abs(cells.values)) < 0.2:
        cells.notes["values"] = "returns already"
        return
    cells.refuse(cells.values <= 0, "a price is not above 0. Leave the cell empty, or give --missing 0.")
    cells.keep(np.lexsort((columns["users"], columns["items"])))
    follows = np.append(False, (np.diff(columns["users"]) == 1) & (np.diff(columns["items"]) == 0))[: len(cells.values)]
    columns["values"] = np.where(follows, cells.values / np.roll(cells.values, 1) - 1, np.nan)
    cells.leave_out(~follows, "a first price, which has no return")
    cells.keep(np.lexsort((columns["items"], columns["users"])))
    cells.notes["values"] = "prices, turned into returns"
