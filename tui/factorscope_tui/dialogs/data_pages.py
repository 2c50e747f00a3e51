"""The Data pane's longer pages: how the source was read, the features, and the anomalies."""

from typing import Any

import factorscope as fs
from factorscope_tui import text
from factorscope_tui.dialogs.table import TablePage
from factorscope_tui.drawing import lines, wording
from factorscope_tui.source import FILTERS
from factorscope_tui.state import Data
from factorscope_tui.widgets import items
from factorscope_tui.widgets.listing import Column, Row, plain
lazy from factorscope.dataset.account import NOTES

_TEXT_WIDTH = 56  # what is left beside the names at 80 columns
_EXAMPLES = 6


def account(data: Data) -> list[str]:
    """The reader's account of the rows and the columns, and what the filters kept."""
    stats, sentences = data.portrait.stats, list(data.account)
    if data.stored:
        sentences = [f"These are the rows of the run {data.stored.label}."]
    if filters := data.source.given(*FILTERS):
        sentences.insert(1, f"The filters ({text.settings(filters)}) keep {stats['ratings']:,}.")
    return sentences + [
        f"{side.title()}s: {stats[key]}." for side in ("item", "user") if (key := f"{side}_remarks") in stats
    ]


def figures(data: Data) -> list[Row]:
    """A row for each statistic, and for each of the largest users, items and values."""
    rows: list[Row] = []
    for name, value in data.portrait.stats.items():
        if name.startswith("largest_"):
            rows += [{"figure": name, "value": _largest(one)} for one in value]
        elif name not in NOTES and not name.endswith(("terms", "_remarks", "_features")):
            rows.append({"figure": name, "value": f"{value:,.0f}" if _is_whole(value) else text.cell(value)})
    return rows


def details(data: Data) -> TablePage:
    terms = data.portrait.stats.get("terms")
    rows: list[Row] = [
        {"figure": name * (not place), "value": line[0][0]}
        for name, sentences in (("read", " ".join(account(data))), *[("terms", terms)] * bool(terms))
        for place, line in enumerate(lines.wrap(str(sentences), "", _TEXT_WIDTH))
    ]
    columns = Column("", lambda row: row["figure"].replace("_", " "), 16, role="muted"), plain("value", title="")
    return TablePage(rows + figures(data), columns)


def _is_whole(value: Any) -> bool:
    return isinstance(value, int | float) and float(value).is_integer()


def _largest(entry: dict[str, Any]) -> str:
    named = [f"user {entry['user']}"] if "user" in entry else []
    named += [text.title(entry, year=False)] if "item" in entry else []
    amount = next(entry[key] for key in ("events", "total", "value") if key in entry)
    return f"{amount:,.0f}" + (f" ({entry['share']:.1%})" if "share" in entry else "") + f"  {', '.join(named)}"


def feature_rows(data: Data) -> list[Row]:
    """A row for each feature of the items and of the users, with its coverage and its commonest values."""
    rows: list[Row] = []
    train = data.split.train
    for side, table in (("items", train.item_features), ("users", train.user_features)):
        for row in text.records(table.coverage()) if table else ():
            assert table
            common = table.values_of(row["column"]).index[:_EXAMPLES] if row["kind"] in ("category", "tags") else ()
            rows.append({"of": side, **row, "commonest": ", ".join(map(str, common))})
    return rows


def features(data: Data) -> TablePage:
    columns = (
        plain("of", 5, role="muted"),
        plain("column", 17, role="bold"),
        Column("kind", lambda row: ", ".join(filter(None, (row["kind"], row["role"]))), 15),
        Column("coverage", lambda row: percent(row["coverage"]), 8, True, "accent"),
        plain("distinct", 8, True),
        plain("commonest", role="muted"),
    )
    if not (rows := feature_rows(data)):
        return TablePage([], columns, "There are no features. Press o, and give a table under items or users.")
    train = data.split.train
    note = (
        f"Coverage is the share of the {len(train.items):,} items, or {len(train.users):,} users, that have a value. "
        f"{len(train.items) - train.shape[1]:,} items are new: they have no training events. "
        "--item-features and --user-features correct a column's kind."
    )
    return TablePage(rows, columns, note)


def percent(share: float) -> str:
    """Rounded down, so that 100% means all."""
    return f"{int(share * 100 + 1e-9)}%"


def anomalies(data: Data) -> TablePage:
    rows = text.records(data.ratings.titled(fs.anomalies(data.ratings, n=100)))
    who = Column(
        "date" if data.kind == "prices" else "user", lambda row: text.safe(row["user"]), 8 + 2 * (data.kind == "prices")
    )
    group = items.GENRES._replace(title=text.safe(wording.group(data.ratings)), min_table_width=80)
    columns = [who, *(group if one is items.GENRES else one for one in items.about(rows))]
    columns += items.rated(data.kind), items.expected(data.kind)
    among = " among the training rows" * (data.ratings is data.split.train)
    note = f"The cells that a model of rank 3 explains worst{among}."
    if data.kind == "counts":
        columns.append(Column("log ratio", lambda row: f"{row['log_ratio']:+.1f}", 9, True, "primary"))
        note += " They are ordered by the log ratio, ln((1 + count) / (1 + expected))."
    return TablePage(rows, columns, note)
