"""Pane 3: what a user has seen, and what the model would show them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container

import factorscope as fs
from factorscope_tui import text
from factorscope_tui.dialogs.forms import Field, Form
from factorscope_tui.drawing import lines, wording
from factorscope_tui.drawing.lines import Line
from factorscope_tui.panes.lists import LIST_BINDINGS, ListsPane
from factorscope_tui.widgets import items
from factorscope_tui.widgets.canvas import Canvas
from factorscope_tui.widgets.listing import Column, Listing, Row
lazy from factorscope.explore.replay import SEARCHED_RANKS, Replay, ReplayStep

_USERS = (Column("", lambda row: text.safe(row["user"])),)
_HELD_OUT = Column("", lambda row: "held out" * row["held_out"], 8, role="faint", min_table_width=72)
_TIME = Column("", lambda row: str(row["time"])[:10], 10, role="muted")
_TYPE = Column("", lambda row: text.safe(row.get("type", "")), 8, role="muted")
_SIDE = Column(
    "",
    lambda row: "held out" if row["held_out"] else "trained",
    8,
    role=lambda row: "good" if row["held_out"] else "faint",
)
_STEP = "On the timeline: the moment before or after"
_LEAKS = {
    "event": ("The model was trained on this event, so a hit here proves nothing.", "accent"),
    "user's future": ("Held out, but the model was trained on this user's events from then on.", "accent"),
    "others' future": ("Held out, though the model may know what other users did later.", "good"),
    "none": ("Held out, and later than every training event: a fair test.", "good"),
}


class _Everyone(Sequence[Row]):
    """Rows that are made as they are looked at."""

    def __init__(self, train: fs.Ratings) -> None:
        self.train = train

    def __len__(self) -> int:
        return len(self.train.users)

    def __getitem__(self, place: Any) -> Any:
        return {"user": self.train.users.values[place]}


class _Lists(NamedTuple):
    user: Any
    how: str
    evaluated: bool
    seen: list[Row]
    top: list[Row]


type _Replay = Replay  # an alias keeps the import lazy in a dataclass


@dataclass(frozen=True, eq=False)
class _History:
    replay: _Replay
    rows: list[Row]


class UsersPane(ListsPane):
    NAME, OVERLAY = "Users", "user"
    HELP = (
        "A list leaves out the user's own items, unless repeats count. The list as it was evaluated leaves out only "
        "the training rows, and ticks the held-out items that the user liked. A score orders a list; it is not a "
        "rating. On the timeline, each list is made by fold-in from the events before the cursor. The model is not "
        "trained again, so only a held-out event is a test of it. An item marked new has no training events."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("comma", "step(-1)", "Step", key_display=", .", tooltip=_STEP),
        Binding("full_stop", "step(1)", "Step", show=False, tooltip=_STEP),
        Binding("slash", "find", "Find user", tooltip="Find a user by id"),
        Binding("enter", "why", "Why", tooltip="Why the item has its score"),
        Binding("t", "timeline", "Timeline", tooltip="Show the history in time order, and the list before each event"),
        Binding("e", "evaluated", "Hits", tooltip="Switch to the list as it was evaluated, with the hits marked"),
        *LIST_BINDINGS,
    ]
    view: Literal["latest", "evaluated", "timeline"] = "latest"
    _history: _History | None = None  # the one on the screen

    def compose(self) -> ComposeResult:
        yield (who := Listing("who"))
        who.always_show_cursor, who.moved = True, lambda row: setattr(self.state, "user", row)
        with Container(id="both"):
            yield Listing("top")
            yield Listing("seen")
        yield Canvas("step")

    @property
    def person(self) -> Any:
        return self.data.split.train.users.values[self.state.user]

    def draw(self) -> None:
        state, data, (who, top, seen) = self.state, self.data, self.query(Listing)
        if not isinstance(who.rows, _Everyone) or who.rows.train is not data.split.train:
            who.show(_Everyone(data.split.train), _USERS)
            who.styles.width = min(max(len(str(data.split.train.users.values[-1])), 5), 16) + 6
        who.go(state.user)
        who.label("Dates" if data.kind == "prices" else "Users")
        seen.display = data.kind != "prices"
        self.set_class(not seen.display, "-days")
        self.canvas("step").display = seen.always_show_cursor = seen.display and self.view == "timeline"
        if data.kind == "prices":
            day = state.run and self.ask("day", _day, state.run, self.person).value
            top.label(f"Returns on {self.person}, and what the model expects")
            top.show(
                day or [], (*items.about(day or []), items.rated(data.kind), items.expected(data.kind)), self.waiting
            )
        elif self.view == "timeline":
            self._draw_timeline(top, seen)
        else:
            self._draw_lists(top, seen)

    def _draw_lists(self, top: Listing, seen: Listing) -> None:
        state, train, evaluated = self.state, self.data.split.train, self.view == "evaluated"
        answer = state.run and self.ask("lists", _lists, state.run, self.person, state.n, state.filters, evaluated)
        if not answer or not (found := answer.value):
            top.label("")
            top.show([], (), answer.error if answer else self.waiting)
            seen.label("")
            seen.show([], ())
            return
        top.label(f"Top {len(found.top)} for user {found.user}, {found.how}", "" if found.evaluated else self.shaping())
        top.show(found.top, items.listed(found.top), "Nothing is left to list.")
        seen.label(f"{wording.verb(train)}: {len(found.seen):,}")
        seen.show(found.seen, (items.rated(train.kind), *items.about(found.seen), _HELD_OUT))

    def _draw_timeline(self, top: Listing, seen: Listing) -> None:
        state, train = self.state, self.data.split.train
        asked = self.ask("history", _history, self.data.split, self.person)
        history, rows = asked.value, asked.value.rows if asked.value else []
        when = [_TIME] * (train.events.times is not None) + [_TYPE] * (train.events.types is not None)
        seen.label(f"{wording.verb(train)}, oldest first", f"event {seen.cursor + 1:,} of {len(rows):,}" * bool(rows))
        about = (
            one._replace(min_table_width=one.min_table_width and one.min_table_width + 24) for one in items.about(rows)
        )
        seen.show(rows, (*when, _SIDE, items.rated(train.kind), *about), asked.error)
        if history is not self._history:
            self._history = history
            seen.go(history.replay.start if history else 0)
            self.shell.request_frame()
        answer = None
        if history and rows and state.run:
            answer = self.ask("step", _step, history, state.run, seen.cursor, state.n, state.filters)
        if not answer or not answer.value:
            top.label("")
            top.show([], (), answer.error if answer else "" if state.run else self.waiting)
            self.canvas("step").show_text("")
            return
        heading, listed, event, step = answer.value
        top.label(heading, self.shaping())
        top.show(listed, items.listed(listed), "Nothing is left to list.")
        self.canvas("step").paint(_outcome, event, step.rank, step.taken, sum(row["hit"] for row in listed), step.leak)

    @property
    def history(self) -> fs.Ratings | None:
        if self.view == "timeline" and self._history and self._history.rows:
            return self._history.replay.before(self.listing("seen").cursor)
        return None

    def export_rows(self) -> Sequence[Row]:
        return self.listing("seen" if self.listing("seen").has_focus else "top").rows

    def allows(self, action: str) -> bool:
        if self.data.kind == "prices" and action not in ("find", "side", "on_map"):
            return False
        history = self._history if self.view == "timeline" and self._history and self._history.rows else None
        if action == "why" and history and not history.replay.moments[self.listing("seen").cursor]:
            return False  # nothing came before, so the list is of the most popular
        return history is not None if action == "step" else super().allows(action)

    def action_evaluated(self) -> None:
        self.view = "latest" if self.view == "evaluated" else "evaluated"

    def action_timeline(self) -> None:
        self.view, self._history = "latest" if self.view == "timeline" else "timeline", None
        self.listing("seen").go(0)
        self.screen.set_focus(self.listing("seen" if self.view == "timeline" else "who"))

    def action_step(self, moments: int) -> None:
        assert self._history
        seen = self.listing("seen")
        seen.go(self._history.replay.moved(seen.cursor, moments))

    def action_find(self) -> None:
        state, users = self.state, self.data.split.train.users
        form = Form(
            "Find a user", [Field("id")], lambda typed: setattr(state, "user", int(users.require(typed.strip())[0]))
        )
        self.app.push_screen(form)


def _day(run: fs.Run, date: str) -> list[Row]:
    returns = run.history(date)
    return text.records(returns.assign(expected=run.model.predict(date, returns["item"])))


def _lists(run: fs.Run, user: Any, n: int, filters: dict[str, Any], evaluated: bool) -> _Lists:
    top = run.as_evaluated(user, n) if evaluated else run.recommend([user], n, unknown="popular", **filters)
    basis = top.pop("basis").tolist() if "basis" in top else []
    how = f"as evaluated (✓ hits: {top['hit'].sum()})" if evaluated else f"by {run.model.title}"
    if basis and basis[0] != "history":
        how = f"a new user: by {'popularity' if basis[0] == 'popular' else 'their features'}"
    train = run.fitted.train
    seen, listed = (text.records(one.assign(new=train.is_new(one["item"]))) for one in (run.history(user), top))
    return _Lists(user, how, evaluated, seen, listed)


def _history(split: fs.Split, user: Any) -> _History:
    replay = Replay.of(split, user)
    return _History(replay, text.records(replay.frame))


def _step(
    history: _History, run: fs.Run, event: int, n: int, filters: dict[str, Any]
) -> tuple[str, list[Row], Row, ReplayStep]:
    """The heading and the rows of the list before an event, that event, and how it fared."""
    step = history.replay.step(run.model, event, n, **filters)
    basis = f"from {step.earlier:,} earlier event{'s' * (step.earlier > 1)}" if step.earlier else "by popularity"
    heading = f"Top {len(step.top)} for user {history.replay.user}, {basis}"
    return heading, text.records(step.top), history.rows[event], step


def _outcome(event: Row, rank: int | None, taken: int, hits: int, leak: str, width: int, height: int) -> list[Line]:
    """What was taken next and where the list had it, and whether that is a fair test."""
    place = f", at rank {rank}" if rank else f", not in the top {SEARCHED_RANKS}"
    basket = f"; hits: {hits} of {taken} items" if taken > 1 else ""
    title = lines.fit(text.title(event), max(width - len(place + basket) - 6, 8)).rstrip()
    return [[("Next: ", "muted"), (title, "bold"), (place + basket, "")], [_LEAKS[leak]]]
