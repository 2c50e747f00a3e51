"""The split by time: a table as it stood at one moment, and the pairs that were new after it."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from factorscope.errors import DataError
from factorscope.kernels.arrays import Array

if TYPE_CHECKING:
    from factorscope.dataset.ratings import Ratings


def past_and_future(ratings: "Ratings", wanted: int) -> tuple["Ratings", "Ratings"]:
    """About `wanted` pairs are in the future. A pair that comes more than once is on the side of its first row."""
    if ratings.times is None:
        raise DataError("A split by time needs a time column, and this data has none. Split at random.")
    if not (old := ratings.superseded):
        held_out = ratings.times >= _moment(ratings.times, wanted)
        return ratings.take(~held_out), ratings.take(held_out)
    assert old.times is not None
    heirs = _heirs(ratings, old)
    firsts, here = ratings.times.copy(), heirs >= 0
    np.minimum.at(firsts, heirs[here], old.times[here])
    moment = _moment(firsts, wanted)
    past = here & (old.times < moment)
    return _as_of(moment, ratings, old.take(past), heirs[past]), ratings.take(firsts >= moment)


def _moment(times: Array, wanted: int) -> int:
    """The time from which there are nearest to `wanted` rows, with some left on each side."""
    if times.min() == times.max():
        raise DataError("Every row has the same time, so there is no past and future. Split at random.")
    moment = int(np.partition(times, -wanted)[-wanted])
    with_it, without = np.count_nonzero(times >= moment), np.count_nonzero(times > moment)
    if with_it == len(times) or (without and wanted - without < with_it - wanted):
        return int(times[times > moment].min())
    return moment


def _heirs(ratings: "Ratings", old: "Ratings") -> Array:
    """For each superseded row, the row of `ratings` with its user and item, or -1."""
    (users, items), width = ratings.codes_of(old), np.int64(len(ratings.items))
    pairs = pd.Index(ratings.user_codes * width + ratings.item_codes)
    return np.where((users >= 0) & (items >= 0), pairs.get_indexer(users * width + items), -1)


def _as_of(moment: int, ratings: "Ratings", old: "Ratings", heirs: Array) -> "Ratings":
    """What `load` gives for the rows before `moment` alone. `old` has the superseded ones among them."""
    assert ratings.times is not None and old.times is not None
    order = np.argsort(old.times, kind="stable")
    latest = order[~pd.Index(heirs[order]).duplicated(keep="last")]
    restored = latest[ratings.times[heirs[latest]] >= moment]
    rows, values, times = heirs[restored], ratings.values.copy(), ratings.times.copy()
    values[rows] = np.bincount(heirs, old.values)[rows] if ratings.kind == "counts" else old.values[restored]
    times[rows] = old.times[restored]
    rest = old.take(np.delete(np.arange(len(old)), restored))
    return replace(ratings, values=values, times=times, superseded=rest).take(times < moment)
