"""The Open dialog, and the Data pane's account of what was read."""

import re

import numpy as np
import pandas as pd

import factorscope as fs


async def test_keys_give_roles_that_are_copied_and_remembered(open_app, frame, tmp_path):
    frame.set_axis(["a", "b", "c", "d"], axis=1).assign(e=7).to_csv(path := tmp_path / "odd.csv", index=False)
    async with open_app(path) as app:
        assert "a is the user, and b the item" in app.text
        await app.press("end", "down")
        await app.pilot.press("i", "right", "u", "right", "r")
        await app.settle()
        assert re.search(r"item +user +rating +\w+ +unused", app.text)
        await app.press("ctrl+y", "enter", "1")
        assert re.search(r"users +120", app.text)
        assert re.fullmatch(rf"factorscope {path} --columns \S*user=b\S*", app.app.clipboard)
        await app.press("4", "T")
        assert "cluster 1" in app.text
    async with open_app(path) as app:
        assert "options that you chose before" in app.text and app.workbench.data.split.train.shape[0] == 120
    async with open_app(tmp_path / "nothing.csv") as app:
        await app.press("o", "ctrl+u")
        await app.pilot.press(*str(path))
        await app.settle()
        assert "user=b" in app.text and app.app.theme == "light"


async def test_a_question_of_the_whole_file_is_asked_at_the_start(open_app, frame, tmp_path):
    unrated = np.arange(len(frame)) % 4 == 0
    frame.assign(rating=frame["rating"].mask(unrated, -1)).to_csv(path := tmp_path / "anime.csv", index=False)
    async with open_app(path) as app:
        assert "--missing=-1" in app.text and "--missing none" in app.text
        await app.press("escape")
        assert "Nothing is open" in app.text
        await app.press("o", "enter", "enter", "1")
        assert app.workbench.data.source.missing == "-1"
        assert "4,500 rows used, 1,500 left out. Unused columns: none" in app.text


async def test_a_run_can_be_typed_as_the_source(open_app, shop):
    async with open_app(shop) as app:
        run = app.workbench.state.run
        await app.pilot.press("o", "ctrl+u", *run.id)
        await app.settle()
        assert "A stored run" in app.text
        await app.press("enter")
        assert app.workbench.data.stored.id == run.id


async def test_the_data_pane_of_a_grocer(open_app, grocer):
    async with open_app(grocer / "sales.csv", (160, 48), items=str(grocer / "products.csv")) as app:
        await app.press("1")
        assert (
            "6,000 are used" in app.text
            and " store." in app.text
            and "Department" in app.text
            and "Genres" not in app.text
        )
        assert re.search(r"items brand +category +█+.* 75%", app.text)
        await app.press("f")
        assert re.search(r"department +category, group +100% +3 ", app.text)
        await app.press("escape", "i")
        assert "rows, " in app.text and "largest users" in app.text
        await app.press("escape", "3")
        assert "Bought: " in app.text


async def test_anomalies_in_counts_are_ordered_by_a_named_log_ratio(open_app, frame, tmp_path):
    log = pd.DataFrame({"user": frame["user"], "item": frame["item"], "quantity": frame.index % 3 + 1})
    log.loc[17, "quantity"] = 900
    log.to_csv(path := tmp_path / "log.csv", index=False)
    worst = fs.anomalies(fs.load(path)).iloc[0]
    async with open_app(path) as app:
        await app.press("1", "a")
        ratio = np.log(901 / (1 + worst["expected"]))
        assert "log ratio" in app.text
        assert re.search(rf"│ {log['user'][17]} +{log['item'][17]} +900 +\d+ +\+{ratio:.1f}", app.text)
