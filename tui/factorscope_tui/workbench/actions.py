"""The actions that panes call. They start background work and put its results into the state; nothing here draws."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import factorscope as fs
from factorscope_tui import text
from factorscope_tui.drawing.curves import Trace
from factorscope_tui.source import Source
from factorscope_tui.state import PACES, Data, Message, State
from factorscope_tui.workbench import preferences, tasks
from factorscope_tui.workbench.jobs import Job, JobQueue, Post, error_message
from factorscope_tui.workbench.questions import Questions, StartWorker

# The models trained at start-up: the first for its learning curve, the last for its top-N lists and its map.
AT_START = {"ratings": ("funk", "ials"), "counts": ("ials",), "prices": ("svd",)}
_REPLAY_SECONDS = 5  # the least that a replay takes, unless the pace is full speed


class Workbench:
    def __init__(self, post: Post, start_worker: StartWorker) -> None:
        self.state, self.pace = State(), PACES[0]
        self.message: Message | None = None
        self.tried: Source | None = None  # the last source that was asked for
        self.failures: list[BaseException] = []
        self.loading, self.training, self.drafting = (JobQueue(post, self.fail) for _ in range(3))
        self.questions = Questions(post, start_worker, self.fail)
        self.pending_writes = 0
        self._post, self._writer = post, ThreadPoolExecutor(1)  # one thread keeps the writes in order

    @property
    def queues(self) -> tuple[JobQueue, ...]:
        return self.loading, self.drafting, self.training

    @property
    def job(self) -> Job | None:
        """The one whose progress is shown."""
        return next((queue.job for queue in self.queues if queue.job), None)

    @property
    def data(self) -> Data:
        assert self.state.data
        return self.state.data

    def show_message(self, message: str, is_error: bool = False) -> None:
        self.message = Message(message, is_error)

    def fail(self, error: BaseException) -> None:
        self.failures.append(error)
        self.show_message(error_message(error), is_error=True)

    def attempt(self, action: Callable[..., object], *args: Any) -> bool:
        """Call the engine for something quick. An error of the user's becomes a message."""
        try:
            action(*args)
        except fs.FactorscopeError as error:
            self.fail(error)
            return False
        return True

    def write(self, save: Callable[[], Any], then: Callable[[Any], object] = lambda _: None) -> None:
        """Call `save` off the UI thread, as it may wait for a file lock, and pass its result to `then` on it."""

        def finish(saved: "Future[Any]") -> None:
            self.pending_writes -= 1
            self.fail(error) if (error := saved.exception()) else then(saved.result())

        self.pending_writes += 1
        self._writer.submit(save).add_done_callback(lambda saved: self._post(partial(finish, saved), True))

    def finish_writes(self) -> None:
        """Block until every write is on disk. Called once, when the app ends."""
        self._writer.shutdown()

    def remember(self, **changes: Any) -> None:
        """Store some fields of `Preferences`."""
        self.write(partial(preferences.update, **changes))

    def open(self, source: Source) -> None:
        """Until the new source is read, the old one stays, and it stays for good if that fails."""

        def load(job: Job) -> None:
            data, store = tasks.open_source(job, source), fs.Runs()
            runs = [
                run for run in store.on(data.split) if run.k == 10 and run.liked is None and run.model_id in fs.MODELS
            ]
            job.send(lambda: self._opened(data, runs, store.problems))

        self.tried = source
        self.loading.cancel()
        self.loading.add(f"Opening {source.path}", load)

    def _opened(self, data: Data, runs: list["fs.Run"], problems: list[str]) -> None:
        from factorscope.store.profile import Profile

        self.cancel()
        self.questions.forget()
        first, last = AT_START[data.kind][0], AT_START[data.kind][-1]
        state = self.state = State(data, runs, model=first, order="rmse" if data.kind == "prices" else "ndcg@10")
        terms = data.portrait.stats.get("terms") if data.source.path != "demo" else None
        self.message = Message(problems[0], is_error=True) if problems else Message(terms) if terms else None
        self.attempt(lambda: state.my_ratings.update(Profile(data.source.absolute.path).read()))
        if data.source != Source():
            self.remember(source=data.source.absolute)
        for model in AT_START[data.kind]:
            if (run := self.default_run(model)) is None:
                self.train(model, {}, traced=model == first)
            elif model == first:
                self.show_curve(run)
        self.ensure_baselines()
        blends = [run for run in runs if run.model_id == "blend"]
        self.select_run(blends[-1] if blends else self.default_run(last) or self.default_run(first))

    def default_run(self, model: str) -> "fs.Run | None":
        unset = fs.create(model).given
        return next((run for run in reversed(self.state.runs) if (run.model_id, run.given) == (model, unset)), None)

    def select_run(self, run: "fs.Run | None") -> None:
        self.state.run = run
        for other in self.state.runs:
            if other is not run:
                other.release()

    def select_next_run(self, step: int) -> None:
        state = self.state
        runs = [run for run in state.runs if not fs.MODELS[run.model_id].baseline or run is state.run]
        if runs:
            self.select_run(run := runs[((runs.index(state.run) if state.run else 0) + step) % len(runs)])
            self.show_curve(run)

    def show_curve(self, run: "fs.Run") -> None:
        state, split = self.state, self.data.split
        self.drafting.cancel()
        self.drafting.add(
            "Reading the run", lambda job: job.send(partial(self._show, state, tasks.trace_of(run, split), True))
        )

    def train(
        self, model: str, given: Mapping[str, Any], traced: bool = True, paced: bool = True, view: bool = True
    ) -> None:
        """Queue a training that is saved as a run."""
        training = fs.Training(fs.create(model, given), self.data.split)
        self.training.add(fs.MODELS[model].title, partial(self._train, self.state, training, traced, paced, view))

    def ensure(self, models: Iterable[str], traced: bool = True) -> bool:
        """Queue those of some models that have no run with default settings; returns whether there were any."""
        queued = {job.label for job in self.training.jobs if not job.cancelled}
        wanted = [fs.MODELS[model] for model in models if not self.default_run(model)]
        for kind in wanted:
            if kind.title not in queued:
                self.train(kind.id, {}, traced=traced and not kind.baseline, paced=False, view=kind.id == "blend")
        return bool(wanted)

    def ensure_baselines(self) -> None:
        self.ensure(("mean",) if self.data.kind == "prices" else ("mean", "popular"))

    def train_all(self) -> None:
        from factorscope.experiments.comparison import suitable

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

    def replay(self, run: "fs.Run") -> None:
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

        def run(job: Job) -> None:
            searched = tasks.search(job, tuning, partial(self._send_trace, job, state))
            trace = self._train(state, tuning.final(), False, False, True, job)
            self._send_trace(job, state, replace(trace, label=f"{trace.label}, tuned", charts=searched.charts))

        self.training.add("Tuning", run)

    def sweep(self, model: str, setting: str, given: dict[str, Any]) -> None:
        state, split = self.state, self.data.split
        self.training.add(
            "Sweep", lambda job: self._send_trace(job, state, tasks.sweep(job, split, model, setting, given))
        )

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

    def rate(self, changes: Mapping[Any, float | None]) -> None:
        """Set the user's own ratings, or remove them with None. If saving fails, they count until the app ends."""
        from factorscope.store.profile import Profile, apply

        state = self.state
        state.my_ratings = apply(state.my_ratings, changes)
        state.unsaved = sent = state.unsaved | {str(item): rating for item, rating in changes.items()}

        def saved(stored: dict[str, float]) -> None:
            if state.unsaved is sent:  # otherwise a later write is on its way
                state.my_ratings, state.unsaved = stored, {}

        self.write(partial(Profile(self.data.source.absolute.path).update, sent), saved)

    def rename(self, run: "fs.Run", name: str) -> None:
        self.write(partial(fs.Runs().rename, run.id, name), lambda _: setattr(run, "name", name.strip()))

    def delete(self, run: "fs.Run") -> None:
        state = self.state

        def remove_file() -> None:
            if run.path and run.path.exists():
                fs.Runs().delete(run.id)

        def removed(_: None) -> None:
            state.runs = [other for other in state.runs if other is not run]
            if self.state.run is run:
                others = (one for one in reversed(state.runs) if not fs.MODELS[one.model_id].baseline)
                self.select_run(next(others, None))
            self.ensure_baselines()
            self.show_message(f"Deleted {text.safe(run.label)}.")

        self.write(remove_file, removed)

    def _train(self, state: State, training: "fs.Training", traced: bool, paced: bool, view: bool, job: Job) -> Trace:
        """On the worker's thread."""

        def show(trace: Trace) -> None:
            if traced:
                self._send_trace(job, state, trace)

        with self._live_views(job, state, enabled=paced) as show_model:
            trace = tasks.train(job, training, False, lambda: self.pace * (paced and job.watched), show, show_model)
            job.report("Saving the run")
            run = fs.Run.of(training)
            try:
                fs.Runs().keep(run)
            finally:  # a run that the disk refuses can still be looked at, and a late cancel does not hide one
                job.post(partial(self._finished, state, run, view), False)
                show(trace)
        return trace

    @contextmanager
    def _live_views(self, job: Job, state: State, enabled: bool = True) -> Iterator[Callable[["fs.Model"], None]]:
        """On the worker's thread: a function that shows a model in training on the map and in the Factors pane."""
        projection = None

        def publish(live_map: Any, live_slice: Any) -> None:
            if job.watched:
                state.live_map, state.live_slice = live_map, live_slice

        def show(model: "fs.Model") -> None:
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

    def _finished(self, state: State, run: "fs.Run", view: bool) -> None:
        state.runs = [*state.runs, run]
        if state is self.state:
            stays = state.run is not None and state.run.model_id == "blend" and run.model_id != "blend"
            self.select_run(run if view and not stays else state.run)

    def _show(self, state: State, trace: Trace, choose_model: bool = False) -> None:
        if trace.draft or not self.drafting.job or choose_model:  # a draft in the making has the chart to itself
            state.trace, state.previous = trace, state.previous if trace.draft else None
            state.model = trace.model if choose_model else state.model
