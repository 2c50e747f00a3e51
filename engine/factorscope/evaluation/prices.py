"""How a model of returns is evaluated on days that it has not seen."""

import numpy as np

from factorscope.compute.pool import Pool
from factorscope.dataset.ratings import Ratings
from factorscope.inference.fitted import Fitted
from factorscope.inference.query import Query
from factorscope.kernels.arrays import Array, evenly

_SAMPLED_DAYS = 60


def hidden_half_errors(fitted: Fitted, days: Ratings, pool: Pool, sample: bool) -> Array:
    """The error for each return of some new days, or of a `sample` of the days.

    Every second asset of a day is folded in to predict the others, and then the reverse.
    """
    train, present = fitted.train.observed, np.flatnonzero(days.user_events)
    if sample:
        days = days.take(np.isin(days.events.users, present[evenly(len(present), _SAMPLED_DAYS)]))
    cells = days.cells
    items, order = train.items.find(days.items.values)[cells.items], np.argsort(cells.users, kind="stable")
    known = order[items[order] >= 0]
    is_even = (np.arange(len(known)) - np.searchsorted(cells.users[known], cells.users[known])) % 2 == 0
    predicted = np.full(len(cells), train.scale.mean)
    for shown, hidden in ((known[is_even], known[~is_even]), (known[~is_even], known[is_even])):
        if len(folded := np.unique(cells.users[shown])):
            half = Ratings(days.users, days.items, cells.take(shown), days.kind)
            scorer = fitted.algorithm.fold_in(fitted.scorer, Query.of(train, half, folded), pool)
            hidden = hidden[np.isin(cells.users[hidden], folded)]
            rows = np.searchsorted(folded, cells.users[hidden]).astype(np.int32)
            predicted[hidden] = scorer.ratings(rows, items[hidden], pool)
    return np.asarray(predicted - cells.values)
