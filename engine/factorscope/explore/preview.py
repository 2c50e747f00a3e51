"""A look at a source before it is opened: its first rows, each column's role, and the question that it raises."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from factorscope.errors import AmbiguousDataError, DataError
from factorscope.read import names
from factorscope.read.columns import Roles, assign, given_roles, label
from factorscope.read.formats import as_table
from factorscope.read.loading import named, wide_plan
from factorscope.read.options import OFF, ROLES, Columns, Told


class Preview(NamedTuple):
    """The first rows of a source, and how they would be read."""

    form: str
    names: list[str]
    rows: list[list[str]]
    roles: Roles | None  # empty for a wide table, and None where they are not clear
    column_roles: list[str]  # for each column, its role or "unused"
    problem: str  # why the source cannot be read as it is
    question: AmbiguousDataError | None  # the same, if it has answers to pick from
    told: Told
    labels: Callable[[int], str]

    def with_role(self, place: int, role: str) -> str:
        """The value of `columns` that gives one column another role, or "unused", and keeps the others'."""
        if self.roles == {} and role in ("user", "time"):
            return self.told.spelt(
                **{self.told.layout or "wide": self.told.keys.get("matrix", ""), "user": self.labels(place)}
            )
        roles = {one: self.labels(at) for at, one in enumerate(self.column_roles) if one in ROLES and self.roles != {}}
        keys = {key: value for key, value in self.told.keys.items() if key not in ("wide", "matrix")}
        keys |= {one: OFF for one, name in self.told.roles.items() if name == OFF} | roles
        if (old := self.column_roles[place]) in roles:
            keys[old] = OFF
        keys |= {role: self.labels(place)} if role in ROLES else {}
        return Told((), {key: name for key, name in keys.items() if name != OFF or key not in ("user", "item")}).spelt()


def preview(source: Any, columns: Columns | None = None, **options: Any) -> Preview | None:
    """Takes the options of `load`, and reads only the first rows. None for a data set that is not downloaded yet."""
    if (dataset := named(source)) and not dataset.path.exists():
        return None
    if isinstance(source, str) and (source in ("", "-") or Path(source).is_fifo() or Path(source).is_char_device()):
        raise DataError("Type the path of a file, or the name of a data set.")  # a look would use up a stream
    told, kind = Told.of(columns), options.get("kind")
    table = as_table(dataset.path if dataset else source, told.layout)[0]
    roles, error, by_place = None, None, {}
    try:
        given = given_roles(table, told)
        for role in ("user", "item"):  # shown even if a question about another column is open
            if len(found := names.find(table.names, names.ROLES[role])) == 1 and found[0] not in given.values():
                given.setdefault(role, found[0])
        by_place = {place: role for role, place in given.items()}
        roles = assign(table, columns, kind, bool(options.get("events")))
        by_place = {place: role for role, place in roles.items()}
        if not roles:
            plan = wide_plan(table, told, kind)
            by_place = {plan.label: "date" if plan.dated else "user"} | dict.fromkeys(plan.places, "item")
    except DataError as problem:
        error = problem
    shown = [by_place.get(place, "unused") for place in range(len(table.names))]
    question = error if isinstance(error, AmbiguousDataError) else None
    return Preview(
        table.form, table.names, table.head[:20], roles, shown, str(error or ""), question, told, partial(label, table)
    )
