"""`Source`, which the commands and the app share."""

import json
import shlex

import pytest

import factorscope as fs
from factorscope_tui.cli import commands, opening
from factorscope_tui.source import FILTERS, READING, SPLIT, Source

EVERYTHING = Source(
    "a b.csv", "items.csv", "counts", "u,i", ("c.csv",), users="users.csv", missing="-1", events="view=1,buy=5",
    repeats=True, since="2017-01-01", until="2018-01-01", where="store == 'north'", sample=100.0, min_user=5,
    min_item=4, by="time", test=0.125, at="2017-12-01", test_file="test.csv", validate="last", seed=7,
    history="history.csv", item_features="name=title", user_features="age=number",
)  # fmt: skip


def test_every_field_is_an_option():
    assert set(EVERYTHING.to_json()) == set(Source.__struct_fields__)
    assert set(Source.__struct_fields__) == {"path", "more_paths", *READING, *FILTERS, *SPLIT}


@pytest.mark.parametrize("source", [Source(), EVERYTHING])
def test_json_and_the_command_line_give_the_same_source_back(source, monkeypatch):
    assert Source.from_json(json.loads(json.dumps(source.to_json()))) == source
    opened = []
    monkeypatch.setattr(opening, "_require_terminal", lambda: None)
    monkeypatch.setattr(opening, "launch", lambda source, _ascii: opened.append(source))
    commands(shlex.split(source.command_line())[1:], standalone_mode=False)
    assert opened == [source]


def test_it_loads_and_splits_as_the_library_does(demo):
    source = Source(min_user=30, since="2000-01-01", by="last", test=2, validate="random")
    split = source.split(source.load())
    assert split.key == fs.Split.of(demo.filter(min_user=30, since="2000-01-01"), 2, "last").key
    assert split.validation.by == "random"
