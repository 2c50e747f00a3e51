"""Finding films by title, and importing someone's own ratings."""

from dataclasses import replace

import pytest

import factorscope as fs
from factorscope.errors import DataError, UnknownIdError
from factorscope.explore.history import read_history
from factorscope.explore.titles import Titles
from tests.read.helpers import zipped

MATRIX, AMELIE, SEVEN, FARGO, SPARTANS = 2571, 4973, 47, 608, 51662
LETTERBOXD = "Date,Name,Year,Letterboxd URI,Rating\n"
IMDB = "Const,Your Rating,Date Rated,Title,Original Title,URL,Title Type,IMDb Rating,Year\n"


@pytest.fixture(scope="module")
def titles(demo):
    return Titles(demo)


@pytest.fixture
def history(write, demo, titles):
    return lambda content: read_history(write(content), demo, titles)


@pytest.mark.parametrize(
    ("query", "item"),
    [
        ("the matrix", MATRIX),
        ("Matrix, The", MATRIX),
        ("matr", MATRIX),
        ("AMÉLIE", AMELIE),
        ("se7en", SEVEN),
        ("shawshenk redemtion", 318),
        ("sabrina 1954", 915),
        ("2571", MATRIX),
    ],
)
def test_search(titles, query, item):
    assert titles.search(query)["item"].iloc[0] == item


@pytest.mark.parametrize("query", ["", " ", "(", "[a", "\\", "*+?", "千と千尋", "zzzzqqqq", " 1999"])
def test_search_takes_any_text(titles, query):
    assert len(titles.search(query, 5)) <= 5


def test_a_shared_title_needs_its_year(titles):
    assert titles.one("Sabrina (1995)") == 7
    with pytest.raises(UnknownIdError, match="915 Sabrina 1954"):
        titles.one("Sabrina")


@pytest.mark.parametrize("packed", [False, True])
def test_letterboxd(history, packed):
    films = ["The Matrix,1999,u,4.5", "Amélie,2002,u,5", "Se7en,1995,u,3", "300,2006,u,2"]
    others = ["Dune,2021,u,4", "Sabrina,,u,3", "The Matrix Resurrections,2021,u,1", "Fargo,2014,u,4"]
    text = LETTERBOXD + "".join(f"2024-01-15,{film}\n" for film in films + others)
    members = {"ratings.csv": text, "diary.csv": LETTERBOXD, "likes/films.csv": LETTERBOXD}
    found = history(zipped(members) if packed else text)
    assert found.ratings == {MATRIX: 4.5, AMELIE: 5, SEVEN: 3, SPARTANS: 2}
    assert found.unmatched == ["Dune (2021)", "Sabrina", "The Matrix Resurrections (2021)", "Fargo (2014)"]
    assert found.summary == "Matched 4 of 8 ratings from Letterboxd."


def test_imdb_halves_its_ratings_and_leaves_out_series(history):
    found = history(IMDB + "tt0133093,9,,Matrix,The Matrix,u,Movie,8.7,1999.0\ntt1,8,,Fargo,,u,TV Series,8,1996\n")
    assert (found.ratings, found.unmatched) == ({MATRIX: 4.5}, ["Fargo (1996)"])


def test_imdb_numbers_go_before_titles(write):
    write("movieId,title\n1,Heat (1995)\n2,Up (2009)\n", "movies.csv")
    write("movieId,imdbId\n1,0113277\n2,1049413\n", "links.csv")
    ratings = fs.load(write("1,1,1\n1,2,2\n2,1,5\n", "ratings.csv"))
    export = write(IMDB + "tt1049413,10,,Oben,,u,Movie,8,2009\ntt0000009,2,,Heat,,u,Movie,5,1995\n")
    found = read_history(export, ratings)
    assert (found.ratings, found.unmatched) == ({2: 5}, ["Heat (1995)"])


def test_movielens_ids_are_not_trusted_in_other_data(history, demo, write):
    text = "movie_id,imdb_id,tmdb_id,rating,average_rating,title\n1,0116282,275,4.0,4.1,Fargo (1996)\n"
    assert history(text).ratings == {FARGO: 4}
    assert read_history(write(text), replace(demo, item_features=None)).ratings == {}


@pytest.mark.parametrize(
    ("text", "matched"),
    [
        ("item,rating\n2571,4\n300,2\n999999,1\n", {MATRIX: 4, 300: 2}),
        ("2571.0;4,5\n608.0;2\n47.0;3\n", {MATRIX: 4.5, FARGO: 2, SEVEN: 3}),
        ("The Matrix,4\n300,2\nSabrina,3\n", {MATRIX: 4, SPARTANS: 2}),
        ("rating,title\n4,Fargo\n", {FARGO: 4}),
    ],
)
def test_plain_files(history, text, matched):
    assert history(text).ratings == matched


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("item,rating\n1,9\n", "from 0.5 to 5"),
        ("user,item,rating\n1,1,3\n2,1,4\n", "2 users"),
        (LETTERBOXD + "2024-01-15,Heat,1995,u,8\n", "line 2: Letterboxd's ratings go up to 5"),
        ("Date,Name,Year,Letterboxd URI\n2024-01-15,Heat,1995,u\n", "two columns: item and rating"),
    ],
)
def test_what_is_no_history(history, text, cause):
    with pytest.raises(DataError, match=cause):
        history(text)


@pytest.mark.parametrize(
    ("kind", "matches"),
    [
        ("Film", True),
        ("Película", True),
        ("TV Movie", True),
        ("Fernsehserie", False),
        ("Jeu vidéo", False),
        ("Сериал", False),
    ],
)
def test_imdb_translates_its_title_types(history, kind, matches):
    assert history(IMDB + f"tt1,8,,Fargo,,u,{kind},8,1996\n").ratings == ({FARGO: 4} if matches else {})


@pytest.mark.parametrize(
    "dates", [("2024-01-01", "2019-01-01"), ("13/01/2024", "14/01/2019"), (1700000000, 1500000000)]
)
def test_the_latest_rating_of_a_film_counts(history, dates):
    assert history("title,rating,date\nFargo,5,{}\nFARGO,1,{}\n".format(*dates)).ratings == {FARGO: 5}


def test_a_part_of_a_long_title_matches_with_its_year(history):
    films = [
        "Star Wars,1977",
        "The Empire Strikes Back,1980",
        "Return of the Jedi,1983",
        "Star Wars,2031",
        "Resurrection,2002",
    ]
    found = history(LETTERBOXD + "".join(f"2024-01-15,{film},u,4\n" for film in films))
    assert (list(found.ratings), found.unmatched) == ([260, 1196, 1210], ["Star Wars (2031)", "Resurrection (2002)"])
