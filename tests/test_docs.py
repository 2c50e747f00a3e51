"""The manual's examples run, and its tables follow the code."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import factorscope as fs
from factorscope_tui import keys

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NEED_DATA = ("grocer", "paper")  # tests/cli/test_pages.py runs these


def examples(page, language):
    return "\n".join(re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S))


@pytest.mark.parametrize(
    ("page", "language"),
    [
        pytest.param(page, language, id=f"{page.stem}-{language}")
        for page in PAGES
        for language in ("python", "sh")
        if examples(page, language) and page.stem not in NEED_DATA
    ],
)
def test_the_examples_run(page, language, tmp_path):
    run_examples(page, language, tmp_path)


def run_examples(page, language, folder):
    command = [sys.executable, "-c"] if language == "python" else ["sh", "-ec"]
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run([*command, examples(page, language)], cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def settings_page(text):
    table = "| Model | Setting | Default | Searched | Meaning |\n|---|---|---|---|---|\n"
    for name, kind in fs.MODELS.items():
        for place, one in enumerate(kind.declared().values()):
            searched = "{:g} to {:g}".format(*one.search) if one.search else one.allowed * one.search_choices
            cells = f"`{name}`" * (not place), f"`{one.name}`", one.describe()["default"], searched, one.help
            table += f"| {' | '.join(cells)} |\n"
    return text[: text.index("## Settings\n")] + "## Settings\n\n" + table


@pytest.mark.parametrize(("name", "make"), [("keys.md", lambda _: keys.markdown()), ("models.md", settings_page)])
def test_pages_that_are_made_from_the_code(name, make):
    page = ROOT / "docs" / name
    if os.environ.get("UPDATE_SNAPSHOTS"):
        page.write_text(make(page.read_text()))
    assert page.read_text() == make(page.read_text())
