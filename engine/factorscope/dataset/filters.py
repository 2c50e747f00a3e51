"""Cleaning an event log: date windows, a row condition, a sample of users, and the k-core."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from factorscope.compute.csr import tally
from factorscope.dataset import moments
from factorscope.dataset.events import Events
from factorscope.errors import DataError, SettingError
from factorscope.kernels.arrays import Array


def between(events: Events, since: Any, until: Any) -> Array:
    """A mask of the events at or after `since` and before `until`. Either may be None."""
    if events.times is None:
        raise DataError(f"since and until need a time column, and this data has none. {events.time_advice}.")
    start = -(2**62) if since is None else moments.as_seconds(since, "since")
    stop = 2**62 if until is None else moments.as_seconds(until, "until")
    return np.asarray((events.times >= start) & (events.times < stop))


def matching(condition: str, columns: Mapping[str, Callable[[], Any]]) -> Array:
    """A mask of the events that meet a condition in the syntax of `DataFrame.query`.

    `columns` has a reader for each name that the condition may use. Only those that it mentions are read.
    """
    named = [name for name in columns if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", condition)]
    frame = pd.DataFrame({name: columns[name]() for name in named})
    try:
        mask = frame.eval(condition, local_dict={}, global_dict={})
        if not isinstance(mask, pd.Series) or not pd.api.types.is_bool_dtype(mask):
            raise TypeError("it is not true or false for each row")
    except Exception as error:  # pandas raises whatever the expression does
        raise SettingError(
            f'The condition {condition!r} cannot be used: {error}. Write it like "store == 367 and rating > 2", '
            f"with text in quotes. The columns are: {', '.join(columns)}."
        ) from error
    return np.asarray(mask.to_numpy(bool, na_value=False))


def sampled_users(events: Events, sample: float, seed: int) -> Array:
    """A mask of all the events of some random users: a share of them or, from 1 up, that many."""
    if not sample > 0 or (sample > 1 and not float(sample).is_integer()):
        raise SettingError(f"sample is a share of the users, such as 0.1, or a whole number of them, not {sample}.")
    present = np.flatnonzero(counts := tally(events.users, int(events.users.max(initial=0)) + 1))
    wanted = int(sample) if sample >= 1 else max(round(sample * len(present)), 1)
    chosen = np.zeros(len(counts), bool)
    chosen[np.random.default_rng(seed).permutation(present)[:wanted]] = True
    return chosen[events.users]


def k_core(events: Events, min_user: int, min_item: int) -> Array:
    """A mask of the largest part in which each user has `min_user` distinct items and each item `min_item` users."""
    if min(min_user, min_item) < 0:
        raise SettingError(f"min_user and min_item are counts, so 0 or more, not {min(min_user, min_item)}.")
    pairs = events.merged(add=False)
    users, items = pairs.users, pairs.items
    user_counts, item_counts = (tally(codes, int(codes.max(initial=0)) + 1) for codes in (users, items))
    alive = np.ones(len(users), bool)
    # Removing a user can take an item below its minimum, and the reverse, so this repeats until nothing changes.
    while len(gone := np.flatnonzero(((user_counts < min_user)[users] | (item_counts < min_item)[items]) & alive)):
        np.subtract.at(user_counts, users[gone], 1)
        np.subtract.at(item_counts, items[gone], 1)
        alive[gone] = False
    return np.asarray((user_counts >= min_user)[events.users] & (item_counts >= min_item)[events.items])
