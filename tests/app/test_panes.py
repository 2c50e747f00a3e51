"""The app, driven by its keys."""

import re

import numpy as np
import pandas as pd
import pytest
from rich.cells import cell_len

import factorscope as fs
from factorscope_tui.workbench import tasks


async def test_start_up_trains_two_models_and_a_restart_reuses_them(open_app):
    async with open_app() as app:
        assert "Funk SVD" in app.text and "held-out RMSE 0.8" in app.text and "mean 1.0521" in app.text
        await app.press("3")
        assert "by Implicit ALS" in app.text
        await app.press("[")
        assert "by Funk SVD" in app.text and "★" in app.lines[2]
    first = [run.id for run in fs.Runs()]
    async with open_app(size=(160, 48)) as app:
        for part in ("98.36%", "held-out RMSE", "by Implicit ALS", "Map of 400 items"):
            assert part in app.text
    assert [run.id for run in fs.Runs()] == first
    assert len(first) == 4


async def test_pause_step_and_cancel(open_app, shop):
    async with open_app(shop) as app:
        await app.press("down", "down", "enter")
        await app.enter("5000")
        app.workbench.pace = 6
        await app.pilot.press("t")
        await app.until("of 5000")
        await app.pilot.press("space")
        await app.until("paused")
        await app.pilot.pause(0.5)
        epoch = int(re.search(r"epoch (\d+) of", app.text)[1])
        await app.pilot.press(".", "4")
        await app.until(f"epoch {epoch + 1} of")
        await app.until("Funk SVD, learning")
        await app.pilot.pause(0.5)
        assert f"epoch {epoch + 1} of" in app.text
        await app.pilot.press("2", "c")
        await app.settle()
        assert "stopped" in app.text
    assert len(list(fs.Runs())) == 4


async def test_a_nudge_is_a_draft_until_it_is_kept(open_app):
    async with open_app() as app:
        await app.press("j", "j", "j", "j", "h", "h", "h")
        assert "validation RMSE" in app.text and "·· reg=" in app.text and "overfits from epoch" in app.text
        assert len(list(fs.Runs())) == 4
        await app.press("K")
    assert list(fs.Runs())[-1].settings["reg"] == pytest.approx(0.0086, abs=0.001)


async def test_bad_settings_and_divergence_are_messages(open_app, shop):
    async with open_app(shop) as app:
        await app.press("j", "j", "j", "enter")
        await app.enter("fast")
        assert "lr must be a number" in app.text
        await app.press("ctrl+u")
        await app.enter("5")
        await app.press("t")
        assert "lr=5 is too large" in app.text
        await app.press("r", "t")
        assert "held-out RMSE" in app.text and "too large" not in app.text
    assert len(list(fs.Runs())) == 4


async def test_a_failing_worker_is_a_message_and_the_app_goes_on(open_app, shop, monkeypatch):
    async with open_app(shop) as app:
        monkeypatch.setattr(tasks, "train", lambda *_: {}["a secret"])
        await app.press("t")
        assert "failed unexpectedly (KeyError)" in app.text and "secret" not in app.text
        app.workbench.failures.clear()
        await app.press("3")
        assert "Top 10" in app.text


async def test_the_spectrum_a_sweep_and_a_search(open_app, shop):
    async with open_app(shop) as app:
        await app.press("enter")
        await app.enter("classic")
        await app.press("t")
        assert "singular value" in app.text and "Frobenius error" in app.text
        await app.press("j", "s")
        assert "best: factors=" in app.text and "→ factors" in app.text
        await app.press("u", "enter")
        assert "Classic SVD, tuned" in app.text and "best validation RMSE" in app.text


async def test_a_model_with_no_epochs_has_no_axis_of_them(open_app, shop):
    async with open_app(shop) as app:
        await app.press("enter")
        await app.enter("knn")
        await app.press("t")
        bottom = next(row for row, line in enumerate(app.lines) if "fit in" in line)
        assert re.search("[╌⠀-⣿]{20}", app.lines[bottom - 1])  # a level, where the axis would be


async def test_users(open_app):
    async with open_app() as app:
        await app.press("3", "/")
        await app.enter("9999")
        assert "no user '9999'" in app.text
        await app.press("ctrl+u")
        await app.enter("15")
        await app.press("-")
        expected = app.workbench.state.run.recommend([15], 5)
        assert "Top 5 for user 15" in app.text and "Seen: 1,700" in app.text
        assert all(title[:20] in line for title, line in zip(expected["title"], app.lines[2:], strict=False))
        await app.press("e")
        assert "as evaluated" in app.text and "✓1 " in app.text
        await app.press("e", "f")
        await app.enter("western")
        await app.press(">")
        assert re.search(r"western · niche 0.25: NDCG [-+]\d+%, coverage \+\d+%", app.text)
        await app.press("l", "enter")
        assert "contribution" in app.text and "add up" in app.text


async def test_a_newcomer_rates_five_films_sees_why_and_finds_them_on_the_map(open_app):
    async with open_app() as app:
        assert "6 Me" in app.lines[0]
        await app.press("6")
        assert "The most popular" in app.text and "/ Search" in app.lines[-1]
        for title in ("alien", "the shinning", "halloween", "Exorcist, The", "PSYCHO"):
            await app.press("/")
            await app.enter(title)
            assert "Press 1 (poor) to 5" in app.text
            await app.press("5")
        assert "Your ratings: 5" in app.text
        assert all(title in "".join(app.lines[11:21]) for title in ("Aliens", "Jaws"))
        assert "←→ Lists" in app.lines[-1]
        await app.press("right", "right")
        assert "enter Why" in app.lines[-1] and "g On map" in app.lines[-1]
        await app.press("enter")
        assert "contribution" in app.text and "Shining, The" in app.text
        await app.press("escape", "g")
        assert "seen by you" in app.text and "Nearest" in app.text and "◉" in app.text
        assert "\n".join(app.lines[2:-5]).count("✓") >= 3
    async with open_app() as app:
        await app.press("m", "l", "x")
        assert "Your ratings: 4" in app.text


async def test_importing_a_history(open_app, tmp_path):
    (tmp_path / "mine.csv").write_text(
        "Date,Name,Year,Letterboxd URI,Rating\n2020-01-01,The Matrix,1999,u,5\n2020-01-01,Tenet,2020,u,3\n"
    )
    async with open_app() as app:
        await app.press("m", "i")
        await app.enter(str(tmp_path / "mine.csv"))
        assert "Matched 1 of 2" in app.text and "Tenet (2020)" in app.text
        await app.press("escape")
        assert "5★ Matrix, The" in app.text


async def test_walking_on_the_map(open_app):
    async with open_app(size=(120, 40)) as app:
        await app.press("4", "/")
        await app.enter("matrix reloaded")
        assert "Matrix Reloaded, The (2003)" in app.text and re.search("[1-3] Matrix Revolutions", app.text)

        def cursor():
            return next((line.index("◉"), y) for y, line in enumerate(app.lines) if "◉" in line)

        x, y = cursor()
        await app.press("right")
        assert cursor()[0] > x
        await app.press("down", "down")
        assert cursor()[1] > y
        await app.press("+", "+")
        assert "×4" in app.text and abs(cursor()[1] - 18) <= 2
        await app.press("escape", "g", "g")
        assert "▲" in "".join(app.lines[2:-5]) and "●" not in "".join(app.lines[2:-5])
        await app.press("c", "c", "x", "n", "n", "n")
        assert (
            re.search(r"● 19\d\d\+", app.text)
            and "→ PC3" in app.text
            and f"Map of {app.workbench.data.split.train.shape[1]:,}" in app.text
        )
        marker = app.lines[20].index("▲")
        await app.pilot.click(offset=(marker, 20))
        await app.settle()
        assert cursor()[1] == 20  # the side panel has opened, so its column has moved
        await app.press("e")
        assert "low end" in app.text


@pytest.mark.parametrize("size", [(80, 24), (200, 60)])
async def test_titles_stay_text_and_columns_stay_straight(open_app, shop, size):
    async with open_app(shop, size) as app:
        for pane in "143":
            await app.press(pane)
            assert "\x1b" not in app.text
            assert {cell_len(line) for line in app.lines} == {size[0]}
        await app.press("+", "+", "+", "+")
        shown = app.text
        await app.press("right", "pagedown", "pagedown")
        assert all(title in shown + app.text for title in ("[bold]x[/]", "[REC]", "千と千尋", "[red]Horror"))
        assert len({cell_len(line[: re.search(r" 19\d\d ", line).start()]) for line in app.lines[2:12]}) == 1


async def test_copy_and_write(open_app, shop, tmp_path):
    async with open_app(shop) as app:
        await app.press("3", "y")
        expected = app.workbench.state.run.recommend([1])["item"].tolist()
        assert [int(line.split("\t")[2]) for line in app.app.clipboard.splitlines()[1:]] == expected
        (path := tmp_path / "list.csv").write_text("precious")
        for answer, kept in (("n", True), ("y", False)):
            await app.press("w", "ctrl+u")
            await app.enter(str(path))
            await app.press(answer)
            assert (path.read_text() == "precious") == kept
        assert pd.read_csv(path)["item"].tolist() == expected


async def test_counts_show_no_stars(open_app, frame, tmp_path):
    frame[["user", "item"]].to_csv(tmp_path / "log.csv", index=False)
    async with open_app(tmp_path / "log.csv") as app:
        assert "NDCG@10" in app.text and "training loss" in app.text
        await app.press("enter")
        assert "BPR" in app.text and "Funk" not in app.text
        await app.press("escape", "m", "enter")
        assert "Your ratings: 1" in app.text
        for pane in "1356":
            await app.press(pane)
            assert "★" not in app.text and "RMSE" not in app.text


async def test_prices(open_app, tmp_path):
    returns = np.random.default_rng(0).normal(0, 0.01, (300, 9))
    returns[100, 3] = -0.4
    days = pd.date_range("2020-01-01", periods=300, name="date")
    pd.DataFrame(np.cumprod(1 + returns[:, 1:] + 3 * returns[:, :1], axis=0), days, list("ABCDEFGH")).to_csv(
        tmp_path / "p.csv"
    )
    async with open_app(tmp_path / "p.csv") as app:
        await app.press("1")
        assert all(part in app.text for part in ("Share of variance", "correlation 1.0", "Error by rank"))
        await app.press("a")
        assert "expected" in app.text
        await app.press("escape", "4")
        assert "Map of 8 items" in app.text


async def test_a_small_terminal_says_so_and_recovers(open_app, shop):
    async with open_app(shop, (160, 48)) as app:
        await app.press("?")
        await app.pilot.resize_terminal(60, 15)
        await app.until("too small: 60x15")
        await app.pilot.resize_terminal(80, 24)
        await app.press("escape")
        assert "too small" not in app.text and "held-out RMSE" in app.text


async def test_two_apps_keep_each_others_ratings(open_app, shop):
    from factorscope.store.profile import Profile

    Profile(str(shop)).update({118: 1, 119: 1})
    async with open_app(shop) as app:
        Profile(str(shop)).update({118: None, 119: 2})
        await app.press("m", "enter", "5")
    assert sorted(Profile(str(shop)).read().values()) == [2, 5]


def test_the_bar_moves_on_a_wait_of_unknown_length(monkeypatch):
    from factorscope_tui.widgets import bars

    gauges = set()
    for tick in range(12):
        monkeypatch.setattr(bars, "monotonic", lambda tick=tick: (tick + 0.5) * bars.LONG_WAIT)
        gauges.add("".join(words for words, _ in bars._progress("Working", None, "", 80)).split()[0])
    assert len(gauges) == 7
    assert {(len(gauge), gauge.count("━")) for gauge in gauges} == {(16, 4)}
