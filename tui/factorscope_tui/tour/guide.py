"""Walks through the stops of the tour, and afterwards puts back what the user had."""

from copy import copy, deepcopy
from typing import Any

from factorscope_tui.state import State
from factorscope_tui.tour.stops import stops_for
from factorscope_tui.widgets.view import Shell

# The fields of the state that a stop, or a key pressed during the tour, may change. Runs and ratings are kept.
_RESTORED = (
    *("run", "trace", "previous", "model", "setting", "order", "marked", "user"),
    *("n", "filters", "item", "overlay", "rank", "factor_view"),
)


class Tour:
    def __init__(self, shell: Shell, pane: str) -> None:
        """Start at the first stop. `pane` is the one to go back to."""
        self._shell, self._workbench, self._pane = shell, shell.workbench, pane
        self.state, self.stops, self.index = shell.workbench.state, stops_for(shell.workbench), 0
        self._saved: dict[str, Any] = {name: getattr(self.state, name) for name in _RESTORED}
        self._saved["forms"] = deepcopy(self.state.forms)
        self._pace, self._runs_seen = self._workbench.pace, -1
        self.go(0)

    @property
    def heading(self) -> str:
        return f"Tour, {self.index + 1} of {len(self.stops)}: {self.stops[self.index].title}"

    def caption(self) -> str:
        return self.stops[self.index].caption()

    def go(self, index: int) -> None:
        """Every stop starts from a fresh state, so that nothing left over shows under its caption."""
        self._workbench.clear_chart()
        fresh = State(model=self.state.model, order=self.state.order, run=self.state.run)
        vars(self.state).update({name: copy(getattr(fresh, name)) for name in self._saved if name != "run"})
        self.index, self._runs_seen, stop = index, -1, self.stops[index]
        self._workbench.ensure(stop.models, traced=False)
        stop.start()
        self.select_run()
        self._shell.show_pane(stop.pane)

    def select_run(self) -> None:
        """Put the stop's model in view. Its run may arrive late, and another training may finish and take the view."""
        if self._runs_seen != len(self.state.runs) and (models := self.stops[self.index].models):
            self._runs_seen = len(self.state.runs)
            self._workbench.select_run(self._workbench.default_run(models[0]))

    def end(self) -> None:
        workbench, state, saved = self._workbench, self.state, self._saved
        workbench.clear_chart()
        vars(state).update(saved | {"run": saved["run"] if saved["run"] in state.runs else state.run})
        workbench.pace = self._pace
        workbench.select_run(state.run)
        if not (state.trace and state.trace.ended):  # it was still being drawn when the tour began
            state.trace = None
            if finished := next((run for run in reversed(state.runs) if run.model_id == state.model), None):
                workbench.show_curve(finished)
        self._shell.show_pane(self._pane)
