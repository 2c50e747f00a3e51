"""The items table: titles, years, genres and IMDb links."""

import numpy as np
import pandas as pd

from factorscope.errors import DataError
from factorscope.ids import Ids
from factorscope.read import convert, names
from factorscope.read.table import Table

# The flags that end each row of ml-100k's u.item, after one for "unknown".
_FLAGS = [
    "Action",
    "Adventure",
    "Animation",
    "Children's",
    "Comedy",
    "Crime",
    "Documentary",
    "Drama",
    "Fantasy",
    "Film-Noir",
    "Horror",
    "Musical",
    "Mystery",
    "Romance",
    "Sci-Fi",
    "Thriller",
    "War",
    "Western",
]
YEAR = r"\s*\((\d{4})(?:[-–]\d*)?\)\s*$"


def read_catalog(table: Table, items: Ids, id_place: int | None = None) -> tuple[pd.DataFrame, float]:
    """A row for each of `items`, and the share of them that the table has."""
    places = _places(table, id_place)
    flagged = not table.headed and len(table.names) == len(_FLAGS) + 6
    flags = range(6, len(table.names)) if flagged else ()
    identities, *columns = table.read([*places.values(), *flags])
    codes, distinct = convert.ids(identities, table.typed)
    rows = np.full(len(items) + 1, -1)  # the last takes the rows of other items
    rows[np.append(items.find(distinct), -1)[codes]] = np.arange(len(codes))
    rows = rows[:-1]
    texts = [
        distinct.reindex(np.append(codes, -1)[rows]).reset_index(drop=True)
        for codes, distinct in map(convert.texts, columns)
    ]
    about = pd.DataFrame(dict(zip(list(places)[1:], texts, strict=False))).replace("", None).astype("str")
    if flagged:
        named = (
            np.where(flag == "1", f"{genre}|", "") for genre, flag in zip(_FLAGS, texts[-len(_FLAGS) :], strict=True)
        )
        about["genres"] = pd.Series(map("".join, zip(*named, strict=True)), dtype="str")
    return _tidy(about), float((rows >= 0).mean())


def describes_items(table: Table, item_place: int) -> bool:
    """Whether a table of ratings has titles or genres beside its item ids."""
    return table.headed and any(
        place != item_place for place in names.find(table.names, [names.TITLES - {"name"} | names.GENRES])
    )


def _places(table: Table, id_place: int | None) -> dict[str, int]:
    if not table.headed:
        places = {"id": 0, "title": 1} | ({"genres": 2} if len(table.names) == 3 else {})
    else:
        own = id_place is None
        if id_place is None:
            id_place = (names.find(table.names, [names.ROLES["item"][0], {"id"}, names.ROLES["item"][1]]) or [0])[0]
        others = ["" if place == id_place else name for place, name in enumerate(table.names)]
        wanted = {
            "title": [names.TITLES - {"name"}, {"name"} | names.ROLES["item"][1] if own else set()],
            "year": [names.YEARS],
            "genres": [names.GENRES],
            "imdb": [{"imdbid", "imdb", "tconst"}],
        }
        places = {"id": id_place} | {
            role: found[0] for role, tiers in wanted.items() if (found := names.find(others, tiers))
        }
    if len(places) == 1:
        raise DataError(
            f"{table.name} has no column named title, year or genres; it has: {', '.join(table.names[:12])}."
        )
    return places


def _tidy(about: pd.DataFrame) -> pd.DataFrame:
    """Years move out of titles, and genres are joined by "|"."""
    years = pd.Series(None, about.index, "str")
    if "title" in about:
        if (found := about["title"].str.extract(YEAR)[0]).count() > about["title"].count() / 4:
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
    return pd.to_numeric(texts.str.extract(r"^(?:tt)?(\d{1,9})$")[0]).astype("Int64")
