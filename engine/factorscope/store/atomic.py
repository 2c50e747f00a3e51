"""Writing a file so that it is either whole or not there."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

lazy from filelock import FileLock

from factorscope.errors import StoreError
from factorscope_data import unfinished


@contextmanager
def writing(path: Path) -> Iterator[IO[bytes]]:
    """A file that its owner alone can read, and that takes the place of `path` once the block has ended well."""
    with _told(f"Could not write {path}"), unfinished.replacing(path) as partial, partial.open("wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Sole use of one of our own folders, which is made if need be, and cleared of what a killed writer left."""
    with _told(f"Could not write to {folder}"):
        for level in (folder.parent, folder):
            level.mkdir(0o700, parents=True, exist_ok=True)
        with FileLock(folder / ".lock", mode=0o600):
            for stale in folder.glob(f".*{unfinished.SUFFIX}"):
                stale.unlink(missing_ok=True)
            yield


def write_json(path: Path, value: Any) -> None:
    with writing(path) as file:
        file.write(json.dumps(value, indent=1).encode())


@contextmanager
def _told(what: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or error
        raise StoreError(f"{what}: {cause}. Check the folder and its free space; nothing older was lost.") from error
