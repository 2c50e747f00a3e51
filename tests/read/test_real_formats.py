"""Well-known formats, told by their signatures, and files that only look like them."""

import bz2
import gzip
import io
import lzma

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from scipy import io as matrix_market
from scipy import sparse

import factorscope as fs
from factorscope.errors import DataError
from factorscope.read import files
from tests.read.helpers import answers, rows, table

MAY_1 = 1714521600  # 2024-05-01 00:00 UTC
HOUR = 3600


@pytest.mark.parametrize("films", [1, 40])
def test_netflix_blocks(read, monkeypatch, films):
    monkeypatch.setattr(files, "_BLOCK", 400)
    expected = [(user, film, user % 5 + 1, MAY_1) for film in range(7, 7 + films) for user in range(film, film + 6)]
    lines = (f"{film}:\n" * (user == film) + f"{user},{stars},2024-05-01\n" for user, film, stars, _ in expected)
    ratings = read("".join(lines))
    assert (rows(ratings), ratings.notes["left_out"]) == (expected, {"naming an item": films})


@pytest.mark.parametrize(("separator", "columns"), [(" ", None), ("\t", None), (",", "sequences")])
def test_a_user_and_their_items_on_each_line(read, separator, columns):
    ratings = read("0 6 3 13 19 17\n1 29 3\n2\n3 6 16 6\n".replace(" ", separator), columns=columns)
    assert ratings.items.values[ratings.sequences.items].tolist() == [6, 3, 13, 19, 17, 29, 3, 6, 16, 6]
    assert (ratings.ordered, ratings.notes["rows_used"], ratings.notes["left_out"]) == (True, 3, {"no item": 1})


@pytest.mark.parametrize(("save", "first"), [(matrix_market.mmwrite, 1), (sparse.save_npz, 0)])
def test_scipy_files(read, save, first):
    save(content := io.BytesIO(), sparse.csr_array(np.array([[1, 0, 3], [0, 2, 0]])))
    assert rows(read(content.getvalue())) == [(first, first, 1), (first, first + 2, 3), (first + 1, first + 1, 2)]
    with pytest.raises(DataError, match=r"scipy can read|cut-off"):
        read(content.getvalue()[:-7])


def test_recbole(write):
    write(
        "item_id:token\tmovie_title:token_seq\tclass:token_seq\n1\tThe Alpha\tComedy Drama\n2\tBeta\tComedy\n",
        "toy/toy.item",
    )
    ratings = fs.load(write("user_id:token\titem_id:token\trating:float\n1\t1\t4\n1\t2\t3\n", "toy/toy.inter").parent)
    assert ratings.catalog.to_numpy().tolist() == [["The Alpha", "Comedy|Drama"], ["Beta", "Comedy"]]


def test_a_headline_is_no_title(read):
    frame = pd.DataFrame(
        {"rating": [1, 5, 3], "title": ["Broke", "Good", "Meh"], "asin": "B01", "user_id": list("abc")}
    )
    ratings = read(frame.to_json(orient="records", lines=True))
    assert (len(ratings), ratings.catalog, ratings.notes["unused_columns"]) == (3, None, ["title"])


def test_a_json_array_on_one_long_line(read):
    text = pd.DataFrame({"user": range(3000), "item": 1, "rating": 4, "text": "x" * 700}).to_json(orient="records")
    assert (len(text) > 2_000_000, len(read(text))) == (True, 3000)


@pytest.mark.parametrize("by_ticker", [False, True])
@pytest.mark.parametrize("form", ["frame", "csv", "parquet", "excel"])
def test_yfinance(tmp_path, form, by_ticker):
    columns = pd.MultiIndex.from_product([["Close", "High", "Volume"], ["AAA", "BBB"]], names=["Price", "Ticker"])
    dates = pd.date_range("2024-05-01", periods=3, name="Date")
    source = pd.DataFrame([[100.0, 20, 1, 1, 5, 5], [110, 30, 1, 1, 9, 9], [99, 15, 1, 1, 7, 7]], dates, columns)
    source = source.swaplevel(axis=1).sort_index(axis=1) if by_ticker else source
    if form != "frame":
        getattr(source, f"to_{form}")(source := tmp_path / "prices.xlsx")
    ratings = fs.load(source)
    assert [row[1:3] for row in rows(ratings)] == [("AAA", 0.1), ("BBB", 0.5), ("AAA", -0.1), ("BBB", -0.5)]


def test_prices_with_the_date_last(read):
    ratings = read("A,B,C,Date\n100.0,20,8,2024-05-01\n110.0,30,4,2024-05-02\n")
    assert [row[:3] for row in rows(ratings)] == [
        ("2024-05-02", "A", 0.1),
        ("2024-05-02", "B", 0.5),
        ("2024-05-02", "C", -0.5),
    ]


def test_a_shop_log_is_no_price_list(read):
    assert "--columns user=ref" in answers(read, "date,ref,product,price\n2024-05-01,a,x,3\n2024-05-02,b,x,4\n")


def test_a_survey_is_no_price_table(read):
    times = [f"2024-05-01 10:{minute:02}:00" for minute in [*range(23), 0]]
    text = table("Timestamp,Heat,Fargo,Up,Alien", times, *np.random.default_rng(0).integers(1, 6, (4, 24)))
    ratings = read(text, **answers(read, text)["--kind ratings"])
    assert (len(ratings), ratings.shape) == (96, (24, 4))


def test_a_hidden_sheet_is_passed_over(tmp_path):
    book = openpyxl.Workbook()
    hidden = book.create_sheet("old")
    hidden.sheet_state = "hidden"
    for sheet, length in ((book.active, 2), (hidden, 9)):
        for row in [("user", "item", "rating"), *((user, 1, 4) for user in range(length))]:
            sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    assert len(fs.load(tmp_path / "book.xlsx")) == 2


@pytest.mark.parametrize(
    "pack", [gzip.compress, bz2.compress, lzma.compress, lambda text: pa.compress(text, "zstd", asbytes=True)]
)
def test_compression(read, pack):
    content = pack(table("user,item,rating", range(99), [1] * 99, [4] * 99).encode())
    assert len(read(content)) == 99
    with pytest.raises(DataError, match=r"cut-off|cannot be read"):
        read(content[:-12])


@pytest.mark.parametrize("as_frame", [False, True])
def test_a_table_of_many_columns(read, as_frame):
    matrix = np.random.default_rng(0).choice([1, 2, 3, np.nan], (4, 5000))
    frame = pd.DataFrame(matrix, pd.Index(list("abcd"), name="user")).add_prefix("i")
    ratings = fs.load(frame) if as_frame else read(frame.to_csv())
    assert rows(ratings) == [(*pair, value) for pair, value in frame.stack().dropna().items()]


def test_comments_above_a_graph_file(read):
    assert rows(read("% bip weighted\n% 2 2 1\n1 1 4 1011111111\n2 1 5 1011111111\n"))[0] == (1, 1, 4, 1011111111)


def test_a_header_of_letters_is_no_row(read):
    assert "--columns user=u,item=i" in answers(read, "u,i,y,t\n1,1,0,5\n1,2,1,6\n")


def test_the_day_of_a_month_is_no_time(read):
    assert read("user,item,rating,year,month,day\n1,1,3,2020,1,9\n2,1,4,2024,5,1\n").events.times is None


def test_closes_beside_volumes(read):
    ratings = read("Date,Close_A,Close_B,Volume_A\n2024-05-01,1.25,2.25,100\n2024-05-02,1.35,2.15,200\n")
    assert (ratings.items.values.tolist(), ratings.notes["unused_columns"]) == (["Close_A", "Close_B"], ["Volume_A"])


def test_sequences_of_one_length_are_asked_about(read):
    text = "".join(f"{user} {user + 50} {user + 90} {user + 7} {user + 3}\n" for user in range(30))
    assert len(read(text, **answers(read, text)["--columns sequences"])) == 120
