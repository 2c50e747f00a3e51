"""Generated ratings with long-tailed users and items and a low-rank signal."""

import numpy as np
import pandas as pd

MOVIELENS_LIKE = {100_000: (700, 1_700), 1_000_000: (6_000, 3_700), 10_000_000: (70_000, 10_700)}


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
    taste = sum(P[who, k] * Q[what, k] for k in range(8))
    stars = 3.5 + rng.normal(0, 0.4, users)[who] + rng.normal(0, 0.4, items)[what] + 0.17 * taste
    stars = np.clip(np.round(2 * (stars + rng.normal(0, 0.7, rows))) / 2, 0.5, 5)
    names = pd.array([f"B{n * 7919 % 10**7:07d}X" for n in range(items)])[what] if text_items else what + 1
    return pd.DataFrame({"user": who + 1, "item": names, "rating": stars, "time": rng.integers(9e8, 17e8, rows)})
