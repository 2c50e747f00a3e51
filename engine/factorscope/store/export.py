"""Tables out, a frame at a time: CSV, JSON Lines and Parquet for programs, Markdown and LaTeX for people."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa
lazy from pyarrow import parquet

from factorscope.errors import StoreError
from factorscope.store import atomic
from factorscope.store.typeset import CONTROLS, as_latex, as_markdown, flattened

SUFFIXES = {".csv": "csv", ".parquet": "parquet", ".jsonl": "jsonl", ".md": "markdown", ".tex": "latex"}


def export(frames: pd.DataFrame | Iterable[pd.DataFrame], path: str | PathLike[str], replace: bool = False) -> int:
    """Write one table, whole or not at all, and return its number of rows.

    The name ends in the format: .csv, .parquet, .jsonl, .md or .tex. The last two show the sentences in
    `frame.attrs["notes"]`, and each metric in one cell with its interval.
    """
    path, rows = check_target(path, replace), 0

    def counted() -> Iterator[pd.DataFrame]:
        nonlocal rows
        for frame in [frames] if isinstance(frames, pd.DataFrame) else frames:
            rows += len(frame)
            yield frame

    with atomic.writing(path) as file:
        if (form := SUFFIXES[path.suffix.lower()]) == "parquet":
            _write_parquet(counted(), file)
        else:
            file.writelines(text.encode() for text in TEXT_FORMATS[form](counted()))
        with suppress(PermissionError):  # some file systems have no modes
            os.fchmod(file.fileno(), _mode_for(path))
    return rows


def check_target(path: str | PathLike[str], replace: bool) -> Path:
    """The path to export to, once it is known that nothing stands in the way."""
    path = Path(path).expanduser()
    if path.suffix.lower() not in SUFFIXES:
        raise StoreError(f"{path.name} names no format that can be written. End it in one of: {', '.join(SUFFIXES)}.")
    if path.exists() and not replace:
        raise StoreError(f"{path} exists. Pick another name, or overwrite it with --replace.")
    if not path.parent.is_dir():
        raise StoreError(f"Could not write {path}: there is no folder {path.parent}. Make it first.")
    return path


def as_csv(frames: Iterable[pd.DataFrame], separator: str = ",") -> Iterator[str]:
    """Text that a spreadsheet or a terminal would act on is defused: `=1+1` becomes `'=1+1`."""
    for number, frame in enumerate(map(flattened, frames)):
        texts = {name: _defused(frame[name]) for name in frame.select_dtypes(["str", "object", "category"])}
        header = not number and _defused(pd.Series(frame.columns)).tolist()
        yield frame.assign(**texts).to_csv(sep=separator, index=False, header=header, float_format="%.7g")


def as_json_lines(frames: Iterable[pd.DataFrame]) -> Iterator[str]:
    for frame in frames:
        if len(frame):
            yield frame.to_json(orient="records", lines=True, double_precision=12, date_format="iso")


TEXT_FORMATS: dict[str, Callable[[Iterable[pd.DataFrame]], Iterator[str]]] = {
    "csv": as_csv,
    "jsonl": as_json_lines,
    "markdown": as_markdown,
    "latex": as_latex,
}


def _write_parquet(frames: Iterable[pd.DataFrame], file: IO[bytes]) -> None:
    tables = (pa.Table.from_pandas(flattened(frame), preserve_index=False) for frame in frames)
    with parquet.ParquetWriter(file, (first := next(tables)).schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table.cast(first.schema))


def _mode_for(path: Path) -> int:
    """As with a shell's `>`: the mode of the file that is replaced, or else what the umask allows."""
    if path.exists():
        return path.stat().st_mode & 0o777
    os.umask(umask := os.umask(0o077))  # the umask can be read only by setting it
    return 0o666 & ~umask


def _defused(column: pd.Series) -> pd.Series:
    text = column.astype("str").str.replace(CONTROLS, " ", regex=True)
    return text.mask(text.str.match(r"\s*[=+\-@]", na=False), "'" + text)
