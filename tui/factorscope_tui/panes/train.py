"""Pane 2: choose a model, set it, and watch it learn."""

from collections.abc import Sequence
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical

import factorscope as fs
from factorscope_tui import text
from factorscope_tui.dialogs.forms import Field, Form, Picker
from factorscope_tui.drawing import charts, curves, lines
from factorscope_tui.drawing.curves import Trace
from factorscope_tui.drawing.lines import Line
from factorscope_tui.panes.base import Pane
from factorscope_tui.state import PACES
from factorscope_tui.widgets.canvas import Canvas
from factorscope_tui.widgets.listing import Column, Listing, Row

_FORM = (
    Column("", lambda row: row["setting"], 11, role="muted"),
    Column("", lambda row: row["value"], -1, True, lambda row: "bold accent" if row["given"] else ""),
)
_MODELS = (Column("", lambda row: row["title"], 14, role="bold"), Column("", lambda row: row["about"], role="muted"))
_SHOWN = {"rmse": "RMSE", "ndcg@10": "NDCG@10", "precision@10": "P@10", "coverage@10": "coverage"}


class TrainPane(Pane):
    NAME = "Train"
    HELP = (
        "A setting on auto is chosen on a slice of the training rows. The held-out curve is only watched, and "
        "steers nothing. A nudge trains a draft, which is judged on validation rows and not kept. The pace slows "
        "training so that it can be seen; reported times leave it out."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("t", "train", "Train", tooltip="Train with these settings, and keep the run"),
        Binding("K", "keep", "Keep draft", tooltip="Train the draft on all training rows, and keep it as a run"),
        Binding("space", "pause", "Pause", tooltip="Pause or resume"),
        Binding("space", "resume", "Resume", tooltip="Pause or resume"),
        Binding("full_stop", "step", "Step", tooltip="Run one epoch, and pause"),
        Binding("c", "cancel", "Cancel", tooltip="Cancel all training"),
        Binding("left,h", "nudge(-1)", "Nudge", key_display="←→", tooltip="Nudge the setting, or change the model"),
        Binding("right,l", "nudge(1)", "Nudge", show=False, tooltip="Nudge the setting, or change the model"),
        Binding("enter", "edit", "Edit", tooltip="Type a value, or pick a model"),
        Binding("p", "pace", "Pace", tooltip="Change the pace"),
        Binding("u", "tune", "Tune", tooltip="Search the settings that are not given"),
        Binding("s", "sweep", "Sweep", tooltip="Plot training and validation error against the setting"),
        Binding("r", "reset", "Reset", tooltip="Put the settings back to their defaults"),
    ]

    def compose(self) -> ComposeResult:
        with Vertical(id="side"):
            yield Listing("form")
            yield Canvas("about", "box")
        with Vertical(id="plots"):
            yield Canvas("upper", "box")
            yield Canvas("lower", "box")

    @property
    def given(self) -> dict[str, Any]:
        return self.state.forms.setdefault(self.state.model, {})

    @property
    def used(self) -> dict[str, Any]:
        """The value of each setting: as given, or as the training in view chose it."""
        trace, declared = self.state.trace, fs.MODELS[self.state.model].declared()
        chosen = trace.settings if trace and trace.model == self.state.model else {}
        return {
            name: chosen.get(name) if one.default is None else one.default for name, one in declared.items()
        } | self.given

    @property
    def setting(self) -> str | None:
        """The one under the cursor; None on the model's row."""
        return [None, *self.used][min(self.listing("form").cursor, len(self.used))]

    def draw(self) -> None:
        self._draw_form()
        self._draw_plots()

    def _draw_form(self) -> None:
        kind, trace, form = fs.MODELS[self.state.model], self.state.trace, self.listing("form")
        rows: list[Row] = [{"setting": "model", "value": kind.title, "given": True}]
        for name, value in self.used.items():
            content = text.setting(value)
            if name not in self.given and kind.declared()[name].default is None:
                content = f"held {content}" if trace and trace.draft and content else f"auto {content}".strip()
            rows.append({"setting": name, "value": content, "given": name in self.given})
        form.label("Train", f"pace {self.workbench.pace}/s" if self.workbench.pace else "pace: full speed")
        form.show(rows, _FORM)
        self.canvas("about").paint(_about, kind.declared()[self.setting].help if self.setting else kind.summary, trace)

    def _draw_plots(self) -> None:
        trace, previous, upper, lower = (
            self.state.trace,
            self.state.previous,
            self.canvas("upper"),
            self.canvas("lower"),
        )
        drawn = curves.of_trace(trace, previous) if trace and (trace.curve or trace.charts or previous) else ()
        lower.display = len(drawn) > 1
        for canvas, chart in zip((upper, lower), drawn, strict=False):
            canvas.paint(charts.draw, chart)
        if not drawn:
            upper.show_text("Getting ready…" if self._job else "Press t to train.")
        if trace is None:
            upper.label("")
        elif trace.ended:
            upper.label(trace.label, f"fit in {text.seconds(trace.seconds)}" if trace.seconds else "")
        else:
            upper.label(trace.label if self._job else f"{trace.label}, stopped")

    def export_rows(self) -> Sequence[Row]:
        curve = self.state.trace.curve if self.state.trace else ()
        return [dict(zip(("epoch", "train", "held_out"), point, strict=True)) for point in curve]

    @property
    def _job(self) -> Any:
        return self.workbench.drafting.job or self.workbench.training.job

    def allows(self, action: str) -> bool:
        trace = self.state.trace
        if action == "keep":
            return bool(trace and trace.draft and trace.ended)
        if action in ("pause", "resume"):
            return self._job is not None and (self._job.steps is None) == (action == "pause")
        return self._job is not None or action not in ("step", "cancel")

    def action_train(self) -> None:
        self.workbench.drafting.cancel()
        self.workbench.train(self.state.model, self.given)

    def action_keep(self) -> None:
        trace = self.state.trace
        assert trace
        self.workbench.train(trace.model, trace.settings, paced=False)

    def action_pause(self) -> None:
        self._job.control(steps=0)

    def action_resume(self) -> None:
        self._job.control(steps=None)

    def action_step(self) -> None:
        self._job.control(steps=0 if self._job.steps is None else self._job.steps + 1)

    def action_cancel(self) -> None:
        self.workbench.cancel()
        self.workbench.show_message("Cancelled.")

    def action_pace(self) -> None:
        self.workbench.pace = PACES[(PACES.index(self.workbench.pace) + 1) % len(PACES)]

    def action_reset(self) -> None:
        self.given.clear()

    def action_nudge(self, direction: int) -> None:
        if (name := self.setting) is None:
            models = [row["model"] for row in self._models("")]
            self.state.model = models[(models.index(self.state.model) + direction) % len(models)]
            return
        declared = fs.MODELS[self.state.model].declared()[name]
        before = self.used
        self.given[name] = declared.nudge(before[name], direction)
        self.workbench.draft(self.state.model, self.used, before=before)

    def action_edit(self) -> None:
        if (name := self.setting) is None:
            self.app.push_screen(Picker("Model", "Type to narrow", _MODELS, self._models, self._pick_model))
            return
        declared, given = fs.MODELS[self.state.model].declared()[name], self.given

        def accept(typed: str) -> None:
            given[name] = declared.parse(typed)
            if typed.strip().lower() in ("", "auto"):
                del given[name]

        field = Field(name, str(given.get(name, "")), f"{declared.allowed}; empty for the default")
        self.app.push_screen(Form(declared.help, [field], accept))

    def action_tune(self) -> None:
        model, given = self.state.model, dict(self.given)

        def accept(measure: str, trials: str) -> None:
            self.workbench.tune(model, given, measure, int(trials) if trials.strip().isdecimal() else 0)

        measure = "rmse" if fs.MODELS[model].gives == "stars" else "ndcg@10"
        fields = [
            Field("measure", measure, "rmse, mae, ndcg@10, precision@10, recall@10, map@10"),
            Field("trials", "20"),
        ]
        self.app.push_screen(Form(f"Tune {fs.MODELS[model].title} on validation rows", fields, accept))

    def action_sweep(self) -> None:
        if self.setting is None:
            self.workbench.show_message("Move down to the setting that you want to sweep.")
        else:
            self.workbench.sweep(self.state.model, self.setting, self.used)

    def _pick_model(self, row: Row) -> None:
        self.state.model = row["model"]

    def _models(self, typed: str) -> list[Row]:
        models = (one for one in fs.MODELS.values() if one.suits(self.data.split.train))
        return [
            {"model": one.id, "title": one.title, "about": one.summary}
            for one in models
            if typed.lower().strip() in f"{one.id} {one.title}".lower()
        ]


def _about(about: str, trace: Trace | None, width: int, height: int) -> list[Line]:
    """The row's help, and below it the score card."""
    metrics = trace.metrics if trace else {}
    card = [
        lines.spread([(label, "muted")], [(f"{metrics[name]:.4f}", "bold")], width)
        for name, label in _SHOWN.items()
        if name in metrics
    ]
    if card and trace:
        card.insert(0, [("On validation rows" if trace.draft else "On held-out rows", "primary")])
    content = lines.wrap(f"{about}.", "muted", width)[: max(height - len(card), 0)]
    return [*content, *[[] for _ in range(min(height - len(content) - len(card), 1))], *card]
