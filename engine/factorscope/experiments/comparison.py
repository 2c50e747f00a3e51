"""Several models on the same rows, always beside the baselines."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from factorscope.compute.cluster import runner
from factorscope.dataset.ratings import Ratings, SplitBy
from factorscope.errors import DivergedError, SettingError, TooLargeError
from factorscope.experiments.runs import Run, Runs
from factorscope.experiments.training import Split, Training
from factorscope.models.base.model import Fit, Model
from factorscope.models.registry import MODELS, create

BASELINES = ("mean", "popular")


def suitable(ratings: Ratings) -> list[str]:
    """The id of each model that makes sense for this data and fits in memory."""
    found = []
    for name, kind in MODELS.items():
        try:
            if kind.suits(ratings) and (ratings.kind != "prices" or kind.gives == "stars"):
                kind().require_memory(ratings)
                found.append(name)
        except TooLargeError:
            continue
    return found


def compare(
    ratings: Ratings,
    models: Iterable[str | Model] | None = None,
    *,
    test: float = 0.2,
    by: SplitBy | None = None,
    seed: int = 42,
    folds: int | None = None,
    k: int = 10,
    liked: float | None = None,
    threads: int | None = None,
    cluster: str | None = None,
    runs: Runs | None = None,
    progress: Callable[[str, float], object] | None = None,
) -> pd.DataFrame:
    """A row of metrics for each model, every suitable one if none is named, and for `mean` and `popular`.

    With `folds`, each figure is a mean over the folds, and `rmse_sd` and `ndcg@k_sd` show their spread. Without,
    each training is kept in `runs`, if given. A model that fails has its `error` in its row.
    """
    chosen = [
        create(model) for model in (models.split(",") if isinstance(models, str) else models) or suitable(ratings)
    ]
    chosen += [create(name) for name in BASELINES if all(model.id != name for model in chosen)]
    for model in chosen:
        model.check(ratings)
    if folds is not None and (by or ratings.natural_split) == "time":
        raise SettingError("Folds are random, and would train on the future. Leave them out, or split at random.")
    if folds is None and not test > 0:
        raise SettingError("A comparison needs held-out rows. Give a test share above 0, such as 0.2.")
    splits = _Splits(ratings, folds, seed, None if folds is not None else Split.of(ratings, test, by, seed))
    splits[0].require_test()
    jobs = [(fold, model, k, liked, bool(runs) and not folds) for fold in range(len(splits)) for model in chosen]
    rows: dict[int, dict[str, Any]] = {}
    with runner(splits, cluster, threads) as run:
        for place, (row, kept) in run(_train, jobs):
            if runs and kept:
                row["run"] = runs.keep(_as_run(jobs[place][1], splits[0], k, liked, row, *kept)).id
            rows[place] = row
            if progress:
                progress(f"Trained {row['model']}", len(rows) / len(jobs))
    by_model = [[rows[place] for place in range(first, len(jobs), len(chosen))] for first in range(len(chosen))]
    return pd.DataFrame([_over_folds(some, k) if folds else some[0] for some in by_model])


def compare_runs(runs: Sequence[Run]) -> pd.DataFrame:
    """A row of metrics for each of some runs, which must be on the same data and split."""
    require_comparable(runs)
    return pd.DataFrame([run.row() for run in runs])


def require_comparable(runs: Sequence[Run]) -> None:
    for run in runs[1:]:
        if (run.split, run.k, run.liked) != (runs[0].split, runs[0].k, runs[0].liked):
            what = "data" if run.split["fingerprint"] != runs[0].split["fingerprint"] else "split, k or liked"
            raise SettingError(
                f"{runs[0].label} and {run.label} differ in their {what}, so their figures cannot be set against "
                "each other. Train both alike, as `factorscope compare` does."
            )


class _Splits:
    """The one split, or the folds, of which one is held at a time. This is what goes to each worker."""

    def __init__(self, ratings: Ratings, folds: int | None, seed: int, only: Split | None) -> None:
        self.ratings = None if only else ratings
        self.folds, self.seed = 1 if only else folds or 0, seed
        self.held = 0, only or Split.fold(ratings, 0, self.folds, seed)

    def __len__(self) -> int:
        return self.folds

    def __getitem__(self, fold: int) -> Split:
        if (held := self.held)[0] != fold:
            assert self.ratings
            held = self.held = fold, Split.fold(self.ratings, fold, self.folds, self.seed)
        return held[1]


def _train(splits: _Splits, job: tuple[int, Model, int, float | None, bool], threads: int | None) -> Any:
    """A row and, if the run is to be kept, what it learnt: the training rows need not travel back."""
    fold, model, k, liked, keep = job
    try:
        done = Training(replace(model), splits[fold], threads, k, liked, watched=keep).run()
    except (DivergedError, TooLargeError) as error:
        return {"model": model.id, "error": str(error)}, None
    row = {"model": model.id, **done.metrics, "seconds": done.seconds, "settings": done.model.settings}
    return row, (done.model.fitted.scorer, done.curve, done.metrics) if keep else None


def _as_run(
    model: Model, split: Split, k: int, liked: float | None, row: dict[str, Any], scorer: Any, curve: Any, metrics: Any
) -> Run:
    fitted = model.with_fit(Fit(split.train, create(model.id, row["settings"]), scorer))
    return Run.of(Training(fitted, split, k=k, liked=liked, curve=curve, seconds=row["seconds"], metrics=metrics))


def _over_folds(rows: list[dict[str, Any]], k: int) -> dict[str, Any]:
    if failed := [row for row in rows if "error" in row]:
        return failed[0]
    figures = pd.DataFrame(rows).select_dtypes("number")
    spread = figures.filter(["rmse", f"ndcg@{k}"]).std().add_suffix("_sd")
    return {"model": rows[0]["model"], **figures.mean(), **spread, "folds": len(rows)}
