"""Validation results against one setting, or over a grid of two. The other settings are chosen once, and held."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from math import isfinite
from typing import Any

import numpy as np
import pandas as pd

from factorscope.dataset.ratings import Ratings
from factorscope.errors import DivergedError, SettingError
from factorscope.evaluation.split import Split
from factorscope.experiments.training import Training
from factorscope.experiments.tuning import full_measure
from factorscope.models.base.model import Model
from factorscope.models.base.settings import Setting, Value
from factorscope.models.registry import create


def sweep(
    data: Ratings | Split,
    model: str,
    setting: str,
    values: Sequence[Value] | None = None,
    fixed: Mapping[str, Any] | None = None,
    threads: int | None = None,
    progress: Callable[[str, float], object] | None = None,
) -> pd.DataFrame:
    """Columns `setting`, train and validation: RMSEs for a rating-prediction model, else the loss and NDCG@10.

    `attrs["best"]` is the value that did best on validation, and `attrs["settings"]` has the others as they were held.
    """
    split = (data if isinstance(data, Split) else Split.of(data)).validation
    split.require_test()
    base = create(model, {**(fixed or {}), setting: None})
    rows: list[dict[str, Any]] = []
    tried = _values(base, setting, values, 8)
    measure, _ = full_measure(base, split.train, "")
    held = base.fit(split.train, threads).settings
    for value in tried:
        if progress:
            progress(f"{setting}={value}", len(rows) / len(tried))
        rows.append({setting: value, "train": np.nan, "validation": np.nan})
        with suppress(DivergedError):
            done = Training(create(base.id, held | {setting: value}), split, threads, watched=False).run()
            rows[-1] |= {"train": done.curve[-1].train, "validation": done.metrics.get(measure)}
    frame = pd.DataFrame(rows).astype({"train": float, "validation": float})
    best = _best(dict(zip(tried, frame["validation"], strict=True)), measure)
    frame.attrs.update(measure=measure, best=best, settings=held)
    return frame


@dataclass(eq=False)
class Grid:
    """`for _ in grid.steps(): ...` fills `cells`, which has the validation `measure` for each pair of values.

    `axes` has two settings, each with the values to try, or with None for five from its search range.
    """

    split: Split
    model: str
    axes: Mapping[str, Any]
    fixed: Mapping[str, Any] = field(default_factory=dict)
    threads: int | None = None
    cells: dict[tuple[Value, ...], float] = field(default_factory=dict)  # NaN where training diverged

    def __post_init__(self) -> None:
        if len(self.axes) != 2:
            raise SettingError("A grid takes two different settings.")
        self._base = create(self.model, {**self.fixed, **dict.fromkeys(self.axes)})
        self.axes = {name: _values(self._base, name, values, 5) for name, values in self.axes.items()}
        self.measure, _ = full_measure(self._base, self.split.train, "")

    @property
    def best(self) -> tuple[Value, ...] | None:
        """The best pair of values so far."""
        return _best(self.cells, self.measure)

    def settings(self, cell: Sequence[Value]) -> dict[str, Any]:
        """Every setting of the model in one cell."""
        return self._base.settings | dict(zip(self.axes, cell, strict=True))

    def steps(self) -> Iterator[float]:
        """An epoch at a time, with the share of the cells that are done."""
        split, pairs = self.split.validation, list(product(*self.axes.values()))
        split.require_test()
        for _ in self._base.fitting(split.train, self.threads):
            yield 0.0
        for cell in pairs:
            training = Training(create(self.model, self.settings(cell)), split, self.threads, watched=False)
            with suppress(DivergedError):
                for _ in training.steps():
                    yield len(self.cells) / len(pairs)
            self.cells[cell] = training.metrics.get(self.measure, np.nan)
            yield len(self.cells) / len(pairs)


def _best[Key](results: Mapping[Key, float], measure: str) -> Key | None:
    pick = min if measure == "rmse" else max
    return pick((key for key in results if isfinite(results[key])), key=results.__getitem__, default=None)


def _values(model: Model, name: str, asked: Sequence[Value] | None, count: int) -> list[Any]:
    """The values that were asked for, checked, or else `count` from across the setting's search range."""
    declared = model.declared()[name]
    values = [create(model.id, {name: value}).given[name] for value in asked or _spread(declared, count)]
    if None in values:
        raise SettingError(f"Each value of {name} to sweep must be {declared.allowed}.")
    return list(dict.fromkeys(values))


def _spread(setting: Setting, count: int) -> list[Value]:
    if setting.choices:
        return list(setting.choices)
    if not setting.search:
        raise SettingError(f"{setting.name} has no range to sweep. Give the values to try.")
    values = (np.geomspace if setting.search[0] > 0 else np.linspace)(*setting.search, count)
    return [round(value) if setting.type is int else float(f"{value:.2g}") for value in values]
