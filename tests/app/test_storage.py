"""What the app reads from and writes to the user's folder."""

import json
import os
import subprocess
import sys

import pytest

import factorscope as fs
from factorscope.store import atomic
from factorscope_data import folders
from factorscope_tui.source import Source
from factorscope_tui.workbench import preferences


def store(content):
    (folder := folders.home() / "app").mkdir(parents=True, exist_ok=True)
    (folder / "preferences.json").write_text(content)


def test_released_preferences_open_and_survive_an_update():
    store(json.dumps({"theme": "light", "source": ["/a.csv", None, "counts", "u,i"]}))
    preferences.update(tour_seen=True)
    assert preferences.load() == preferences.Preferences("light", Source("/a.csv", None, "counts", "u,i"), True)


@pytest.mark.parametrize("source", [7, "abc", [1, 2], [None], {"path": 3}])
def test_a_wrong_type_loses_only_that_preference(source):
    store(json.dumps({"theme": "light", "source": source}))
    assert preferences.load() == preferences.Preferences("light")


@pytest.mark.parametrize("content", ["", "[1]", "null", '{"theme": ["light"]}'])
def test_unreadable_preferences_are_the_defaults(content):
    store(content)
    assert preferences.load() == preferences.Preferences()


async def test_keys_work_while_a_rename_and_a_delete_wait_for_the_lock(open_app, shop):
    async with open_app(shop) as app:
        first, second = app.workbench.state.runs[:2]
        with atomic.locked(fs.Runs().folder):
            app.workbench.rename(first, "mine")
            app.workbench.delete(second)
            await app.pilot.press("1")
            await app.until("sparsity")
            assert first.name is None and second.path.exists()
        await app.settle()
        assert fs.Runs()["mine"].id == first.id and not second.path.exists()


@pytest.mark.parametrize("utf8_mode", ["0", "1"])  # 1 is the default
@pytest.mark.parametrize(
    ("locale", "expected"),
    [({"LANG": "C.UTF-8"}, True), ({"LC_CTYPE": "C.UTF-8"}, True), ({"LC_ALL": "C"}, False), ({}, False)],
)
def test_the_locale_decides_on_ascii_whatever_pythons_utf8_mode(utf8_mode, locale, expected):
    env = {name: value for name, value in os.environ.items() if not name.startswith(("LC_", "LANG"))} | locale
    script = "from factorscope_tui import text; print(text.speaks_utf8())"
    printed = subprocess.check_output([sys.executable, "-X", f"utf8={utf8_mode}", "-c", script], env=env, text=True)
    assert printed.strip() == str(expected)
