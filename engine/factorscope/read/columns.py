"""Which column has which role: as told, or by a known name, or with no header by its place. In doubt, ask."""

from collections.abc import Sequence
from itertools import permutations

from factorscope.errors import AmbiguousDataError, Answer, DataError
from factorscope.read import names, wide
from factorscope.read.cells import is_clock, is_date, is_empty, is_fraction, is_number, is_time, is_value, mostly
from factorscope.read.options import OFF, ROLES, Columns, Told
from factorscope.read.table import Table

type Roles = dict[str, int]  # the place of each role's column; empty for a wide table

_SHOWN_COLUMNS = 15
_MOST_ANSWERS = 6


def assign(table: Table, columns: Columns | None = None, kind: str | None = None, weighted: bool = False) -> Roles:
    """A list of prices has a time and no user. `weighted` says that event types are given weights."""
    told = Told.of(columns)
    if told.layout in ("wide", "matrix"):
        return {}
    given = given_roles(table, told)
    roles = {role: place for role, place in given.items() if place is not None}
    if not roles and (is_wide := wide.is_wide(table)) is not False:
        if is_wide or kind == "prices":
            return {}
        raise _doubt(table, "This may have a row for each rating, or a row for each user", _layouts(table, told))
    if len(set(roles.values())) < len(roles):
        raise _doubt(table, "One column cannot have two roles")
    wanted = [role for role in ROLES if role not in given]
    if table.headed:
        return _by_name(table, told, roles, wanted, kind, weighted)
    return _by_place(table, told, roles, wanted)


def given_roles(table: Table, told: Told) -> dict[str, int | None]:
    """The place of each role that is told, or None if it is switched off."""
    listed, given = list(told.listed), told.roles
    if not table.headed and "user" in listed and "item" in listed:  # the header that the file lacks
        given = {role: str(listed.index(role) + 1) if role in listed[: len(table.names)] else OFF for role in ROLES}
    elif len(listed) == 1 or len(listed) > 4:
        raise _doubt(table, f"Two to four columns are needed, not {len(listed)}")
    return {role: None if name in ("", OFF) else _place(table, name) for role, name in given.items()}


def label(table: Table, place: int) -> str:
    """A column as `--columns` takes it: by name if that is safe, or else by number."""
    name = table.names[place]
    usable = name not in ("", OFF) and not set(name) & set(",=") and table.names.index(name) == place
    return name if usable and table.headed else str(place + 1)


def time_columns(table: Table, roles: Roles) -> list[int]:
    """The columns with no role that hold moments."""
    left = [place for place in _left(table, roles) if not names.plain(table.names[place]).endswith(("id", "code"))]
    return [place for place in left if mostly(is_time, table.sample(place))]


def _left(table: Table, roles: Roles) -> list[int]:
    return [place for place in range(min(len(table.names), wide.JUDGED_COLUMNS)) if place not in roles.values()]


def _place(table: Table, text: str) -> int:
    if text in table.names and (table.headed or not text.isdecimal()):
        return table.names.index(text)
    if table.headed and names.plain(text) and (found := names.find(table.names, [{names.plain(text)}])):
        return found[0]
    if text.isdecimal() and 1 <= int(text) <= len(table.names):
        return int(text) - 1
    raise _doubt(table, f"There is no column {text!r} (by number, the first is 1)")


def _by_name(table: Table, told: Told, roles: Roles, wanted: list[str], kind: str | None, weighted: bool) -> Roles:
    def named(tiers: list[set[str]]) -> list[int]:
        left = _left(table, roles)
        return [left[at] for at in names.find([table.names[place] for place in left], tiers)]

    def settle(role: str, found: list[int]) -> None:
        if role in wanted and len(found) > 1:
            raise _which(table, told, role, found)
        roles.update({role: found[0]} if role in wanted and found else {})

    for role in ("user", "item"):
        settle(role, named(names.ROLES[role]))
    if "user" in roles and (kind == "prices" or (told.listed and mostly(is_date, table.sample(roles["user"])))):
        roles["time"] = roles.pop("user")  # as in --columns date,ticker,close
    elif "time" in wanted:
        settle("time", named_times(table, roles))
    if "user" not in roles and {"time", "item"} <= roles.keys():
        if "rating" in wanted and (prices := named(names.PRICES)) and (kind == "prices" or _are_assets(table, roles)):
            settle("rating", prices)
        if "rating" in roles and ("user" not in wanted or "rating" in wanted or kind == "prices"):
            return roles
    if "user" not in roles or "item" not in roles:
        raise _no_ids(table, told, roles)
    if "time" in roles and mostly(
        lambda cell: is_date(cell) and ":" not in cell.replace("00:00:00", ""), table.sample(roles["time"])
    ):
        settle("clock", [at for at in named(names.ROLES["clock"]) if mostly(is_clock, table.sample(at))][:1])
    has_types = "type" in roles or ("type" in wanted and bool(weighted or named(names.ROLES["type"][:1])))
    for role in ("type", "basket"):
        settle(role, named(names.ROLES[role])[:1])
    if "rating" in wanted:
        tiers = [names.COUNTS] if weighted else names.ROLES["rating"][: 3 if has_types else None]
        found = named(tiers)
        if "type" in roles and has_types and found and _some_type_lacks(table, roles["type"], found[0]):
            if not named([names.COUNTS]):
                raise _which(table, told, "rating", found)
        elif found or has_types:
            settle("rating", found)
        elif valued := [place for place in _left(table, roles) if _could_be_rating(table, place)]:
            raise _which(table, told, "rating", valued)
    return roles


def named_times(table: Table, roles: Roles) -> list[int]:
    """The best named column of moments. One of small numbers may be a duration, so it comes last."""
    left = _left(table, roles)
    plain = {place: names.plain(table.names[place]) for place in left}
    known = [place for tier in names.ROLES["time"] for place in left if plain[place] in tier]
    counted = [at for at in known if plain[at] != "day" or "month" not in plain.values()]  # not the day of a month
    others = [at for at in left if names.TIMES.fullmatch(plain[at]) and not names.NOT_EVENT_TIMES.fullmatch(plain[at])]
    return (
        [place for place in known if mostly(is_time, table.sample(place))][:1]
        or [place for place in others if mostly(is_time, table.sample(place))]
        or [place for place in counted if mostly(is_number, table.sample(place))][:1]
    )


def _some_type_lacks(table: Table, types: int, values: int) -> bool:
    """Whether a column has values for purchases, say, and none for views."""
    having = {row[types] for row in table.head if not is_empty(row[values]) and row[values] != "0"}
    lacking = [row for row in table.head if row[types] not in having]
    return len(lacking) > len(table.head) / 20


def _are_assets(table: Table, roles: Roles) -> bool:
    """A shop's log has dates, items and prices too, and users under some name."""
    closes = names.find(table.names, [{"close"}, names.PRICES[0]])
    return len(table.names) == 3 or bool(closes) or names.plain(table.names[roles["item"]]) in names.ASSETS


def _could_be_rating(table: Table, place: int) -> bool:
    cells, name = table.sample(place), names.plain(table.names[place])
    return mostly(is_value, cells) and not mostly(is_time, cells) and not names.NOT_A_RATING.fullmatch(name)


def _holds_ids(table: Table, place: int) -> bool:
    cells = table.sample(place)
    return any(cells) and not mostly(is_date, cells) and not (mostly(is_number, cells) and any(map(is_fraction, cells)))


def _by_place(table: Table, told: Told, roles: Roles, wanted: list[str]) -> Roles:
    """With no header, the order is user, item, rating and time, of which the last two may be absent."""
    left = [place for place in _left(table, roles) if any(table.sample(place))]
    if not roles and wide.is_bare_matrix(table):
        raise _doubt(table, "This looks like a matrix with no header", wide.matrix_answers(told))
    for role in ("user", "item"):
        if role not in roles:
            if role not in wanted or not left or not _holds_ids(table, left[0]):
                raise _doubt(table, f"It is not clear which column is the {role}")
            roles[role] = left.pop(0)
    if "time" in wanted and (timely := time_columns(table, roles)):
        roles["time"] = timely[0]
    if "rating" in wanted and (left := [at for at in left if not mostly(is_time, table.sample(at))]):
        valued = [place for place in left if mostly(is_value, table.sample(place))]
        # Among further columns, a third one with many values is as likely a category's number.
        if valued[:1] != left[:1] or (len(left) > 1 and len(set(table.sample(left[0]))) > wide.MOST_LEVELS):
            more = [told.answer("a user and their items on each line", sequences="")] * (
                valued == left and not table.typed
            )
            raise _which(table, told, "rating", valued, more)
        roles["rating"] = left[0]
    return roles


def _which(table: Table, told: Told, role: str, places: list[int], more: Sequence[Answer] = ()) -> DataError:
    answers = [told.answer(f"{label(table, at)} is the {role}", **{role: label(table, at)}) for at in places]
    if role not in ("user", "item"):
        none = "each row counts once" if role == "rating" else f"there is no {role}"
        answers[_MOST_ANSWERS:] = [told.answer(none, **{role: OFF})]
    return _doubt(table, f"It is not clear which column is the {role}", [*answers[: _MOST_ANSWERS + 1], *more])


def _no_ids(table: Table, told: Told, roles: Roles) -> DataError:
    unknown = [
        at for at in _left(table, roles) if table.names[at] and not names.find([table.names[at]], names.ROLES["rating"])
    ]
    left = [place for place in unknown if _holds_ids(table, place)]
    left.sort(key=lambda place: not names.plain(table.names[place]).endswith("id"))
    if "user" in roles or "item" in roles:
        return _which(
            table, told, "item" if "user" in roles else "user", left, _layouts(table, told)[: "user" in roles]
        )
    pairs = permutations([label(table, place) for place in left[:3]], 2)
    answers = [told.answer(f"{user} is the user, and {item} the item", user=user, item=item) for user, item in pairs]
    return _doubt(
        table, "It is not clear which columns are the user and the item", [*answers, *_layouts(table, told)[:1]]
    )


def _layouts(table: Table, told: Told) -> list[Answer]:
    ids = [label(table, place) for place in _left(table, {}) if _holds_ids(table, place)]
    long = [told.answer("a row for each rating", user=ids[0], item=ids[1])] if len(ids) > 1 else []
    return [told.answer("a row for each user or date, and a column for each item", wide=""), *long]


def _doubt(table: Table, cause: str, answers: Sequence[Answer] = ()) -> DataError:
    columns = enumerate(table.names[:_SHOWN_COLUMNS])
    shown = [f"{name or place + 1} ({table.head[0][place][:20]})" for place, name in columns]
    shown += [f"and {len(table.names) - _SHOWN_COLUMNS:,} more"] * (len(table.names) > _SHOWN_COLUMNS)
    text = f"{table.name}: {cause}. The columns are: {', '.join(shown)}. You can name them with --columns "
    text += "USER,ITEM[,RATING[,TIME]]."
    return AmbiguousDataError(text, answers) if answers else DataError(text)
