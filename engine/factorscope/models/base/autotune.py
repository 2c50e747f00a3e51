"""Choosing unset settings on the validation split, in at most ten fits' time.

This is a coordinate search: from a start that the model names, each setting is multiplied or divided by a factor for
as long as the validation metric improves. Work is counted in epochs and not in seconds, so that the choice is the
same on any machine.
"""

from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from factorscope.compute.pool import Pool
from factorscope.dataset.ratings import Ratings
from factorscope.errors import DivergedError
from factorscope.evaluation.holdout import Holdout
from factorscope.evaluation.metrics import ndcg, root_mean_square
from factorscope.evaluation.split import Split
from factorscope.inference.fitted import Fitted
from factorscope.models.base.trainer import SearchAxis, SearchSpace, Trainer

type Settings = dict[str, Any]

DEPTH = 20  # NDCG this deep has more hits than NDCG@10, and so less noise
VALIDATION_USERS = 2_000
_FULL_SEARCH_ROWS = 4_000_000  # past this a fit is a long wait, and the budget shrinks
_ROWS_PER_ID = 20  # a user's or an item's vector costs about as much as this many rows, even if it has only one
_FEWEST_ROWS = 30
_PATIENCE = 2  # early-stopping patience, in checkpoints, for a model that stalls
_SETUP_EPOCHS = 2  # what a trial costs before its first epoch


def validation_holdout(train: Ratings, seed: int) -> Holdout | None:
    """The validation split of `train`; None if it holds out too few rows to choose by."""
    split = Split.inside(train, seed)
    return split.holdout if len(split.test) >= _FEWEST_ROWS else None


def choose(model: Trainer, train: Ratings, pool: Pool) -> Generator[float, None, Settings]:
    """Yields the share of the budget that is spent, and returns a value for each unset setting."""
    chosen, space, start = _plan(model, train)
    if not start and not space.checkpoints:
        return chosen
    model = replace(model, **chosen)
    holdout = validation_holdout(train, getattr(model, "seed", 0))
    if holdout is None or (model.gives != "stars" and not len(holdout.evaluation_users())):
        return chosen | start | _middle_epochs(space)
    return chosen | (yield from Search(model, space, holdout, pool).run(start))


def with_starting_settings[AnyTrainer: Trainer](model: AnyTrainer, train: Ratings) -> AnyTrainer:
    """The model with each unset setting where the search would start, which follows from the data's shape."""
    chosen, space, start = _plan(model, train)
    return replace(model, **(chosen | start | _middle_epochs(space)))


def _plan(model: Trainer, train: Ratings) -> tuple[Settings, SearchSpace, Settings]:
    """The unset settings that need no search, the space of the others, and the start in it."""
    unset = {name for name, value in model.given.items() if value is None}
    chosen = {name: value for name, value in model.derived(train).items() if name in unset} if unset else {}
    if not (unset := unset - set(chosen)):
        return chosen, SearchSpace({}), {}
    space = replace(model, **chosen).search_space(train)
    axes = {name: axis for name, axis in space.axes.items() if name in unset}
    space = space._replace(axes=axes, checkpoints=space.checkpoints if "epochs" in unset else ())
    return chosen, space, {name: _rounded(model, name, axis.start) for name, axis in axes.items()}


def _middle_epochs(space: SearchSpace) -> Settings:
    return {"epochs": space.checkpoints[len(space.checkpoints) // 2]} if space.checkpoints else {}


def relay[Yielded, Result, Report](
    work: Generator[Yielded, None, Result], report: Callable[[Yielded], Report]
) -> Generator[Report, None, Result]:
    """The same work, with `report` applied to each thing that it yields."""
    try:
        while True:
            yield report(next(work))
    except StopIteration as end:
        result: Result = end.value
        return result


class Trial(NamedTuple):
    error: float  # on the validation split: the RMSE, or the NDCG negated
    settings: Settings


@dataclass
class Search:
    model: Trainer
    space: SearchSpace
    holdout: Holdout
    pool: Pool
    spent: float = 0.0  # in epochs
    best: Trial = field(default_factory=lambda: Trial(np.inf, {}))

    def run(self, start: Settings) -> Generator[float, None, Settings]:
        self.best = yield from self._try(start, self.space.checkpoints)
        for name, axis in self.space.axes.items():
            yield from self._search_along(name, axis)
        return self.best.settings

    @property
    def _budget(self) -> float:
        train = self.holdout.train
        shrinkage = (_FULL_SEARCH_ROWS / max(len(train), _ROWS_PER_ID * sum(train.shape))) ** 0.5
        return self.space.budget * float(np.clip(shrinkage, 3 / 7, 1))

    @property
    def _fit_epochs(self) -> float:
        settings = self.model.given | self.best.settings
        return float(settings.get("epochs") or max(self.space.checkpoints, default=10))

    @property
    def _fit_cost(self) -> float:
        return _SETUP_EPOCHS + self._fit_epochs

    def _search_along(self, name: str, axis: SearchAxis) -> Generator[float]:
        """Step up, then down, while that helps; then take the minimum of a parabola through the best three."""
        errors = {float(self.best.settings[name]): self.best.error}
        for factor in (axis.factor, 1 / axis.factor):
            while self.spent + self._fit_cost <= self._budget * self._fit_cost:
                value = _rounded(self.model, name, float(self.best.settings[name]) * factor)
                if any(np.isclose(value, tried, rtol=0.1) for tried in errors):
                    break
                errors[value] = np.inf
                with suppress(DivergedError):
                    checkpoints = self.space.checkpoints if self.space.overfits else ()
                    trial = yield from self._try(self.best.settings | {name: value}, checkpoints)
                    errors[value] = trial.error
                if not errors[value] < self.best.error - 1e-5 * abs(self.best.error):
                    break
                self.best = trial
        values = sorted(errors)
        at = values.index(float(self.best.settings[name]))
        around = values[max(at - 1, 0) : at + 2]
        if len(around) == 3 and not self.space.overfits and np.isfinite([errors[v] for v in around]).all():
            curvature, slope, _ = np.polyfit(np.log(around), [errors[v] for v in around], 2)
            if curvature > 1e-9:
                lowest = np.exp(np.clip(-slope / (2 * curvature), *np.log(around[::2])))
                self.best.settings[name] = _rounded(self.model, name, lowest)

    def _try(self, settings: Settings, checkpoints: tuple[int, ...]) -> Generator[float, None, Trial]:
        """Train once. With `checkpoints`, stop early when more epochs no longer help, and report the best count."""
        model = replace(self.model, **(settings | {"epochs": checkpoints[-1]} if checkpoints else settings))
        epoch_cost = 1.0 if "epochs" in model.given else 0.0
        self.spent += _SETUP_EPOCHS if epoch_cost else self._fit_cost
        best, misses = Trial(np.inf, settings), 0
        # A model that stalls is not stopped before the best trial's epoch count or, in the first trial, the budget.
        patience, least = (_PATIENCE, self._fit_epochs) if self.space.stalls else (0, 0)
        for done, total, scorer in model.learn(self.holdout.train.observed, self.pool):
            self.spent += epoch_cost
            yield min(self.spent / (self._budget * self._fit_cost), 1.0)
            if scorer is None or not (done in checkpoints or done == total):
                continue
            error = self._error(Fitted(self.holdout.train, model, scorer))
            misses = 0 if error < best.error - 1e-4 * abs(error) else misses + 1
            if not misses:
                best = Trial(error, settings | {"epochs": done} if checkpoints else settings)
            longest = max(trial.settings.get("epochs", 0) for trial in (best, self.best))
            out_of_time = self.spent > (self.space.budget + 1) * (_SETUP_EPOCHS + longest)
            if (misses > patience and done >= least) or (checkpoints and out_of_time):
                break
        return best

    def _error(self, fitted: Fitted) -> float:
        if self.model.gives == "stars":
            self.spent += 0.2
            return root_mean_square(self.holdout.errors(fitted, self.pool, estimate=False))
        self.spent += 2 if "epochs" in self.model.given else 6
        users = self.holdout.evaluation_users(VALIDATION_USERS)
        return -float(ndcg(self.holdout.rank(fitted, users, DEPTH, self.pool)).mean())


def _rounded(model: Trainer, name: str, value: float) -> float:
    """Two significant digits, within the range that is worth searching."""
    declared = model.declared()[name]
    assert declared.search
    value = float(np.clip(float(f"{value:.2g}"), *declared.search))
    return round(value) if declared.type is int else value
