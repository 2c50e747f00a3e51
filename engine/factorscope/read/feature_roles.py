"""What the columns of an items or users table are called, and which is the id, the title, the group or the year."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, get_args

from factorscope.dataset.features import USER_TAGS, FeatureKind
from factorscope.dataset.vocabulary import Vocabulary
from factorscope.errors import SettingError
from factorscope.read import cells, names
from factorscope.read.table import Table

# Each row of ml-100k's u.item ends in a flag for each of these, after six other fields.
FLAGGED_GENRES = names.words(
    "Action Adventure Animation Children's Comedy Crime Documentary Drama Fantasy Film-Noir Horror Musical Mystery "
    "Romance Sci-Fi Thriller War Western"
)
_ROLES = ("id", "title", "group")
_DERIVED = ("year", "genres", USER_TAGS)  # columns that may be made from titles, flags or users' tags
_LABELS = set(names.words("description desc label headline productdescription itemdescription producttype"))
_GROUPS = set(names.words("department dept aisle section productcategory itemcategory maincategory categoryname"))
_LONGEST_LABEL = 100


@dataclass
class Plan:
    """How to read a table. Each column goes by its place."""

    names: dict[int, str]  # the columns to read, the id's among them
    roles: dict[str, int]  # any of id, title, group, year and imdb
    asked: dict[int, FeatureKind]  # the kinds that the user gave
    first_row: int = 0  # 1 if the first row turned out to be a header
    left_out: tuple[str, ...] = ()  # derived columns that the user wants unused

    def only(self, places: set[int]) -> Plan:
        names = {place: name for place, name in self.names.items() if place in places}
        return replace(self, names=names, roles={role: at for role, at in self.roles.items() if at in places})


def plan_table(table: Table, known: Vocabulary, corrections: Any) -> Plan:
    """For a table that describes the items or users in `known`, with the user's `corrections` applied."""
    first_row = int(not table.headed and _starts_with_header(table, known))
    if table.headed or first_row:
        header = table.head[0] if first_row else table.names
        roles = {"id": _id_place(table, header, known)}
        plan = Plan(_unique(header), roles, {}, first_row)
    else:
        plan = _by_order(table, known.noun)
    chosen = _correct(plan, table, corrections, known.noun)
    if known.noun == "item":
        plan.roles = _item_roles(table, plan, alone=True) | plan.roles
    plan.roles |= chosen
    return plan


def plan_beside_events(table: Table, item_place: int, corrections: Any) -> Plan:
    """For the titles, years and genres in a table of events, and any other column that `corrections` name."""
    plan = Plan(_unique(table.names), {"id": item_place}, {})
    chosen = _correct(plan, table, corrections, "item")
    if {"title", "group"} & (roles := _item_roles(table, plan, alone=False)).keys():
        plan.roles |= roles
    plan.roles |= chosen | {"id": item_place}
    return plan.only({*plan.roles.values(), *plan.asked})


def _item_roles(table: Table, plan: Plan, alone: bool) -> dict[str, int]:
    """In a table of items `alone`, any name is an item's. Beside events, a bare "name" may be the user's."""
    others = ["" if place == plan.roles["id"] else plan.names.get(place, "") for place in range(len(table.names))]
    short = [name if _is_short(table.sample(place)) else "" for place, name in enumerate(others)]
    titles = [names.TITLES - {"name"}, *[{"name"} | names.ROLES["item"][1]] * alone]
    found = {
        "title": names.find(others, titles) or names.find(short, [_LABELS]),
        "year": names.find(others, [names.YEARS]),
        "group": names.find(others, [names.GENRES, _GROUPS]),
        "imdb": names.find(others, [{"imdbid", "imdb", "tconst"}]),
    }
    return {role: places[0] for role, places in found.items() if places}


def _is_short(sample: list[str]) -> bool:
    return cells.mostly(lambda cell: len(cell) <= _LONGEST_LABEL, sample)


def _id_place(table: Table, header: list[str], known: Vocabulary) -> int:
    """By its name or else, as the first of the columns with the most distinct ids that have events."""
    ids, nouns, *_ = names.ROLES[known.noun]
    if len(named := names.find(header, [ids, {"id"}, nouns])) == 1:
        return named[0]
    places = named or list(range(min(len(header), 20)))
    matches = {place: int((known.find(list(set(table.sample(place)))) >= 0).sum()) for place in places}
    is_row_number = {place: bool(re.fullmatch(r"(unnamed\d*|index)?", names.plain(header[place]))) for place in places}
    return max(places, key=lambda place: (matches[place] > max(matches.values()) / 2, not is_row_number[place]))


def _starts_with_header(table: Table, known: Vocabulary) -> bool:
    """A table of words alone shows no header by its types. But a name has no digit, where these ids have."""
    first, *rest = table.sample(0)
    has_digits = cells.mostly(lambda cell: bool(re.search(r"\d", cell)), rest)
    return has_digits and not re.search(r"\d", first) and first not in known


def _by_order(table: Table, noun: str) -> Plan:
    """A table with no header. Those of MovieLens are known by their shape."""
    width, labels = len(table.names), ["id"]
    if noun == "item" and width == 6 + len(FLAGGED_GENRES):
        return Plan({0: "id", 1: "title"} | dict(enumerate(FLAGGED_GENRES, 6)), {"id": 0}, {})
    if noun == "item":
        labels = ["id", "title", "genres"] if width == 3 else ["id", "title"]
    elif width == 5 and set(table.sample(1)) <= {"F", "M"}:
        labels = ["id", "gender", "age", "occupation_code", "zip_code"]
    elif width == 5 and set(table.sample(2)) <= {"F", "M"}:
        labels = ["id", "age", "gender", "occupation", "zip_code"]
    return Plan(_unique((labels + [""] * width)[:width]), {"id": 0}, {})


def _unique(header: list[str]) -> dict[int, str]:
    """The names without RecBole's types. A column with no name, or with an earlier one's, goes by its number."""
    unique: dict[str, int] = {}
    for place, written in enumerate(header):
        name = re.sub(r":(token|float)(_seq)?$", "", written)
        unique[f"{name or 'column'}_{place + 1}" if not name or name in unique else name] = place
    return {place: name for name, place in unique.items()}


def _correct(plan: Plan, table: Table, corrections: Any, noun: str) -> dict[str, int]:
    """Put the kinds that were asked for into `plan`, and return the roles."""
    roles, allowed = {}, (*get_args(FeatureKind.__value__), *_ROLES)
    by_name = {names.plain(name): place for place, name in plan.names.items()}
    by_name |= {name: place for place, name in plan.names.items()}
    for column, word in _pairs(corrections, noun):
        if word not in allowed:
            raise SettingError(f"{column} cannot be {word!r}. Use one of: {', '.join(allowed)}.")
        place = by_name.get(column, by_name.get(names.plain(column) or column))
        if place is None and noun == "item" and column in _DERIVED and word == "unused":
            plan.left_out += (column,)
        elif place is None:
            raise SettingError(f"{table.name} has no column {column!r}. It has: {', '.join(plan.names.values())}.")
        elif word in _ROLES:
            roles[word] = place
        else:
            plan.asked[place] = word
    plan.roles["id"] = roles.get("id", plan.roles["id"])
    return roles


def _pairs(corrections: Any, noun: str) -> list[tuple[str, Any]]:
    """From a mapping, whose values may be lists, or from text such as "price=number,name=title"."""
    if isinstance(corrections, Mapping):
        listed = {name: words if isinstance(words, list | tuple) else [words] for name, words in corrections.items()}
        return [(str(name), word) for name, words in listed.items() for word in words]
    pairs = [part.rpartition("=") for part in str(corrections or "").split(",") if part.strip()]
    if not all(column for column, _, _ in pairs):
        raise SettingError(f"The {noun} features are COLUMN=KIND pairs, such as price=number, not {corrections!r}.")
    return [(column.strip(), word.strip().lower()) for column, _, word in pairs]
