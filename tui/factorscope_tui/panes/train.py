"""Pane 2: choose a model, set it, and watch it learn."""

from collections.abc import Sequence
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical

import factorscope as fs
from factorscope_tui import text
from factorscope_tui.dialogs.forms import Field, Form, Picker, paragraph
from factorscope_tui.drawing import charts, curves, heat, lines, metrics
from factorscope_tui.panes.base import Pane
from factorscope_tui.state import PACES
from factorscope_tui.widgets.canvas import Canvas
from factorscope_tui.widgets.listing import Column, Listing, Row

_FORM = (
    Column("", lambda row: row["name"], -1, role=lambda row: "primary" if row["key"] == _RESULTS else "muted"),
    Column("", lambda row: row["value"], 12, True, lambda row: row["role"]),
)
_MODELS = (Column("", lambda row: row["title"], 14, role="bold"), Column("", lambda row: row["about"], role="muted"))
_SHOWN_METRICS = "rmse", "ndcg", "precision", "coverage"
_ADJUST = "Lower or raise the setting and train a draft, or change the model"
# What raising a setting does, for the names that mean the same in every model.
_WHICH_WAY = {
    "factors": "More capture finer tastes, but overfit sooner.",
    "epochs": "Too few underfit; too many can overfit.",
    "lr": "Higher learns faster, until it diverges.",
    "reg": "Raise it against overfitting; too much underfits.",
    "bias_reg": "Higher trusts a few ratings less.",
    "alpha": "Higher favours seen items over the holes.",
    "neighbours": "More are smoother, and slower.",
    "min_ratings": "Higher gives safer, better-known lists.",
    "half_life": "Shorter follows recent events more closely.",
}
_MOST_GRID_VALUES = 8
_RESULTS = "@results"  # the key of the row that heads the metrics


class TrainPane(Pane):
    NAME = "Train"
    HELP = (
        "A setting on auto is chosen on a validation set, which is cut from the training set. The held-out (test) "
        "curve is only shown, and steers nothing. Adjusting a setting trains a draft, which is evaluated on the "
        "validation set and not saved. The pace slows training so that it can be seen, except while you wait in "
        "Users, Compare or Me; reported times leave it out. Move the cursor to a setting or a metric to read what it "
        "means."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("t", "train", "Train", tooltip="Train with these settings, and save the run"),
        Binding("K", "keep", "Keep", tooltip="Save the draft, or the best of a sweep or a grid, as a run"),
        Binding("space", "pause", "Pause", tooltip="Pause or resume"),
        Binding("space", "resume", "Resume", tooltip="Pause or resume"),
        Binding("full_stop", "step", "Step", tooltip="Run one epoch, and pause"),
        Binding("c", "cancel", "Cancel", tooltip="Cancel all training"),
        Binding("left,h", "adjust(-1)", "Adjust", key_display="←→", tooltip=_ADJUST),
        Binding("right,l", "adjust(1)", "Adjust", show=False, tooltip=_ADJUST),
        Binding("enter", "edit", "Edit", tooltip="Type a value, or pick a model"),
        Binding("s", "sweep", "Sweep", tooltip="Plot training and validation error against the setting"),
        Binding("g", "grid", "Grid", tooltip="Try every pair of values of two settings, as a heat map"),
        Binding("u", "tune", "Tune", tooltip="Search the settings that are not given"),
        Binding("p", "pace", "Pace", tooltip="Change the pace"),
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
        """The setting under the cursor, if it is on one."""
        return self.state.setting if self.state.setting in self.used else None

    def draw(self) -> None:
        self._draw_form()
        self._draw_plots()

    def _draw_form(self) -> None:
        form, rows = self.listing("form"), self._form_rows()
        keys = [row["key"] for row in rows]
        form.moved = lambda at: setattr(self.state, "setting", keys[at])
        form.label("Train", f"pace {self.workbench.pace} epochs/s" if self.workbench.pace else "pace: full speed")
        form.show(rows, _FORM)
        if self.state.setting not in keys:
            self.state.setting = None
        form.go(keys.index(self.state.setting))
        about, words = self.canvas("about"), rows[form.cursor]["about"]
        about.styles.height = max(len(paragraph(words, "", about.size.width or 25, 0)), 5) + 2
        about.paint(paragraph, words, "muted")

    def _form_rows(self) -> list[Row]:
        """The model, its settings, and the metrics of its last training."""
        kind, used, given = fs.MODELS[self.state.model], self.used, self.given
        trace = self.state.trace if self.state.trace and self.state.trace.model == kind.id else None

        def row(key: str | None, name: str, value: str, about: str, role: str = "") -> Row:
            return {"key": key, "name": name, "value": value, "about": about, "role": role}

        rows = [row(None, "model", kind.title, f"{kind.summary}.", "bold accent")]
        for name, declared in kind.declared().items():
            value, about = text.setting(used[name]), f"{declared.help}. {_WHICH_WAY.get(name, '')}".strip()
            if name not in given and declared.default is None:
                value, about = f"auto {value}".strip(), f"{about} Auto is chosen on validation."
            rows.append(row(name, name, value, about, "bold accent" * (name in given)))
        wanted = (name for name in metrics.names(self.data.k) if name.partition("@")[0] in _SHOWN_METRICS)
        if trace and (shown := [name for name in wanted if name in trace.metrics]):
            side = "validation" if trace.draft else "test"
            about = f"Measured on the {side} set, which the model did not train on."
            if outdated := {name: one for name, one in trace.settings.items() if used.get(name) != one}:
                about = f"Measured with {text.settings(outdated)}. Press t to train as the form is now."
            rows.append(row(_RESULTS, "Earlier" if outdated else "Results", f"{side} set", about, "primary"))
            for name in shown:
                metric = metrics.describe(name)
                rows.append(row(f"@{name}", metric.title, f"{trace.metrics[name]:.4f}", metric.explanation, "bold"))
        return rows

    def _draw_plots(self) -> None:
        trace, previous = self.state.trace, self.state.previous
        upper, lower = self.canvas("upper"), self.canvas("lower")
        drawn = curves.of_trace(trace, previous) if trace and (trace.curve or trace.charts or previous) else ()
        signals = trace.signals if trace else {}
        lower.display = len(drawn) > 1 or bool(signals)
        lower.label("Learnt: each signal's share of the score" * bool(signals))
        for canvas, chart in zip((upper, lower), drawn, strict=False):
            canvas.paint(charts.draw, chart)
        if signals:
            lower.paint(lines.bars, signals, ".0%")
        if trace and trace.heat:
            upper.paint(heat.draw, trace.heat)
        elif not drawn:
            upper.show_text("Getting ready…" if self._job else "Press t to train.")
        if trace is None:
            upper.label("")
        elif trace.ended:
            hint = "K saves the best as a run" * bool(trace.best)
            upper.label(trace.label, f"fit in {text.seconds(trace.seconds)}" if trace.seconds else hint)
        else:
            upper.label(trace.label if self._job else f"{trace.label}, stopped")

    def export_rows(self) -> Sequence[Row]:
        trace = self.state.trace
        if trace and (grid := trace.heat):
            return [dict(zip(grid.axes, at, strict=True)) | {grid.metric: value} for at, value in grid.cells.items()]
        curve = trace.curve if trace else ()
        return [dict(zip(("epoch", "train", "held_out"), point, strict=True)) for point in curve]

    @property
    def _job(self) -> Any:
        return self.workbench.drafting.job or self.workbench.training.job

    def allows(self, action: str) -> bool:
        trace = self.state.trace
        if action in ("adjust", "edit"):
            return not (self.state.setting or "").startswith("@")
        if action == "keep":
            return bool(trace and trace.ended and (trace.draft or trace.best))
        if action in ("pause", "resume"):
            return self._job is not None and (self._job.steps is None) == (action == "pause")
        return self._job is not None or action not in ("step", "cancel")

    def action_train(self) -> None:
        self.workbench.drafting.cancel()
        self.workbench.train(self.state.model, self.given)

    def action_keep(self) -> None:
        trace = self.state.trace
        assert trace
        self.state.model, self.state.forms[trace.model] = trace.model, dict(trace.best or trace.settings)
        self.workbench.train(trace.model, self.given, paced=False)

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

    def action_adjust(self, direction: int) -> None:
        if (name := self.setting) is None:
            models = [row["model"] for row in self._models("")]
            self.state.model = models[(models.index(self.state.model) + direction) % len(models)]
            return
        declared = fs.MODELS[self.state.model].declared()[name]
        before = self.used
        self.given[name] = declared.nudge(before[name], direction)
        against = None if None in before.values() else (self.state.model, before)
        self.workbench.draft(self.state.model, self.used, against=against)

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
            Field("metric", measure, "rmse, mae, ndcg@10, precision@10, recall@10, map@10"),
            Field("trials", "20"),
        ]
        self.app.push_screen(Form(f"Tune {fs.MODELS[model].title} on the validation set", fields, accept))

    def action_sweep(self) -> None:
        if self.setting is None:
            self.workbench.show_message("Move down to the setting that you want to sweep.")
        else:
            self.workbench.sweep(self.state.model, self.setting, self.used)

    def action_grid(self) -> None:
        model, used = self.state.model, self.used
        searched = [name for name, one in fs.MODELS[model].declared().items() if one.is_searched]
        names = list(dict.fromkeys(name for name in (self.setting, "reg", *searched) if name in searched))
        if len(names) < 2:
            self.workbench.show_message(f"{fs.MODELS[model].title} has no two settings to try. s sweeps one.")
            return

        def accept(down: str, rows: str, across: str, columns: str) -> None:
            axes = {
                name.strip(): values.replace(",", " ").split() for name, values in ((down, rows), (across, columns))
            }
            if max(map(len, axes.values())) > _MOST_GRID_VALUES:
                raise ValueError(f"A grid has room for {_MOST_GRID_VALUES} values of each setting. Give fewer.")
            self.workbench.grid(model, axes, used)

        hint = "five from its usual range; or such as 0.01, 0.1, 1"
        fields = [Field("down", names[0]), Field("its values", "", hint), Field("across", names[1])]
        self.app.push_screen(Form(f"A grid over two of: {', '.join(searched)}", [*fields, fields[1]], accept))

    def _pick_model(self, row: Row) -> None:
        self.state.model = row["model"]

    def _models(self, typed: str) -> list[Row]:
        models = (one for one in fs.MODELS.values() if one.suits(self.data.split.train))
        return [
            {"model": one.id, "title": one.title, "about": one.summary}
            for one in models
            if typed.lower().strip() in f"{one.id} {one.title}".lower()
        ]
