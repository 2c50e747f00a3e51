"""The columns of a list of items, which look the same wherever they are."""

from factorscope_tui import text
from factorscope_tui.widgets.listing import Column, Row


def _stars(row: Row) -> str:
    spread = f" {text.safe('±')}{row['std']:.1f}" if "std" in row else ""
    return f"{row['stars']:.1f}★{spread}"


TITLE = Column("title", lambda row: text.title(row, year=False), -5)
YEAR = Column("year", lambda row: text.cell(row.get("year") and int(row["year"])), 4, role="muted", min_table_width=34)
GENRES = Column(
    "genres", lambda row: text.safe(row.get("genres", "")).replace("|", ", "), -3, role="muted", min_table_width=56
)
ID = Column("item", lambda row: text.safe(row["item"]), 9, role="faint", min_table_width=48)
NEW = Column("", lambda row: "new" * row.get("new", False), 3, role="bold good")
ABOUT = TITLE, YEAR, GENRES
RANK = Column(
    "",
    lambda row: "✓" * row.get("hit", False) + str(row["rank"]),
    3,
    True,
    lambda row: "good bold" if row.get("hit") else "muted",
)
SCORE = Column(
    "score", lambda row: f"{row['score']:z.3f}" if row["score"] % 1 else f"{row['score']:,.0f}", 6, True, "primary"
)
STARS = Column("stars", _stars, 5, True, "accent")
UNSURE_STARS = STARS._replace(width=10)
_RATED = {
    "ratings": Column("rating", lambda row: f"{row['rating']:.3g}★", 6, True, "accent"),
    "counts": Column("count", lambda row: f"{row['rating']:,.0f}", 8, True, "accent"),
    "prices": Column("return", lambda row: f"{row['rating']:+.1%}", 7, True, "accent"),
}


def expected(kind: str) -> Column:
    """What the model says of a cell, in the form of the cell itself."""
    return Column("expected", lambda row: _RATED[kind].text({"rating": row["expected"]}), 8, True, "muted")


def rated(kind: str) -> Column:
    return _RATED[kind]


def about(rows: list[Row]) -> tuple[Column, ...]:
    """The title; the year, the group and the mark of a new item if some row has them; and the id among namesakes."""
    first = rows[:200]
    has_namesakes = len({text.title(row) for row in first}) < len({row["item"] for row in first})
    known = (column for column in (YEAR, GENRES) if any(column.title in row for row in first))
    return TITLE, *[NEW] * any(row.get("new") for row in rows), *[ID] * has_namesakes, *known


def listed(rows: list[Row]) -> tuple[Column, ...]:
    """For recommendations. A score is never shown as stars."""
    first = rows[0] if rows else {}
    if "stars" not in first:
        return RANK, *about(rows), SCORE
    by_stars = all(abs(row["stars"] - row["score"]) < 1e-3 or row["score"] > row["stars"] for row in rows)
    stars = UNSURE_STARS if "std" in first else STARS
    return (RANK, *about(rows), stars) if by_stars else (RANK, *about(rows), SCORE, stars)
