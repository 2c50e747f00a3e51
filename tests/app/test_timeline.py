"""Stepping through a user's history in the Users pane."""

import numpy as np
import pandas as pd
import pytest

import factorscope as fs
from factorscope.explore.replay import Replay


@pytest.mark.parametrize(("by", "leak"), [("time", "none"), ("last", "others' future"), ("random", "user's future")])
def test_a_step_says_what_training_held_of_its_event(frame, by, leak):
    split = fs.Split.of(fs.load(frame), by=by)
    replay, model = Replay.of(split, 1), fs.Popular().fit(split.train)
    assert replay.step(model, replay.start).leak == leak
    assert replay.step(model, int(np.argmin(replay.held_out))).leak == "event"


def test_a_list_goes_by_no_event_of_its_own_moment_or_later(frame):
    years = frame.assign(time=frame["time"] // 10**8 * 10**8)
    split = fs.Split.of(fs.load(years), by="time")
    replay, model = Replay.of(split, 1), fs.ImplicitALS(factors=4, reg=1, alpha=2, epochs=3).fit(split.train)
    own, event = years[years["user"] == 1], replay.moved(0, 2) + 1
    moment = sorted(set(own["time"]))[2]
    step = replay.step(model, event)
    expected = model.recommend([1], history=fs.load(own[own["time"] < moment], kind="ratings"))
    assert step.top["item"].tolist() == expected["item"].tolist()
    assert (step.earlier, step.taken) == ((own["time"] < moment).sum(), (own["time"] == moment).sum())
    assert replay.step(model, 0).top["item"].tolist() == model.recommend_for({})["item"].tolist()


async def test_stepping_through_a_history(open_app, shop):
    async with open_app(shop, by="time") as app:
        split, run = app.workbench.data.split, app.workbench.state.run
        trained, held_out = split.train.timeline(1), split.test.timeline(1)
        await app.press("3", "t")
        assert f"from {len(trained)} earlier events" in app.text and "a fair test" in app.text
        assert f"{held_out['time'][0]:%Y-%m-%d} held out" in app.text
        await app.press(",", "left", "y")
        assert f"from {len(trained) - 1} earlier events" in app.text and "trained on this event" in app.text
        history = fs.load(trained[:-1].assign(user=1), kind="ratings")
        expected = run.model.recommend([1], 100, history=history).set_index("item")["rank"]
        assert [int(line.split("\t")[2]) for line in app.app.clipboard.splitlines()[1:]] == list(expected.index[:10])
        assert f"at rank {expected[trained['item'].iloc[-1]]}" in app.text
        await app.press("enter")
        assert f"score {run.model.explain(1, expected.index[0], history=history).score:.3f}" in app.text
        await app.press("escape", "right", "home")
        assert "by popularity" in app.text and "event 1 of" in app.text
        await app.press("t")
        assert "by Implicit ALS" in app.text and "Next:" not in app.text


async def test_a_history_with_no_order_says_so(open_app, frame, tmp_path):
    pd.DataFrame(frame[["user", "item"]]).to_csv(tmp_path / "log.csv", index=False)
    async with open_app(tmp_path / "log.csv") as app:
        await app.press("3", "t", ".")
        assert "no times" in app.text
