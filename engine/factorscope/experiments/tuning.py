"""Searching a model's settings with Optuna, on validation rows alone."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
lazy import optuna
lazy from optuna import distributions

from factorscope.compute.cluster import runner
from factorscope.dataset.ratings import Ratings
from factorscope.errors import DataError, DivergedError, SettingError, TooLargeError
from factorscope.evaluation.metrics import RANKING_METRICS
from factorscope.evaluation.split import Split
from factorscope.experiments.training import Training
from factorscope.inference.candidates import ListOptions, plain_options
from factorscope.models.base.model import Model
from factorscope.models.base.settings import Setting
from factorscope.models.registry import create
from factorscope.store import atomic
from factorscope_data import folders

VERSION = 1


class Trial(NamedTuple):
    number: int
    settings: dict[str, Any]
    value: float | None  # on the validation rows; None if the trial failed


@dataclass(eq=False)
class Tuning:
    """`for trial in tuning.steps(): ...`, then `tuning.final().run()`.

    Trial 0 is the defaults. Trials are proposed a batch at a time, from the batches before, so the search is
    the same here, on a cluster of any size, and after an interruption.
    """

    model: str
    split: Split
    trials: int = 20
    measure: str = ""  # unset: RMSE for a rating-prediction model, else NDCG@10
    fixed: Mapping[str, Any] = field(default_factory=dict)
    liked: float | None = None
    batch: int = 4
    threads: int | None = None
    cluster: str | None = None
    resume: bool = True  # whether finished trials are kept on disk and taken up again
    done: dict[int, Trial] = field(default_factory=dict)
    options: ListOptions = field(default_factory=ListOptions)  # of the lists that are evaluated

    def __post_init__(self) -> None:
        model = create(self.model, self.fixed)
        model.check(self.split.train)
        given = {name: value for name, value in model.given.items() if value != model.declared()[name].default}
        self.model, self.fixed = model.id, given | {name: model.given[name] for name in self.fixed}
        held = {*self.fixed, *model.inactive_settings(self.split.train)}
        self.space = {name: one for name, one in model.declared().items() if one.is_searched and name not in held}
        if not self.space:
            raise SettingError(f"{model.title} has no settings left to tune. Pick another model, or fix fewer.")
        if self.trials < 1 or self.batch < 1:
            raise SettingError(f"{'trials' if self.trials < 1 else 'batch'} must be a whole number, 1 or more.")
        self.measure, self.k = full_measure(model, self.split.train, self.measure)

    @property
    def best(self) -> Trial:
        if not (valued := [self.done[number] for number in sorted(self.done) if self.done[number].value is not None]):
            raise DataError(f"No trial gave a {self.measure}: each diverged, or there are too few validation rows.")
        return min(valued, key=self._loss)

    def steps(self) -> Iterator[Trial]:
        """Each trial as it ends; first those that an earlier search has left."""
        stored = self._stored()
        self.done = {number: trial for number, trial in stored.items() if number < self.trials}
        yield from list(self.done.values())
        if len(self.done) == self.trials:
            return
        with runner(self.split.validation, self.cluster, self.threads) as run:
            for first in range(0, self.trials, self.batch):
                numbers = [n for n in range(first, min(first + self.batch, self.trials)) if n not in self.done]
                if not numbers:
                    continue
                proposed = self._propose(first)
                jobs = [
                    (self.model, {**proposed[n - first], **self.fixed}, self.measure, self.k, self.liked, self.options)
                    for n in numbers
                ]
                for place, (settings, value) in run(_try, jobs):
                    trial = self.done[numbers[place]] = Trial(numbers[place], settings, value)
                    self._store(stored | self.done)
                    yield trial

    def final(self, k: int | Sequence[int] | None = None) -> Training:
        """The best settings on all training rows. This is the one time that the test rows are scored."""
        model = create(self.model, self.best.settings)
        return Training(model, self.split, self.threads, k or self.k, self.liked, options=self.options)

    def to_frame(self) -> pd.DataFrame:
        trials = (self.done[number] for number in sorted(self.done))
        return pd.DataFrame(
            {"trial": n, self.measure: value} | {name: settings.get(name) for name in self.space}
            for n, settings, value in trials
        )

    def _loss(self, trial: Trial) -> float:
        assert trial.value is not None
        return trial.value if self.measure in ("rmse", "mae") else -trial.value

    def _propose(self, first: int) -> list[dict[str, Any]]:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        seed = (self.split.seed * 1_000_003 + first) % 2**32
        study = optuna.create_study(sampler=optuna.samplers.TPESampler(n_startup_trials=4, seed=seed))
        space = {name: _distribution(one) for name, one in self.space.items()}
        for trial in (self.done[number] for number in range(first) if self.done[number].value is not None):
            with suppress(ValueError):  # a default may lie outside the range that is searched
                params = {name: trial.settings[name] for name in space}
                study.add_trial(optuna.trial.create_trial(params=params, distributions=space, value=self._loss(trial)))
        drawn = [study.ask(space).params for _ in range(self.batch)]
        tidy = [{name: float(f"{v:.3g}") if isinstance(v, float) else v for name, v in one.items()} for one in drawn]
        return [{}, *tidy[1:]] if first == 0 else tidy

    @property
    def _path(self) -> Path:
        split = self.split.key, self.split.seed
        search = [VERSION, self.model, *split, self.measure, self.fixed, self.liked, self.batch]
        if (rule := self.split.train.split_rule) and rule.by != self.split.by:  # trials on other validation rows
            search.append(rule.by)
        search += [plain_options(self.options)] if self.options else []
        digest = hashlib.sha256(json.dumps(search, sort_keys=True).encode()).hexdigest()[:16]
        return folders.home() / "searches" / f"{self.model}-{digest}.json"

    def _stored(self) -> dict[int, Trial]:
        """Trials can be run again, so a file that cannot be read is only a search that starts afresh."""
        with suppress(OSError, ValueError, TypeError, LookupError):
            if self.resume:
                return {trial[0]: Trial(*trial) for trial in json.loads(self._path.read_bytes())["trials"]}
        return {}

    def _store(self, trials: dict[int, Trial]) -> None:
        if self.resume:
            with atomic.locked(self._path.parent):
                atomic.write_json(self._path, {"version": VERSION, "trials": list(trials.values())})


class Tuned(NamedTuple):
    settings: dict[str, Any]
    model: Model  # fitted on all the training rows
    metrics: dict[str, float]  # on the test rows
    trials: pd.DataFrame


def tune(
    data: Ratings | Split, model: str, trials: int = 20, progress: Callable[[Trial], None] | None = None, **options: Any
) -> Tuned:
    """Search, then fit and score the best. `options` are the other fields of `Tuning`."""
    tuning = Tuning(model, data if isinstance(data, Split) else Split.of(data), trials, **options)
    for trial in tuning.steps():
        if progress:
            progress(trial)
    final = tuning.final().run()
    return Tuned(tuning.best.settings, final.model, final.metrics, tuning.to_frame())


def _try(split: Split, job: tuple[Any, ...], threads: int | None) -> Any:
    model, settings, measure, k, liked, options = job
    try:
        done = Training(create(model, settings), split, threads, k, liked, watched=False, options=options).run()
    except DivergedError, TooLargeError:
        return settings, None
    return done.model.settings, done.metrics.get(measure)


def full_measure(model: Model, train: Ratings, asked: str) -> tuple[str, int]:
    """The measure's full name, and the length of list that it needs."""
    stars = "stars" in model.gives and train.kind != "counts"
    name = asked.strip().lower() or ("rmse" if model.gives == "stars" else "ndcg")
    if name in ("rmse", "mae") and stars:
        return name, 10
    if (listed := re.fullmatch(rf"({'|'.join(RANKING_METRICS)})(?:@([1-9]\d*))?", name)) and train.kind != "prices":
        return f"{listed[1]}@{listed[2] or 10}", int(listed[2] or 10)
    known = [one for one in ("rmse", "mae") if stars] + [
        f"{one}@10" for one in RANKING_METRICS if train.kind != "prices"
    ]
    raise SettingError(f"{model.title} cannot be tuned for {asked!r} here. Pick one of: {', '.join(known)}.")


def _distribution(setting: Setting) -> Any:
    if not setting.search:
        return distributions.CategoricalDistribution(setting.choices)
    low, high = setting.search
    if setting.type is int:
        return distributions.IntDistribution(int(low), int(high), log=low > 0)
    return distributions.FloatDistribution(low, high, log=low > 0)
