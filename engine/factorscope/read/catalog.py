"""The items table: titles, years, genres and IMDb links."""

from itertools import compress

import numpy as np
import pandas as pd

from factorscope.dataset.vocabulary import Vocabulary
from factorscope.errors import DataError
from factorscope.kernels.arrays import Array
from factorscope.read import convert, names
from factorscope.read.table import Chunks, Table

# Each row of ml-100k's u.item ends in a flag for each of these, after six other fields.
_FLAGGED_GENRES = names.words(
    "Action Adventure Animation Children's Comedy Crime Documentary Drama Fantasy Film-Noir Horror Musical Mystery "
    "Romance Sci-Fi Thriller War Western"
)
_FIRST_FLAG = 6
YEAR = r"\s*\((\d{4})(?:[-–]\d*)?\)\s*$"


def read_catalog(table: Table, items: Vocabulary, id_place: int | None = None) -> tuple[pd.DataFrame, float]:
    """A row for each of `items`, and the share of them that the table has."""
    places = _places_by_name(table, id_place) if table.headed else _places_by_order(table)
    if len(places) == 1:
        shown = ", ".join(table.names[:12])
        raise DataError(f"{table.name} has no column named title, year or genres; it has: {shown}.")
    columns = dict(zip(places, table.read(list(places.values())), strict=True))
    with convert.naming_rows(table):
        rows = _rows_of(items, columns.pop("id"), table.typed)
    about = pd.DataFrame({role: _pick(column, rows) for role, column in columns.items()}, dtype="str")
    if _FLAGGED_GENRES[0] in about:
        about["genres"] = pd.Series(["|".join(compress(_FLAGGED_GENRES, row)) for row in _flags(about)], dtype="str")
    return _tidy(about), float((rows >= 0).mean())


def describes_items(table: Table, item_place: int) -> bool:
    """Whether a table of ratings has titles or genres beside its item ids."""
    described = names.find(table.names, [(names.TITLES - {"name"}) | names.GENRES])  # a bare name may be the user's
    return any(place != item_place for place in described)


def _places_by_order(table: Table) -> dict[str, int]:
    """MovieLens's tables with no header."""
    places = {"id": 0, "title": 1} if len(table.names) > 1 else {"id": 0}
    if len(table.names) == 3:
        places["genres"] = 2
    elif len(table.names) == _FIRST_FLAG + len(_FLAGGED_GENRES):
        places |= {genre: place for place, genre in enumerate(_FLAGGED_GENRES, _FIRST_FLAG)}
    return places


def _places_by_name(table: Table, id_place: int | None) -> dict[str, int]:
    item_ids, item_nouns, _ = names.ROLES["item"]
    titles = [names.TITLES - {"name"}]
    if id_place is None:  # a table of items alone, so that any name in it is an item's
        id_place = (names.find(table.names, [item_ids, {"id"}, item_nouns]) or [0])[0]
        titles.append({"name"} | item_nouns)
    others = ["" if place == id_place else name for place, name in enumerate(table.names)]
    wanted = {"title": titles, "year": [names.YEARS], "genres": [names.GENRES], "imdb": [{"imdbid", "imdb", "tconst"}]}
    return {"id": id_place} | {role: found[0] for role, tiers in wanted.items() if (found := names.find(others, tiers))}


def _rows_of(items: Vocabulary, column: Chunks, typed: bool) -> Array:
    """For each item, the last row that has its id, or -1."""
    codes, distinct = convert.ids(column, typed)
    item_of_row = np.append(items.find(distinct), -1)[codes]  # an empty id, -1, picks the -1 at the end
    wanted = np.flatnonzero(item_of_row >= 0)
    rows = np.full(len(items), -1)
    rows[item_of_row[wanted]] = wanted
    return rows


def _pick(column: Chunks, rows: Array) -> pd.Series:
    """The text in some rows: missing where it is empty, or where the row is -1."""
    codes, distinct = convert.texts(column)
    return distinct.mask(distinct == "").reindex(np.append(codes, -1)[rows]).reset_index(drop=True)


def _flags(about: pd.DataFrame) -> Array:
    return np.asarray(about[_FLAGGED_GENRES] == "1")


def _tidy(about: pd.DataFrame) -> pd.DataFrame:
    """Years move out of titles, and genres are joined by "|"."""
    years = pd.Series(None, about.index, "str")
    if "title" in about:
        found = about["title"].str.extract(YEAR)[0]
        if found.count() > about["title"].count() / 4:  # if few have one, it is part of their names
            years, bare = found, about["title"].str.replace(YEAR, "", regex=True)
            about["title"] = bare.mask(bare == "", about["title"])
    if "year" in about:
        years = about.pop("year").str.extract(r"(\d{4})")[0].fillna(years)
    if years.notna().any():
        about["year"] = pd.to_numeric(years).astype("Int16")
    if "genres" in about:
        genres = about["genres"].str.replace(r"\s*[|,;]\s*", "|", regex=True).str.strip("|")
        about["genres"] = genres.mask(genres.isin(["", "(no genres listed)"]))
    if "imdb" in about:
        about["imdb"] = imdb_numbers(about["imdb"])
    return about.dropna(axis=1, how="all").filter(["title", "year", "genres", "imdb"])


def imdb_numbers(texts: pd.Series) -> pd.Series:
    """`tt0133093` and `0133093` are both 133093."""
    return pd.to_numeric(texts.str.extract(r"^(?:tt)?(\d{1,9})(?:\.0)?$")[0]).astype("Int64")
