"""Item features in the lists and on the map."""

import re

import numpy as np
import pandas as pd
import pytest

import factorscope as fs
from factorscope.explore.described import DESCRIBED_ID, DescribedItem


@pytest.fixture
def open_grocer(open_app, grocer):
    return lambda **options: open_app(grocer / "sales.csv", items=str(grocer / "products.csv"), **options)


def copied(app):
    header, *rows = (line.split("\t") for line in app.app.clipboard.splitlines())
    return pd.DataFrame(rows, columns=header)


def test_a_described_item_is_scored_as_a_new_item_with_the_same_features(frame):
    table = pd.DataFrame(
        {
            "item": range(1, 122),
            "tags": (["a|b", "b", "c", "a|c"] * 31)[:121],
            "price": np.arange(121) % 7 + 0.5,
            "added": pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(121) % 9, "D"),
        }
    )
    model = fs.ALS(factors=4, reg=0.1, epochs=3).fit(fs.load(frame, items=table))
    described = DescribedItem.of(model, {"tags": "A | b", "price": "1.5", "added": "2020-01-04"})
    assert described.model.similar(DESCRIBED_ID)["item"].astype(int).tolist() == model.similar(121)["item"].tolist()
    audience = described.audience(150)
    with pytest.warns(fs.ColdStartWarning):
        assert audience["stars"].to_numpy() == pytest.approx(model.predict(audience["user"], 121), abs=1e-4)
    assert audience["score"].is_monotonic_decreasing and DESCRIBED_ID not in model.fitted.train.items
    for description, reason in (({}, "at least one"), ({"tags": "z"}, "No item has"), ({"price": "x"}, "a number")):
        with pytest.raises(fs.SettingError, match=reason):
            DescribedItem.of(model, description)
    with pytest.raises(fs.SettingError, match="cannot place"):
        DescribedItem.of(fs.Popular().fit(model.fitted.train), {"tags": "a"})


async def test_lists_are_filtered_by_any_category_and_mark_new_items(open_grocer):
    async with open_grocer() as app:
        await app.press("3", "f")
        assert "department" in app.text and "Own, Acme" in app.text and "genre" not in app.text.lower()
        await app.press("down")
        await app.enter("ac")
        await app.press("y")
        assert "Acme" in app.text and {int(item) % 4 for item in copied(app)["item"]} == {1}
        await app.press("f")
        await app.enter("dai|bak|pro")
        assert "Dairy|Bakery|Produce" in app.text
        await app.press("f", "up", "right", "enter", "y")
        assert sorted(map(int, copied(app)["item"])) == [121, 125, 129]
        assert len(re.findall(r"Product \d+ +new", app.text)) == 3


async def test_the_map_is_coloured_by_any_category_and_marks_new_items(open_grocer):
    async with open_grocer(ascii_only=True) as app:
        await app.press("4")
        assert "Same department" in app.text and "N" not in "".join(app.lines[2:-7])
        await app.press("c", "i")
        assert re.search(r"N new  brand:  . Own  . Acme  . other", app.text)
        assert "120 items and 12 new" in app.text and "N" in "".join(app.lines[2:-7])


async def test_describing_an_item(open_grocer):
    async with open_grocer() as app:
        await app.press("4", "d")
        await app.enter("fish")
        assert "No item has the department 'fish'" in app.text
        await app.press("ctrl+u", *"dai", "down")
        await app.enter("acme")
        described = DescribedItem.of(app.workbench.state.run.model, {"department": "Dairy", "brand": "Acme"})
        users = described.audience()["user"].tolist()
        assert "◉" in app.text and "placed by features" in app.text and f"{users[0]}, {users[1]}," in app.text
        assert f"1 Product {described.model.similar(DESCRIBED_ID, min_ratings=5)['item'][0]} " in app.text
        await app.press("a", "y")
        assert list(map(int, copied(app)["user"])) == users
        await app.press("escape", "left", "u", "escape")
        assert "your item" not in app.text and "Map of 120 items, " in app.text
