"""Tables of item and user features: their kinds, corrections, and bad input."""

import numpy as np
import pandas as pd
import pytest

import factorscope as fs

EVENTS = pd.DataFrame([(u, i, 1 + (u * i) % 5, 1e9 + 100 * u + i) for u in range(1, 9) for i in range(u, u + 5)])
EVENTS.columns = ["user", "item", "rating", "time"]
IDS = range(1, 13)
PRODUCTS = pd.DataFrame(
    {
        "brand_id": [7, 8, 9] * 4,
        "product_id": IDS,
        "name": [f"Green tea {n}" for n in IDS],
        "department": ["Tea, coffee", "Dairy"] * 6,
        "diet": ["vegan; raw", "vegan", "raw; local"] * 4,
        "price": [1.5 * n for n in IDS],
        "added": [f"2020-01-{n + 10}" for n in IDS],
        "blurb": [f"Picked by hand on hill {n}, and then dried in the sun for a week" for n in IDS],
        "image": [str([n / 4, 0.5, -1.0]) for n in IDS],
    }
)
KINDS = {
    "brand_id": "category",
    "name": "text",
    "department": "category",
    "diet": "tags",
    "price": "number",
    "added": "date",
    "blurb": "text",
    "image": "vector",
}


def load(items=PRODUCTS, **options):
    return fs.load(EVENTS, items=items, **options)


@pytest.mark.parametrize("form", ["frame", "csv", "parquet", "jsonl"])
def test_each_kind_is_told_and_shown(form, tmp_path):
    typed = PRODUCTS.assign(image=[[n / 4, 0.5, -1.0] for n in IDS], diet=PRODUCTS["diet"].str.split("; "))
    PRODUCTS.to_csv(tmp_path / "p.csv", index=False)
    typed.to_parquet(tmp_path / "p.parquet")
    typed.to_json(tmp_path / "p.jsonl", orient="records", lines=True)
    ratings = load(typed if form == "frame" else tmp_path / f"p.{form}")
    features, row = ratings.item_features, ratings.item_features.frame.iloc[2]
    assert (features.kinds, features.title, features.group) == (KINDS, "name", "department")
    assert row[["brand_id", "diet", "price", "added"]].tolist() == ["9", "raw|local", 4.5, pd.Timestamp("2020-01-13")]
    assert row["image"].tolist() == [0.75, 0.5, -1]
    assert "name (text, the title), department (category, the group)" in fs.stats(ratings)["item_features"]
    assert features.coverage().set_index("column").loc["diet"].tolist() == ["tags", "", 1.0, 3]


def test_corrections():
    features = load(item_features="price=category, blurb=title, blurb=unused, diet=group").item_features
    assert features.kinds == KINDS | {"price": "category", "blurb": "unused"}
    assert (features.title, features.group) == ("blurb", "diet")
    assert load(item_features={"Brand ID": "number"}).item_features.frame["brand_id"].sum() == 96
    for wrong, message in (("cost=number", "no column 'cost'"), ("price=money", "one of"), ("price", "pairs")):
        with pytest.raises(fs.SettingError, match=message):
            load(item_features=wrong)
    with pytest.raises(fs.DataError, match=r"row 1: in name.*not a number"):
        load(item_features="name=number")
    with pytest.raises(fs.SettingError, match="--users"):
        load(user_features="age=number")


def test_aggregates_of_the_ratings_are_unused_unless_asked_for():
    means = EVENTS.groupby("item")["rating"].mean().round(1).to_numpy()
    table = PRODUCTS.assign(average_rating=4.0, num_ratings=3, quality=means, rating=["PG", "R"] * 6)
    kinds = load(table).item_features.kinds
    assert [kinds[name] for name in table.columns[-4:]] == ["unused", "unused", "unused", "category"]
    assert "num_ratings is not used: it looks like an aggregate" in load(table).notes["item_remarks"]
    assert load(table, item_features="num_ratings=number").item_features.kinds["num_ratings"] == "number"


def test_what_is_not_taken_as_it_stands_is_said():
    table = PRODUCTS.assign(product_id=[*range(1, 12), 99], blank=None, barcode=[f"x{n}" for n in IDS])
    table = pd.concat([table, table[:1].assign(price="ask")])
    ratings = load(table)
    for remark in (
        "blank is empty",
        "barcode is not used: its values are all distinct",
        "price is taken as missing where it is no number: 1, as 'ask'",
        "repeated ids keep their last row: 1, such as 1",
        "items with events and no row: 1 of 12",
        "ids that match no events are new items: 1, such as 99",
    ):
        assert remark in ratings.notes["item_remarks"]
    assert ratings.items.values.tolist() == [*IDS, 99] and ratings.shape == (8, 12)
    assert ratings.item_features.described.tolist() == [True] * 11 + [False, True]


def test_a_row_of_totals_is_no_item_and_leaves_the_ids_numbers(write):
    ratings = load(write("item,price\n1,2\n2,3\n50,1\nTotal,6\n", "p.csv"))
    assert ratings.items.values.tolist() == [*IDS, 50] and "Total is left out" in ratings.notes["item_remarks"]


def test_numbers_with_an_open_end_are_a_category():
    users = pd.DataFrame({"user": range(40), "kids": ["0", "1", "2"] * 13 + ["3+"]})
    assert fs.load(EVENTS, users=users).user_features.kinds == {"kids": "category"}


def test_vectors_of_unequal_length_are_refused():
    table = PRODUCTS.assign(image=[[0.5] * (2 if n == 4 else 3) for n in IDS])
    with pytest.raises(fs.DataError, match="row 4: in image, this vector has 2 numbers, where most have 3"):
        load(table)
    assert load(table, item_features="image=unused").item_features.kinds["image"] == "unused"


def test_numbered_columns_are_one_vector():
    rows = np.random.default_rng(0).normal(size=(12, 8)).astype(np.float32)
    features = load(pd.DataFrame(rows).add_prefix("emb_").assign(item=IDS)).item_features
    np.testing.assert_array_equal(np.stack(features.frame["emb"]), rows)


def test_lists_as_python_and_json_write_them():
    table = pd.DataFrame({"item": [1, 2], "a": ["['x, y', \"z's\"]", "[]"], "b": ['[{"id": 1, "name": "N"}]', None]})
    assert load(table).item_features.frame.iloc[0].tolist() == ["x, y|z's", "N"]


def test_a_header_of_unknown_words_and_an_id_that_is_not_first(write):
    assert load(write("ref,colour\nA1,red\n2,red\n3,blue\n", "p.csv")).item_features.kinds == {"colour": "category"}
    assert list(load(pd.DataFrame({"colour": ["red", "red"], "ref": [1, 2]})).item_features.kinds) == ["colour"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("u.user", "1|24|M|7|85711\n2|53|F|7|05201\n"),
        ("users.dat", "1::M::24::7::85711\n2::F::53::7::05201\n"),
        ("x.user", "user_id:token\tage:token\tgender:token\tzip_code:token\n1\t24\tM\t85711\n2\t53\tF\t05201\n"),
    ],
)
def test_users_are_found_beside_their_ratings(write, name, content):
    write(content, name)
    frame = fs.load(write("1,1,5\n2,1,3\n2,2,4\n", "ratings.csv")).user_features.frame
    assert frame[["age", "gender", "zip_code"]].to_numpy().tolist() == [[24, "M", "85711"], [53, "F", "05201"]]


def test_recbole_sequences_are_split_at_spaces(write):
    write("item_id:token\tmovie_title:token_seq\tclass:token_seq\n1\tBig Fish\tComedy Drama\n2\tUp\tComedy\n", "x.item")
    ratings = fs.load(write("user_id:token\titem_id:token\trating:float\n1\t1\t5\n2\t2\t3\n", "x.inter"))
    assert ratings.catalog.to_numpy().tolist() == [["Big Fish", "Comedy|Drama"], ["Up", "Comedy"]]


def test_the_headline_of_a_review_is_no_title():
    assert fs.load(EVENTS.assign(title=[f"Review {n}" for n in range(len(EVENTS))])).catalog is None


@pytest.mark.parametrize("by", ["random", "time", "last", "new-items", "new-users"])
def test_no_tag_of_a_held_out_event_reaches_training(write, by):
    write(PRODUCTS[["product_id", "name"]].to_csv(index=False), "movies.csv")
    tags = EVENTS.assign(rating=[f"{u} {i}" for u, i in zip(EVENTS["user"], EVENTS["item"], strict=True)])
    write(tags.to_csv(index=False, header=["userId", "movieId", "tag", "time"]) + "1,1,late,2e9\n", "tags.csv")
    ratings = fs.load(path := write(EVENTS.to_csv(index=False), "ratings.csv"))
    split = fs.Split.of(ratings, by=by)
    for log in (ratings, split.train, split.validation.train, ratings.filter(min_item=3)):
        own = {f"{user} {item}" for user, item in log.to_frame()[["user", "item"]].to_numpy()}
        assert set(log.item_features.values_of("user_tags").index) == own
    assert "user_tags" not in fs.load(path, item_features="user_tags=unused").item_features.kinds
