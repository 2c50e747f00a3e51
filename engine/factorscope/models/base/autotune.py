"""Choosing unset settings on a validation slice of the training rows, in at most ten fits' time.

Each setting climbs a ladder of values from a start that the model names, for as long as the validation rows
improve. Work is counted in epochs and not in seconds, so that the choice is the same on any machine.
"""

from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from factorscope.compute.pool import Pool
from factorscope.dataset.ratings import Ratings
from factorscope.errors import DivergedError
from factorscope.evaluation.holdout import Holdout, root_mean_square
from factorscope.inference.scorers.base import Scorer
from factorscope.inference.top_n import CandidateFilter
from factorscope.models.base.trainer import SearchAxis, SearchSpace, Trainer

Settings: TypeAlias = dict[str, Any]
Report = TypeVar("Report")

DEPTH = 20  # NDCG this deep has more hits than NDCG@10, and so less noise
JUDGES = 2_000
_BUDGET = 7.0  # fits; the rest of the ten is for the split, the last trial's overrun and the fit itself
_FULL_SEARCH_ROWS = 4_000_000  # past this a fit is a long wait, and the budget shrinks
_MOST_ROWS = 200_000
_FEWEST_ROWS = 30
_PATIENCE = 2  # looks without gain that a trial sits through, if its model stalls
_SETUP_EPOCHS = 2  # what a trial costs before its first epoch


def validation_slice(train: Ratings, seed: int, share: float = 0.1) -> Holdout | None:
    """Some of the training rows, held out from the rest; None if that is too few to judge by."""
    rest, held_out = train.split(min(share, _MOST_ROWS / len(train)), by="random", seed=seed)
    return Holdout.of(rest, held_out) if len(held_out) >= _FEWEST_ROWS else None


def choose(model: Trainer, train: Ratings, pool: Pool) -> Generator[float, None, Settings]:
    """Yields the share of the budget that is spent, and returns a value for each unset setting."""
    unset = {name for name, value in model.given.items() if value is None}
    chosen = {name: value for name, value in model.derived(train).items() if name in unset} if unset else {}
    if not (unset := unset - set(chosen)):
        return chosen
    model = replace(model, **chosen)
    plan = model.plan(train)
    axes = {name: axis for name, axis in plan.axes.items() if name in unset}
    plan = plan._replace(axes=axes, epochs=plan.epochs if "epochs" in unset else ())
    start: Settings = {name: _tidy(model, name, axis.start) for name, axis in axes.items()}
    holdout = validation_slice(replace(train, times=None), getattr(model, "seed", 0))  # spares a copy of the times
    if holdout is None or (model.gives != "stars" and not len(holdout.judges())):
        return chosen | start | ({"epochs": plan.epochs[len(plan.epochs) // 2]} if plan.epochs else {})
    return chosen | (yield from Search(model, plan, holdout, pool).run(start))


def relay(
    choosing: Generator[float, None, Settings], report: Callable[[float], Report]
) -> Generator[Report, None, Settings]:
    """A search whose progress is told in other terms."""
    try:
        while True:
            yield report(next(choosing))
    except StopIteration as end:
        return dict(end.value)


class Trial(NamedTuple):
    error: float
    settings: Settings


@dataclass
class Search:
    model: Trainer
    plan: SearchSpace
    holdout: Holdout
    pool: Pool
    spent: float = 0.0
    best: Trial = field(default_factory=lambda: Trial(np.inf, {}))

    def run(self, start: Settings) -> Generator[float, None, Settings]:
        self.best = yield from self._try(start, self.plan.epochs)
        for name, axis in self.plan.axes.items():
            yield from self._climb(name, axis)
        return self.best.settings

    @property
    def _budget(self) -> float:
        return float(np.clip(_BUDGET * (_FULL_SEARCH_ROWS / len(self.holdout.train)) ** 0.5, 3, _BUDGET))

    @property
    def _fit_epochs(self) -> float:
        settings = self.model.given | self.best.settings
        return float(settings.get("epochs") or max(self.plan.epochs, default=10))

    @property
    def _fit_cost(self) -> float:
        return _SETUP_EPOCHS + self._fit_epochs

    def _climb(self, name: str, axis: SearchAxis) -> Generator[float, None, None]:
        """Step up, then down, while that helps; then settle between the best value and its neighbours."""
        errors = {float(self.best.settings[name]): self.best.error}
        for factor in (axis.factor, 1 / axis.factor):
            while self.spent + self._fit_cost <= self._budget * self._fit_cost:
                value = _tidy(self.model, name, float(self.best.settings[name]) * factor)
                if any(np.isclose(value, tried, rtol=0.1) for tried in errors):
                    break
                errors[value] = np.inf
                with suppress(DivergedError):
                    looks = self.plan.epochs if self.plan.overfits else ()
                    trial = yield from self._try(self.best.settings | {name: value}, looks)
                    errors[value] = trial.error
                if not errors[value] < self.best.error - 1e-5 * abs(self.best.error):
                    break
                self.best = trial
        values = sorted(errors)
        at = values.index(float(self.best.settings[name]))
        around = values[max(at - 1, 0) : at + 2]
        if len(around) == 3 and not self.plan.overfits and np.isfinite([errors[v] for v in around]).all():
            bend, slope, _ = np.polyfit(np.log(around), [errors[v] for v in around], 2)
            if bend > 1e-9:
                lowest = np.exp(np.clip(-slope / (2 * bend), *np.log(around[::2])))
                self.best.settings[name] = _tidy(self.model, name, lowest)

    def _try(self, settings: Settings, looks: tuple[int, ...]) -> Generator[float, None, Trial]:
        """Train once. With `looks`, stop when more epochs no longer help, and report the best count."""
        model = replace(self.model, **(settings | {"epochs": looks[-1]} if looks else settings))
        epoch_cost = 1.0 if "epochs" in model.given else 0.0
        self.spent += _SETUP_EPOCHS if epoch_cost else self._fit_cost
        best, misses = Trial(np.inf, settings), 0
        # A trial that may stall goes at least as far as the best one did, and the first as far as the budget allows.
        patience, least = (_PATIENCE, self._fit_epochs) if self.plan.stalls else (0, 0)
        for done, total, scorer in model.learn(self.holdout.train, self.pool):
            self.spent += epoch_cost
            yield min(self.spent / (self._budget * self._fit_cost), 1.0)
            if scorer is None or not (done in looks or done == total):
                continue
            error = self._error(scorer)
            misses = 0 if error < best.error - 1e-4 * abs(error) else misses + 1
            if not misses:
                best = Trial(error, settings | {"epochs": done} if looks else settings)
            longest = max(trial.settings.get("epochs", 0) for trial in (best, self.best))
            out_of_time = self.spent > (_BUDGET + 1) * (_SETUP_EPOCHS + longest)
            if (misses > patience and done >= least) or (looks and out_of_time):
                break
        return best

    def _error(self, scorer: Scorer) -> float:
        if self.model.gives == "stars":
            self.spent += 0.2
            return root_mean_square(self.holdout.errors(scorer, self.pool))
        self.spent += 2 if "epochs" in self.model.given else 6
        judged = self.holdout.judge(scorer, CandidateFilter.of(self.holdout.train), DEPTH, self.pool, JUDGES)
        return -float(judged.ndcg.mean())


def _tidy(model: Trainer, name: str, value: float) -> float:
    """Two digits, within the range that is worth searching."""
    declared = model.declared()[name]
    assert declared.search
    value = float(np.clip(float(f"{value:.2g}"), *declared.search))
    return round(value) if declared.type is int else value
