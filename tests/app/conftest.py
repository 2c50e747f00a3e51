import asyncio
import time
from contextlib import asynccontextmanager

import pytest

from factorscope_tui import text
from factorscope_tui.app import Factorscope
from factorscope_tui.source import Source


class Driver:
    """The app, by its keys and its screen alone."""

    def __init__(self, pilot):
        self.pilot, self.app, self.workbench = pilot, pilot.app, pilot.app.workbench

    @property
    def lines(self):
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    @property
    def text(self):
        return "\n".join(self.lines)

    @property
    def busy(self):
        workbench = self.workbench
        working = any(queue.jobs for queue in workbench.queues) or workbench.questions.busy or workbench.pending_writes
        return working or self.app.frames.pending

    async def until(self, wanted, patience=120):
        end = time.monotonic() + patience
        while not (wanted() if callable(wanted) else wanted in self.text):
            assert time.monotonic() < end, f"no {wanted!r} in:\n{self.text}"
            assert self.app._exception is None
            await asyncio.sleep(0.02)

    async def settle(self):
        for _ in range(2):
            await self.pilot.pause()
            await self.until(lambda: not self.busy)
        await self.pilot.pause()

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)
            await self.settle()

    async def enter(self, typed):
        await self.pilot.press(*typed)
        await self.press("enter")


@pytest.fixture
def open_app(monkeypatch):
    monkeypatch.setenv("COLORTERM", "truecolor")
    monkeypatch.delenv("NO_COLOR", raising=False)

    @asynccontextmanager
    async def opened(source="demo", size=(80, 24), pace=0, settled=True, ascii_only=False, **options):
        app = Factorscope(Source(str(source), **options), ascii_only)
        app.workbench.pace = pace
        async with app.run_test(size=size) as pilot:
            driver = Driver(pilot)
            await driver.until(lambda: app.workbench.tried)
            if settled:
                await driver.settle()
            yield driver
            app.workbench.cancel()
            await driver.until(lambda: not any(queue.jobs for queue in app.workbench.queues))
        for failure in app.workbench.failures:
            if not isinstance(failure, ValueError) or not type(failure).__module__.startswith("factorscope"):
                raise failure

    yield opened
    text.ascii_only = False


@pytest.fixture
def shop(frame, tmp_path):
    """A small folder of ratings, with titles that try to be something other than text."""
    import pandas as pd

    odd = ["[bold]x[/]", "[REC]", "a\x1b[2Jb", "千と千尋の神隠し" * 4, "Ame\u0301lie", "=1+1"]
    titles = [f"{odd[n % 6]} {n} (19{n % 90 + 10})" for n in range(120)]
    (folder := tmp_path / "shop").mkdir()
    frame.to_csv(folder / "ratings.csv", index=False)
    genres = ["Drama|War", "Comedy", "[red]Horror"] * 40
    pd.DataFrame({"item": range(1, 121), "title": titles, "genres": genres}).to_csv(folder / "items.csv", index=False)
    return folder


@pytest.fixture
def grocer(frame, tmp_path):
    """Sales and a table of products. The products from 121 up have never been sold."""
    import pandas as pd

    (folder := tmp_path / "grocer").mkdir()
    sales = frame.rename(columns={"user": "customer", "item": "product_id", "rating": "quantity"})
    sales.assign(quantity=frame.index % 3 + 1, store=7).to_csv(folder / "sales.csv", index=False)
    products = {
        "product_id": range(1, 133),
        "name": [f"Product {n}" for n in range(1, 133)],
        "department": ["Dairy", "Bakery", "Produce"] * 44,
        "brand": ["Acme", "Own", "Own", None] * 33,
    }
    pd.DataFrame(products).to_csv(folder / "products.csv", index=False)
    return folder
