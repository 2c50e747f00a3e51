"""Someone's own ratings from Letterboxd, IMDb, MovieLens or a plain file, matched to a table's items."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from factorscope.errors import DataError
from factorscope.explore.titles import Titles
from factorscope.ids import Id
from factorscope.ratings import Ratings
from factorscope.read import convert, names
from factorscope.read.catalog import YEAR, imdb_numbers
from factorscope.read.loading import as_table
from factorscope.read.table import Table

# A column that gives each export away, its name, and its best rating.
_EXPORTS = {"letterboxduri": ("Letterboxd", 5), "const": ("IMDb", 10), "tmdbid": ("MovieLens", 5)}
_COLUMNS = {
    "rating": names.ROLES["rating"],
    "item": names.ROLES["item"][:2],
    "title": [names.TITLES],
    "original": [{"originaltitle"}],
    "year": [names.YEARS],
    "imdb": [{"const", "imdbid"}],
    "type": [{"titletype"}],
}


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
    ratings.checked(rows["rating"])
    matcher = _Matcher(ratings, titles or Titles(ratings), trust_ids=not export)
    found, unmatched = {}, []
    for row in rows.itertuples():
        if (item := matcher.match(row)) is None:
            unmatched.append((row.title or row.item) + (f" ({row.year})" if row.year else ""))
        else:
            found[item] = float(row.rating)
    return History(found, unmatched, export[0] if export else table.name)


def _rows(table: Table) -> pd.DataFrame:
    places = {role: found[0] for role, tiers in _COLUMNS.items() if (found := names.find(table.names, tiers))}
    if len(table.names) == 2 and not ("rating" in places and len(places) == 2):
        places = {"item": int(places.get("rating") == 0), "rating": int(places.get("rating") != 0)}
    if "rating" not in places or not {"item", "title", "imdb"} & set(places):
        raise DataError(
            f"{table.name} has the columns {', '.join(table.names[:12])}. Give an export from Letterboxd, IMDb "
            "or MovieLens, or two columns: item and rating."
        )
    columns = dict(zip(places, table.read(list(places.values())), strict=True))
    try:
        rows = pd.DataFrame(
            {"rating": convert.numbers(columns.pop("rating"), "rating", table.decimal_comma, dtype=float)}
        )
    except convert.BadValue as bad:
        raise table.fault(bad.row, bad.cause) from None
    for role in list(_COLUMNS)[1:]:
        codes, distinct = (
            convert.texts(columns[role]) if role in columns else (np.zeros(len(rows), int), pd.Series([""]))
        )
        rows[role] = distinct.to_numpy()[codes]
    return rows.assign(imdb=imdb_numbers(rows["imdb"].astype("str")).fillna(0)).dropna(subset="rating")


class _Matcher:
    def __init__(self, ratings: Ratings, titles: Titles, trust_ids: bool) -> None:
        self.items, self.titles, self.trust_ids = ratings.items, titles, trust_ids
        self.linked: dict[int, Id] = {}
        if ratings.catalog is not None and "imdb" in ratings.catalog:
            links = pd.Series(ratings.catalog["imdb"].array, ratings.items.values).dropna()
            self.linked = dict(zip(links.tolist(), links.index.tolist(), strict=True))
        self.have_links = set(self.linked.values())

    def match(self, row: Any) -> Id | None:
        if row.imdb in self.linked:
            return self.linked[row.imdb]
        if self.trust_ids and row.item and (code := self.items.find(row.item)[0]) >= 0:
            return self.items.values[[code]].tolist()[0]  # type: ignore[no-any-return]
        if re.search("series|episode|game", row.type, re.I):
            return None
        for title in filter(None, (row.title, row.original, row.item if not row.item.isdecimal() else "")):
            dated = re.search(YEAR, title)
            year = float(dated[1]) if dated else float(row.year) if row.year.isdecimal() else None
            if year is None and not self.trust_ids:
                continue
            # An item with another IMDb number is another film, whatever its title.
            found = [
                one
                for one in self.titles.match(re.sub(YEAR, "", title), year)
                if not (row.imdb and one in self.have_links)
            ]
            found = [one for one in found if len(found) == 1 or str(one) == row.item]
            if found:
                return found[0]
        return None
