"""The file of a model or a run: a zip of JSON, npy and Arrow members, with no pickle. See docs/runs.md."""

import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from factorscope.errors import StoreError
from factorscope.store import atomic

if TYPE_CHECKING:  # listing runs reads the JSON alone, and imports no numerical library
    from factorscope.dataset.ratings import Ratings
    from factorscope.models.base.model import Model

FORMAT, VERSION = "factorscope", 1
_MANIFEST = "manifest.json"
_DAMAGE = zipfile.BadZipFile, zlib.error, OSError, EOFError, ValueError, LookupError, TypeError, RuntimeError


def write(path: Path, model: "Model", run: dict[str, Any] | None = None, test: "Ratings | None" = None) -> None:
    from factorscope.store.packing import Packer

    train, trainer, scorer = model.fitted
    manifest = {
        "format": FORMAT,
        "version": VERSION,
        "model": model.id,
        "given": model.given,
        "settings": trainer.given,
    }
    with atomic.writing(path) as file, zipfile.ZipFile(file, "w") as archive:
        packer = Packer(archive)
        manifest |= {"train": packer.ratings("train", train), "scorer": packer.value("scorer", scorer)}
        if run is not None and test is not None:
            manifest |= {"run": run, "test": packer.ratings("test", test)}
        archive.writestr(_MANIFEST, json.dumps(manifest, indent=1))


@contextmanager
def opened(path: Path) -> Iterator[tuple[zipfile.ZipFile, dict[str, Any]]]:
    """The archive and its manifest. Whatever goes wrong in the block is damage: the zip's checksums see to that."""
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = json.loads(archive.read(_MANIFEST))
            if manifest["format"] != FORMAT:
                raise ValueError("it is of another format")
            if manifest["version"] > VERSION:
                raise StoreError(
                    f"{path} is in format version {manifest['version']}, and this factorscope reads up to "
                    f"version {VERSION}. Upgrade factorscope to open it."
                )
            yield archive, manifest
    except StoreError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise StoreError(f"{path} cannot be read: {error.strerror}.") from error
    except _DAMAGE as error:
        raise StoreError(f"{path} is damaged, or is no factorscope file ({error}). Train the model again.") from error


def load_model(path: str | PathLike[str]) -> "Model":
    """A model that `model.save` wrote, or the model of a run's file."""
    return read_model(Path(path))


def read_model(path: Path, train: "Ratings | None" = None) -> "Model":
    """`train` spares reading the training rows, where the caller has the same ones already."""
    from factorscope.models.base.model import Fit
    from factorscope.models.registry import create
    from factorscope.store.packing import Unpacker

    with opened(path) as (archive, manifest):
        unpacker = Unpacker(archive)
        train, scorer = train or unpacker.ratings(manifest["train"]), unpacker.value(manifest["scorer"])
        if scorer.width != len(train.items):
            raise ValueError("its model and its ratings differ in size")
        trainer = create(manifest["model"], manifest["settings"])
        return create(manifest["model"], manifest["given"]).with_fit(Fit(train, trainer, scorer))


def read_test(path: Path) -> "Ratings":
    from factorscope.store.packing import Unpacker

    with opened(path) as (archive, manifest):
        return Unpacker(archive).ratings(manifest["test"])
