"""What the signals read from users' events. Events of one moment have no order, so they share every rank and age."""

import numpy as np

from factorscope.compute.csr import CSR, indptr_of, tally
from factorscope.dataset.ratings import Ratings
from factorscope.inference.query import Query
from factorscope.kernels.arrays import Array, Codes, Floats

DAY = 86_400
_NEGLIGIBLE = 0.03


def owners(log: Ratings) -> Codes:
    """The user of each event of `log.sequences`."""
    return np.repeat(np.arange(len(log.users), dtype=np.int32), log.user_events)


def midranks(log: Ratings) -> tuple[Floats, Array]:
    """For each event of `log.sequences`, its mean rank in its user's sequence, and how many events share that."""
    indptr, users = log.sequences.indptr, owners(log)
    starts = np.flatnonzero((np.diff(log.sequences.steps, prepend=-1) != 0) | (np.diff(users, prepend=-1) != 0))
    sizes = np.diff(starts, append=len(users))
    return (starts - indptr[users[starts]] + (sizes - 1) / 2).astype(np.float32).repeat(sizes), sizes.repeat(sizes)


def latest_events(query: Query, half_life: float) -> CSR:
    """Each user's items, with a weight that is 1 for the latest and halves every `half_life` events before it."""
    log = query.history
    ranks, users, (indptr, items, values, *_) = midranks(log)[0], owners(log), log.sequences
    weights = np.exp2((ranks - ranks[indptr[users + 1] - 1]) / np.float32(half_life))
    kept = weights > _NEGLIGIBLE
    signed = weights[kept] * query.train.signs(values[kept])
    return CSR(indptr_of(tally(users[kept], len(log.users))), items[kept], signed)


def ages(query: Query) -> Array:
    """The age in days of each event of `query.history.sequences`; 0 where there are no times.

    A user's present is the end of training or their own last event, so no list depends on who else is asked for.
    """
    indptr, *_, times = query.history.sequences
    if times is None or not len(times) or query.train.events.times is None:
        return np.zeros(indptr[-1])
    present = np.maximum(times[indptr[1:] - 1], query.train.events.times.max())
    return np.asarray((present.repeat(np.diff(indptr)) - times) / DAY)


def user_context(query: Query, with_recency: bool) -> Floats:
    """A row for each user: the logarithms of their number of events and of the days since their last one."""
    columns = [np.log(query.history.user_events)]
    if with_recency:
        columns.append(np.log1p(ages(query)[query.history.sequences.indptr[1:] - 1]))
    return np.column_stack(columns).astype(np.float32)
