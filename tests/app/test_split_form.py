"""The form for the split, the repeats and the filters."""

import shlex

import pytest
from click.testing import CliRunner

import factorscope as fs
from factorscope.explore.timeline import SplitSummary
from factorscope_tui.cli.opening import open_app as open_command
from factorscope_tui.cli.train import train as train_command
from factorscope_tui.source import FILTERS, READING, SPLIT


def test_the_app_takes_every_option_of_train_that_shapes_the_data():
    names = [{param.name for param in command.params} for command in (open_command, train_command)]
    assert {*READING, *FILTERS, *SPLIT} <= names[0] & names[1]


@pytest.mark.parametrize("by", ["random", "time", "last", "new-users"])
def test_the_summary_counts_the_events_and_the_users_that_evaluation_does(frame, by):
    split = fs.Split.of(fs.load(frame), by=by)
    summary = SplitSummary.of(split)
    assert [sum(side) for side in summary.timeline.counts(70)] == [len(split.train.events), len(split.test.events)]
    assert summary.evaluated == fs.evaluate(fs.Popular().fit(split.train), split.test)["users_judged"]


async def test_a_cut_is_previewed_then_applied_and_its_command_opens_the_same(open_app, shop, monkeypatch):
    ratings = fs.load(shop)
    date = str(ratings.to_frame()["time"].quantile(0.99))[:10]
    split = fs.Split.of(ratings.filter(min_item=25), at=date)
    async with open_app(shop) as app:
        assert "random split" in app.lines[0]
        await app.press("S", "down", "down")
        await app.enter("soon")
        assert "'soon' is not one" in app.text
        await app.pilot.press("ctrl+u", *date, *["down"] * 7, *"25")
        await app.settle()
        assert "[time]" in app.text and f"cut at {date} ▼" in app.text
        assert f"{len(split.holdout.evaluation_users())} of 150 users would be evaluated" in app.text
        assert "small differences are noise" in app.text
        await app.press("ctrl+y", "enter")
        assert app.workbench.data.split.key == split.key
        assert "time split" in app.lines[0] and f"by time, from {date}" in app.text
        copied, source = app.app.clipboard, app.workbench.data.source
    launched = []
    monkeypatch.setattr("factorscope_tui.cli.opening._require_terminal", lambda: None)
    monkeypatch.setattr("factorscope_tui.launch.launch", lambda source, _: launched.append(source))
    CliRunner().invoke(open_command, shlex.split(copied)[1:])
    assert launched == [source]


async def test_repeats_and_a_bad_number_on_data_with_no_times(open_app, frame, tmp_path):
    frame[["user", "item"]].to_csv(tmp_path / "log.csv", index=False)
    async with open_app(tmp_path / "log.csv") as app:
        await app.press("S", "right")
        assert "needs a time column" in app.text
        await app.press("left", "down")
        await app.enter("nan")
        assert "test takes a share" in app.text
        await app.press("ctrl+u", "down", "down", "right")
        assert "no timeline" in app.text and "[yes]" in app.text
        await app.press("enter")
        assert app.workbench.data.split.train.repeats
