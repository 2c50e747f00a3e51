"""Deleting a folder that other processes may still be writing to."""

import shutil
from contextlib import suppress
from pathlib import Path


def delete_folder(folder: Path) -> None:
    """Delete `folder` if it is there. It is renamed first, so that no job that is still running can add a file."""
    with suppress(OSError):  # another process was first
        shutil.rmtree(folder.rename(f"{folder}.deleted"), ignore_errors=True)
