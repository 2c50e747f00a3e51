"""`Source`: the data to read, how to read and filter it, and how to split it. The commands and the app share it."""

import shlex
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import msgspec

import factorscope as fs
lazy from factorscope import Ratings, Split

READING = ("items", "users", "item_features", "user_features", "kind", "columns", "missing", "events", "repeats")
FILTERS = ("since", "until", "where", "sample", "min_user", "min_item")
SPLIT = ("by", "test", "at", "test_file", "history", "validate", "seed")
_FILES = ("path", "items", "users", "test_file", "history")


class Source(msgspec.Struct, frozen=True, omit_defaults=True):
    """Each field but the paths is the command-line option of that name, as it was typed. None is unset."""

    path: str = "demo"
    items: str | None = None
    kind: str | None = None
    columns: str | None = None
    more_paths: tuple[str, ...] = ()  # further files of the same log
    users: str | None = None
    item_features: str | None = None
    user_features: str | None = None
    missing: str | None = None
    events: str | None = None
    repeats: bool = False

    since: str | None = None
    until: str | None = None
    where: str | None = None
    sample: float | None = None
    min_user: int | None = None
    min_item: int | None = None

    by: str | None = None
    test: float | None = None
    at: str | None = None
    test_file: str | None = None
    history: str | None = None
    validate: str | None = None
    seed: int = 42

    def replace(self, **changes: Any) -> Self:
        return msgspec.structs.replace(self, **changes)

    def given(self, *names: str) -> dict[str, Any]:
        """Those of the named fields that are set."""
        unset = Source()
        return {name: getattr(self, name) for name in names if getattr(self, name) != getattr(unset, name)}

    def read(self, progress: Callable[[str, float], object] | None = None) -> Ratings:
        """Every event of the source, before the filters."""
        paths = [self.path, *self.more_paths] if self.more_paths else self.path
        return fs.load(paths, **self.given(*READING), progress=progress)

    def filter(self, ratings: Ratings) -> Ratings:
        return ratings.filter(**self.given(*FILTERS), seed=self.seed)

    def load(self, progress: Callable[[str, float], object] | None = None) -> Ratings:
        """The events that pass the filters."""
        return self.filter(self.read(progress))

    def split(self, ratings: Ratings, progress: Callable[[str, float], object] | None = None) -> Split:
        """The training and test sets of `ratings`, which `load` gave. A test file is read alike, and not filtered."""
        rule: dict[str, Any] = self.given("by", "test", "at")
        if self.test_file is None:
            if self.history:
                raise fs.SettingError("--history has the events that come before a test file. Give --test-file too.")
            split = fs.Split.of(ratings, seed=self.seed, **rule)
        elif rule:
            raise fs.SettingError(f"--test-file gives the held-out rows already. Leave out --{next(iter(rule))}.")
        else:
            tables = {"items": self.item_features and self.items, "users": self.user_features and self.users}
            alike = self.replace(more_paths=(), kind=ratings.kind, **tables)
            history = alike.replace(path=self.history).read(progress) if self.history else None
            test = alike.replace(path=self.test_file).read(progress)
            split = fs.Split(ratings, test, seed=self.seed, history=history)
        validate: Any = self.validate
        return replace(split, train=split.train.validated_by(validate)) if validate else split

    @property
    def absolute(self) -> Self:
        """The same source with absolute paths, so that it opens from any working folder."""
        files = {name: _absolute(path) for name, path in self.given(*_FILES).items()}
        return self.replace(**files, more_paths=tuple(map(_absolute, self.more_paths)))

    def to_json(self) -> dict[str, Any]:
        """The fields that are set, as JSON values."""
        fields: dict[str, Any] = msgspec.to_builtins(self)
        return fields

    @classmethod
    def from_json(cls, stored: Any) -> Self:
        """The reverse of `to_json`. Raises `msgspec.ValidationError` for anything else."""
        if isinstance(stored, list):  # release 0.1.0 stored these four values
            stored = dict(zip(("path", "items", "kind", "columns"), stored, strict=False))
        return msgspec.convert(stored, cls)

    def command_line(self, *command: str) -> str:
        """The shell command that opens this source in the app or, given words such as "train", runs those on it."""
        words = ["factorscope", *command[:1], self.path, *self.more_paths]
        for name, value in self.given(*READING, *FILTERS, *SPLIT).items():
            words.append("--" + name.replace("_", "-"))
            if value is not True:
                words.append(str(value).removesuffix(".0") if isinstance(value, float) else str(value))
        return shlex.join([*words, *command[1:]])


def _absolute(path: str) -> str:
    is_file = path != "demo" and (Path(path).exists() or not set("*?[").isdisjoint(path))
    return str(Path(path).expanduser().resolve()) if is_file else path
