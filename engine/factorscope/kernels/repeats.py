"""Rows with the same user and item, found by counting sort: no table of all pairs, and no comparison sort."""

import numpy as np

from factorscope.kernels.arrays import Array, Codes
from factorscope.kernels.jit import kernel


@kernel
def sort_by_user(start: int, stop: int, users: Codes, items: Codes, n_users: int, out: Array) -> Array:
    """Fill `out[start:stop]` with the (row, item) of those rows, user by user. Returns where each user starts."""
    starts = np.zeros(n_users + 2, np.uint32)
    starts[1] = starts[0] = start
    for user in users[start:stop]:
        starts[np.uint32(user + 2)] += 1
    for user in range(n_users):
        starts[user + 2] += starts[user + 1]
    free = starts[1:]  # once a user is filled, this is where the next one starts
    for row in range(np.uint32(start), np.uint32(stop)):
        user = np.uint32(users[row])
        out[free[user], 0], out[free[user], 1] = row, items[row]
        free[user] += 1
    return starts[:-1]


@kernel
def superseded(starts: Array, by_user: Array, n_items: int, times: Array, counts: Array) -> Array:
    """Mark all but the latest row of each pair: by `times`, then by place. It gets the sum of the pair's `counts`.

    `starts` has a row for each part that was sorted. `times` and `counts` may be empty. Counts are above 0.
    """
    marks = np.zeros(len(by_user), np.bool_)
    owners, latest, sums = np.full(n_items, -1, np.int32), np.empty(n_items, np.uint32), np.empty(n_items)
    for user in range(starts.shape[1] - 1):
        for part in range(len(starts)):
            for n in range(starts[part, user], starts[part, user + 1]):
                row, item = by_user[n, 0], by_user[n, 1]
                if owners[item] != user:
                    owners[item], latest[item], sums[item] = user, row, 0.0
                    continue
                other = latest[item]
                older, latest[item] = (row, other) if len(times) and times[row] < times[other] else (other, row)
                marks[older] = True
                if len(counts):
                    sums[item] = (sums[item] or np.float64(counts[other])) + counts[row]  # float32 stops at 2²⁴
                    counts[latest[item]] = sums[item]
    return marks
