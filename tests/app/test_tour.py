"""The tour, on each kind of data."""

import re

import numpy as np
import pandas as pd
import pytest

import factorscope as fs


def caption(app):
    start = next(row for row, line in enumerate(app.lines) if "Tour, " in line)
    assert len(app.lines) - start == 7, "a caption has four lines"
    return " ".join(line.strip() for line in app.lines[start:-2])


async def test_the_whole_lesson_on_the_demo(open_app):
    lesson = [
        ("98.4% are holes", "sparsity"),
        ("p·q", "R, filled in"),
        ("gradient descent", "validation RMSE"),
        ("That is overfitting", "overfits from epoch"),
        ("Alternating least squares", "·· Funk SVD"),
        ("axis", "High end of f1"),
        ("helped most by", "Seen: 20"),
        ("Each mark is an item", "Map of 400"),
        ("Implicit ALS 0.2", "Best for ranking"),
        ("leads", "Split by time"),
        ("fold-in", "Rate a few"),
    ]
    async with open_app() as app:
        assert "! Tour" in app.lines[-1]
        await app.press("!")
        for number, (said, shown) in enumerate(lesson, 1):
            assert f"{number} of 11" in caption(app) and said in caption(app) and shown in app.text
            await app.press("n")
        assert "Tour" not in app.text and "held-out RMSE" in app.text
    assert len(list(fs.Runs())) == 4
    async with open_app() as app:
        assert "Tour" not in app.lines[-1]


@pytest.mark.parametrize("kind", ["counts", "prices"])
async def test_it_runs_on_other_data(open_app, frame, tmp_path, kind):
    path = tmp_path / "own.csv"
    if kind == "counts":
        frame[["user", "item"]].to_csv(path, index=False)
    else:
        prices = np.cumprod(1 + np.random.default_rng(0).normal(0, 0.01, (300, 8)), axis=0)
        pd.DataFrame(prices, pd.date_range("2020-01-01", periods=300, name="date"), list("ABCDEFGH")).to_csv(path)
    async with open_app(path, ascii_only=True) as app:
        await app.press("!")
        stops = int(re.search(r"1 of (\d+)", caption(app))[1])
        for number in range(1, stops + 1):
            assert f"{number} of {stops}" in caption(app) and "Working" not in app.text
            await app.press("n")
        assert stops >= 5 and "Tour" not in app.text and not app.workbench.failures


async def test_it_starts_afresh_goes_back_and_restores_what_was_there(open_app, shop):
    async with open_app(shop) as app:
        await app.press("j", "j", "j", "j", "h")
        before = app.lines[:-1]
        app.workbench.pace = 2  # so that each n comes before its stop has finished
        await app.pilot.press("!", "n", "n")
        await app.until("Funk SVD: epoch")
        app.workbench.pace = 0
        await app.press("n")
        assert "4 of 11" in caption(app) and re.search(r"reg +0 ", app.text) and "·· reg=0.1:" in app.text
        assert len(app.workbench.state.trace.curve) == 60
        await app.press("b")
        assert "3 of 11" in caption(app) and re.search(r"reg +0\.1 ", app.text) and "·· " not in app.text
        await app.press("escape")
        assert [line for line in app.lines[:-1] if "pace" not in line] == [one for one in before if "pace" not in one]
