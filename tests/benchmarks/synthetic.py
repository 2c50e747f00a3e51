"""Generated data with long-tailed users and items and a low-rank signal.

`generate` gives a matrix, whose times mean nothing. `generate_log` gives events with trends, order and repeats.
"""

import numpy as np
import pandas as pd

MOVIELENS_LIKE = {100_000: (700, 1_700), 1_000_000: (6_000, 3_700), 10_000_000: (70_000, 10_700)}
_PERIODS, _START, _PERIOD = 24, 1_600_000_000, 30 * 86_400
_FOLLOWING = 0.25  # the share of events whose item follows from the user's previous one


def generate(rows, users, items, seed=0, user_tail=1.0, text_items=False):
    """A frame of user, item, rating and time, in random order. Who rates what follows taste too."""
    rng = np.random.default_rng(seed)
    activity = rng.lognormal(0, user_tail, users)
    fame = rng.permutation(1 / (np.arange(items) + items / 100) ** 1.2)
    P, Q = (rng.standard_normal((n, 8), np.float32) for n in (users, items))
    keys = np.zeros(0, np.int64)
    while len(keys) < rows:
        draws = min(rows, 4_000_000)
        who, what = (rng.choice(len(p), draws, p=p / p.sum()) for p in (activity, fame))
        taken = rng.random(draws) < 1 / (1 + np.exp(1 - np.einsum("nk,nk->n", P[who, :5], Q[what, :5])))
        keys = pd.unique(np.concatenate([keys, who[taken] * items + what[taken]]))
    who, what = np.divmod(rng.permutation(keys)[:rows], items)
    return _frame(rng, who, what, P, Q, text_items).assign(time=rng.integers(9e8, 17e8, rows))


def generate_log(rows, users, items, seed=0, user_tail=1.0, text_items=False, repeats=0.0):
    """A frame of user, item, rating and time over two years, oldest first.

    Trends: items are released over time, and their popularity then fades. Order: each item has a few successors,
    which often come next. `repeats` is about the share of events that take up one of the user's earlier items
    again; at 0, no pair repeats.
    """
    rng = np.random.default_rng(seed)
    activity = rng.lognormal(0, user_tail, users)
    fame = rng.permutation(1 / (np.arange(items) + items / 100) ** 1.2)
    P, Q = (rng.standard_normal((n, 8), np.float32) for n in (users, items))
    release = rng.integers(-_PERIODS // 2, _PERIODS, items)
    parts, distinct, room = [], 0, 1.2 if repeats else 1.5
    while distinct < rows:
        if len(parts) == 20 * _PERIODS:
            raise ValueError(f"{rows:,} distinct pairs are too many for {users:,} users and {items:,} items")
        for period in range(_PERIODS):
            age = period - release
            appeal = fame * (age >= 0) * (0.15 + 0.5 ** (np.abs(age) / 2)) + 1e-12
            who, what = _choices(rng, int(room * rows / _PERIODS) + 1, activity, appeal, P, Q)
            parts.append((who, what, _START + period * _PERIOD + rng.integers(0, _PERIOD, len(who))))
        who, what, when = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(who * (_PERIODS * _PERIOD) + when)
        who, when = who[order], when[order]
        what = _in_sequence(rng, who, what[order], release, repeats)
        kept = np.arange(len(who)) if repeats else np.flatnonzero(~pd.Index(who * items + what).duplicated())
        distinct = len(kept)
    kept = rng.choice(kept, rows, replace=False)
    kept = kept[np.argsort(when[kept])]
    return _frame(rng, who[kept], what[kept], P, Q, text_items).assign(time=when[kept])


def _choices(rng, count, activity, appeal, P, Q):
    """Users by their activity, who each take the item that they like better of two drawn by appeal."""
    who = rng.choice(len(activity), count, p=activity / activity.sum())
    one, other = rng.choice(len(appeal), (2, count), p=appeal / appeal.sum())
    return who, np.where(np.einsum("nk,nk->n", P[who, :5], Q[one, :5] - Q[other, :5]) > 0, one, other)


def _in_sequence(rng, who, what, release, repeats):
    """For events in order within each user: some become successors of the one before, and some repeats."""
    rows, by_release = np.arange(len(who)), np.argsort(release, kind="stable")
    first = np.searchsorted(who, who)
    successors = np.empty((len(release), 3), np.int64)
    successors[by_release] = np.column_stack([np.r_[by_release[:step], by_release[:-step]] for step in (1, 2, 3)])
    follows = (rng.random(len(who)) < _FOLLOWING) & (rows > first)
    depth = rows - np.maximum.accumulate(np.where(follows, 0, rows))
    for step in range(1, depth.max() + 1):
        now = np.flatnonzero(depth == step)
        what[now] = successors[what[now - 1], rng.integers(0, 3, len(now))]
    source = np.where(rng.random(len(who)) < repeats, rng.integers(first, np.maximum(rows, first + 1)), rows)
    while (source != (earlier := source[source])).any():
        source = earlier
    return what[source]


def _frame(rng, who, what, P, Q, text_items):
    users, items = len(P), len(Q)
    taste = sum(P[who, k] * Q[what, k] for k in range(8))
    stars = 3.5 + rng.normal(0, 0.4, users)[who] + rng.normal(0, 0.4, items)[what] + 0.17 * taste
    stars = np.clip(np.round(2 * (stars + rng.normal(0, 0.7, len(who)))) / 2, 0.5, 5)
    names = pd.array([f"B{n * 7919 % 10**7:07d}X" for n in range(items)])[what] if text_items else what + 1
    return pd.DataFrame({"user": who + 1, "item": names, "rating": stars})
