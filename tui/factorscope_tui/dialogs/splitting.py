"""Choosing the split, the repeats and the filters, with a preview of what would be trained on and evaluated."""

import math
from typing import Any

from textual.app import ComposeResult
from textual.widgets import Input

from factorscope_tui import text
from factorscope_tui.dialogs.forms import Field, paragraph
from factorscope_tui.dialogs.source_form import SourceForm, command
from factorscope_tui.drawing import lines, timeline
from factorscope_tui.drawing.lines import Line
from factorscope_tui.source import FILTERS, Source
from factorscope_tui.state import Data
from factorscope_tui.widgets.canvas import Canvas
from factorscope_tui.widgets.choice import Choice
from factorscope_tui.workbench.reading import Reading
lazy from factorscope.explore.timeline import SplitSummary

_SPLITS = ("random", "time", "last", "new-items", "new-users")
_HINTS = {
    "test": "the share held out (0.2), or a count for each user (1 by last)",
    "at": "or a date to cut at, such as 2017-12-01",
    "since": "only events at or after this date",
    "until": "only events before this date",
    "where": "only rows that meet a condition, such as rating >= 3",
    "sample": "only some users: a share, or a number",
    "min_user": "only users with this many items (k-core)",
    "min_item": "only items with this many users (k-core)",
}
_NUMBERS = {"test": float, "sample": float, "min_user": int, "min_item": int}


class SplitForm(SourceForm):
    def __init__(self, data: Data) -> None:
        self.opened, repeats = data.source, data.split.train.repeats
        by = data.split.by
        test, at, *filters = (
            Field(name.replace("_", "-"), text.setting(getattr(data.source, name)), hint)
            for name, hint in _HINTS.items()
        )
        fixed = repeats and not data.source.repeats  # a stored run's rows
        answers = ("yes",) if fixed else ("no", "yes")
        fields = [
            Field("by", by, options=_SPLITS if by in _SPLITS else (*_SPLITS, by)),
            test,
            at,
            Field("repeats", "yes" if repeats else "no", "whether an item can be taken again", answers),
            *filters,
        ]
        super().__init__("Split and filters", fields)

    def content(self) -> ComposeResult:
        yield from self.rows()
        yield Canvas("timeline")
        yield Canvas("outcome")
        yield Canvas("command")

    def on_mount(self) -> None:
        self.query(Choice).first().chosen = self._clear_amount

    @property
    def source(self) -> Source:
        if self.values == [field.value for field in self.fields]:
            return self.opened
        changes: dict[str, Any] = {name: _parsed(name, self.field(name.replace("_", "-")).value) for name in _HINTS}
        by = self.field("by").value
        changes |= {"by": None} if by == "file" else {"by": by, "test_file": None, "history": None}
        return self.opened.replace(**changes, repeats=self.field("repeats").value == "yes")

    def draw(self) -> None:
        try:
            source = self.source
        except ValueError as error:
            return self._show(None, None, str(error))
        if self.submitted and source == self.opened and self.action_close():
            return None
        unfiltered = self.opened.replace(repeats=False, **dict.fromkeys(FILTERS))
        read = self.ask("reading", Reading.of, unfiltered)
        if not read.value:
            return self._show(source, None, read.error)
        answer = self.ask("summary", _summary, read.value, source)
        is_current = answer.question == (_summary, (read.value, source))
        if self.submitted and is_current and answer.value and self.action_close():
            return self.workbench.open(source)
        if is_current:
            self._show(source, answer.value, answer.error)
        elif answer.question is None:
            self._show(source, None, "")

    def _show(self, source: Source | None, summary: SplitSummary | None, error: str) -> None:
        chart, outcome = self.canvas("timeline"), self.canvas("outcome")
        self.canvas("command").paint(command, source)
        if error:  # the last timeline stays, so that it does not flicker while a date is typed
            self.submitted = False
            return outcome.paint(paragraph, error, "error")
        outcome.paint(_outcome, summary)
        if summary and summary.timeline:
            chart.paint(timeline.draw, summary.timeline)
        else:
            chart.show_text("The events have no times, so there is no timeline." if summary else "Reading…")

    def on_input_changed(self, event: Input.Changed) -> None:
        """A share and a date exclude each other, and a date means a split by time."""
        if event.value and event.input.has_focus:
            if event.input is self.field("at"):
                self.field("by").value, self.field("test").value = "time", ""
            elif event.input is self.field("test"):
                self.field("at").value = ""

    def _clear_amount(self) -> None:
        self.field("test").value = self.field("at").value = ""


def _parsed(name: str, typed: str) -> str | float | None:
    if not (typed := typed.strip()) or name not in _NUMBERS:
        return typed or None
    try:
        number: float = _NUMBERS[name](typed)
        if not math.isfinite(number):
            raise ValueError(typed)
    except ValueError:
        wanted = "a whole number, such as 5" if _NUMBERS[name] is int else "a share such as 0.2, or a whole number"
        raise ValueError(f"{name.replace('_', '-')} takes {wanted}, not {typed!r}.") from None
    return number


def _summary(reading: Reading, source: Source) -> SplitSummary:
    return SplitSummary.of(reading.split(source, reading.filtered(source)))


def _outcome(summary: SplitSummary | None, width: int, height: int) -> list[Line]:
    if not summary:
        return []
    drawn = lines.wrap(f"{summary.sizes}.", "", width)
    if summary.evaluated is not None:
        drawn.append(
            [(f"{summary.evaluated:,}", "bold accent"), (f" of {summary.users:,} users would be evaluated.", "")]
        )
    return drawn + (lines.wrap(summary.caution, "error", width) if summary.caution else [])
