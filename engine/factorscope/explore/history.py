"""Someone's own ratings from Letterboxd, IMDb, MovieLens or a plain file, matched to a table's items."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from factorscope.dataset.ratings import Ratings
from factorscope.dataset.vocabulary import Id
from factorscope.errors import DataError
from factorscope.explore.titles import Titles, plain, split_year
from factorscope.inference.query import on_scale
from factorscope.read import convert, names
from factorscope.read.columns import named_times
from factorscope.read.feature_table import imdb_numbers
from factorscope.read.formats import as_table
from factorscope.read.table import Table

# A column that gives each export away, its name, and its best rating.
_EXPORTS = {"letterboxduri": ("Letterboxd", 5), "const": ("IMDb", 10), "tmdbid": ("MovieLens", 5)}
_COLUMNS = {
    "rating": names.ROLES["rating"],
    "user": names.ROLES["user"],
    "item": names.ROLES["item"][:2],
    "title": [names.TITLES],
    "original": [{"originaltitle"}],
    "year": [names.YEARS],
    "imdb": [{"const", "imdbid"}],
    "type": [{"titletype"}],
}
# IMDb translates its title types, so only those known to be films are matched by title.
_FILM = re.compile(
    r"(tv|tele|fernseh|kurz|court)?(movie|film[ea]?|pelicula|video|short|special|metrage|corto(metraje)?)(de|para)?(tv)?|"
)


@dataclass(frozen=True)
class History:
    ratings: dict[Id, float]  # on the table's own scale
    unmatched: list[str]
    form: str

    @property
    def summary(self) -> str:
        return f"Matched {len(self.ratings):,} of {len(self.ratings) + len(self.unmatched):,} ratings from {self.form}."


def read_history(source: Any, ratings: Ratings, titles: Titles | None = None) -> History:
    """A film is matched by its IMDb number, or by its whole title and year. In doubt it is left unmatched."""
    table, _ = as_table(source)
    export = next((_EXPORTS[name] for name in map(names.plain, table.names) if name in _EXPORTS), None)
    rows = _rows(table)
    if export:
        if len(wrong := rows.index[~rows["rating"].between(0.5, export[1])]):
            raise table.fault(wrong[0], f"{export[0]}'s ratings go up to {export[1]}. Mend or remove the row.")
        stars = rows["rating"] * 5 / export[1]
        rows["rating"] = ratings.scale.mean if ratings.kind == "counts" else stars.map(ratings.scale.from_stars)
    on_scale(rows["rating"].tolist(), ratings)
    matcher = _Matcher(
        ratings, titles or Titles(ratings), plain=not export, by_id=not export and _has_ids(rows, ratings)
    )
    matches = [(row, matcher.match(row)) for row in rows.itertuples()]
    items = [item for _, item in matches if item is not None]
    if len(set(items)) < len(items) and (dated := named_times(table, _places(table))):
        with convert.naming_rows(table):  # oldest first, so that the latest rating of a film is the one that stays
            times = convert.times(table.read(dated[:1])[0])
        matches.sort(key=lambda match: times[match[0].Index])
    found, unmatched = {}, []
    for row, item in matches:
        name = (row.title or row.item) + (f" ({row.year})" if row.year else "")
        if item is None:
            unmatched.append(name)
        elif item not in ratings.observed.items:
            unmatched.append(f"{name}: it has no training ratings, so the model has not seen it")
        else:
            found[item] = float(row.rating)
    return History(found, unmatched, export[0] if export else table.name)


def _places(table: Table) -> dict[str, int]:
    places = {role: found[0] for role, tiers in _COLUMNS.items() if (found := names.find(table.names, tiers))}
    if len(table.names) == 2 and not ("rating" in places and len(places) == 2):
        places = {"item": 1, "rating": 0} if places.get("rating") == 0 else {"item": 0, "rating": 1}
    if "rating" not in places or not {"item", "title", "imdb"} & set(places):
        raise DataError(
            f"{table.name} has the columns {', '.join(table.names[:12])}. Give an export from Letterboxd, IMDb "
            "or MovieLens, or two columns: item and rating."
        )
    return places


def _rows(table: Table) -> pd.DataFrame:
    """The rows that have a rating, with a column for each of `_COLUMNS`: empty text where the file has none."""
    places = _places(table)
    columns = dict(zip(places, table.read(list(places.values())), strict=True))
    with convert.naming_rows(table):
        values = convert.numbers(columns.pop("rating"), "rating", table.decimal_comma, dtype=float)
    rows = pd.DataFrame(dict.fromkeys(_COLUMNS, "") | {"rating": values})
    for role, column in columns.items():
        codes, distinct = convert.texts(column)
        rows[role] = distinct.str.replace(r"^(\d+)\.0$", r"\1", regex=True).to_numpy()[codes]  # 1999.0 is 1999
    rows = rows.assign(imdb=imdb_numbers(rows["imdb"].astype("str")).fillna(0)).dropna(subset="rating")
    if rows["user"].nunique() > 1:
        raise DataError(f"{table.name} has the ratings of {rows['user'].nunique():,} users. Keep the rows of one.")
    return rows


def _has_ids(rows: pd.DataFrame, ratings: Ratings) -> bool:
    """In a list of titles, 300 is a film, and not the item with that number."""
    return bool(ratings.items.values.dtype == "str" or rows["item"].str.isdecimal().mean() > 0.5)


class _Matcher:
    """`plain` is for a file that someone typed, where a title may lack its year. `by_id` trusts its item column."""

    def __init__(self, ratings: Ratings, titles: Titles, plain: bool, by_id: bool) -> None:
        self.items, self.titles, self.plain, self.by_id = ratings.items, titles, plain, by_id
        self.catalog = ratings.catalog
        self.linked: dict[int, Id] = {}
        if ratings.catalog is not None and "imdb" in ratings.catalog:
            links = pd.Series(ratings.catalog["imdb"].array, ratings.items.values).dropna()
            self.linked = dict(zip(links.tolist(), links.index.tolist(), strict=True))
        self.have_links = set(self.linked.values())

    def match(self, row: Any) -> Id | None:
        if row.imdb and row.imdb in self.linked:
            return self.linked[row.imdb]
        if self.by_id and row.item in self.items:
            item: Id = self.items.as_stored(row.item).tolist()[0]
            return item
        if not _FILM.fullmatch(names.plain(row.type)):
            return None
        is_id = row.item.isdecimal() and (self.by_id or not self.plain)
        for title in filter(None, (row.title, row.original, "" if is_id else row.item)):
            if len(found := self._with_title(title, row)) == 1:
                return found[0]
        return None

    def _with_title(self, title: str, row: Any) -> list[Id]:
        title, year = split_year(title)
        if year is None and row.year.isdecimal():
            year = int(row.year)
        if year is None and not self.plain:
            return []  # in an export, a film with no year is not out yet
        # An item with another IMDb number is another film, whatever its title.
        found = self.titles.match(title, year) or self._by_part.get((plain(title), year), [])
        return [item for item in found if not (row.imdb and item in self.have_links)]

    @cached_property
    def _by_part(self) -> dict[tuple[str, int | None], list[Id]]:
        """`Star Wars: Episode VI - Return of the Jedi` by its first part or its last, with its very year."""
        found: dict[tuple[str, int | None], list[Id]] = {}
        if self.catalog is not None and {"title", "year"} <= set(self.catalog):
            films = self.catalog[["title", "year"]].set_axis(self.items.values).dropna()
            for item, title, year in films[films["title"].str.contains(": | - ")].itertuples():
                first, *_, last = re.split(": | - ", title)
                for part in {plain(first), plain(last if " " in last else first)}:  # one word may be any film's name
                    found.setdefault((part, int(year)), []).append(item)
        return found
