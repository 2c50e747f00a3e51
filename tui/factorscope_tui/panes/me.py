"""Pane 6: rate a few items, and get a list of your own."""

from functools import partial
from typing import Any, ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
lazy import pandas as pd

import factorscope as fs
from factorscope_tui import text
from factorscope_tui.dialogs.forms import Field, Form, find_item
from factorscope_tui.dialogs.rating import Rating
from factorscope_tui.dialogs.table import TableDialog, TablePage
from factorscope_tui.panes.lists import LIST_BINDINGS, ListsPane
from factorscope_tui.state import Data
from factorscope_tui.widgets import items
from factorscope_tui.widgets.listing import Column, Listing, Row, plain
from factorscope_tui.workbench.jobs import Job
from factorscope_tui.workbench.questions import Answer

_LIKED = Column("", lambda row: "✓", 1, role="accent")
_UNUSED = Column("", lambda row: "" if row["used"] else "!", 1, role="error")
# Ratings as a list, the latest last. Two dicts in different orders are equal, and would be taken for one question.
type _InOrder = list[tuple[str, float]]


class _MyLists(NamedTuple):
    basis: str
    top: list[Row]
    suggested: list[Row]


class MePane(ListsPane):
    NAME, OVERLAY = "Me", "me"
    HELP = (
        "Each rating is folded into the model in view at once, with no retraining, and is kept for the next start. "
        "Models that follow a sequence weigh the latest ratings most, and rating an item again makes it the latest. "
        "The suggestions are well-known items that would tell the model most."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "choose", "Rate", tooltip="Rate the item; in your list, see why it is there"),
        Binding("enter", "why", "Why", tooltip="Rate the item; in your list, see why it is there"),
        Binding("slash", "search", "Search", tooltip="Search the titles, and rate one"),
        *LIST_BINDINGS[:3],
        Binding(
            "i", "import", "Import", tooltip="Import your ratings from Letterboxd, IMDb, MovieLens or a plain file"
        ),
        Binding("r", "rate", "Rate it", tooltip="Rate the item, in any of the lists"),
        Binding("x", "unrate", "Remove", tooltip="Remove your rating"),
        *LIST_BINDINGS[3:],
    ]

    def compose(self) -> ComposeResult:
        with Container(id="giving"):
            yield Listing("suggested")
            yield Listing("rated")
        yield Listing("yours")

    @property
    def person(self) -> dict[str, float]:
        return self.state.known_ratings

    def draw(self) -> None:
        state, (suggested, rated, yours) = self.state, self.query(Listing)
        kind = self.data.kind
        answer: Answer[_MyLists] | None = None
        if kind == "prices":
            answer = Answer(error="Prices have nothing to rate.")
        elif state.run:
            answer = self.ask("lists", _lists, state.run, [*self.person.items()], state.n, state.filters)
        suggested.label("Like any of these? Pick a few" if kind == "counts" else "Seen any of these? Rate a few")
        own = self.ask("rated", _rated, self.data, [*state.my_ratings.items()], self.person).value or []
        unused = sum(not row["used"] for row in own)
        note = f"{unused} off the scale (!): x removes" if unused else "the latest first" * (len(own) > 1)
        rated.label(f"Your ratings: {len(own)}", note)
        columns = *[_UNUSED] * bool(unused), _LIKED if kind == "counts" else items.rated(kind), *items.about(own)
        rated.show(own, columns, "None yet. Press enter on an item, or / to search." * (kind != "prices"))
        if not answer or not (found := answer.value):
            suggested.show([], ())
            yours.show([], (), answer.error if answer else self.waiting)
            return
        suggested.show(found.suggested, items.about(found.suggested))
        yours.label(found.basis, self.shaping())
        yours.show(found.top, items.listed(found.top), "Nothing is left to list.")

    def allows(self, action: str) -> bool:
        row, in_list = self.picked, self.focused_list() is self.listing("yours") and bool(self.person)
        rules = {
            "choose": row and not in_list,
            "why": row and in_list,
            "rate": row,
            "unrate": row and str(row["item"]) in self.state.my_ratings,
        }
        return bool(rules.get(action, True)) and self.data.kind != "prices" and super().allows(action)

    def action_choose(self) -> None:
        self.action_rate()

    def action_rate(self) -> None:
        row = self.picked
        assert row
        self._rate(row)

    def action_unrate(self) -> None:
        row = self.picked
        assert row
        self.workbench.rate({row["item"]: None})
        self.workbench.show_message(f"Removed your rating of {text.title(row)}.")

    def action_search(self) -> None:
        self.app.push_screen(find_item(self.data, "Find something to rate", self._rate))

    def action_import(self) -> None:
        def read(path: str, job: Job) -> None:
            history = fs.read_history(path, data.split.train, data.titles)
            job.send(partial(self._imported, data, history))

        def accept(path: str) -> None:
            self.workbench.loading.add("Importing", partial(read, path.strip()))

        data, field = self.data, Field("file", "", "ratings.csv, or Letterboxd's zip")
        self.app.push_screen(Form("Import your ratings", [field], accept))

    def _imported(self, data: Any, history: Any) -> None:
        if data is self.state.data:
            self.workbench.rate(history.ratings)
            self.workbench.show_message(history.summary)
            if history.unmatched:
                page = TablePage(
                    [{"not matched": name} for name in history.unmatched], [plain("not matched")], history.summary
                )
                self.app.push_screen(TableDialog("Imported", lambda: page))

    def _rate(self, row: Row) -> None:
        train, item = self.data.split.train, row["item"]
        if train.kind == "counts":  # implicit feedback has no rating, so record the mean count
            self.workbench.rate({item: round(train.scale.mean)})
        else:
            earlier = self.state.my_ratings.get(str(item))
            self.app.push_screen(
                Rating(text.title(row), train.scale, earlier, lambda new: self.workbench.rate({item: new}))
            )


def _rated(data: Data, in_order: _InOrder, used: dict[str, float]) -> list[Row]:
    """The user's ratings of items in this data, the latest first, with those that do not fit its scale."""
    my_ratings = dict(in_order)
    train, ids = data.split.train, list(my_ratings)
    columns = {"item": train.items.as_stored(ids), "rating": my_ratings.values(), "used": [one in used for one in ids]}
    return text.records(train.titled(pd.DataFrame(columns)[train.items.find(ids) >= 0][::-1]))


def _lists(run: fs.Run, in_order: _InOrder, n: int, filters: dict[str, Any]) -> _MyLists:
    model, my_ratings = run.model, dict(in_order)
    top = model.recommend_for(my_ratings, n, stars=True, skip_dislikes=True, **filters)
    personal, top = top.attrs["basis"] == "ratings", model.fitted.train.titled(top, new=True)
    basis = f"For you, by {model.title}" if personal else "The most popular, until you rate something well"
    return _MyLists(basis, text.records(top), text.records(fs.worth_rating(model, my_ratings, 30)))
