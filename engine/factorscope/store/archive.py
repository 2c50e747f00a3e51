"""The file of a model or a run: a zip of JSON, npy and Arrow members, with no pickle. See docs/runs.md.

Listing runs reads the manifest alone, so this module imports no numerical library.
"""

import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from factorscope.errors import StoreError
from factorscope.store.manifest import FORMAT, VERSION, Manifest
from factorscope.store.migrations import migrated

MANIFEST = "manifest.json"
_DAMAGE = zipfile.BadZipFile, zlib.error, OSError, EOFError, ValueError, LookupError, TypeError, RuntimeError


@contextmanager
def opened(path: Path) -> Iterator[tuple[zipfile.ZipFile, Manifest]]:
    """The archive and its validated manifest. An error in the block is reported as damage to the file."""
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = json.loads(archive.read(MANIFEST))
            if manifest["format"] != FORMAT:
                raise ValueError("it is of another format")
            if manifest["version"] > VERSION:
                raise StoreError(
                    f"{path} is in format version {manifest['version']}, and this factorscope reads up to "
                    f"version {VERSION}. Upgrade factorscope to open it."
                )
            yield archive, msgspec.convert(migrated(manifest), Manifest)
    except StoreError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise StoreError(f"{path} cannot be read: {error.strerror}.") from error
    except (*_DAMAGE, AttributeError, msgspec.ValidationError) as error:
        raise StoreError(f"{path} is damaged, or is no factorscope file ({error}). Train the model again.") from error
