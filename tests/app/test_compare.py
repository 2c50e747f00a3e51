"""The Compare pane, the runs compared in depth, sweeps and grids."""

import re
import threading
from dataclasses import dataclass

import pytest
from click.testing import CliRunner

import factorscope as fs
from factorscope.experiments.standings import Standings
from factorscope.experiments.sweeping import Grid
from factorscope_tui.cli import commands


def keep(split, *models, **how):
    return [fs.Runs().keep(fs.Run.of(fs.Training(model, split, **how).run())) for model in models]


@pytest.fixture
def split(shop):
    return fs.Split.of(fs.load(shop))


async def test_runs_are_named_by_their_settings_and_never_saved_twice(open_app, shop, split):
    keep(split, fs.ALS(factors=4, epochs=3, reg=0.1, bias_reg=5), fs.ALS(factors=4, epochs=3, reg=0.2, bias_reg=5))
    async with open_app(shop) as app:
        before = len(list(fs.Runs()))
        await app.pilot.press("t", "t")
        await app.settle()
        await app.press("t")
        assert "The same as Funk SVD, so no new run" in app.text and len(list(fs.Runs())) == before
        await app.press("5")
        assert re.search(r"ALS reg=0\.1  ", app.text) and re.search(r"ALS reg=0\.2  ", app.text)
        assert not any(run.id in "".join(app.lines[:15]) for run in fs.Runs())
        assert "NDCG@10: how near the top" in app.text and "RMSE↓" in app.text
        await app.press("left")
        assert "RMSE: the typical error of a predicted rating; lower is better" in app.text


async def test_train_all_name_delete_and_ask_the_cli(open_app, shop, monkeypatch):
    @dataclass(kw_only=True, eq=False, repr=False)
    class Mine(fs.Bias):
        """A model of one's own."""

    for name in set(fs.MODELS) - {"funk", "ials", "svd", "mean", "popular"}:
        monkeypatch.delitem(fs.MODELS, name)
    monkeypatch.setitem(fs.MODELS, "mine", Mine)
    async with open_app(shop) as app:
        await app.press("5", "a")
        runs = list(fs.Runs())
        assert {run.model_id for run in runs} == set(fs.MODELS) and "Mine" in app.text
        rating = min(runs, key=lambda run: run.metrics.get("rmse", 9))
        ranking = max(runs, key=lambda run: run.metrics.get("ndcg@10", 0))
        assert f"ratings: {rating.model.title}   Best for ranking: {ranking.model.title}" in app.text
        command = re.search(r"factorscope (recommend \S+ --user) ID", app.text)[1]
        assert ranking.id in command
        await app.press("left", "home", "r")
        await app.enter("stars")
        assert fs.Runs()["stars"].id == rating.id and "ratings: stars" in app.text
        await app.press("x", "n")
        assert len(list(fs.Runs())) == len(runs)
        await app.press("x", "y")
        assert rating.id not in [run.id for run in fs.Runs()]
    assert len(CliRunner().invoke(commands, [*command.split(), "1"]).stdout.splitlines()) == 11


@pytest.mark.parametrize("ascii_only", [False, True])
async def test_six_marked_runs_in_depth(open_app, shop, split, ascii_only):
    keep(split, fs.FunkSVD(seed=1), fs.ImplicitALS(factors=4, epochs=4), fs.Random())
    async with open_app(shop, ascii_only=ascii_only) as app:
        await app.press("5")
        await app.pilot.press(*["space", "down"] * 6)
        await app.press("space")
        assert "Six runs are marked" in app.text
        marked = app.workbench.state.marked
        await app.press("v")
        for standing in Standings(marked).by_metric()["ndcg@10"]:
            verdict = "ties with best" if standing.ties else "worse" if standing.behind else "  best| best"
            assert re.search(rf"{'ABCDEF'[marked.index(standing.run)]} .* {standing.value:.4f} .*({verdict})", app.text)
        assert "ties with best" in app.text and "worse" in app.text and "95% interval" in app.text
        await app.press("tab")
        assert "held-out NDCG@10" in app.text and "epoch" in app.text
        await app.press("m")
        assert "held-out RMSE (lower is better)" in app.text
        await app.press("3")
        assert "Coverage (higher is better)" in app.text
        await app.press("x")
        assert "Seconds to fit" in app.text
        await app.press("4", "/")
        await app.enter("77")
        assert "User 77" in app.text and app.lines[13].lstrip("│| ").startswith("10 ")
        await app.press("down", "y")
        copied = [line.split("\t") for line in app.app.clipboard.splitlines()]
        items = [int(row[copied[0].index("item")]) for row in copied[1:]]
        assert items == [item for run in marked for item in run.as_evaluated(77)["item"]]
        assert "At rank 2" in app.text
        await app.press("d", "right")
        second = Standings(marked).disagreement().iloc[1]
        assert f"User {second['user']:.0f}, most disagreed on, 2 of" in app.text


async def test_a_wide_terminal_shows_every_page_at_once(open_app, shop):
    async with open_app(shop, (160, 48)) as app:
        await app.press("5")
        assert "→ Coverage" in app.text
        await app.press("v")
        assert all(part in app.text for part in ("95% interval", "→ epoch", "→ Coverage", "User 1"))


async def test_a_grid_fills_as_it_runs_and_its_best_can_be_kept(open_app, shop, split, monkeypatch):
    steps, go_on = Grid.steps, threading.Event()

    def held_after_one_cell(grid):
        for share in steps(grid):
            yield share
            assert not grid.cells or go_on.wait(180)

    monkeypatch.setattr(Grid, "steps", held_after_one_cell)
    async with open_app(shop) as app:
        used = app.workbench.state.trace.settings
        await app.press("g", "down", *"0,.1,9", "down", "ctrl+u", *"reg", "enter")
        assert "two different settings" in app.text
        await app.press("ctrl+u", *"lr", "down", *"0.01 5")
        await app.pilot.press("enter")
        await app.until("Best so far: reg=0 lr=0.01")
        assert "".join(app.lines[:-1]).count(" ? ") == 5
        go_on.set()
        await app.settle()
        grid = Grid(split, "funk", {"reg": [0, 0.1, 9], "lr": [0.01, 5]}, used)
        list(grid.steps())
        assert (
            f"Best: reg={grid.best[0]:g} lr=0.01" in app.text and "failed" in app.text and " ? " not in app.text[:-200]
        )
        assert f"★{grid.cells[grid.best]:.4f}" in app.text
        await app.press("K")
        assert app.workbench.state.run.settings == grid.settings(grid.best)


async def test_a_sweep_states_its_best_value(open_app, shop, split):
    async with open_app(shop) as app:
        swept = fs.sweep(split, "funk", "reg", fixed=app.workbench.state.trace.settings)
        await app.press("j", "j", "j", "j", "s")
        assert f"best: reg={swept['reg'][swept['validation'].idxmin()]:g}, RMSE" in app.text


@pytest.mark.parametrize(
    ("rule", "how", "shown"),
    [
        ({"by": "time"}, {}, ["held out by time, from", "Trending"]),
        ({"by": "last"}, {"k": 5, "liked": 3}, ["each user's last event", "NDCG@5"]),
        ({"by": "new-users"}, {}, ["as new users"]),
        ({"test": 0}, {}, ["Nothing is held out", "no metrics"]),
    ],
)
async def test_any_stored_run_opens(open_app, shop, rule, how, shown):
    split = fs.Split.of(fs.load(shop), **rule)
    (run,) = keep(split, fs.ImplicitALS(factors=4, epochs=2, alpha=1.0, reg=10), **how)
    async with open_app(shop) as app:
        await app.press("5", "e")
        await app.enter(run.id)
        assert all(part in app.text for part in shown) and "In view: Implicit ALS" in app.text
        assert app.workbench.data.split.key == split.key
        await app.press("v", "4", "d", "escape", "1", "4", "6", "7", "a", "2", "3")
        assert f" {run.recommend([split.train.users.values[0]])['score'][0]:.3f}" in app.text
        assert not app.workbench.failures


async def test_buy_again_and_trending_stand_beside_popular(open_app, frame, tmp_path):
    frame.drop(columns="rating").assign(item=frame["item"] % 30).to_csv(path := tmp_path / "log.csv", index=False)
    async with open_app(path, repeats=True) as app:
        await app.press("5")
        assert all(fs.MODELS[name].title in app.text for name in ("popular", "trending", "again"))


async def test_a_click_on_a_tab(open_app, shop):
    async with open_app(shop) as app:
        await app.pilot.click(offset=(app.lines[0].index("Compare"), 0))
        await app.settle()
        assert "Runs on shop" in app.text


async def test_imported_lists_are_compared_like_any_run(open_app, shop, split):
    from factorscope.experiments.importing import import_lists

    (like,) = keep(split, fs.Popular())
    fs.Runs().keep(import_lists(like.model.recommend(n=10), like), "theirs")
    async with open_app(shop) as app:
        await app.press("5", "v")
        assert re.search(rf"theirs +{like.metrics['ndcg@10']:.4f}", app.text)
        await app.press("escape")
        await app.press(*["down"] * (next(y for y, line in enumerate(app.lines) if " theirs " in line) - 3), "enter")
        await app.press("2", "4", "6", "7", "t", "3")
        assert "In view: theirs" in app.text and "for user 1" in app.text
