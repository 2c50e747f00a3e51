"""Opening a source: its first rows with each column's role, and the reader's question if it has one."""

from functools import partial
from typing import Any, ClassVar

from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input

import factorscope as fs
from factorscope_tui import text
from factorscope_tui.dialogs.forms import Field
from factorscope_tui.dialogs.source_form import SourceForm, command
from factorscope_tui.drawing import lines
from factorscope_tui.source import Source
from factorscope_tui.widgets.canvas import Canvas
from factorscope_tui.widgets.listing import Listing, Row, plain
from factorscope_tui.widgets.roles import RoleTable
from factorscope_tui.workbench import preferences
from factorscope_tui.workbench.actions import Workbench
from factorscope_tui.workbench.reading import stored_run
lazy from factorscope.explore.preview import Preview, preview

_HINTS = {
    "columns": "detected; or user,item,rating,time by name or number",
    "kind": "detected; or ratings, counts or prices",
    "missing": "the value that stands for no rating, or none",
    "events": "weights of the event types, such as view=1,purchase=5",
    "items": "found beside it; or a table of the items' titles and features",
    "users": "found beside it; or a table of the users' features",
}
_ANSWER_COLUMNS = plain("label"), plain("option", role="muted")
_MOST_ANSWERS = 4  # in view at once


class Answers(Listing):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "screen.answer", "Answer")]

    def action_move(self, rows: int) -> None:
        """Past either end, the focus goes on to the next field."""
        if abs(rows) == 1 and not 0 <= self.cursor + rows < len(self.rows):
            self.screen.focus_next() if rows > 0 else self.screen.focus_previous()
        else:
            super().action_move(rows)


class Open(SourceForm):
    def __init__(self, source: Source, question: fs.AmbiguousDataError | None = None) -> None:
        """`question` is what reading all of `source` raised. The first rows alone may not show it."""
        fields = [
            Field("source", source.path, "a file, a folder, a pattern, a run, demo, ml-100k, ml-1m, ..."),
            *(Field(name, getattr(source, name) or "", hint) for name, hint in _HINTS.items()),
        ]
        super().__init__("Open", fields)
        self._first = self._base = source  # `_base` has the options that have no field here
        self._raised, self._answers_first = question, question is not None
        self._roles: list[tuple[int, str]] = []  # given by keys, and not yet in the field

    def content(self) -> ComposeResult:
        yield from self.rows(slice(1))
        yield Canvas("remark")
        yield Answers("answers", "")
        yield RoleTable("preview", lambda place, role: self._roles.append((place, role)))
        yield from self.rows(slice(1, None))
        yield Canvas("command")

    @property
    def source(self) -> Source:
        path, *options = (value.strip() or None for value in self.values)
        if path in (None, "-"):
            raise ValueError("Type the path of a file, or the name of a data set.")
        typed = dict(zip(_HINTS, options, strict=True))
        return self._base.replace(path=path, **typed | {"kind": typed["kind"] and typed["kind"].lower()})

    def draw(self) -> None:
        try:
            source = self.source
        except ValueError as error:
            self.submitted = False
            return self._show(None, None, str(error), "muted")
        if self.submitted and not self._roles and self.action_close():
            return open_chosen(self.app, self.workbench, source)
        answer = self.ask("preview", _preview, source)
        if self._roles and answer.question == (_preview, (source,)):  # each change builds on the one before
            change, preview = self._roles.pop(0), answer.value and answer.value[0]
            self.field("columns").value = preview.with_role(*change) if preview else source.columns or ""
            self.shell.request_frame()
        elif answer.question is None:
            return self._show(source, None, "Reading…", "muted")
        self._show(source, *(answer.value or (None, answer.error, "muted")))

    def _show(self, source: Source | None, preview: Preview | None, words: str, role: str) -> None:
        raised = self._raised if source == self._first else None
        question, answers = raised or (preview and preview.question), self.listing("answers")
        rows: list[Row] = []
        if question:
            words, role = question.question, "bold accent"
            rows = [{"label": one.label, "option": one.command_line, "set": one.options} for one in question.answers]
        words = words.split(" The columns are")[0] if preview else words  # they are in the table
        said = lines.wrap(words, role, self.query_one("#dialog").size.width or 76)[:4]
        self.canvas("remark").styles.height = len(said)
        self.canvas("remark").paint(lines.as_given, said)
        answers.display, answers.styles.height = bool(rows), min(len(rows), _MOST_ANSWERS)
        answers.show(answers.rows if rows == answers.rows else rows, _ANSWER_COLUMNS)
        if rows and self._answers_first:
            self._answers_first = False
            self.set_focus(answers)
        self.query_one(RoleTable).show(preview)
        self.canvas("command").paint(command, source)

    def action_answer(self) -> None:
        if row := self.listing("answers").row:
            self._base = self._base.replace(**row["set"])
            for name in row["set"].keys() & _HINTS.keys():
                self.field(name).value = row["set"][name]
            self.submitted = True

    def on_input_changed(self, event: Input.Changed) -> None:
        """Another path brings the options that are remembered for it, in each field that was not typed in."""
        if event.input is not self.field("source") or (path := event.value.strip()) == self._base.path:
            return
        base = self._first if path == self._first.path else preferences.recalled(Source(path))
        for name in _HINTS:
            if self.field(name).value == (getattr(self._base, name) or ""):
                self.field(name).value = getattr(base, name) or ""
        self._base, self._roles = base, []

    def on_resize(self) -> None:
        self.shell.request_frame()


def open_chosen(app: App[Any], workbench: Workbench, source: Source) -> None:
    """Open a source as the form has it, and remember its options once they have worked."""
    remember = partial(workbench.write, partial(preferences.remember_reading, source))
    workbench.open(source, remember, partial(_ask, app, source))


def open_at_start(app: App[Any], workbench: Workbench, given: Source) -> None:
    """Open the source of the command line. What is remembered for it fills in the options that were not given."""

    def announce() -> None:
        if added := [name for name in preferences.REMEMBERED if getattr(source, name) != getattr(given, name)]:
            options = " ".join(f"--{name.replace('_', '-')} {getattr(source, name)}" for name in added)
            workbench.show_message(f"Read with the options that you chose before: {options}. o changes them.")

    source = preferences.recalled(given)
    workbench.open(source, announce, partial(_ask, app, source))


def _ask(app: App[Any], source: Source, question: fs.AmbiguousDataError) -> None:
    app.push_screen(Open(source, question))


def _preview(source: Source) -> tuple[Preview | None, str, str]:
    """The first rows, what to say about them, and in which style."""
    paths = [source.path, *source.more_paths] if source.more_paths else source.path
    try:
        found = preview(paths, **source.given("columns", "kind", "missing", "events"))
    except fs.DataError:
        if (run := stored_run(source.path)) is None:
            raise
        return None, f"A stored run: {text.safe(run.describe())}", "good"
    if found is None:
        return None, f"{source.path} will be downloaded.", ""
    if found.problem:
        return found, found.problem, "error"
    return found, f"Read as {found.form}{'; wide' * (found.roles == {})}.", "good"
