"""Thousands of keys, with resizes, while the app loads and trains."""

import asyncio
import random

import pytest
from textual import events
from textual.geometry import Size

KEYS = [
    *"123456701234567!mtKc.pusrefgdixvnaobywHJKLhjkl+-<>[]/?T:S,",
    *["enter", "escape", "escape", "space", "tab", "up", "down", "left", "right"] * 3,
    *["home", "end", "pageup", "pagedown", "backspace", "shift+tab", "é"],
]
SIZES = [(80, 24), (200, 60), (120, 35), (160, 48), (81, 25), (40, 10), (3, 2)]


@pytest.mark.parametrize("seed", [0, 1])
async def test_no_crash(open_app, shop, seed, tmp_path, monkeypatch):
    from textual.keys import _character_to_key

    monkeypatch.chdir(tmp_path)  # w writes here
    monkeypatch.setattr("factorscope_tui.app.Factorscope.exit", lambda *_: None)  # the palette has Quit
    rng, seen = random.Random(seed), set()
    async with open_app(shop, pace=40, settled=False) as app:
        for _ in range(1_500):
            if rng.random() < 0.015:
                size = app.app._driver._size = Size(*rng.choice(SIZES))
                app.app.post_message(events.Resize(size, size))
            key = rng.choice(KEYS)
            event = events.Key(
                _character_to_key(key) if len(key) == 1 else key,
                key if len(key) == 1 else " " if key == "space" else None,
            )
            event.set_sender(app.app)
            app.app._driver.send_message(event)
            await asyncio.sleep(rng.choice([0, 0.002, 0.02]))
            await app.until(lambda: app.app._message_queue.empty())
            seen |= {app.app.in_view, type(app.app.screen).__name__}
        app.workbench.cancel()
        await app.pilot.pause()
        assert app.app.is_running and app.app._exception is None
    assert seen >= {"data", "train", "users", "map", "compare", "me", "factors", "TableDialog", "Form", "Open"}
