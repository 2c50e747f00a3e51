"""The actions that panes call. They start background work and put its results into the state; nothing here draws."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import factorscope as fs
from factorscope_tui.source import Source
from factorscope_tui.state import Data, Message, State
from factorscope_tui.workbench import tasks
from factorscope_tui.workbench.jobs import Job
from factorscope_tui.workbench.training import TrainingActions
lazy from factorscope.store.profile import Profile, apply

# The models trained at start-up: the first for its learning curve, the last for its top-N lists and its map.
AT_START = {"ratings": ("funk", "ials"), "counts": ("ials",), "prices": ("svd",)}


class Workbench(TrainingActions):
    def open(
        self,
        source: Source,
        then: Callable[[], object] = lambda: None,
        ask: Callable[[fs.AmbiguousDataError], object] | None = None,
    ) -> None:
        """Until the new source is read, the old one stays, and it stays for good if that fails.

        `then` is called once it is open. `ask` gets the question of a source that can be read in several ways.
        """

        def load(job: Job) -> None:
            try:
                data, store = tasks.open_source(job, source), fs.Runs()
            except fs.AmbiguousDataError as question:
                if ask is None:
                    raise
                job.send(partial(self.show_message, "The source can be read in more than one way.", True))
                return job.send(partial(ask, question))
            runs = tasks.runs_on(data, store)
            job.send(lambda: self._opened(data, runs, store.problems))
            job.send(then)

        self.tried = source
        self.loading.cancel()
        self.loading.add(f"Opening {source.path}", load)

    def _opened(self, data: Data, runs: list[fs.Run], problems: list[str]) -> None:
        self.cancel()
        self.questions.forget()
        first, last = AT_START[data.kind][0], AT_START[data.kind][-1]
        if data.stored and (before := self.state.data) and before.split.fingerprint == data.split.fingerprint:
            data = replace(data, profile=before.profile)  # another split of the same data
        order = "rmse" if data.kind == "prices" else f"ndcg@{data.k}"
        state = self.state = State(data, runs, model=first, order=order)
        terms = data.portrait.stats.get("terms") if data.source.path != "demo" else None
        self.message = Message(problems[0], is_error=True) if problems else Message(terms) if terms else None
        self.attempt(lambda: state.my_ratings.update(Profile(data.profile).read()))
        if data.stored:
            opened = next((run for run in runs if run.id == data.stored.id), data.stored)
            state.runs = runs if opened in runs else [*runs, opened]
            self.select_run(opened)
            self.show_curve(opened)
            self.ensure_baselines()
            return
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

    def select_next_run(self, step: int) -> None:
        state = self.state
        runs = [run for run in state.runs if not run.kind.baseline or run is state.run]
        if runs:
            self.select_run(run := runs[((runs.index(state.run) if state.run else 0) + step) % len(runs)])
            self.show_curve(run)

    def rate(self, changes: Mapping[Any, float | None]) -> None:
        """Set the user's own ratings, or remove them with None. If saving fails, they count until the app ends."""
        state = self.state
        state.my_ratings = apply(state.my_ratings, changes)
        latest = {str(item): rating for item, rating in changes.items()}
        state.unsaved = sent = {item: one for item, one in state.unsaved.items() if item not in latest} | latest

        def saved(stored: dict[str, float]) -> None:
            if state.unsaved is sent:  # otherwise a later write is on its way
                state.my_ratings, state.unsaved = stored, {}

        self.write(partial(Profile(self.data.profile).update, sent), saved)

    def rename(self, run: fs.Run, name: str) -> None:
        self.write(partial(fs.Runs().rename, run.id, name), lambda _: setattr(run, "name", name.strip()))

    def delete(self, run: fs.Run) -> None:
        state, name = self.state, self.state.name_of(run)

        def remove_file() -> None:
            if run.path and run.path.exists():
                fs.Runs().delete(run.id)

        def removed(_: None) -> None:
            state.runs = [other for other in state.runs if other is not run]
            state.marked = tuple(other for other in state.marked if other is not run)
            if self.state.run is run:
                others = (one for one in reversed(state.runs) if not one.kind.baseline)
                self.select_run(next(others, None))
            self.ensure_baselines()
            self.show_message(f"Deleted {name}.")

        self.write(remove_file, removed)
