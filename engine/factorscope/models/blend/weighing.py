"""How much each part of a blend should count, by the likelihood of the validation rows.

A user's liked items are taken as draws from the items near the top of their list, with chances that rise with
the score. Unlike NDCG, that is smooth and uses every hit, so a few hundred users can settle eight numbers.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from factorscope.compute.pool import Pool
from factorscope.evaluation.holdout import Holdout
from factorscope.evaluation.metrics import ndcg
from factorscope.inference.fitted import Fitted
from factorscope.kernels.arrays import Array
from factorscope.models.base import autotune
from factorscope.models.blend.scorer import WATCH, Blended

_CANDIDATES = 30
# How thin the data is decides this weight, over a range too wide for one list of candidates.
_POPULAR = (1.0, 0.25, 0.06, 0.015, 0.004)
# How far each setting is expected to be from its start. For a part's weight, that is in its logarithm.
_DOUBT = dict.fromkeys(WATCH, 0.7) | {"novelty": 0.15, "liking": 0.25}


def weigh(fitted: Fitted, unset: Sequence[str], holdout: Holdout, pool: Pool) -> dict[str, float]:
    """The most probable values for the `unset` ones of a blend's weights, `novelty` and `liking`."""
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    start, users = fitted.scorer, holdout.evaluation_users(autotune.VALIDATION_USERS)
    assert isinstance(start, Blended)
    starts = [replace(start, popular=weight) for weight in _POPULAR] if "popular" in unset else [start]
    tried = (
        (
            one,
            holdout.rank(
                replace(fitted, scorer=one), users, _CANDIDATES, pool, only=holdout.train.observed.items.values
            ),
        )
        for one in starts
    )
    start, judged = max(tried, key=lambda trial: ndcg(trial[1]).mean())
    rows = np.flatnonzero(judged.hits.any(axis=1))
    if not len(rows):
        return {}
    items, listed = judged.items[rows], judged.items[rows] >= 0
    pairs = np.repeat(judged.users[rows], items.shape[1]), items.ravel()
    scores = {name: part.pairs(*pairs, pool).reshape(items.shape) for name, part in start.parts.items()}
    dislike = -np.log(start.chances(*pairs, pool).reshape(items.shape) + 1e-9)
    hits = judged.hits[rows] / np.sqrt(judged.liked[rows])[:, None]  # as in NDCG, a busy user's hit counts for less

    def moved(steps: Array) -> dict[str, float]:
        return {name: _moved(name, getattr(start, name), step) for name, step in zip(unset, steps, strict=True)}

    def surprise(steps: Array) -> float:
        blend, sharpness = replace(start, **moved(steps[1:])), 2 * np.exp(steps[0])  # type: ignore[arg-type]
        watch = np.maximum(sum(weight * scores[name] for name, weight in blend.weights.items()), 0)
        floor = 0.1 * watch.mean(axis=1, keepdims=True) + 1e-12  # no candidate is out of the question
        logits = sharpness * (np.log(watch + floor) + np.log(blend.boost)[items] - blend.liking * dislike)
        return float(steps @ steps / 2 - np.vdot(hits, log_softmax(np.where(listed, logits, -1e3), axis=1)))

    origin, options = np.zeros(len(unset) + 1), {"eps": 1e-3, "ftol": 1e-6}  # a step that float32 can tell
    best = minimize(surprise, origin, method="L-BFGS-B", bounds=[(-4, 4)] * len(origin), options=options)
    return {name: float(f"{round(value, 3):.2g}") for name, value in moved(best.x[1:]).items()}


def _moved(name: str, start: float, step: float) -> float:
    step *= _DOUBT[name]
    return float(start * np.exp(step) if name in WATCH else max(start + step, 0 if name == "liking" else -0.5))
