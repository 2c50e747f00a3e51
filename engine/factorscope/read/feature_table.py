"""One table of items or users as `Features`, with a remark on everything that was not taken as it stands."""

import re
from dataclasses import dataclass, field
from itertools import compress, groupby

import numpy as np
import pandas as pd

from factorscope.dataset.features import FeatureKind, Features
from factorscope.dataset.ratings import Ratings
from factorscope.kernels.arrays import Array
from factorscope.read import convert, feature_kinds, names
from factorscope.read.feature_roles import FLAGGED_GENRES, Plan
from factorscope.read.table import Chunks, Table

YEAR = r"\s*\((?P<number>\d{4})(?:[-–]\d*)?\)\s*$"

_ACTS = "(rating|rated|review|vote|star|score|like|play|listen|view|click|purchase|order|sale|sold|download|event)s?"
_TOTALS = "(avg|average|mean|median|std|n|nb|no|num|number|count|cnt|total|sum|times|units|rank|weighted)(of)?"
_AGGREGATE = re.compile(
    rf".*({_TOTALS}{_ACTS}|{_ACTS}{_TOTALS}).*|(imdb|user|item|movie|overall)?{_ACTS}|.*popularity.*|rank|count"
)
_FEWEST_DISTINCT = 5  # in a shorter table, values may well be all distinct by chance
_FEWEST_DIMENSIONS = 8  # numbered columns that are taken for one vector


@dataclass
class Reading:
    """The columns of `table` that `plan` names, for the items or users (`noun`) of `ratings`.

    Unless `strict`, a column that cannot be converted is left unused and is no error.
    """

    table: Table
    plan: Plan
    ratings: Ratings
    noun: str
    strict: bool
    codes: Array  # for each row, its code in `ratings`, or -1
    rows: Array | slice  # the one row of each id
    remarks: list[str] = field(default_factory=list)
    columns: dict[str, pd.Series] = field(default_factory=dict)
    kinds: dict[str, FeatureKind] = field(default_factory=dict)

    def read(self, chunks: dict[int, Chunks]) -> Features:
        """A row for each row of `chunks`."""
        for place, name in self.plan.names.items():
            if place != self.plan.roles["id"]:
                self._add(place, name, chunks[place])
        shown = {role: self.plan.names[place] for role, place in self.plan.roles.items()}
        if self.noun == "item":
            self._tidy_films(shown)
        self._join_dimensions()
        self.kinds |= {name: "unused" for name in self.plan.left_out if name in self.kinds}
        title, group = (shown[role] if shown.get(role) in self.columns else None for role in ("title", "group"))
        return Features(pd.DataFrame(self.columns, range(len(self.codes))), self.kinds, title, group)

    def _add(self, place: int, name: str, chunks: Chunks) -> None:
        roles = {role for role, at in self.plan.roles.items() if at == place}
        asked, declared = self.plan.asked.get(place), self.table.declared[place] if self.table.declared else ""
        if "imdb" in roles:
            kind, values = asked or "unused", imdb_numbers(feature_kinds.strings(chunks))
        elif "year" in roles:
            kind, values = asked or "number", _years(feature_kinds.strings(chunks), r"(?P<number>\d{4})")
        else:
            kind = asked if asked and asked != "unused" else self._tell(name, chunks, roles, declared)
            kind, values = self._convert(name, chunks, kind, declared, asked)
            if "group" in roles and not asked and names.plain(name) in names.GENRES:
                values = feature_kinds.joined_tags(values, ",;")
            if "title" in roles and not asked and values.nunique() <= values.count() / 2:
                kind = "category"
        if values.isna().all():
            self.remarks.append(f"{name} is empty, and is left out")
            return
        if not asked and kind != "unused" and (why := self._why_unused(name, values.iloc[self.rows], kind)):
            kind = "unused"
            self.remarks.append(f"{name} is not used: {why}")
        self.columns[name], self.kinds[name] = values, "unused" if asked == "unused" else kind

    def _tell(self, name: str, chunks: Chunks, roles: set[str], declared: str) -> FeatureKind:
        if "title" in roles:
            return "text"
        kind = feature_kinds.tell_kind(name, chunks, declared)
        if "group" in roles:
            return "tags" if kind == "tags" else "category"
        return kind

    def _convert(
        self, name: str, chunks: Chunks, kind: FeatureKind, declared: str, asked: FeatureKind | None
    ) -> tuple[FeatureKind, pd.Series]:
        try:
            return kind, feature_kinds.as_kind(chunks, kind, self.table.decimal_comma, declared)
        except convert.BadValue as bad:
            row = bad.row + self.plan.first_row
            if asked == kind or (kind == "vector" and self.strict and not asked):
                way_out = f"To do without the column, give --{self.noun}-features {name}=unused."
                raise self.table.fault(row, f"in {name}, {bad.cause} {way_out}") from None
            if kind != "vector" and len((cleaned := feature_kinds.without_strays(chunks, kind))[1]):
                chunks, strays = cleaned
                example = repr(strays.iloc[0][:30])
                self.remarks.append(f"{name} is taken as missing where it is no {kind}: {len(strays):,}, as {example}")
                return self._convert(name, chunks, kind, declared, asked)
            self.remarks.append(f"{name} is not used: {self.table.locate(row)[0]}: {bad.cause.rstrip('.')}")
            return "unused", feature_kinds.strings(chunks)

    def _why_unused(self, name: str, values: pd.Series, kind: FeatureKind) -> str:
        if kind == "number" and (_AGGREGATE.fullmatch(names.plain(name)) or self._is_aggregate(values)):
            return (
                "it looks like an aggregate of the ratings, which would leak held-out ones "
                f"(--{self.noun}-features {name}=number uses it)"
            )
        if kind == "number" and re.fullmatch(r"unnamed\d*|index|column1", names.plain(name)):
            return "it numbers the rows"
        if kind == "category" and values.nunique() == values.count() >= _FEWEST_DISTINCT:
            return f"its values are all distinct, so no two {self.noun}s share one"
        return ""

    def _is_aggregate(self, values: pd.Series) -> bool:
        """Whether the numbers are the count or the mean of each one's ratings, whatever the column's name."""
        counts, codes = getattr(self.ratings, f"{self.noun}_events"), self.codes[self.rows]
        known = (np.append(counts, 0)[codes] > 0) & values.notna().to_numpy()
        codes, numbers = codes[known], values.to_numpy(np.float64, na_value=np.nan)[known]
        if len(np.unique(numbers)) < _FEWEST_DISTINCT:
            return False
        if np.mean(numbers == counts[codes]) > 0.9:
            return True
        events = self.ratings.events
        if self.ratings.kind != "ratings" or numbers.max() > events.values.max() + 0.1:
            return False
        means = np.bincount(getattr(events, f"{self.noun}s"), events.values)[codes] / counts[codes]
        return bool(np.mean(abs(numbers - means) < 0.051) > 0.9)

    def _tidy_films(self, shown: dict[str, str]) -> None:
        """Years move out of titles, flags become genres, and the year and the IMDb number get their fixed names."""
        columns, kinds = self.columns, self.kinds
        for role in ("year", "imdb"):
            if (name := shown.get(role, "")) in columns and name != role and role not in columns:
                columns[role], kinds[role] = columns.pop(name), kinds.pop(name)
        if (title := shown.get("title", "")) in columns and (titles := columns[title]).dtype == "str":
            years = _years(titles, YEAR)
            if years.count() > titles.count() / 4:  # if few have one, it is part of their names
                bare = titles.str.replace(YEAR, "", regex=True)
                columns[title] = bare.mask(bare == "", titles)
                columns["year"] = columns["year"].fillna(years) if "year" in columns else years
                kinds.setdefault("year", "number")
        if "group" not in shown and set(FLAGGED_GENRES) <= set(columns):
            flags = np.column_stack([columns.pop(genre) == 1 for genre in FLAGGED_GENRES])
            genres = pd.Series(["|".join(compress(FLAGGED_GENRES, row)) or None for row in flags], dtype="str")
            columns["genres"], shown["group"] = genres, "genres"
            self.kinds = {name: kinds.get(name, "tags") for name in columns}

    def _join_dimensions(self) -> None:
        """Numbers in a row of columns such as emb_0, emb_1, ... are one vector."""
        asked = {self.plan.names[place] for place in self.plan.asked}

        def stem(name: str) -> str | None:
            numbered = re.fullmatch(r"(\D*?)[_. -]?\d+", name)
            return numbered[1] or "vector" if numbered and self.kinds[name] == "number" and name not in asked else None

        for name, run in [(name, list(run)) for name, run in groupby(self.columns, stem)]:
            if name and name not in self.columns and len(run) >= _FEWEST_DIMENSIONS:
                rows = np.column_stack([self.columns[one].to_numpy(np.float32) for one in run])
                holes = np.isnan(rows)
                if (holes.all(axis=1) == (empty := holes.any(axis=1))).all():
                    for one in run:
                        del self.columns[one], self.kinds[one]
                    self.columns[name], self.kinds[name] = feature_kinds.vector_column(rows[~empty], ~empty), "vector"
                    self.remarks.append(f"{run[0]} to {run[-1]} are read as one vector, {name}")


def imdb_numbers(texts: pd.Series) -> pd.Series:
    """`tt0133093` and `0133093` are both 133093."""
    return feature_kinds.number_in(texts, r"^(?:tt)?(?P<number>\d{1,9})(?:\.0)?$").set_axis(texts.index)


def _years(texts: pd.Series, pattern: str) -> pd.Series:
    return feature_kinds.number_in(texts, pattern).astype("Int16")
