"""What the keys do: start work in the lanes, and put its results into the state. Nothing here draws."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import factorscope as fs
from factorscope_tui import preferences, text, work
from factorscope_tui.lanes import Job, Lane, Post, Questions, explain
from factorscope_tui.state import PACES, Data, Message, Source, State, Trace

# What is trained unasked: the first for its curve, the last for its lists and its map.
AT_START = {"ratings": ("funk", "ials"), "counts": ("ials",), "prices": ("svd",)}


class Workbench:
    def __init__(self, post: Post) -> None:
        self.state, self.pace = State(), PACES[0]
        self.message: Message | None = None
        self.tried: Source | None = None  # the last source that was asked for
        self.failures: list[BaseException] = []
        self.loading, self.training, self.drafting = (Lane(post, self.fail) for _ in range(3))
        self.questions = Questions(post, self.fail)

    @property
    def lanes(self) -> tuple[Lane, ...]:
        return self.loading, self.drafting, self.training

    @property
    def job(self) -> Job | None:
        """The one whose progress is shown."""
        return next((lane.job for lane in self.lanes if lane.job), None)

    @property
    def data(self) -> Data:
        assert self.state.data
        return self.state.data

    def say(self, message: str, is_error: bool = False) -> None:
        self.message = Message(message, is_error)

    def fail(self, error: BaseException) -> None:
        self.failures.append(error)
        self.say(explain(error), is_error=True)

    def attempt(self, action: Callable[..., object], *args: Any) -> bool:
        """Call the engine for something quick. An error of the user's becomes a message."""
        try:
            action(*args)
        except fs.FactorscopeError as error:
            self.fail(error)
            return False
        return True

    def open(self, source: Source) -> None:
        """Until the new source is read, the old one stays, and it stays for good if that fails."""

        def load(job: Job) -> None:
            data, store = work.open_source(job, source), fs.Runs()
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
        self.attempt(lambda: state.mine.update(Profile(data.source.whole.path).read()))
        if data.source != Source():
            preferences.remember(source=data.source.whole)
        for model in AT_START[data.kind]:
            if (run := self.default_run(model)) is None:
                self.train(model, {}, traced=model == first)
            elif model == first:
                self.show_curve(run)
        self.ensure_baselines()
        blends = [run for run in runs if run.model_id == "blend"]
        self.view(blends[-1] if blends else self.default_run(last) or self.default_run(first))

    def default_run(self, model: str) -> "fs.Run | None":
        unset = fs.create(model).given
        return next((run for run in reversed(self.state.runs) if (run.model_id, run.given) == (model, unset)), None)

    def view(self, run: "fs.Run | None") -> None:
        self.state.run = run
        for other in self.state.runs:
            if other is not run:
                other.release()

    def step_view(self, step: int) -> None:
        state = self.state
        runs = [run for run in state.runs if not fs.MODELS[run.model_id].baseline or run is state.run]
        if runs:
            self.view(run := runs[((runs.index(state.run) if state.run else 0) + step) % len(runs)])
            self.show_curve(run)

    def show_curve(self, run: "fs.Run") -> None:
        state, split = self.state, self.data.split
        self.drafting.cancel()
        self.drafting.add(
            "Reading the run", lambda job: job.send(partial(self._show, state, work.trace_of(run, split), True))
        )

    def train(
        self, model: str, given: Mapping[str, Any], traced: bool = True, paced: bool = True, view: bool = True
    ) -> None:
        """Queue a training that is kept as a run."""
        training = fs.Training(fs.create(model, given), self.data.split)
        self.training.add(fs.MODELS[model].title, partial(self._train, self.state, training, traced, paced, view))

    def ensure(self, models: Iterable[str]) -> bool:
        """Queue those of some models that have no run with default settings; returns whether there were any."""
        queued = {job.label for job in self.training.jobs if not job.cancelled}
        wanted = [fs.MODELS[model] for model in models if not self.default_run(model)]
        for kind in wanted:
            if kind.title not in queued:
                self.train(kind.id, {}, traced=not kind.baseline, paced=False, view=kind.id == "blend")
        return bool(wanted)

    def ensure_baselines(self) -> None:
        self.ensure(("mean",) if self.data.kind == "prices" else ("mean", "popular"))

    def train_all(self) -> None:
        from factorscope.experiments.comparison import suitable

        if not self.ensure(suitable(self.data.split.train)):
            self.say("Every model has a run with its default settings already.")

    def draft(
        self, model: str, given: Mapping[str, Any], paced: bool = False, before: Mapping[str, Any] | None = None
    ) -> None:
        """Train at once, in place of any other draft, and judge on validation rows.

        The last draft stays behind it, faint. Where there is none, one is made with the settings `before`.
        """
        state, split, learner = self.state, self.data.split, fs.create(model, given)
        if state.trace and state.trace.ended:
            state.ghost = state.trace if state.trace.draft and state.trace.model == model else None
        earlier = fs.create(model, before) if before and state.ghost is None and None not in before.values() else None

        def run(job: Job) -> None:
            def show(trace: Trace) -> None:
                job.send(partial(self._show, state, trace))

            show(work.train(job, fs.Training(learner, split.validation), True, lambda: self.pace * paced, show))
            if earlier:
                with suppress(fs.DivergedError):
                    ghost = work.train(job, fs.Training(earlier, split.validation), True, lambda: 0, lambda _: None)
                    job.send(lambda: setattr(state, "ghost", ghost))

        self.drafting.cancel()
        self.drafting.add("Drafting", run)

    def tune(self, model: str, given: Mapping[str, Any], measure: str, trials: int) -> None:
        state, tuning = self.state, fs.Tuning(model, self.data.split, trials, measure, given)

        def run(job: Job) -> None:
            searched = work.search(job, tuning, lambda trace: job.send(partial(self._show, state, trace)))
            trace = self._train(state, tuning.final(), False, False, True, job)
            job.send(partial(self._show, state, replace(trace, label=f"{trace.label}, tuned", charts=searched.charts)))

        self.training.add("Tuning", run)

    def sweep(self, model: str, setting: str, given: dict[str, Any]) -> None:
        state, split = self.state, self.data.split
        self.training.add(
            "Sweep", lambda job: job.send(partial(self._show, state, work.sweep(job, split, model, setting, given)))
        )

    def cancel(self) -> None:
        self.training.cancel()
        self.drafting.cancel()
        self.state.learning = None

    def rate(self, changes: Mapping[Any, float | None]) -> None:
        """The ratings are on disk before this returns; if the disk refuses, they count until the app ends."""
        from factorscope.store.profile import Profile, apply

        state = self.state
        state.mine, state.unsaved = apply(state.mine, changes), state.unsaved | dict(changes)

        def save() -> None:
            state.mine, state.unsaved = Profile(self.data.source.whole.path).update(state.unsaved), {}

        self.attempt(save)

    def rename(self, run: "fs.Run", name: str) -> None:
        fs.Runs().rename(run.id, name)
        run.name = name.strip()

    def delete(self, run: "fs.Run") -> None:
        state = self.state
        if run in state.runs and (run.path is None or not run.path.exists() or self.attempt(fs.Runs().delete, run.id)):
            state.runs = [other for other in state.runs if other is not run]
            if state.run is run:
                self.view(next((one for one in reversed(state.runs) if not fs.MODELS[one.model_id].baseline), None))
            self.ensure_baselines()
            self.say(f"Deleted {text.safe(run.label)}.")

    def _train(self, state: State, training: "fs.Training", traced: bool, paced: bool, view: bool, job: Job) -> Trace:
        """On the worker's thread."""

        def show(trace: Trace) -> None:
            if traced:
                job.send(partial(self._show, state, trace))

        def show_map(learning: Any) -> None:
            job.send(lambda: setattr(state, "learning", learning))

        try:
            trace = work.train(job, training, False, lambda: self.pace * paced, show, show_map if paced else None)
            job.report("Keeping the run")
            run = fs.Run.of(training)
            try:
                fs.Runs().keep(run)
            finally:  # a run that the disk refuses can still be looked at, and a late cancel does not hide one
                job.post(partial(self._finished, state, run, view), False)
                show(trace)
        finally:
            job.post(lambda: setattr(state, "learning", None), False)
        return trace

    def _finished(self, state: State, run: "fs.Run", view: bool) -> None:
        state.runs = [*state.runs, run]
        if state is self.state:
            stays = state.run is not None and state.run.model_id == "blend" and run.model_id != "blend"
            self.view(run if view and not stays else state.run)

    def _show(self, state: State, trace: Trace, choose_model: bool = False) -> None:
        if trace.draft or not self.drafting.job or choose_model:  # a draft in the making has the chart to itself
            state.trace, state.ghost = trace, state.ghost if trace.draft else None
            state.model = trace.model if choose_model else state.model
