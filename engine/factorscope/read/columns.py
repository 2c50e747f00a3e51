"""Which column is the user, the item, the rating and the time: as given, or else by name, or else by place."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

from factorscope.errors import DataError
from factorscope.read import names, shapes
from factorscope.read.cells import is_date, is_fraction, is_number, is_time, mostly
from factorscope.read.table import Table

Roles: TypeAlias = dict[str, int]  # the place of each role's column; empty for a wide table
Columns: TypeAlias = str | Sequence[str | int] | Mapping[str, str | int | None]

ROLES = ("user", "item", "rating", "time", "type", "basket")
_SHOWN_COLUMNS = 15


def assign(table: Table, columns: Columns | None = None) -> Roles:
    if isinstance(columns, str) and columns.strip().lower() == "wide":
        return {}
    given = _given(table, columns)
    if not given:
        if (wide := shapes.is_wide(table)) is None:
            raise _doubt(table, "This may have a row for each rating, or a row for each user")
        if wide:
            return {}
    roles = {role: place for role, place in given.items() if place is not None}
    if len(set(roles.values())) < len(roles):
        raise _doubt(table, "One column cannot have two roles")
    if table.headed:
        roles |= _by_name(table, [role for role in ROLES if role not in given], set(roles.values()))
    elif not roles and shapes.is_bare_matrix(table):
        raise _doubt(table, "This looks like a matrix with no header; add a first row of items and a column of users")
    return roles | _by_place(table, roles, [role for role in ROLES if role not in given and role not in roles])


def _doubt(table: Table, cause: str) -> DataError:
    shown = [f"{name or place + 1} ({table.head[0][place][:20]})" for place, name in enumerate(table.names)]
    if len(shown) > _SHOWN_COLUMNS:
        shown[_SHOWN_COLUMNS:] = [f"and {len(shown) - _SHOWN_COLUMNS:,} more"]
    return DataError(
        f"{table.name}: {cause}. The columns are: {', '.join(shown)}. Name them with --columns "
        "USER,ITEM[,RATING[,TIME]] (columns= in Python), or --columns wide if the first holds a user or a date "
        "and each of the others is an item."
    )


def _given(table: Table, columns: Columns | None) -> dict[str, int | None]:
    """A list names every column that is wanted. A mapping names some, and the rest are looked for."""
    if isinstance(columns, str):
        columns = _parsed(columns) if columns.strip() else None
    if columns is None:
        return {}
    if not isinstance(columns, Mapping):
        listed = list(columns) if isinstance(columns, Iterable) else [columns]
        if not table.headed and "user" in listed and "item" in listed:  # the header that the file lacks
            return {role: listed.index(role) if role in listed[: len(table.names)] else None for role in ROLES}
        if not 2 <= len(listed) <= 4:
            raise _doubt(table, f"Two to four columns are needed, not {len(listed)}")
        columns = dict.fromkeys(ROLES) | dict(zip(ROLES, listed, strict=False))
    if unknown := set(columns) - set(ROLES):
        raise _doubt(table, f"A column's role is user, item, rating or time, not {unknown.pop()!r}")
    return {role: _place(table, name) for role, name in columns.items()}


def _parsed(text: str) -> list[str] | dict[str, str]:
    """`who,what,stars` or `item=what,rating=stars`."""
    parts = [part.strip() for part in text.split(",")]
    if not all("=" in part for part in parts):
        return parts
    return {role.strip(): name for role, _, name in (part.partition("=") for part in parts)}


def _place(table: Table, name: str | int | None) -> int | None:
    text = "" if name is None else str(name).strip()
    if text in ("", "-"):
        return None
    if text in table.names:
        return table.names.index(text)
    if names.plain(text) and (found := names.find(table.names, [{names.plain(text)}])):
        return found[0]
    if text.isdecimal() and 1 <= int(text) <= len(table.names):
        return int(text) - 1
    raise _doubt(table, f"There is no column {text!r} (by number, the first is 1)")


def _by_name(table: Table, wanted: list[str], taken: set[int]) -> Roles:
    free = ["" if place in taken else name for place, name in enumerate(table.names)]
    tiers = names.PRICE_ROLES if not taken and shapes.is_price_list(table) else names.ROLES
    roles = {}
    for role in wanted:
        found = _time_by_name(table, free, tiers[role]) if role == "time" else names.find(free, tiers[role])
        if len(found) > 1:
            raise _doubt(table, f"{' or '.join(repr(table.names[place]) for place in found)} could be the {role}")
        if found:
            roles[role] = found[0]
    return roles


def _time_by_name(table: Table, free: list[str], tiers: list[set[str]]) -> list[int]:
    """The best named column that holds moments, and not the clock beside a date."""
    named = (place for tier in tiers for place in names.find(free, [tier]))
    return [place for place in named if mostly(lambda cell: is_date(cell) or is_number(cell), table.sample(place))][:1]


def _by_place(table: Table, settled: Roles, wanted: list[str]) -> Roles:
    """The roles that no name has settled, from the order and the content of the columns that are left."""
    left = [place for place in range(len(table.names)) if place not in settled.values() and not _is_index(table, place)]
    roles = _ids_by_place(table, [role for role in ("user", "item") if role not in settled], left, wanted)
    guessed_ids, left = bool(roles), left[len(roles) :]
    timely = [place for place in left if mostly(is_time, table.sample(place))]
    if "time" in wanted and timely and (guessed_ids or not table.headed):
        roles["time"] = timely[0]
    if "rating" in wanted and "type" not in settled:
        roles |= _rating_by_place(table, [place for place in left if place not in timely], guessed_ids)
    return roles


def _ids_by_place(table: Table, missing: list[str], left: list[int], wanted: list[str]) -> Roles:
    if not missing:
        return {}
    # Under a header, order is trusted only if there are no more columns than roles.
    if (
        len(left) < len(missing)
        or (table.headed and len(left) > len(set(wanted) - {"type", "basket"}))
        or set(missing) - set(wanted)
    ):
        raise _doubt(table, f"It is not clear which column is the {missing[0]}")
    roles = dict(zip(missing, left, strict=False))
    for role, place in roles.items():
        cells = table.sample(place)
        measures = mostly(is_number, cells) and any(map(is_fraction, cells))
        if measures or not any(cells) or mostly(is_date, cells):
            raise _doubt(table, f"The column that would be the {role} holds no ids")
    return roles


def _rating_by_place(table: Table, left: list[int], guessed_ids: bool) -> Roles:
    valued = [place for place in left if mostly(is_number, table.sample(place))]
    if table.headed:
        valued = [place for place in valued if not names.NOT_A_RATING.fullmatch(names.plain(table.names[place]))]
    # Where the ids went by their order, the rating must come next, or the order is not the usual one.
    following = [place for place in left if any(table.sample(place))][:1]
    if (table.headed and len(valued) > 1) or (guessed_ids and valued[:1] != following):
        raise _doubt(table, "It is not clear which column is the rating, if any")
    return {"rating": valued[0]} if valued else {}


def _is_index(table: Table, place: int) -> bool:
    """Row numbers, as pandas and databases add them, or an empty column with no name."""
    if not table.headed or names.plain(table.names[place]) not in ("", "index", "unnamed0", "id"):
        return False
    cells = table.sample(place)
    return not any(cells) or (len(set(cells)) == len(cells) and len(table.names) > 3)
