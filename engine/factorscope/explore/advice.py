"""What a newcomer should rate next, and what leaning to niche items costs."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from factorscope.compute.pool import Pool
from factorscope.dataset.ratings import Ratings
from factorscope.dataset.vocabulary import Id
from factorscope.evaluation.holdout import Holdout
from factorscope.models.base.model import Model

_WELL_KNOWN = 150


def worth_rating(model: Model, rated: Iterable[Id] = (), n: int = 10) -> pd.DataFrame:
    """Well-known items, each in the direction of taste that is least known after those before it."""
    train, _, scorer = model.fitted
    known = train.items.find(list(rated))
    known = known[known >= 0]
    famous = np.argsort(train.item_ranks)[: max(_WELL_KNOWN, 2 * n) + len(known)]
    famous = famous[~np.isin(famous, known)]
    picked = famous[:n].tolist()
    if scorer.vectors is not None and len(famous):
        vectors, told = (scorer.vectors[1][codes].astype(np.float64) for codes in (famous, known))
        ridge = 0.1 * np.square(vectors).sum(axis=1).mean() + 1e-12
        doubt, fame = np.linalg.inv(told.T @ told + ridge * np.eye(told.shape[1])), train.item_counts[famous] * 1.0
        for place in range(len(picked)):
            best = int(np.argmax(fame * (np.einsum("ik,ik->i", vectors @ doubt, vectors) + 1e-12)))
            picked[place], fame[best], pull = famous[best], -1, doubt @ vectors[best]
            doubt -= np.outer(pull, pull) / (1 + pull @ vectors[best])
    return train.about(train.items.values[np.array(picked, int)])


def dial(
    model: Model,
    test: Ratings,
    settings: Sequence[float] = (-1, -0.5, 0, 0.25, 0.5, 0.75, 1),
    k: int = 10,
    liked: float | None = None,
) -> pd.DataFrame:
    """Columns niche, ndcg and coverage, for the lists of up to 2,000 users with a liked held-out item."""
    train, _, scorer = model.fitted
    holdout, rows = Holdout.of(train, test, liked), []
    with Pool() as pool:
        for niche in settings if len(holdout.judges()) else ():
            judged = holdout.judge(scorer, model.shelf(niche=niche), k, pool, 2_000)
            rows.append((niche, judged.ndcg.mean(), len(np.unique(judged.items[judged.items >= 0])) / len(train.items)))
    return pd.DataFrame(rows, columns=["niche", "ndcg", "coverage"])
