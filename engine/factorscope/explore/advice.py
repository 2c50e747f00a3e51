"""What a newcomer should rate next, and what leaning to niche items costs."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from factorscope.compute.pool import Pool
from factorscope.dataset.ratings import Ratings
from factorscope.dataset.vocabulary import Id
from factorscope.evaluation.holdout import Holdout
from factorscope.evaluation.metrics import ndcg
from factorscope.models.base.model import Model

_WELL_KNOWN = 150


def worth_rating(model: Model, rated: Iterable[Id] = (), n: int = 10) -> pd.DataFrame:
    """Well-known items, each with the greatest posterior variance given those before it, times its popularity."""
    train, scorer = model.fitted.train.observed, model.fitted.scorer
    known = train.items.find(list(rated))
    known = known[known >= 0]
    popular = np.argsort(train.item_ranks)[: max(_WELL_KNOWN, 2 * n) + len(known)]
    popular = popular[~np.isin(popular, known)]
    picked = popular[:n].tolist()
    if scorer.vectors is not None and len(popular):
        vectors, rated_vectors = (scorer.vectors[1][codes].astype(np.float64) for codes in (popular, known))
        ridge = 0.1 * np.square(vectors).sum(axis=1).mean() + 1e-12
        covariance, popularity = (
            np.linalg.inv(rated_vectors.T @ rated_vectors + ridge * np.eye(rated_vectors.shape[1])),
            train.item_counts[popular] * 1.0,
        )
        for place in range(len(picked)):
            best = int(np.argmax(popularity * (np.einsum("ik,ik->i", vectors @ covariance, vectors) + 1e-12)))
            picked[place], popularity[best], direction = popular[best], -1, covariance @ vectors[best]
            covariance -= np.outer(direction, direction) / (1 + direction @ vectors[best])
    return train.about(train.items.values[np.array(picked, int)])


def dial(
    model: Model,
    test: Ratings,
    settings: Sequence[float] = (-1, -0.5, 0, 0.25, 0.5, 0.75, 1),
    k: int = 10,
    liked: float | None = None,
) -> pd.DataFrame:
    """Columns niche, ndcg and coverage, for the lists of up to 2,000 users with a liked held-out item."""
    holdout, rows = Holdout.of(model.fitted.train, test, liked), []
    users = holdout.evaluation_users(2_000)
    with Pool() as pool:
        for niche in settings if len(users) else ():
            lists = holdout.rank(model.fitted, users, k, pool, niche=niche)
            rows.append(
                (niche, ndcg(lists).mean(), len(np.unique(lists.items[lists.items >= 0])) / holdout.train.shape[1])
            )
    return pd.DataFrame(rows, columns=["niche", "ndcg", "coverage"])
