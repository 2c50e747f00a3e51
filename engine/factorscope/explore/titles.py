"""Finding items by their titles."""

import re
from functools import cached_property

import numpy as np
import pandas as pd
from anyascii import anyascii
from rapidfuzz import fuzz, process

from factorscope.dataset.ratings import Ratings
from factorscope.dataset.vocabulary import Id
from factorscope.errors import UnknownIdError
from factorscope.read.feature_table import YEAR

_ARTICLE = re.compile(r"^(.*), (the|an?|l[aeo]s?|l'|el|il|i|der|die|das|de|den|det|het|une?|una|o|os|ein)(:.*)?$", re.I)
_BRACKETS = re.compile(r"\s\((?:a\.k\.a\. )?([^()]*)\)")
_JUNK = re.compile(r"[^a-z0-9]+")


def plain(title: str) -> str:
    """`Amélie` is `amelie`, and `Matrix, The` is `the matrix`."""
    text = (title if title.isascii() else anyascii(title)).lower().strip()
    text = _ARTICLE.sub(r"\2 \1\3", text) if "," in text else text
    return _JUNK.sub(" ", text.replace("&", " and ").replace("l'", "l ").replace("'", "")).strip() or text


def spellings(title: str) -> list[str]:
    """The title, then the other titles that MovieLens puts in brackets after it."""
    if " (" not in title:
        return [plain(title)]
    return [plain(_BRACKETS.sub("", title)), plain(title), *map(plain, _BRACKETS.findall(title))]


def split_year(title: str) -> tuple[str, int | None]:
    """`Heat (1995)` is `Heat` and 1995."""
    dated = re.search(YEAR, title)
    return (title[: dated.start()], int(dated[1])) if dated else (title, None)


class Titles:
    """The items of a table by title, the most rated first. An item with no title goes by its id.

    Items with no events, and those that only `held_out` has, are matched too, so that none is taken for its
    namesake. They are not searched.
    """

    def __init__(self, ratings: Ratings, held_out: Ratings | None = None) -> None:
        self.ratings = ratings.observed
        about = ratings.about(ratings.items.values[np.argsort(ratings.item_ranks)])
        if held_out is not None:
            unseen = held_out.items.values[ratings.items.find(held_out.items.values) < 0]
            about = pd.concat([about, held_out.about(unseen)], ignore_index=True)
        self._ids, about = pd.Index(about["item"]), about.reindex(columns=["title", "year"])
        self._years = about["year"].to_numpy(float, na_value=np.nan)
        self._spellings = [
            spellings(title) for title in about["title"].astype("str").fillna(pd.Series(self._ids.astype("str")))
        ]
        searched = self._spellings[: ratings.shape[1]]
        self._texts = pd.Series([f" {' / '.join(names[:1] + names[2:])} " for names in searched], dtype="str")

    def search(self, query: str, n: int = 10) -> pd.DataFrame:
        """Items for what someone has typed so far, forgiving of case, accents, word order and typos."""
        year = re.search(r"\s\(?((?:18|19|20)\d\d)\)?$", query.strip())
        rows = self._containing(plain(query))
        if year and not len(rows):
            rows = self._containing(plain(query := query.strip()[: year.start()]))
            rows = rows[np.argsort(self._years[rows] != int(year[1]), kind="stable")]
        by_id = self.ratings.items.find([query.strip()])
        rows = np.concatenate([rows[:1], self.ratings.item_ranks[by_id[by_id >= 0]], rows[1:n]])
        if len(rows) < n:
            rows = np.append(rows, self._resembling(plain(query))[: 2 * n])
        return self.ratings.about(self._ids[pd.unique(rows)[:n]])

    def one(self, title: str) -> Id:
        """The one item with a title, which may end in a year; or an error that names the nearest."""
        if len(found := self.match(*split_year(title))) == 1:
            return found[0]
        near = self.search(title, 4).filter(["item", "title", "year"]).astype(object).fillna("").to_numpy()
        names = "; ".join(" ".join(map(str, row)).strip() for row in near)
        raise UnknownIdError(
            f"No one item has the id or title {title!r}." + (f" Nearest, by id: {names}." if names else "")
        )

    def match(self, title: str, year: float | None = None) -> list[Id]:
        """The items with this very title and, give or take one, this year: only the best if some fit better."""
        fits: dict[int, tuple[float, int]] = {}  # years off, and whether by another title
        for row, as_alias in self._exact.get(plain(title), ()) or self._exact.get(spellings(title)[0], ()):
            off = 0 if year is None else abs(self._years[row] - year)
            if off <= 1:
                fits[row] = min(fits.get(row, (2, 2)), (off, as_alias))
        return list(self._ids[[row for row, fit in fits.items() if fit == min(fits.values())]].tolist())

    def _containing(self, typed: str) -> np.ndarray:
        """Rows with a word that starts with each word typed; whole titles, then phrases, come first."""
        texts = self._texts
        for word in typed.split():
            texts = texts[texts.str.contains(f" {word}", regex=False)]
        whole = texts.str.fullmatch(rf"(.* /)? (the |a )?{re.escape(typed)} (/.*)?").to_numpy(bool)
        worth = 3.0 * whole + texts.str.contains(f" {typed}", regex=False).to_numpy(bool) - np.log1p(texts.index / 20)
        return np.asarray(texts.index[np.argsort(-worth, kind="stable")])

    def _resembling(self, typed: str) -> np.ndarray:
        """Rows that hold what was typed but for a few slips: the closest first, then the most rated."""
        if len(typed) <= 3:
            return np.arange(0)
        close = process.cdist([typed], self._padded, scorer=fuzz.partial_ratio, score_cutoff=72, dtype=np.uint8)[0]
        near = np.flatnonzero(close)
        return np.take(near, np.argsort(np.log1p(near) - close[near], kind="stable"))

    @cached_property
    def _padded(self) -> list[str]:
        """Long enough that a short title is not found inside what was typed."""
        return list(self._texts.str.ljust(32, "_").tolist())

    @cached_property
    def _exact(self) -> dict[str, list[tuple[int, bool]]]:
        found: dict[str, list[tuple[int, bool]]] = {}
        for row, names in enumerate(self._spellings):
            for place, name in enumerate(names):
                found.setdefault(name, []).append((row, place > 1))
        return found
