"""The kinds of file that people keep, each of which is either read right or asked about."""

import unicodedata
from itertools import product

import numpy as np
import pandas as pd
import pytest

import factorscope as fs
from factorscope.errors import DataError
from tests.read.helpers import answers, rows, table

MAY_1 = 1714521600  # 2024-05-01 00:00 UTC
HOUR = 3600


@pytest.mark.parametrize("name", ["Dal★shabet", "Ã©", "£", "Björk", "東京", "🎸"])
def test_valid_utf8_is_utf8(read, name):
    assert name in read(table("user,artist,plays", [1, 2, 3], ["a", "b", name], [1, 2, 3])).items.values


def test_accents_are_composed_and_old_spellings_are_found(read):
    ratings = read("user,item,rating\nJosé,Amélie,5\n" + unicodedata.normalize("NFD", "José,Léon,4\nZoë,Amélie,3\n"))
    assert (ratings.users.values.tolist(), ratings.shape) == (["Zoë", "José"], (2, 2))
    assert unicodedata.normalize("NFD", "José") in ratings.users


@pytest.mark.parametrize("separator", "\t|,")
def test_stray_quotes_swallow_no_rows(read, separator):
    titles = ['"Weird Al', "Heat", "Up", 'Single 12"', "Fargo"]
    text = table("user,title,rating", range(5), titles, [5, 4, 3, 2, 1]).replace(",", separator)
    assert [row[1] for row in rows(read(text))] == titles


def test_one_stray_quote_does_not_change_the_others(read):
    ratings = read('user\ttitle\trating\n1\t"Weird Al\t5\n2\t"Heat"\t4\n3\tHeat\t3\n')
    assert ratings.items.values.tolist() == ["Heat", '"Weird Al']


def test_quotes_escaped_by_backslashes(read):
    ratings = read('"User-ID";"ISBN";"Book-Rating"\n"1";"01";"7"\n"2";"\\"03\\"";"9"\n"2";"a\\";"6"\n')
    assert rows(ratings) == [(1, "01", 7), (2, '"03"', 9), (2, "a\\", 6)]


@pytest.mark.parametrize(("yes", "no"), [("true", "false"), ("True", "False"), ("yes", "no"), (1, 0)])
@pytest.mark.parametrize("header", ["user,item,like", "user,item,is_recommended", "user,item,rating", None])
def test_likes_and_dislikes(read, header, yes, no):
    ratings = read(table(header, [1, 1, 2, 2], [1, 2, 1, 2], [yes, no, no, yes]))
    assert (ratings.has_dislikes, ratings.events.values.tolist()) == (True, [1, 0, 0, 1])


@pytest.mark.parametrize("model", ["ials", "bpr", "ease", "knn"])
@pytest.mark.parametrize("dislike", [-1, "false"])
def test_a_dislike_is_evidence_against(read, model, dislike):
    like = 1 if dislike == -1 else "true"
    liked = [
        (user, f"{'ab'[user % 2]}{item}", like) for user, item in product(range(40), range(6)) if (user // 2 + item) % 3
    ]
    disliked = [(99, f"a{item}", dislike) for item in range(3)]
    ratings = read(table("user,item,rating", *zip(*liked, *disliked, strict=True)))
    assert fs.create(model).fit(ratings).recommend([99], n=3)["item"].str.startswith("b").all()


def test_percentages_are_values(read):
    assert read(table("user,item,watched", [1, 2, 3], [1, 1, 1], ["0%", "35 %", "99.5%"])).events.values.tolist() == [
        0,
        35,
        99.5,
    ]


def test_a_column_that_is_merely_left_takes_no_role(read):
    columns = [1, 2, 3], [7, 7, 8], [4, 5, 1]
    ratings = read(table("customer_id,product_id,store", *columns))
    assert (ratings.kind, ratings.notes["unused_columns"]) == ("counts", ["store"])
    text = table("customer_id,product_id,branch", *columns)
    read_as = {line: read(text, **options).kind for line, options in answers(read, text).items()}
    assert read_as == {"--columns rating=branch": "ratings", "--columns rating=-": "counts"}


def test_ids_with_unknown_names_are_asked_about(read):
    text = table("wer,was,rating", [1, 2, 3], ["a", "a", "b"], [4, 5, 1])
    assert rows(read(text, **answers(read, text)["--columns user=wer,item=was"]))[0] == (1, "a", 4)


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("userID,placeID,rating,food_rating", "user=userID, item=placeID, rating=rating"),
        ("reviewerID,asin,overall,vote", "user=reviewerID, item=asin, rating=overall"),
        (
            "household_id,product_id,quantity,basket_id",
            "user=household_id, item=product_id, rating=quantity, basket=basket_id",
        ),
    ],
)
def test_known_names(read, header, columns):
    assert read(table(header, [1, 2], [1, 1], [3, 4], [1, 2])).notes["columns"] == columns


@pytest.mark.parametrize(
    ("scale", "code", "share"),
    [
        (range(1, 11), -1, 0.2),
        (range(1, 11), 0, 0.6),
        (range(1, 6), 0, 0.45),
        (range(1, 6), 9, 0.1),
        (range(4, 6), 99, 0.5),
        (range(1, 6), -999, 0.01),
        (range(101), 999, 0.3),
        (np.arange(-1000, 1001, 7) / 100, 99, 0.7),
    ],
)
def test_a_code_for_not_rated_is_asked_about(read, scale, code, share):
    random = np.random.default_rng(0)
    values = np.where(random.random(300) < share, code, random.choice(scale, 300))
    text = table("user,item,rating", range(300), [1] * 300, values)
    without, kept = (read(text, **options) for options in answers(read, text).values())
    np.testing.assert_allclose(without.events.values, values[values != code], rtol=1e-6)
    assert (without.notes["left_out"], len(kept)) == ({f"missing ({code})": (values == code).sum()}, 300)
    assert read(text, missing=code).fingerprint == without.fingerprint


@pytest.mark.parametrize(
    "counts", [[1, 12, 11, 18, 33, 67, 129, 222, 241, 140, 123], [0, 5, 5, 10, 20, 160], [25, 36, 42]]
)
def test_a_rare_zero_and_a_crowded_top_are_ratings(read, counts):
    values = np.repeat(np.arange(len(counts)), counts)
    assert len(read(table("user,item,rating", range(len(values)), [1] * len(values), values))) == len(values)


@pytest.mark.parametrize(
    ("scale", "typos"), [([3, 4, 5], [45]), ([1, 2, 3, 4, 5], [45, 35]), ([1, 2, 3, 4, 5], [11, 22, 33, 44])]
)
def test_typos_are_shown_with_their_lines(read, scale, typos):
    values = [*typos, *scale * 30]
    text = table("user,item,rating", range(len(values)), [1] * len(values), values)
    with pytest.raises(DataError, match="far off") as error:
        read(text)
    assert all(f"{place},1,{typo}   (line {place + 2})" in str(error.value) for place, typo in enumerate(typos))
    assert len(read(text, kind="ratings")) == len(values)


def test_a_word_for_not_rated(read):
    assert len(read(table("user,item,rating", [1, 2, 3], [1, 1, 1], [4, "Unrated", 2]), missing="unrated")) == 2


@pytest.mark.parametrize("options", [{}, {"columns": "wide"}])
def test_jester_has_no_header_and_starts_with_a_count(read, options):
    random = np.random.default_rng(0)
    jokes = np.where(random.random((25, 8)) < 0.3, 99, random.uniform(-10, 10, (25, 8)).round(2))
    text = table(None, (jokes != 99).sum(axis=1), *jokes.T)
    ratings = read(text, **answers(read, text, **answers(read, text, **options)["--columns matrix=2"])["--missing 99"])
    assert (len(ratings), ratings.shape, ratings.notes["unused_columns"]) == ((jokes != 99).sum(), (25, 8), ["1"])


@pytest.mark.parametrize("form", ["wide", "long"])
def test_a_zero_or_one_for_every_pair_is_counts(read, form):
    matrix = (
        pd.DataFrame(np.random.default_rng(0).random((9, 12)) < 0.3).astype(int).add_prefix("band").rename_axis("user")
    )
    long = matrix.rename_axis(columns="item").stack().rename("rating")
    ratings = read((matrix if form == "wide" else long).to_csv())
    assert (ratings.kind, len(ratings)) == ("counts", long.sum())


@pytest.mark.parametrize(
    "time",
    [
        "Wed May 01 2024 18:00:00 GMT+0200 (Central European Summer Time)",
        "2024-05-01 18:00:00 UTC+2",
        "2024/05/01 11:00:00 AM GMT-5",
        "2024-05-01T18:00:00+02:00",
        "Wed May 01 16:00:00 +0000 2024",
        "2024/05/01 12:00:00 PM EDT",
        "20240501160000",
        "202405011600",
        "20240501T160000Z",
        "1.5.2024 16:00",
        "1714579200000",
    ],
)
def test_one_moment_in_many_spellings(read, time):
    ratings = read(table("user,item,rating,timestamp", [1, 2], [1, 1], [5, 1], [time] * 2))
    assert ratings.events.times.tolist() == [MAY_1 + 16 * HOUR] * 2
    assert len(ratings.filter(since=time)) == 2  # an option has the same grammar


@pytest.mark.parametrize(
    ("dates", "order"),
    [(["24-05-01", "23-12-30"], "ymd"), (["24/05/01", "23/12/30"], "ymd"), (["01/05/2024", "02/05/2024"], "dmy")],
)
def test_the_order_of_a_date_is_asked_about(read, dates, order):
    text = table("user,item,rating,date", [1, 2], [1, 1], [5, 1], dates)
    assert read(text, **answers(read, text)[f"--columns dates={order}"]).events.times[0] == MAY_1


def test_thousands_or_decimals_are_asked_about(read):
    text = 'user,item,rating\n1,1,"1,250"\n2,1,3\n'
    assert [read(text, **options).events.values[0] for options in answers(read, text).values()] == [1250, 1.25]


@pytest.mark.parametrize(
    ("header", "newer", "older"),
    [
        ("time,date", "7,2024-05-01", "90,2020-01-01"),
        ("date,time", "2024-05-01,6:00 PM", "2024-05-01,09:00:00"),
        ("month,day,changed_on", "1,1,2024-05-01", "1,9,2020-01-01"),
        ("updated_at", "2024-05-01", "2020-01-01"),
        ("release_date,transaction_timestamp", "1999-01-01,2024-05-01", "1999-01-01,2020-01-01"),
    ],
)
def test_the_latest_rating_counts(read, header, newer, older):
    assert rows(read(f"user,item,rating,{header}\n1,1,5,{newer}\n1,1,1,{older}\n2,1,3,{older}\n"))[0][:3] == (1, 1, 5)


def test_dates_under_an_unknown_name(read):
    text = "user,item,rating,wann\n1,1,5,2024-05-01\n2,1,3,2021-01-01\n"
    with pytest.raises(DataError, match="--columns time=wann"):
        read(text).split(test=0.5, by="time")
    text += "1,1,1,2020-01-01\n"
    assert [dict(read(text, **options).history(1).to_numpy())[1] for options in answers(read, text).values()] == [5, 1]
