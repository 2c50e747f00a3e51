"""Updating a run: what becomes of its held-out events when further events arrive."""

from dataclasses import replace
from typing import Any

import numpy as np

from factorscope.dataset.events import Events
from factorscope.dataset.ratings import Ratings
from factorscope.evaluation.split import Split
from factorscope.experiments.run import Run
from factorscope.experiments.training import Training
from factorscope.kernels.arrays import Array
from factorscope.models.base.updating import joined, load_new_events


def update(run: Run, events: Any, *, test: Ratings | None = None, threads: int | None = None) -> Training:
    """The training that updates a run's model with `events`, as `Model.updated` does. It has not been run yet.

    The run's held-out events stay held out, unless `events` has them. But no model is evaluated on its own past: if
    the run was split by time or by last events, those that `events` comes after are trained on. `test` takes the
    place of the held-out events that are left.
    """
    before, earlier = run.as_split(), run.fitted
    train, held_out, events = earlier.train, before.test, load_new_events(earlier.train, events)
    if before.is_temporal:
        is_past = _is_past(held_out.events, events.events)
        train, held_out = train.followed_by(held_out.take(is_past)), held_out.take(~is_past)
    else:
        held_out, further = held_out.aligned(events)
        held_out = held_out.take(~np.isin(_pairs(held_out), _pairs(further)))
    train, test = joined(train, events), held_out if test is None else test
    # The new events may well be past the date at which the earlier ones ended.
    filters = ({name: value for name, value in step.items() if name != "until"} for step in train.filters)
    split = Split(replace(train, filters=tuple(filter(None, filters))), test, seed=before.seed)
    options: Any = run.options
    return Training(run.model, split, threads, run.ks, run.liked, watched=False, options=options, start=earlier)


def _is_past(held_out: Events, further: Events) -> Array:
    if held_out.times is None or further.times is None or not len(further):
        return np.ones(len(held_out), bool)
    return np.asarray(held_out.times <= further.times.max())


def _pairs(log: Ratings) -> Array:
    return np.asarray(log.events.users.astype(np.int64) * len(log.items) + log.events.items)
