"""The actions that train: runs, drafts, replays, searches and sweeps, and the live charts that they feed."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import factorscope as fs
from factorscope_tui.drawing.curves import Trace
from factorscope_tui.state import State
from factorscope_tui.workbench import tasks
from factorscope_tui.workbench.background import Background
from factorscope_tui.workbench.jobs import Job
lazy from factorscope.experiments.comparison import suitable
lazy from factorscope.experiments.standings import is_duplicate
lazy from factorscope.experiments.sweeping import Grid
lazy from factorscope.experiments.training import baselines_for

_REPLAY_SECONDS = 5  # the least that a replay takes, unless the pace is full speed


class TrainingActions(Background):
    def default_run(self, model: str) -> fs.Run | None:
        unset = fs.create(model).given
        return next((run for run in reversed(self.state.runs) if (run.model_id, run.given) == (model, unset)), None)

    def show_curve(self, run: fs.Run) -> None:
        if run.model_id not in fs.MODELS:  # imported lists were not trained here
            return
        state, read = self.state, partial(tasks.trace_of, run, self.state.name_of(run), self.data.split)
        self.drafting.cancel()
        self.drafting.add("Reading the run", lambda job: job.send(partial(self._show, state, read(), True)))

    def train(
        self, model: str, given: Mapping[str, Any], traced: bool = True, paced: bool = True, view: bool = True
    ) -> None:
        """Queue a training that is saved as a run, unless it is queued already or an equal run exists."""
        training = fs.Training(fs.create(model, given), self.data.split, **self.data.protocol)
        if not self.training.find(key := (model, training.model.given)):
            self.training.add(
                training.model.title, partial(self._train, self.state, training, traced, paced, view), key
            )

    def ensure(self, models: Iterable[str], traced: bool = True) -> bool:
        """Queue those of some models that have no run with default settings; returns whether there were any."""
        wanted = [fs.MODELS[model] for model in models if not self.default_run(model)]
        for kind in wanted:
            self.train(kind.id, {}, traced=traced and not kind.baseline, paced=False, view=kind.id == "blend")
        return bool(wanted)

    def ensure_baselines(self) -> None:
        if len((split := self.data.split).test):
            useful = (kind.id for kind in baselines_for(split) if kind.ranks or self.data.kind != "counts")
            self.ensure(["mean"] if self.data.kind == "prices" else useful)

    def train_all(self) -> None:
        if not self.ensure(suitable(self.data.split.train)):
            self.show_message("Every model has a run with its default settings already.")

    def draft(
        self,
        model: str,
        given: Mapping[str, Any],
        paced: bool = False,
        against: tuple[str, Mapping[str, Any]] | None = None,
    ) -> None:
        """Train at once, in place of any other draft, and evaluate on the validation set. Nothing is saved.

        The last draft's curve stays behind it. Where there is none, one is made of the (model, settings) `against`.
        """
        state, split, learner = self.state, self.data.split, fs.create(model, given)
        if state.trace and state.trace.ended:
            state.previous = state.trace if state.trace.draft and state.trace.model == model else None
        other = fs.create(*against) if against and state.previous is None else None

        def run(job: Job) -> None:
            show = partial(self._send_trace, job, state)
            show(tasks.train(job, fs.Training(learner, split.validation), True, lambda: self.pace * paced, show))
            if other:
                with suppress(fs.DivergedError):
                    previous = tasks.train(job, fs.Training(other, split.validation), True, lambda: 0, lambda _: None)
                    job.send(lambda: setattr(state, "previous", previous))

        self._take_over_charts()
        self.drafting.add("Training a draft", run)

    def replay(self, run: fs.Run) -> None:
        """Train a run's model again, slowly, for the panes that move while a model trains. Nothing is saved."""
        state, training = self.state, fs.Training(fs.create(run.model_id, run.settings), self.data.split, watched=False)
        epochs = run.settings.get("epochs") or 1

        def replay(job: Job) -> None:
            with self._live_views(job, state) as show:
                tasks.train(
                    job, training, False, lambda: min(self.pace, epochs / _REPLAY_SECONDS), lambda _: None, show
                )

        self._take_over_charts()
        self.drafting.add("Replaying", replay)

    def tune(self, model: str, given: Mapping[str, Any], measure: str, trials: int) -> None:
        state, tuning = self.state, fs.Tuning(model, self.data.split, trials, measure, given)
        protocol = self.data.protocol

        def run(job: Job) -> None:
            searched = tasks.search(job, tuning, partial(self._send_trace, job, state))
            trace = self._train(state, replace(tuning.final(), **protocol), False, False, True, job)
            self._send_trace(job, state, replace(trace, label=f"{trace.label}, tuned", charts=searched.charts))

        self.training.add("Tuning", run)

    def sweep(self, model: str, setting: str, given: dict[str, Any]) -> None:
        state, split = self.state, self.data.split
        self.training.add(
            "Sweep", lambda job: self._send_trace(job, state, tasks.sweep(job, split, model, setting, given))
        )

    def grid(self, model: str, axes: Mapping[str, Any], given: Mapping[str, Any]) -> None:
        """Try every pair of values of two settings. The arguments are those of `Grid`."""
        state, grid = self.state, Grid(self.data.split, model, axes, dict(given))
        self.drafting.cancel()
        self.training.add("Grid", lambda job: tasks.fill_grid(job, grid, partial(self._send_trace, job, state)))

    def cancel(self) -> None:
        self.training.cancel()
        self.drafting.cancel()
        self.state.live_map = self.state.live_slice = None

    def clear_chart(self) -> None:
        """Empty the live charts. Trainings that are queued go on, unseen."""
        self._take_over_charts()
        self.state.trace = self.state.previous = None

    def _take_over_charts(self) -> None:
        self.drafting.cancel()
        self.state.live_map = self.state.live_slice = None
        for job in self.training.jobs:
            job.watched = False

    def _train(self, state: State, training: fs.Training, traced: bool, paced: bool, view: bool, job: Job) -> Trace:
        """On the worker's thread."""

        def show(trace: Trace) -> None:
            if traced:
                self._send_trace(job, state, trace)

        def pace() -> float:
            return self.pace * (paced and job.watched and not self.hurried)

        with self._live_views(job, state, enabled=paced) as show_model:
            trace = tasks.train(job, training, False, pace, show, show_model)
            job.report("Saving the run")
            run = fs.Run.of(training)
            if twin := _duplicate(run, state.runs):
                job.send(lambda: self.show_message(f"The same as {state.name_of(twin)}, so no new run is saved."))
                run = twin
            try:
                if run.path is None:
                    fs.Runs().keep(run)
            finally:  # a run that the disk refuses can still be looked at, and a late cancel does not hide one
                job.post(partial(self._finished, state, run, view), False)
                show(trace)
        return trace

    @contextmanager
    def _live_views(self, job: Job, state: State, enabled: bool = True) -> Iterator[Callable[[fs.Model], None]]:
        """On the worker's thread: a function that shows a model in training on the map and in the Factors pane."""
        projection = None

        def publish(live_map: Any, live_slice: Any) -> None:
            if job.watched:
                state.live_map, state.live_slice = live_map, live_slice

        def show(model: fs.Model) -> None:
            nonlocal projection
            if enabled and job.watched and state.data and model.fitted.scorer.vectors is not None:
                projection = fs.project(model, like=projection)
                job.send(partial(publish, (model.title, projection), tasks.model_slice(model, state.data)[1]))

        try:
            yield show
        finally:
            if projection:
                job.post(partial(publish, None, None), False)

    def _send_trace(self, job: Job, state: State, trace: Trace) -> None:
        """On the worker's thread."""
        job.send(lambda: self._show(state, trace) if job.watched else None)

    def _finished(self, state: State, run: fs.Run, view: bool) -> None:
        state.runs = state.runs if run in state.runs else [*state.runs, run]
        if state is self.state:
            stays = state.run is not None and state.run.model_id == "blend" and run.model_id != "blend"
            self.select_run(run if view and not stays else state.run)

    def _show(self, state: State, trace: Trace, choose_model: bool = False) -> None:
        if trace.draft or not self.drafting.job or choose_model:  # a draft in the making has the chart to itself
            state.trace, state.previous = trace, state.previous if trace.draft else None
            state.model = trace.model if choose_model else state.model


def _duplicate(run: fs.Run, runs: list[fs.Run]) -> fs.Run | None:
    """An equal run. One with default settings is looked up by those, so only another such can stand for it."""
    is_default = run.given == fs.create(run.model_id).given
    return next((one for one in runs if is_duplicate(run, one) and (one.given == run.given or not is_default)), None)
