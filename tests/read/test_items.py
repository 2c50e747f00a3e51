"""Items tables, MovieLens's layouts and the real data sets."""

import pandas as pd
import pytest

import factorscope as fs
from factorscope.errors import DataError
from tests.read.helpers import rows, zipped

RATINGS = "1,1,5,978300760\n1,2,3,978302109\n2,2,4,978301968\n"
MOVIES = "1::Misérables, Les (1995)::Drama|War\n2::Heat (1995)::Action\n"
FLAGGED = (
    "1|Misérables, Les (1995)|01-Jan-1995||url|0|0|0|0|0|0|0|0|1|0|0|0|0|0|0|0|0|1|0\n"
    "2|Heat (1995)|01-Jan-1995||url|0|1|0|0|0|0|0|0|0|0|0|0|0|0|0|0|0|0|0\n"
)
CLUTTER = ["README", "allbut.pl", "mku.sh", "u.genre", "u.info", "u.occupation", "u.user", "u1.base", "ua.test"]
LAYOUTS = {
    "ml-100k": {"u.data": RATINGS.replace(",", "\t"), "u.item": FLAGGED.encode("latin-1")}
    | dict.fromkeys(CLUTTER, "9\t9\t1\n"),
    "ml-1m": {"ratings.dat": RATINGS.replace(",", "::"), "movies.dat": MOVIES.encode("latin-1"), "users.dat": "1::F"},
    "ml-10M100K": {"ratings.dat": RATINGS.replace(",", "::"), "movies.dat": MOVIES, "tags.dat": "1::2::fun::9"},
    "ml-25m": {
        "ratings.csv": "userId,movieId,rating,timestamp\n" + RATINGS,
        "movies.csv": 'movieId,title,genres\n1,"Misérables, Les (1995)",Drama|War\n2,Heat (1995),Action\n',
        "tags.csv": "userId,movieId,tag,timestamp\n1,2,fun,9\n",
        "genome-scores.csv": "movieId,tagId,relevance\n1,1,0.5\n",
    },
}


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_movielens_layouts(write, layout, packed):
    members = {f"{layout}/{name}": content for name, content in LAYOUTS[layout].items()}
    paths = [write(content, name) for name, content in members.items()]
    ratings = fs.load(write(zipped(members), "ml.zip") if packed else paths[0].parent)
    assert rows(ratings) == [(1, 1, 5, 978300760), (1, 2, 3, 978302109), (2, 2, 4, 978301968)]
    assert ratings.catalog.to_numpy().tolist() == [["Misérables, Les", 1995, "Drama|War"], ["Heat", 1995, "Action"]]


def test_items_given_as_a_frame(read):
    items = pd.DataFrame({"Name": ["[bold]x[/]", "other"], "id": ["2", "3"], "Year": [2007, None]})
    catalog = read(RATINGS, items=items).catalog
    assert catalog.iloc[0].isna().all()
    assert catalog.iloc[1].tolist() == ["[bold]x[/]", 2007]


def test_titles_in_the_ratings_table(read):
    ratings = read("user,movieId,title,rating\n1,2,Heat (1995),3\n1,1,Up (2009),4\n2,2,Heat (1995),5\n")
    assert ratings.catalog.to_numpy().tolist() == [["Up", 2009], ["Heat", 1995]]


def test_a_table_of_other_items_is_passed_over_unless_given(read, write):
    items = write("movieId,title\n8,Heat\n9,Up\n", "movies.csv")
    assert read(RATINGS).catalog is None
    with pytest.raises(DataError, match="none of the items"):
        read(RATINGS, items=items)


@pytest.mark.parametrize(
    ("path", "kind", "size", "shape"),
    [
        ("movielens/ml-latest-small.zip", "ratings", 100_836, (610, 9_724)),
        ("movietweetings-100k", "ratings", 100_000, (16_554, 10_506)),
        ("lastfm-2k", "counts", 92_834, (1_892, 17_632)),
        ("stocks/prices.csv.gz", "prices", 8_312 * 20, (8_312, 20)),  # the first day has no return
    ],
)
def test_real_data(real_data, path, kind, size, shape):
    ratings = fs.load(real_data / path)
    assert (ratings.kind, len(ratings), ratings.shape) == (kind, size, shape)
    assert ratings.catalog["title"].notna().mean() > 0.8


def test_demo(demo):
    assert (len(demo), demo.shape) == (100_004, (671, 9_066))
