"""Runs: finished trainings, kept so that they can be found, compared and asked for lists later."""

import json
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from factorscope.errors import StoreError
from factorscope.store import archive, atomic
from factorscope_data import folders

if TYPE_CHECKING:  # listing runs imports no numerical library
    import pandas as pd

    from factorscope.dataset.ratings import Ratings
    from factorscope.dataset.vocabulary import Id
    from factorscope.experiments.training import Split, Training
    from factorscope.explore.titles import Titles
    from factorscope.inference.top_n import ListOptions
    from factorscope.models.base.model import Model

_RECORDED = ("source", "split", "k", "liked", "curve", "metrics", "seconds", "created")
_LONGEST_NAME = 64
_ROWS_AT_ONCE = 100_000


@dataclass(eq=False)
class Run:
    """Its model and its held-out rows are read from its file when they are first used."""

    id: str
    model_id: str
    given: dict[str, Any]
    settings: dict[str, Any]
    source: str
    split: dict[str, Any]  # `Split.key`: runs can be compared if this is equal
    k: int
    liked: float | None
    curve: list[Any]
    metrics: dict[str, float]
    seconds: float
    created: str
    name: str | None = None
    path: Path | None = None
    _model: "Model | None" = field(default=None, repr=False)
    _train: "Ratings | None" = field(default=None, repr=False)
    _test: "Ratings | None" = field(default=None, repr=False)

    @classmethod
    def of(cls, training: "Training") -> "Run":
        model, split = training.model, training.split
        return cls(
            id=f"{model.id}-{secrets.token_hex(3)}",
            model_id=model.id,
            given=model.given,
            settings=model.settings,
            source=split.train.name,
            split=split.key,
            created=datetime.now(UTC).isoformat(timespec="milliseconds"),
            **{name: getattr(training, name) for name in ("k", "liked", "curve", "metrics", "seconds")},
            _model=model,
        ).sharing(split)

    def sharing(self, split: "Split") -> "Run":
        """Use the rows of an equal split that is in memory, and not a copy from the file."""
        self._train, self._test = split.train, split.test
        return self

    @property
    def label(self) -> str:
        return self.name or self.id

    @property
    def model(self) -> "Model":
        if (model := self._model) is None:
            assert self.path
            model = self._model = archive.read_model(self.path, self._train)
        return model

    @property
    def test(self) -> "Ratings":
        if self._test is None:
            assert self.path
            self._test = archive.read_test(self.path)
        return self._test

    @cached_property
    def titles(self) -> "Titles":
        from factorscope.explore.titles import Titles

        return Titles(self.model.fitted.train, self.test)

    def release(self) -> None:
        """Free the model's memory, if it can be read again."""
        if self.path:
            self._model = None

    def recommend(self, users: Any = None, n: int = 10, **options: Unpack["ListOptions"]) -> "pd.DataFrame":
        """`model.recommend`, with stars and titles, and without the held-out items: the user knows those."""
        lists = self.model.recommend(users, n, stars=True, also_seen=self.test, **options)
        return self.model.fitted.train.titled(lists)

    def recommend_all(self, n: int = 10, **options: Unpack["ListOptions"]) -> Iterator["pd.DataFrame"]:
        """Everyone's lists, a bounded number of rows at a time."""
        train = self.model.fitted.train
        size = max(_ROWS_AT_ONCE // max(min(n, len(train.items)), 1), 1)
        for start in range(0, len(train.users), size):
            yield self.recommend(train.users.values[start : start + size], n, **options)

    def history(self, user: "Id") -> "pd.DataFrame":
        """All that a user rated, the highest first, with titles and a column that says which were held out."""
        import pandas as pd

        train = self.model.fitted.train
        parts = [
            part.history(user).assign(held_out=part is not train)
            for part in (train, self.test)
            if part is train or user in part.users
        ]
        rated = pd.concat(parts).sort_values("rating", ascending=False, kind="stable", ignore_index=True)
        titled = train.titled(rated)
        return titled.fillna(self.test.titled(rated)) if self.test.catalog is not None else titled

    def as_evaluated(self, user: "Id", n: int = 10) -> "pd.DataFrame":
        """The list that was scored, which may hold held-out items. `hit` marks the ones that the user liked."""
        train = self.model.fitted.train
        lists, liked = self.model.recommend([user], n, stars=True), []
        if user in self.test.users:
            held_out = self.test.history(user)
            liked = held_out["item"][held_out["rating"].astype("float32") >= train.liked_from(self.liked)]
        return train.titled(lists.assign(hit=lists["item"].isin(liked)))

    def row(self) -> dict[str, Any]:
        """Its line in a table of runs."""
        return {"run": self.id, "name": self.name, "model": self.model_id, **self.metrics, "seconds": self.seconds}

    def summary(self) -> dict[str, Any]:
        about = {"run": self.id, "name": self.name, "model": self.model_id, "settings": self.settings}
        return about | {key: getattr(self, key) for key in ("source", "split", "metrics", "seconds", "created")}


class Runs:
    """The folder of runs: `ID.run` for each, and `ID.name` for those with a name."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder or folders.home() / "runs"
        self.problems: list[str] = []  # about the files that the last listing could not read

    def __iter__(self) -> Iterator[Run]:
        """Oldest first."""
        runs, self.problems = [], []
        for path in self.folder.glob("*.run"):
            try:
                runs.append(self._read(path))
            except StoreError as error:
                self.problems.append(str(error))
        return iter(sorted(runs, key=lambda run: run.created))

    def __getitem__(self, wanted: str) -> Run:
        """A run by its id or its name."""
        return self._read(self.path_of(wanted))

    def on(self, split: "Split") -> list[Run]:
        """The runs that were trained and tested on the same rows."""
        return [run.sharing(split) for run in self if run.split == split.key]

    def keep(self, run: Run, name: str | None = None, replace: bool = False) -> Run:
        """Write a run. With `replace`, a name in use moves here, and the run that had it stays, unnamed."""
        with atomic.locked(self.folder):
            if name is not None:
                self.check_name(name, replace)
            while (path := self.folder / f"{run.id}.run").exists():
                run.id += secrets.token_hex(1)
            archive.write(path, run.model, {key: getattr(run, key) for key in _RECORDED}, run.test)
            run.path = path
            if name is not None:
                self._name(path, name)
                run.name = name.strip()
        return run

    def rename(self, wanted: str, name: str, replace: bool = False) -> None:
        with atomic.locked(self.folder):
            path = self.path_of(wanted)
            if self._names().get(name.strip()) != path:
                self.check_name(name, replace)
                self._name(path, name)

    def delete(self, wanted: str) -> None:
        with atomic.locked(self.folder):
            (path := self.path_of(wanted)).unlink()
            path.with_suffix(".name").unlink(missing_ok=True)

    def check_name(self, name: str, replace: bool = False) -> None:
        name = name.strip()
        if not 0 < len(name) <= _LONGEST_NAME or not name.isprintable() or {"/", "\\"} & set(name) or name in "..":
            raise StoreError(f"{name[:70]!r} will not do as a name. Use 1 to {_LONGEST_NAME} characters, and no slash.")
        if name in self._ids() or (name in self._names() and not replace):
            raise StoreError(f"The name {name!r} is in use. Pick another, or move it here with --replace.")

    def _name(self, path: Path, name: str) -> None:
        earlier = self._names().get(name.strip())
        atomic.write_json(path.with_suffix(".name"), name.strip())
        if earlier:
            earlier.with_suffix(".name").unlink()

    def _ids(self) -> dict[str, Path]:
        return {path.stem: path for path in self.folder.glob("*.run")}

    def _names(self) -> dict[str, Path]:
        return {name: path for path in self._ids().values() if (name := _name_of(path))}

    def path_of(self, wanted: str) -> Path:
        known = self._ids() | self._names()
        if wanted.strip() not in known:
            near = get_close_matches(wanted, known, cutoff=0.4)
            hint = f"Nearest: {', '.join(near)}." if near else "`factorscope runs` lists them."
            raise StoreError(f"There is no run {wanted!r}. {hint}")
        return known[wanted.strip()]

    def _read(self, path: Path) -> Run:
        with archive.opened(path) as (_, manifest):
            recorded = {key: manifest["run"][key] for key in _RECORDED}
            model = manifest["model"], manifest["given"], manifest["settings"]
            return Run(path.stem, *model, **recorded, name=_name_of(path), path=path)


def _name_of(path: Path) -> str | None:
    try:
        return str(json.loads(path.with_suffix(".name").read_bytes()))
    except (OSError, ValueError):
        return None
