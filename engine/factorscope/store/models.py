"""Writing a fitted model, alone or as a run, and reading it back."""

import json
import zipfile
from pathlib import Path
from typing import Any

import msgspec

from factorscope.dataset.ratings import Ratings
from factorscope.inference.fitted import Fitted
from factorscope.inference.scorers.base import Scorer
from factorscope.store import archive, atomic, datasets
from factorscope.store.manifest import FORMAT, VERSION, Manifest, StoredRun
from factorscope.store.members import Reader, Writer


def write(
    path: Path, fitted: Fitted, given: dict[str, Any], run: StoredRun | None = None, test: Ratings | None = None,
    history: Ratings | None = None,
) -> None:  # fmt: skip
    """`given` has the settings as they were asked for. A run has `run` and `test` too, and may have `history`."""
    with atomic.writing(path) as file, zipfile.ZipFile(file, "w") as members:
        writer, algorithm = Writer(members), fitted.algorithm
        train = datasets.write(writer, "train", fitted.train)
        held_out = None if test is None else datasets.write(writer, "test", test, (fitted.train, train))
        scorer = writer.value("scorer", fitted.scorer)
        manifest = Manifest(FORMAT, VERSION, algorithm.id, given, algorithm.given, train, scorer, held_out, run)
        manifest.history = None if history is None else datasets.write(writer, "history", history)
        # The json module keeps NaN and infinity, which msgspec would write as null.
        plain = msgspec.to_builtins(manifest, enc_hook=lambda number: number.item())
        members.writestr(archive.MANIFEST, json.dumps(plain, indent=1))


def read(
    members: zipfile.ZipFile, manifest: Manifest, train: Ratings | None = None, mapped: bool = False
) -> tuple[Ratings, Scorer]:
    """The training set, unless the caller has it already, and what was learnt from it."""
    reader = Reader(members, mapped)
    if train is None:
        train = datasets.read(reader, manifest.train)
    scorer = reader.value(manifest.scorer)
    if scorer.width != train.shape[1]:
        raise ValueError("its model and its ratings differ in size")
    return train, scorer


def read_history(path: Path, mapped: bool = False) -> Ratings:
    """The events that a run's lists were evaluated from, for a run whose split has those."""
    with archive.opened(path) as (members, manifest):
        if manifest.history is None:
            raise ValueError("it has no histories")
        return datasets.read(Reader(members, mapped), manifest.history)


def read_test(path: Path, train: Ratings | None = None, mapped: bool = False) -> Ratings:
    """A run's held-out events. Given the training set from the same file, they share its vocabularies."""
    with archive.opened(path) as (members, manifest):
        if manifest.test is None:
            raise ValueError("it has no held-out events")
        shared = manifest.test.users == manifest.train.users and manifest.test.items == manifest.train.items
        return datasets.read(Reader(members, mapped), manifest.test, train if shared else None)
