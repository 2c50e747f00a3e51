import io
import sys

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

import factorscope as fs
from factorscope.errors import DataError
from factorscope.explore.preview import preview
from factorscope.read import files
from factorscope.read.loading import read_pairs
from tests.read.helpers import rows

ROWS = [(1, 10, 4.5), (1, 20, 3.0), (2, 10, 1.0)]
CSV = "user,item,rating\n1,10,4.5\n1,20,3\n2,10,1\n"


@pytest.mark.parametrize(
    "text",
    [
        "1   10  4.5\n 1 20 3\n2 10 1 \n",
        "STARS,note,movie_id,Customer\n4.5,a,10,1\n3,b,20,1\n1,c,10,2\n",
        ",user,item,stars\n0,1,10,4.5\n1,1,20,3\n2,2,10,1\n",
        '"user","item","rating"\n"1",1,10,4.5\n"2",1,20,3\n"3",2,10,1\n',
        "My ratings;;\n;;\nuser;item;rating\n1;10;4,5\n;;\n1;20;3\n2;10;1",
        "user,item,rating\n1.0,10.0,4.5\n1.0,20.0,3.0\n2.0,10.0,1.0\n",
        '{"user": 1, "item": 10, "rating": 4.5}\n{"item": 20, "user": 1, "rating": 3}\n{"user":2,"item":10,"rating":1}',
        "user,10,20\n1,4.5,3\n2,1,\n",
    ],
    ids=["spaces", "names", "pandas", "R", "spreadsheet", "float ids", "JSON Lines", "wide"],
)
def test_forms_of_one_table(read, text):
    assert rows(read(text)) == ROWS


@pytest.mark.parametrize(("name", "method"), [("t.xlsx", "to_excel"), ("t.parquet", "to_parquet")])
def test_binary_formats(tmp_path, name, method):
    getattr(pd.DataFrame(ROWS, columns=["user", "item", "rating"]), method)(tmp_path / name)
    assert rows(fs.load(tmp_path / name)) == ROWS


def test_parquet_keeps_long_ids_beside_a_hole(tmp_path):
    columns = {"user": [2**62 + 1, 2**62 + 2, None], "item": [1, 1, None], "rating": [2, 3, None]}
    parquet.write_table(pa.table(columns), tmp_path / "t.parquet")
    assert rows(fs.load(tmp_path / "t.parquet")) == [(2**62 + 1, 1, 2), (2**62 + 2, 1, 3)]


def test_half_an_emoji_in_json(read):
    ratings = read('{"user": "a\\ud83d", "item": 1}\n{"user": "é", "item": 1}\n')
    assert ratings.users.values.tolist() == ["é", "a\\ud83d"]


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CSV.encode())))
    assert rows(fs.load("-")) == ROWS


@pytest.mark.parametrize("columns", ["b,a,c", ["B", "a", "c"], [2, 1, 3], {"user": "b", "rating": "c", "item": "a"}])
def test_columns_overrule(read, columns):
    assert rows(read("a,b,c,d\n10,1,4.5,7\n20,1,3,7\n10,2,1,7\n", columns=columns)) == ROWS


@pytest.mark.parametrize(
    "text",
    [
        "user,item,rating,score\n1,2,3,4\n2,2,3,4\n",
        "a,b,c,d,e\n1,2,3,4,5\n1,3,3,4,5\n",
        "who,Alien,Heat,Up\n1,2,3,4\n2,5,3,4\n",
        "2024-01-02,5,7,3\n2024-01-03,6,7,4\n",
        "date,wer,was,note\n2024-01-02,5,7,3\n2024-01-03,6,7,4\n",
        "4.5,1,2\n3,1,3\n",
    ],
)
def test_doubt_shows_the_columns_and_the_option(read, text):
    with pytest.raises(DataError, match=r"The columns are: .* --columns"):
        read(text)


@pytest.mark.parametrize(
    "time", ["1703980800", "1703980800000", "2023-12-31", "31/12/2023", "12/31/23", "31 Dec 2023", "20231231"]
)
def test_times(read, time):
    assert read(f"user,item,rating,date\n1,1,3,{time}\n2,1,4,{time}\n").events.times.tolist() == [1703980800] * 2


@pytest.mark.parametrize(
    "ids", [["0132793040", "034545104X"], ["007", "7"], ["NA", "null"], [2**63 - 1, 2**63 - 2], [10**18 + 1, 10**18]]
)
def test_ids_stay_as_written(read, ids):
    ratings = read("user,item,rating\n" + "".join(f"{one},{one},3\n" for one in ids))
    assert [(str(user), str(item)) for user, item, _ in rows(ratings)] == [(str(one), str(one)) for one in ids]


def test_repeats_keep_the_latest_and_empty_ratings_are_counted(read):
    ratings = read("user,item,rating,time\n1,1,5,30\n1,1,2,10\n2,1,0,5\n3,1,,5\n")
    assert rows(ratings) == [(1, 1, 5, 30), (2, 1, 0, 5)]
    assert (ratings.notes["repeats"], ratings.notes["empty"], ratings.shape) == (1, 1, (2, 1))


@pytest.mark.parametrize("kind", ["ratings", "counts"])
@pytest.mark.parametrize("columns", [["user", "item", "rating"], ["user", "item", "rating", "time"]])
@given(st.lists(st.tuples(*[st.integers(1, 4)] * 4), max_size=60))
def test_repeats_merge_as_in_pandas(kind, columns, drawn):
    frame = pd.DataFrame([(8, 8, 1, 1), *drawn, (9, 9, 2, 1)], columns=["user", "item", "rating", "time"])[columns]
    pairs = frame.sort_values(columns[3:], kind="stable").groupby(["user", "item"])
    twin = pairs.tail(1).sort_index()
    if kind == "counts":
        twin["rating"] = pairs["rating"].transform("sum")
    ratings = fs.load(frame, kind=kind)
    assert rows(ratings) == list(twin.itertuples(index=False, name=None))
    assert ratings.notes.get("repeats", 0) == len(frame) - len(twin)


def test_small_counts_are_not_lost_beside_a_large_one(read):
    ratings = read("user,item,plays\n2,2,1\n1,1,16777216\n" + "1,1,1\n" * 100)
    assert rows(ratings) == [(2, 2, 1), (1, 1, 16777316)]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("9,9,good,1", "'good' is not a number"),
        ("9,9,-$-1,1", "is not a number"),
        ("9,9,４,1", "is not a number"),
        ("9,9,inf,1", "infinite"),
        ("9,9,3", "has 3 fields"),
        ("9,Matrix, The,3,1", "has 5 fields"),
        ('9,"9,3,1', "quote does not close"),
        ("9,9,3,", "time is empty"),
        ("9,9,3,1e30", "out of range"),
        ("9,9,45,1", "far off"),
        ("9,1.23457E+18,3,1", "lost digits"),
    ],
)
@pytest.mark.parametrize("number", [5, 2500])
def test_a_bad_row_is_named_in_any_block(read, monkeypatch, line, cause, number):
    monkeypatch.setattr(files, "_BLOCK", 8_000)
    lines = ["Title", "user,item,rating,time", *(f"{n},{n % 7},{n % 5 + 1},1" if n % 50 else "" for n in range(3000))]
    lines[number - 1] = line
    with pytest.raises(DataError, match=f"line {number}: .*{cause}") as error:
        read("\r\n".join(lines))
    assert f"\n  {line}" in str(error.value)


def test_ids_may_turn_to_text_in_a_later_block(read, monkeypatch):
    monkeypatch.setattr(files, "_BLOCK", 8_000)
    ratings = read("user,item,rating\n" + "".join(f"{n},7,3\n" for n in range(3000)) + "1,007,4\n")
    assert ratings.items.values.tolist() == ["7", "007"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("user,item,rating,date\n1,1,3,01/02/2024\n2,1,3,02/03/2024\n", "line 2: .*day or its month first"),
        ("user\titem\tweight\n1\t1\t250\n2\t1\t1.930\n", "line 3: .*decimals or thousands"),
        ("user,item\n1,2\nuser,item\n3,4\n", "line 3: this is the header again"),
        ("user,a,b,c\n1,,2,3\n2,4,5,\nTotal,4,7,3\n", "line 4: this row sums up"),
        ("user,a,b,Total\n1,,2,2\n2,4,5,9\n", "'Total', sums up"),
        ("user,a,b,c\n1,,2,3\n2,4,x,1\n3,4,5,1\n", "line 3: in the column 'b'"),
    ],
)
def test_what_would_be_misread_is_refused(read, text, cause):
    with pytest.raises(DataError, match=cause):
        read(text)


def test_preview_and_pairs(write):
    path = write(CSV + "1,10,2\n")
    assert preview(str(path)).roles == {"user": 0, "item": 1, "rating": 2}
    assert [ids.tolist() for ids in read_pairs(path)] == [[1, 1, 2, 1], [10, 20, 10, 10]]


def test_long_runs_of_blocks_are_joined_in_order(read, monkeypatch):
    monkeypatch.setattr(files, "_BLOCK", 800)
    monkeypatch.setattr("factorscope.read.table._LONG_RUN", 200)
    expected = [(n, "x" if n == 700 else str(n % 7), n % 5 + 1, 10**9 + n) for n in range(1500)]
    assert rows(read("".join(",".join(map(str, row)) + "\n" for row in expected))) == expected
