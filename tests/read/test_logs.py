"""Shop and event logs as they come, the account of what was read, and the preview."""

import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import factorscope as fs
from factorscope.dataset.account import summary
from factorscope.errors import DataError, SettingError
from factorscope.explore.preview import preview
from factorscope.read import files
from tests.read.helpers import rows, table

RETAIL = """InvoiceNo,StockCode,Quantity,InvoiceDate,CustomerID,Store,Country
1,A1,6,2020-01-01 08:00,11.0,7,UK
1,B2,2,2020-01-01 08:00,11.0,7,UK
2,A1,1,2020-01-02 08:00,{guest},7,UK
3,A1,3,2020-01-03 08:00,12.0,367,Eire
C4,A1,-1,2020-01-04 08:00,11.0,7,UK
5,A1,4,2020-01-05 08:00,12.0,7,Eire
"""
TYPES = ["view", "view", "Purchase", "cart"]
EVENTS = table("user_id,item_id,event_type,value", [1, 1, 1, 2], [7, 7, 7, 8], TYPES, ["", "", 21.99, ""])


@pytest.mark.parametrize("guest", ["", "NA"])
def test_guests_and_returns_are_left_out_and_counted(read, guest):
    log = read(RETAIL.format(guest=guest))
    assert (log.events.values.tolist(), log.events.baskets.tolist()[:2], len(set(log.events.baskets))) == (
        [6, 2, 3, 4],
        [0, 0],
        3,
    )
    assert summary(log) == [
        "Of 6 rows, 4 are used and 2 left out (no user: 1; a return: 1). The format: commas between fields, a header.",
        "Columns: user=CustomerID, item=StockCode, rating=Quantity, time=InvoiceDate, basket=InvoiceNo. "
        "Unused: Store, Country.",
        "25.0% of the events (1) repeat a user and an item. Their counts add up. "
        "--repeats lets lists hold items that a user has had.",
    ]
    json.dumps(fs.stats(log))


@pytest.mark.parametrize("form", ["csv", "parquet", "frame"])
def test_unused_columns_can_be_filtered_by(write, form):
    source = write(RETAIL.format(guest=""))
    frame = pd.read_csv(source)
    if form == "parquet":
        frame.to_parquet(source)
    log = fs.load(frame if form == "frame" else source)
    frame.loc[:, "Store"] = 0
    assert log.filter(where="Store == 367").events.values.tolist() == [3]
    assert log.filter(where="Country == 'Eire'").events.values.tolist() == [3, 4]


def test_a_file_that_has_changed_is_not_filtered_by(write):
    log = fs.load(write(RETAIL.format(guest="")))
    write(RETAIL.format(guest="") + "6,A1,4,2020-01-05 08:00,12.0,7,UK\n")
    with pytest.raises(DataError, match="has changed"):
        log.filter(where="Store == 7")


def test_each_event_counts_once(read):
    log = read(EVENTS)
    assert (log.kind, log.events.values.tolist(), list(log.events.types)) == ("counts", [1] * 4, TYPES)
    assert (log.notes["unused_columns"], "--events view=1," in " ".join(summary(log))) == (["value"], True)


@pytest.mark.parametrize("events", ["view=1,purchase=5", {"View": 1, "purchase": 5}, "view, purchase=5"])
def test_event_types_are_weighted(read, events):
    for log in (read(EVENTS, events=events), fs.load(read(EVENTS), events=events)):
        assert (log.events.values.tolist(), log.notes["left_out"]) == ([1, 1, 5], {"a type not in --events": 1})


@pytest.mark.parametrize(
    ("events", "cause"),
    [("view=1,purchse=5", "no event type 'purchse'"), ("view=x", "a weight"), ("view=-1", "a weight")],
)
def test_wrong_weights(read, events, cause):
    with pytest.raises(SettingError, match=cause):
        read(EVENTS, events=events)


@pytest.mark.parametrize("columns", ["rating=-,time=-", {"rating": None, "time": None}, "CustomerID,StockCode"])
def test_roles_are_switched_off(read, columns):
    log = read(RETAIL.format(guest=""), columns=columns)
    assert (log.events.times, log.events.values.tolist()) == (None, [1] * 5)


def test_a_loaded_data_set_heeds_the_arguments(read):
    ratings = read(table("user,item,rating", [1, 1, 2, 3], [1, 1, 1, 1], [2, 3, 0, 4]))
    assert fs.load(ratings) is ratings
    assert rows(fs.load(ratings, kind="counts")) == [(1, 1, 5), (3, 1, 4)]
    assert rows(fs.load(ratings, missing=0)) == [(1, 1, 3), (3, 1, 4)]
    assert len(fs.load(ratings, repeats=True)) == 4
    with pytest.raises(SettingError, match="loaded already"):
        fs.load(ratings, columns="item,user")


@pytest.mark.parametrize("how", ["list", "pattern", "folder"])
def test_several_files_are_one_source(write, how):
    days = ["user,item,rating\n1,1,4\n", "rating,item,user\n\n2,x,2\n", "user,item,rating\n"]
    paths = [write(text, f"log/day-{day}.csv") for day, text in enumerate(days)]
    write("item,title\n1,Heat\nx,Up\n", "log/items.csv")
    log = fs.load({"list": paths, "pattern": paths[0].parent / "day-*.csv", "folder": paths[0].parent}[how])
    assert (rows(log), log.catalog["title"].tolist()) == ([(1, "1", 4), (2, "x", 2)], ["Heat", "Up"])


def test_a_bad_row_names_its_file(write):
    paths = [write(f"user,item,rating\n1,1,4\n2,1,{rating}\n", f"{rating}.csv") for rating in (3, "good")]
    with pytest.raises(DataError, match=r"line 3 of good\.csv"):
        fs.load(paths)
    with pytest.raises(DataError, match=r"short\.csv has no column 'rating'"):
        fs.load([paths[0], write("user,item\n5,5\n", "short.csv")])


def test_the_sides_of_a_split_are_not_joined_unasked(write):
    paths = [write(table("user,item", [1, 2], [3, 4]), f"split/{side}.csv") for side in ("train", "test")]
    with pytest.raises(DataError, match="several tables"):
        fs.load(paths[0].parent)
    assert len(fs.load(paths).events) == 4


def test_parquet_parts_with_the_date_in_their_folders(tmp_path):
    frame = pd.DataFrame({"user": [1, 2], "item": ["a", "b"], "date": ["2024-05-01", "2024-05-02"]})
    frame.to_parquet(tmp_path / "log", partition_cols=["date"])
    assert rows(fs.load(tmp_path / "log")) == [(1, "a", 1, 1714521600), (2, "b", 1, 1714608000)]


LINES = {
    "{n},7,3,ok": None,
    '{n},7,3,"a, ""b"""': None,
    '{n},7,3,"two\nlines"': "inside a quoted cell",
    "": "blank",
    ",,,": "no user or item",
    ",7,3,ok": "no user",
    "{n},,3,ok": "no item",
    "{n},7,NA,ok": "no value",
    "{n},7,999,ok": "missing (999)",
    "{n},7,-2,ok": "a return",
    "{n},7,0,ok": "a count of 0",
}


@given(
    drawn=st.lists(st.sampled_from(list(LINES)), max_size=60),
    titles=st.integers(0, 2),
    end=st.sampled_from(["\n", "\r\n"]),
)
def test_rows_used_and_rows_left_out_add_up(write, monkeypatch, drawn, titles, end):
    monkeypatch.setattr(files, "_BLOCK", 160)
    drawn = ["{n},7,3,ok", "{n},7,3,ok", *drawn]
    text = (
        "Sales\n" * titles
        + "user,item,quantity,note\n"
        + "".join(f"{line.format(n=n)}\n" for n, line in enumerate(drawn))
    )
    log = fs.load(write(text.replace("\n", end)), missing=999)
    notes, reasons = log.notes, [LINES[line] for line in drawn if LINES[line]] + ["above the table"] * titles
    assert notes["left_out"] == {reason: reasons.count(reason) for reason in reasons}
    assert notes["rows"] == text.count("\n") - 1 == notes["rows_used"] + len(reasons)
    assert notes["rows_used"] == len(log.events) == sum(",7,3," in line and "{n}" in line for line in drawn)


@given(drawn=st.lists(st.lists(st.sampled_from(["", "4", "99"]), min_size=3, max_size=3), max_size=20))
def test_a_wide_table_adds_up(write, drawn):
    drawn = [["4", "", "2"], *drawn]
    log = fs.load(write(table("user,a,b,c", range(len(drawn)), *zip(*drawn, strict=True))), columns="wide", missing=99)
    notes, cells = log.notes, [cell for row in drawn for cell in row if cell]
    assert notes["rows"] == len(drawn) == sum("4" in row for row in drawn) + sum(notes["left_out"].values())
    assert (notes["rows_used"], len(cells)) == (log.shape[0], len(log) + sum(notes["cells_left_out"].values()))


def test_the_preview_asks_and_takes_answers(write):
    path = str(write(table("user,item,branch,wann", [1, 2], [1, 1], [3, 4], ["2024-05-01"] * 2)))
    asked = preview(path)
    assert (asked.rows[0], asked.column_roles) == (["1", "1", "3", "2024-05-01"], ["user", "item", "unused", "unused"])
    seen = preview(path, **asked.question.answers[0].options)
    assert (seen.column_roles, seen.problem) == (["user", "item", "rating", "unused"], "")
    seen = preview(path, seen.with_role(3, "time"))
    assert preview(path, seen.with_role(2, "unused")).column_roles == ["user", "item", "unused", "time"]
    assert preview(path, seen.with_role(2, "item")).column_roles == ["user", "unused", "item", "time"]
    assert preview(str(write("user,a,b,c\n1,,2,3\n2,4,5,\n"))).column_roles == ["user", "item", "item", "item"]


def test_a_quantity_is_used_only_if_every_type_has_one(read):
    def values(*quantities):
        return read(
            table("user,item,action,quantity", range(4), [1] * 4, ["view", "buy"] * 2, quantities)
        ).events.values.tolist()

    assert (values("", 2, "", 3), values(0, 2, 0, 3), values(1, 2, 1, "")) == ([1] * 4, [1] * 4, [1, 2, 1])


def test_files_are_in_the_order_of_their_numbers(write):
    paths = [write(f"1,1,{stars}\n2,1,3\n", f"log/day-{day}.csv") for day, stars in ((2, 1), (10, 5))]
    assert rows(fs.load(paths[0].parent))[0] == (1, 1, 5)


def test_tables_and_columns_that_are_passed_over_are_named(write):
    write("1,1,3\n2,1,3\n", "log/more.csv")
    text = table(
        "Date,A,B,C,D,Remarks", ["2024-05-01", "2024-05-02"], [1.5, 1.6], [2.5, 2.4], ["", ""], [9.5, 9.1], ["ok", ""]
    )
    path = write(text, "log/prices.csv")
    notes = fs.load(path.parent).notes
    assert (notes["unused_columns"], notes["format"].endswith("not read: more.csv")) == (["C", "Remarks"], True)


def test_types_are_one_in_any_letter_case(read):
    log = read(table("user,item,event", range(5), [1] * 5, ["VIEW", "view", "view", "Buy", ""]))
    assert log.notes["event_types"] == {"view": 3, "Buy": 1}
