"""Pane 3: what a user has seen, and what the model would show them."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container

import factorscope as fs
from factorscope_tui import text
from factorscope_tui.dialogs.forms import Field, Form
from factorscope_tui.panes.lists import LIST_BINDINGS, ListsPane
from factorscope_tui.widgets import items
from factorscope_tui.widgets.listing import Column, Listing, Row

_USERS = (Column("", lambda row: text.safe(row["user"])),)
_HELD_OUT = Column("", lambda row: "held out" * row["held_out"], 8, role="faint", min_table_width=72)


class _Everyone(Sequence[Row]):
    """Rows that are made as they are looked at."""

    def __init__(self, train: "fs.Ratings") -> None:
        self.train = train

    def __len__(self) -> int:
        return len(self.train.users)

    def __getitem__(self, place: Any) -> Any:
        return {"user": self.train.users.values[place]}


class _Lists(NamedTuple):
    user: Any
    model: str
    evaluated: bool
    seen: list[Row]
    top: list[Row]


class UsersPane(ListsPane):
    NAME, OVERLAY = "Users", "user"
    HELP = (
        "A list leaves out all that the user has rated. The list as it was evaluated leaves out only the training "
        "rows, and ticks the held-out items that the user liked. A score orders a list; it is not a number of stars."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("slash", "find", "Find user", tooltip="Find a user by id"),
        Binding("enter", "why", "Why", tooltip="Why the item has its score"),
        Binding("e", "evaluated", "Hits", tooltip="Switch to the list as it was evaluated, with the hits marked"),
        *LIST_BINDINGS,
    ]
    evaluated = False

    def compose(self) -> ComposeResult:
        yield (who := Listing("who"))
        who.always_show_cursor, who.moved = True, lambda row: setattr(self.state, "user", row)
        with Container(id="both"):
            yield Listing("top")
            yield Listing("seen")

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
        if data.kind == "prices":
            day = state.run and self.ask("day", _day, state.run, self.person).value
            top.label(f"Returns on {self.person}, and what the model expects")
            top.show(
                day or [], (*items.about(day or []), items.rated(data.kind), items.expected(data.kind)), self.waiting
            )
            return
        answer = state.run and self.ask("lists", _lists, state.run, self.person, state.n, state.filters, self.evaluated)
        if not answer or not (found := answer.value):
            top.show([], (), answer.error if answer else self.waiting)
            seen.show([], ())
            return
        what = (
            f"as evaluated (✓ hits: {sum(row['hit'] for row in found.top)})" if found.evaluated else f"by {found.model}"
        )
        top.label(f"Top {len(found.top)} for user {found.user}, {what}", "" if found.evaluated else self.shaping())
        top.show(found.top, items.listed(found.top), "Nothing is left to list.")
        seen.label(f"Seen: {len(found.seen):,}")
        seen.show(found.seen, (items.rated(data.kind), *items.about(found.seen), _HELD_OUT))

    def export_rows(self) -> Sequence[Row]:
        return self.listing("seen" if self.listing("seen").has_focus else "top").rows

    def allows(self, action: str) -> bool:
        return super().allows(action) and (self.data.kind != "prices" or action in ("find", "side", "on_map"))

    def action_evaluated(self) -> None:
        self.evaluated = not self.evaluated

    def action_find(self) -> None:
        state, users = self.state, self.data.split.train.users
        form = Form(
            "Find a user", [Field("id")], lambda typed: setattr(state, "user", int(users.require(typed.strip())[0]))
        )
        self.app.push_screen(form)


def _day(run: "fs.Run", date: str) -> list[Row]:
    returns = run.history(date)
    return text.records(returns.assign(expected=run.model.predict(date, returns["item"])))


def _lists(run: "fs.Run", user: Any, n: int, filters: dict[str, Any], evaluated: bool) -> _Lists:
    top = run.as_evaluated(user, n) if evaluated else run.recommend([user], n, **filters)
    return _Lists(user, run.model.title, evaluated, text.records(run.history(user)), text.records(top))
