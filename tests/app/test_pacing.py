"""When frames are drawn."""

import asyncio
from itertools import count

from textual.app import App

from factorscope_tui.frame.pacing import Pacer


async def test_a_frame_that_is_overdue_is_still_drawn(monkeypatch):
    drawn = asyncio.Event()
    async with App().run_test() as pilot:
        with monkeypatch.context() as late:
            late.setattr("textual._time.get_time", count().__next__)  # as if other threads took each turn
            Pacer(pilot.app, drawn.set).soon()
            await asyncio.wait_for(drawn.wait(), 10)
    assert drawn.is_set()
