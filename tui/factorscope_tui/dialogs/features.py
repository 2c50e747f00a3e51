"""Forms with a field for each item feature: the filters of a list, and the description of a new item."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from textual.suggester import Suggester

from factorscope_tui import text
from factorscope_tui.dialogs.base import TextBox
from factorscope_tui.dialogs.forms import Field, Form, paragraph
from factorscope_tui.drawing import wording
lazy from factorscope import Ratings
lazy from factorscope.dataset.features import Features
lazy from factorscope.explore.described import TYPED_KINDS, as_features
lazy from factorscope.inference.candidates import CandidateFilter

_EXAMPLES = 8
_HINTS = {"number": "a number", "date": "a date, such as 2017-12-01", "text": "any words"}


class Completer(Suggester):
    """Completes each of some values that are joined by "|" to the commonest known one that starts so."""

    def __init__(self, values: Sequence[str]) -> None:
        super().__init__(use_cache=False, case_sensitive=True)
        self._known = {value.casefold(): value for value in values if text.safe(value) == value}

    def complete(self, typed: str) -> str:
        return "|".join(map(self._complete_one, typed.split("|")))

    def _complete_one(self, typed: str) -> str:
        if not (start := typed.strip().casefold()) or start in self._known:
            return typed
        return next((value for key, value in self._known.items() if key.startswith(start)), typed)

    async def get_suggestion(self, value: str) -> str:
        head, bar, last = value.rpartition("|")
        return head + bar + self._complete_one(last)


class FeatureForm(Form):
    """`columns` are the features of the first fields. Those with a fixed set of values complete what is typed."""

    def __init__(
        self,
        heading: str,
        fields: Sequence[Field],
        accept: Callable[..., object],
        table: Features | None,
        columns: list[str],
    ) -> None:
        super().__init__(heading, fields, accept)
        self._table, self._columns, self._filled = table, columns, False

    def on_mount(self) -> None:
        advice = "Type the start of a value, and → or enter completes it. Join several with |."
        self.canvas("problem").paint(paragraph, advice * bool(self._columns), "muted")

    def draw(self) -> None:
        if (
            self._table
            and not self._filled
            and (known := self.ask("values", _values, self._table, self._columns).value)
        ):
            self._filled = True
            for box, values in zip(self.query(TextBox), known, strict=False):
                if values:
                    box.placeholder, box.suggester = text.safe(", ".join(values[:_EXAMPLES])), Completer(values)

    def action_accept(self) -> None:
        for box in self.query(TextBox):
            if isinstance(box.suggester, Completer):
                box.value = box.suggester.complete(box.value)
        super().action_accept()


def _values(table: Features, columns: list[str]) -> list[list[str]]:
    return [[*map(str, table.values_of(name).index)] if name in table.categories else [] for name in columns]


def filter_form(train: Ratings, old: Mapping[str, Any], accept: Callable[[dict[str, Any]], object]) -> FeatureForm:
    """`old` and what `accept` gets are list options."""
    table = train.item_features
    categories, least = table.categories if table else [], f"min {wording.raters(train)}"
    has_years = train.catalog is not None and "year" in train.catalog
    has_new = len(train.items) > train.shape[1]

    def apply(*typed: str) -> None:
        wanted = {
            name: [one.strip() for one in values.split("|") if one.strip()]
            for name, values in zip(categories, typed, strict=False)
        }
        others = {field.name: value.strip() for field, value in zip(own, typed[len(categories) :], strict=True)}
        if others[least] and not others[least].isdecimal():
            raise ValueError(f"{least} takes a whole number, such as 50.")
        filters: Any = {
            "having": {name: values for name, values in wanted.items() if values},
            "years": text.parse_years(others.get("years", "")),
            "min_ratings": int(others[least]) if others[least] else None,
            "only": train.items.values[train.shape[1] :].tolist() if others.get("items") == "new" else None,
        }
        CandidateFilter.of(train, **filters)
        accept(filters)

    years = "-".join(str(year or "") for year in old.get("years") or ())
    own = [
        *[Field("years", years, "1990-1999, 2010- or -1980")] * has_years,
        Field(least, text.cell(old.get("min_ratings")), "items with fewer come last"),
        *[Field("items", "new" if old.get("only") else "all", "new ones have no training events", ("all", "new"))]
        * has_new,
    ]
    fields = [Field(name, "|".join(old.get("having", {}).get(name, ()))) for name in categories]
    return FeatureForm("Filters; leave one empty to lift it", fields + own, apply, table, categories)


def describable(train: Ratings) -> list[str]:
    """The item features that can be typed: the categories first."""
    if not (table := train.item_features):
        return []
    return [name for name in dict.fromkeys([*table.categories, *table.kinds]) if table.kinds[name] in TYPED_KINDS]


def description_form(train: Ratings, old: Mapping[str, str], accept: Callable[[dict[str, str]], object]) -> FeatureForm:
    table, columns = train.item_features, describable(train)
    assert table

    def apply(*typed: str) -> None:
        description = {name: value.strip() for name, value in zip(columns, typed, strict=True) if value.strip()}
        as_features(table, description)
        accept(description)

    fields = [Field(name, old.get(name, ""), _HINTS.get(table.kinds[name], "")) for name in columns]
    return FeatureForm("Describe a new item; any field may stay empty", fields, apply, table, columns)
