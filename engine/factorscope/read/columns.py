"""Which column is the user, the item, the rating and the time."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

from factorscope.errors import DataError
from factorscope.read import names
from factorscope.read.cells import is_date, is_empty, is_number, is_time, mostly
from factorscope.read.table import Table

Roles: TypeAlias = dict[str, int]  # the place of each role's column; empty for a wide table
Columns: TypeAlias = str | Sequence[str | int] | Mapping[str, str | int | None]

ROLES = ("user", "item", "rating", "time")


def assign(table: Table, columns: Columns | None = None) -> Roles:
    if isinstance(columns, str) and columns.strip().lower() == "wide":
        return {}
    given = _given(table, columns) if columns else {}
    if not given and _is_wide(table):
        return {}
    roles = {role: place for role, place in given.items() if place is not None}
    if len(set(roles.values())) < len(roles):
        raise _doubt(table, "One column cannot have two roles")
    open_roles = [role for role in ROLES if role not in given]
    if table.headed:
        roles |= _by_name(table, open_roles, set(roles.values()))
    return _by_place(table, roles, [role for role in open_roles if role not in roles])


def _doubt(table: Table, cause: str) -> DataError:
    first = table.head[0] if table.head else [""] * len(table.names)
    shown = ", ".join(
        f"{name or at + 1} ({cell[:20]})" for at, (name, cell) in enumerate(zip(table.names[:15], first, strict=False))
    )
    return DataError(
        f"{table.name}: {cause}. The columns are: {shown}{', ...' * (len(table.names) > 15)}. Name them with "
        "--columns USER,ITEM[,RATING[,TIME]] (columns= in Python), or --columns wide for a user a row."
    )


def _given(table: Table, columns: Columns) -> dict[str, int | None]:
    """A list names every column that is wanted. A mapping names some, and the rest are looked for."""
    if isinstance(columns, str):
        parts = [part.strip() for part in columns.split(",")]
        columns = (
            dict(map(str.strip, part.split("=", 1)) for part in parts) if all("=" in part for part in parts) else parts
        )  # type: ignore[misc]
    if not isinstance(columns, Mapping):
        if not table.headed and {"user", "item"} <= set(columns):  # the header that the file lacks
            return {role: columns.index(role) if role in columns[: len(table.names)] else None for role in ROLES}
        if not 2 <= len(columns) <= len(ROLES):
            raise _doubt(table, f"Two to four columns are needed, not {len(columns)}")
        columns = dict.fromkeys(ROLES) | dict(zip(ROLES, columns, strict=False))
    if unknown := set(columns) - set(ROLES):
        raise _doubt(table, f"A column's role is user, item, rating or time, not {unknown.pop()!r}")
    return {role: _place(table, name) for role, name in columns.items()}


def _place(table: Table, name: str | int | None) -> int | None:
    text = "" if name is None else str(name).strip()
    if text in ("", "-"):
        return None
    for spell in (str, names.plain):
        if spell(text) and spell(text) in (spelt := [spell(one) for one in table.names]):
            return spelt.index(spell(text))
    if text.isdecimal() and 1 <= int(text) <= len(table.names):
        return int(text) - 1
    raise _doubt(table, f"There is no column {text!r} (by number, the first is 1)")


def _by_name(table: Table, wanted: list[str], taken: set[int]) -> Roles:
    free = ["" if place in taken else name for place, name in enumerate(table.names)]
    tiers = names.ROLES
    if not taken and is_price_list(table):
        tiers = {"user": tiers["time"], "item": tiers["item"], "rating": names.PRICES, "time": []}
    roles = {}
    for role in wanted:
        found = names.find(free, tiers[role])
        if role == "time":  # not the clock beside a date, nor how long something took
            timely = [
                place for place, name in enumerate(free) if any(names.plain(name) in tier for tier in tiers[role])
            ]
            usable = [
                place for place in timely if mostly(lambda cell: is_date(cell) or is_number(cell), table.sample(place))
            ]
            found = ([place for place in found if place in usable] or usable)[:1]
        if len(found) > 1:
            raise _doubt(table, f"{' or '.join(repr(table.names[place]) for place in found)} could be the {role}")
        roles |= {role: place for place in found}
    return roles


def _by_place(table: Table, roles: Roles, wanted: list[str]) -> Roles:
    """The roles that no name has settled, from the order and the content of the columns that are left."""
    left = [place for place in range(len(table.names)) if place not in roles.values()]
    if table.headed:
        left = [place for place in left if not _is_index(table, place)]
    elif not roles and _is_bare_matrix(table):
        raise _doubt(table, "This looks like a matrix with no header; add a first row of items and a column of users")
    missing = [role for role in ("user", "item") if role not in roles]
    if missing:
        spare = len(left) - len(missing)
        unclear = table.headed and spare > len({"rating", "time"} & set(wanted))
        if spare < 0 or unclear or set(missing) - set(wanted):
            raise _doubt(table, f"It is not clear which column is the {missing[0]}")
        roles, left = roles | dict(zip(missing, left, strict=False)), left[len(missing) :]
        for role in missing:
            cells = table.sample(roles[role])
            fractions = any(
                is_number(cell) and not cell.lstrip("-").isdecimal() and len(cell) < 6 and not cell.endswith(".0")
                for cell in cells
            )
            if (
                (fractions and mostly(is_number, cells))
                or (mostly(is_date, cells) and role == "item")
                or not any(cells)
            ):
                raise _doubt(table, f"The column that would be the {role} holds no ids")
    timely = [place for place in left if mostly(is_time, table.sample(place))]
    if "time" in wanted and timely and (missing or not table.headed):
        roles["time"] = timely[0]
    left = [place for place in left if place not in timely]
    if "rating" in wanted:
        valued = [place for place in left if mostly(is_number, table.sample(place))]
        if table.headed:
            valued = [place for place in valued if not names.NOT_A_RATING.fullmatch(names.plain(table.names[place]))]
        if (len(valued) > 1 and table.headed) or (
            missing and valued[:1] != [p for p in left if any(table.sample(p))][:1]
        ):
            raise _doubt(table, "It is not clear which column is the rating, if any")
        roles |= {"rating": place for place in valued[:1]}
    return roles


def is_price_list(table: Table) -> bool:
    """A row for each date and asset."""
    has = {role: bool(names.find(table.names, tiers)) for role, tiers in names.ROLES.items()}
    return (
        table.headed and has["time"] and has["item"] and not has["user"] and bool(names.find(table.names, names.PRICES))
    )


def _is_index(table: Table, place: int) -> bool:
    return names.plain(table.names[place]) in ("", "index", "unnamed0", "id") and (
        (len(set(cells := table.sample(place))) == len(cells) and len(table.names) > 3) or not any(cells)
    )


def _is_wide(table: Table) -> bool:
    """Distinct labels, then columns of like numbers that are not named as items or ratings are."""
    places = [place for place in range(1, min(len(table.names), 200)) if table.names[place]]
    named = sum(bool(names.find(table.names[1:], tiers)) for tiers in names.ROLES.values())
    labels = table.sample(0)
    if not table.headed or len(places) < 2 or named > len(places) // 8 or len(set(labels)) < 0.9 * len(labels):
        return False
    columns = [table.sample(place) for place in places]
    if not all(mostly(is_number, cells) or all(map(is_empty, cells)) for cells in columns):
        return False
    if mostly(is_date, labels) or names.find(table.names[:1], names.ROLES["time"]) or any(map(is_empty, columns[0])):
        return True
    return len(places) > 2 and not any(mostly(is_time, cells) for cells in columns)


def _is_bare_matrix(table: Table) -> bool:
    cells = {cell for row in table.head for cell in row[1:]}
    return len(table.names) > 5 and len(cells) < 25 and all(is_number(cell) or is_empty(cell) for cell in cells)
