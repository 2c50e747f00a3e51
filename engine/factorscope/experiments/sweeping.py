"""Training and validation error against one setting."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from factorscope.dataset.ratings import Ratings
from factorscope.errors import DivergedError, SettingError
from factorscope.evaluation.split import Split
from factorscope.experiments.training import Training
from factorscope.experiments.tuning import full_measure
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

    The other settings are chosen once, and held.
    """
    split = (data if isinstance(data, Split) else Split.of(data)).validation
    split.require_test()
    base = create(model, {**(fixed or {}), setting: None})
    declared = base.declared()[setting]
    rows: list[dict[str, Any]] = []
    tried = [create(model, {setting: value}).given[setting] for value in values or _spread(declared)]
    if None in tried:
        raise SettingError(f"Each value of {setting} to sweep must be {declared.allowed}.")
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
    frame.attrs["measure"] = measure
    return frame


def _spread(setting: Setting) -> list[Value]:
    if setting.choices:
        return list(setting.choices)
    if not setting.search:
        raise SettingError(f"{setting.name} has no range to sweep. Give the values to try.")
    values = (np.geomspace if setting.search[0] > 0 else np.linspace)(*setting.search, 8)
    return list(dict.fromkeys(setting.type(float(f"{value:.2g}")) for value in values))
