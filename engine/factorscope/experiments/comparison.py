"""Several models on the same rows, always beside the baselines."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import pandas as pd

from factorscope.compute.cluster import runner
from factorscope.dataset.ratings import Ratings
from factorscope.dataset.splits import SplitBy
from factorscope.errors import DivergedError, SettingError, TooLargeError
from factorscope.evaluation.metrics import RANKING_METRICS
from factorscope.evaluation.report import Evaluation
from factorscope.evaluation.significance import intervals as bootstrap_intervals
from factorscope.evaluation.split import Split, few_users_caution
from factorscope.experiments.run import Run
from factorscope.experiments.runs import Runs
from factorscope.experiments.training import Training, baselines_for
from factorscope.inference.candidates import ListOptions
from factorscope.inference.fitted import Fitted
from factorscope.models.base.model import Model
from factorscope.models.registry import MODELS, create


def suitable(ratings: Ratings) -> list[str]:
    """The id of each model that makes sense for this data and fits in memory."""
    found = []
    for name, kind in MODELS.items():
        try:
            if kind.suits(ratings) and (ratings.kind != "prices" or kind.gives == "stars"):
                kind().require_memory(ratings.observed)
                found.append(name)
        except TooLargeError:
            continue
    return found


def compare(
    ratings: Ratings | Split,
    models: Iterable[str | Model] | None = None,
    *,
    test: float | None = None,
    by: SplitBy | None = None,
    at: Any = None,
    seed: int = 42,
    folds: int | None = None,
    windows: int | None = None,
    validate: SplitBy | None = None,
    k: int | Sequence[int] = 10,
    liked: float | None = None,
    options: ListOptions | None = None,
    intervals: bool = False,
    threads: int | None = None,
    cluster: str | None = None,
    runs: Runs | None = None,
    progress: Callable[[str, float], object] | None = None,
) -> pd.DataFrame:
    """A row of metrics for each model, or for every suitable one, and for each baseline that applies.

    `ratings` is a `Split`, or is split by `test`, `by`, `at` and `seed`. With `folds` (cross-validation) or `windows`
    (cuts by time in a row, each followed by `test` of the events, 0.1 if unset), each figure is a mean, and
    `rmse_sd` and `ndcg@k_sd` show the spread. Otherwise each training is kept in `runs`, if that is given. A model
    that fails has its `error` in its row. `intervals` adds the 95% interval of each metric, as `_low` and `_high`,
    or over several splits its `_sd`. `attrs["held_out"]` describes each split, and `attrs["notes"]` says in
    sentences what the table stands on. `attrs["signal_shares"]` has what a Blend learnt on one split.
    """
    splits = _Splits.of(ratings, test, by, at, seed, folds, windows)
    first = splits[0]
    first.require_test()
    asked = (models.split(",") if isinstance(models, str) else models) or suitable(first.train)
    chosen = [create(model) for model in asked]
    chosen += [kind() for kind in baselines_for(first) if all(model.id != kind.id for model in chosen)]
    for model in chosen:
        model.check(first.train)
    keep = runs is not None and len(splits) == 1
    how: dict[str, Any] = {"k": k, "liked": liked, "validate": validate, "options": options or {}}
    jobs = [
        _Job(number, model, how, keep, intervals and len(splits) == 1)
        for number in range(len(splits))
        for model in chosen
    ]
    rows: dict[int, dict[str, Any]] = {}
    with runner(splits, cluster, threads) as run:
        for place, (row, learnt) in run(_train, jobs):
            if runs is not None and learnt:
                algorithm, scorer, results = learnt
                done = Training(
                    jobs[place].model, first, **how, **results, fitted=Fitted(first.train, algorithm, scorer)
                )
                row["run"] = runs.keep(Run.of(done)).id
            rows[place] = row
            if progress:
                progress(f"Trained {row['model']}, {len(rows)} of {len(jobs)}", len(rows) / len(jobs))
    held_out = list(dict.fromkeys(rows[place].pop("held_out") for place in range(len(jobs))))
    shares = {row["model"]: row.pop("signal_shares") for row in rows.values() if "signal_shares" in row}
    by_model = [[rows[place] for place in range(start, len(jobs), len(chosen))] for start in range(len(chosen))]
    over = "folds" if folds is not None else "windows" if windows is not None else None
    frame = pd.DataFrame([_mean_over(over, some, intervals) if over else some[0] for some in by_model])
    about = [f"Window {number}: {one}." for number, one in enumerate(held_out, 1)] if windows else [f"{held_out[0]}."]
    about += [f"Figures are means over {len(splits)} {over}, with their standard deviations."] if over else []
    frame.attrs |= {"held_out": held_out, "signal_shares": {} if over else shares}
    return _with_notes(frame, first.by, [f"{first.train.name}: {about[0]}", *about[1:]])


def compare_runs(
    runs: Sequence[Run], *, intervals: bool = False, baselines: bool = False, threads: int | None = None
) -> pd.DataFrame:
    """A row of metrics and settings for each of some runs, which must be on the same data and split.

    `intervals` adds each metric's 95% interval, as in `compare`. `baselines` fits those that are not among the runs.
    """
    require_comparable(runs)
    if not runs:
        return pd.DataFrame()
    rows = [run.row() | {"settings": run.settings} | _intervals_of(run, intervals) for run in runs]
    if baselines and (first := runs[0]).metrics:
        splits, present = _Splits(1, (0, first.as_split())), {run.model_id for run in runs}
        how = {"k": first.ks, "liked": first.liked, "options": first.options}
        for kind in baselines_for(splits[0]):
            if kind.id not in present:
                rows.append(_train(splits, _Job(0, kind(), how, False, intervals), threads)[0])
    frame = pd.DataFrame(rows).drop(columns="held_out", errors="ignore")
    frame["seconds"] = frame["seconds"].mask(frame["model"] == "imported")  # their training time is not known
    return _with_notes(frame, runs[0].split["by"], [runs[0].describe()])


def require_comparable(runs: Sequence[Run]) -> None:
    for run in runs[1:]:
        if run.protocol != runs[0].protocol:
            same_data = run.split["fingerprint"] == runs[0].split["fingerprint"]
            what = "split, k, liked or list options" if same_data else "data"
            raise SettingError(
                f"{runs[0].label} and {run.label} differ in their {what}, "
                "so their figures cannot be compared. Train both alike, as `factorscope compare` does."
            )


@dataclass
class _Splits:
    """The one split, or several of which one is held in memory at a time. This is what goes to each worker."""

    count: int
    held: tuple[int, Split]
    make: Callable[..., Split] | None = None
    ratings: Ratings | None = None
    arguments: tuple[Any, ...] = ()

    @classmethod
    def of(
        cls, ratings: Ratings | Split, test: float | None, by: SplitBy | None, at: Any, seed: int,
        folds: int | None, windows: int | None,
    ) -> _Splits:  # fmt: skip
        if isinstance(ratings, Split):
            if any(option is not None for option in (test, by, at, folds, windows)):
                raise SettingError("The training and test rows are given already. Leave out the options of a split.")
            return cls(1, (0, ratings))
        if folds is not None:
            if windows is not None or at is not None or (by or ratings.natural_split) != "random":
                raise SettingError(
                    "Folds are random, and would train on the future. Use windows for several cuts by time, "
                    "or split at random."
                )
            return cls(folds, (0, Split.fold(ratings, 0, folds, seed)), Split.fold, ratings, (folds, seed))
        if windows is not None:
            if at is not None or by not in (None, "time"):
                raise SettingError("Windows are cuts by time, at shares of the events. Leave out by and at.")
            arguments = windows, 0.1 if test is None else test, seed
            return cls(windows, (0, Split.window(ratings, 0, *arguments)), Split.window, ratings, arguments)
        if test is not None and not test > 0:
            raise SettingError("A comparison needs held-out rows. Give a test share above 0, such as 0.2.")
        return cls(1, (0, Split.of(ratings, test, by, seed, at=at)))

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, number: int) -> Split:
        if (held := self.held)[0] != number:
            assert self.make
            held = self.held = number, self.make(self.ratings, number, *self.arguments)
        return held[1]


class _Job(NamedTuple):
    split: int
    model: Model
    how: dict[str, Any]  # fields of `Training`
    keep: bool
    intervals: bool


def _train(splits: _Splits, job: _Job, threads: int | None) -> Any:
    """A row and, if the run is to be kept, what it learnt: the training rows need not travel back."""
    split = splits[job.split]
    row: dict[str, Any] = {"model": job.model.id, "held_out": split.describe()}
    try:
        done = Training(replace(job.model), split, threads, watched=job.keep, **job.how).run()
    except (DivergedError, TooLargeError) as error:
        return row | {"error": str(error)}, None
    row |= {**done.metrics, "seconds": done.seconds, "settings": done.model.settings}
    row |= {"signal_shares": shares} if (shares := done.model.signal_shares) else {}
    row |= _intervals(done.evaluation if job.intervals else None)
    results = {"curve": done.curve, "metrics": done.metrics, "seconds": done.seconds}
    return row, (done.model.fitted.algorithm, done.model.fitted.scorer, results) if job.keep else None


def _intervals_of(run: Run, wanted: bool) -> dict[str, float]:
    """From a copy of the run, so that many runs are not in memory at once."""
    return _intervals(replace(run).evaluation()) if wanted and run.metrics else {}


def _intervals(evaluation: Evaluation | None) -> dict[str, float]:
    found = bootstrap_intervals(evaluation) if evaluation else {}
    return {name + end: value for name in found for end, value in zip(("_low", "_high"), found[name], strict=True)}


def _with_notes(frame: pd.DataFrame, by: str, about: list[str]) -> pd.DataFrame:
    """Sets `attrs["notes"]`. The caution about few users, which is `attrs["caution"]` too, comes first."""
    counts = {name: frame[name].max() for name in ("users_judged", "cold") if name in frame}
    caution = few_users_caution(counts, by)
    labels = {"users_judged": "Evaluated users", "cold": "Held-out rows with a new user or item"}
    notes = [*filter(None, [caution]), *about, *(f"{labels[name]}: {count:,.0f}." for name, count in counts.items())]
    if any(name.endswith("_low") for name in frame):
        notes.append("Intervals are 95% bootstrap intervals over users.")
    frame.attrs |= {"caution": caution, "notes": notes}
    return frame


def _mean_over(noun: str, rows: list[dict[str, Any]], every_spread: bool) -> dict[str, Any]:
    """The settings are those that all the splits agree on."""
    if failed := [row for row in rows if "error" in row]:
        return failed[0]
    figures = pd.DataFrame(rows).select_dtypes("number")
    varying = ["rmse", "mae", *RANKING_METRICS] if every_spread else ["rmse", "ndcg"]
    spread = figures.filter(regex=rf"^({'|'.join(varying)})(@\d+)?$").std().add_suffix("_sd")
    first = rows[0]["settings"]
    settings = {name: first[name] for name in first if all(row["settings"][name] == first[name] for row in rows)}
    return {"model": rows[0]["model"], **figures.mean(), **spread, noun: len(rows), "settings": settings}
