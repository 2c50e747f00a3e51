import numpy as np
import pytest

import factorscope as fs
from factorscope.errors import DataError, SettingError
from tests.read.helpers import rows

SCALES = {
    "fifths": lambda stars, _: stars * 0.2,
    "times 132": lambda stars, _: stars * 132,
    "-10 to 10": lambda stars, random: random.uniform(-10, 10, len(stars)),
    "0 to 100": lambda stars, random: random.integers(0, 101, len(stars)),
    "0 or 1": lambda stars, _: (stars > 3).astype(int),
    "continuous": lambda stars, random: stars + random.normal(0, 0.3, len(stars)),
    "mostly 0": lambda stars, random: random.integers(-900, 501, len(stars)).clip(0),
    "0 or high": lambda stars, random: random.choice([0, 80, 85, 90, 95, 100], len(stars)),
}


@pytest.fixture
def bare(frame, read):
    return lambda values, **options: read(
        frame.iloc[:, :2].assign(value=values).to_csv(index=False, header=False), **options
    )


@pytest.mark.parametrize("scale", SCALES)
def test_ratings_on_any_scale_stay_ratings(frame, bare, scale):
    values = SCALES[scale](frame["rating"].to_numpy(float), np.random.default_rng(0))
    ratings = bare(values, missing="none" if scale in ("mostly 0", "0 or high") else None)
    assert ratings.kind == "ratings"
    np.testing.assert_allclose(ratings.events.values, values, rtol=1e-6)


def test_yes_and_no_are_ratings(read):
    assert rows(read("user,item,liked\n1,1,Yes\n2,1,no\n")) == [(1, 1, 1), (2, 1, 0)]


def test_a_heavy_tail_is_counts_unless_overruled(frame, bare):
    plays = (np.random.default_rng(0).pareto(1, len(frame)) * 50).astype(int) + 1
    assert (bare(plays).kind, bare(plays, kind="ratings").kind) == ("counts", "ratings")


@pytest.mark.parametrize("text", ["user,item\n1,1\n2,1\n1,1\n", "user,item,plays\n1,1,1\n2,1,1\n1,1,1\n3,1,0\n"])
def test_counts_add_up(read, text):
    ratings = read(text)
    assert (ratings.kind, sorted(rows(ratings))) == ("counts", [(1, 1, 2), (2, 1, 1)])


def test_thousands_far_down_a_column_of_counts(read):
    ratings = read("user\titem\tplays\n" + "".join(f"{n}\t1\t5\n" for n in range(300)) + "1\t2\t1.930\n")
    assert ratings.events.values[-1] == 1930


@pytest.mark.parametrize(
    "text",
    [
        "Date,A,ALL\n2024-01-04,99,30\n2024-01-03,110,20\n2024-01-02,100,\n",
        "date,ticker,close\n2024-01-02,A,100\n2024-01-03,A,110\n2024-01-04,A,99\n2024-01-03,ALL,20\n2024-01-04,ALL,30",
    ],
)
def test_prices_become_returns(read, text):
    ratings = read(text)
    assert ratings.kind == "prices"
    expected = [("2024-01-03", "A", 0.1), ("2024-01-04", "A", -0.1), ("2024-01-04", "ALL", 0.5)]
    assert [row[:3] for row in rows(ratings)] == expected


@pytest.mark.parametrize(
    ("text", "kind", "cause"),
    [
        ("1,1\n2,1\n", "ratings", "no column of ratings"),
        ("Date,Open,High,Low,Close\n2024-01-02,2,3,1,2\n2024-01-03,2,3,1,2\n", None, "of one asset"),
        ("Date,A,B\n2024-01-02,1,2\n2024-01-03,0,2\n", "prices", "line 3, column 'A': a price is not above 0"),
    ],
)
def test_values_must_suit_their_kind(read, text, kind, cause):
    with pytest.raises(DataError, match=cause):
        read(text, kind=kind)


def test_unknown_kind():
    with pytest.raises(SettingError, match="ratings, counts or prices"):
        fs.load("demo", kind="stars")
