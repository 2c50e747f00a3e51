"""Tables out, to CSV or Parquet, a frame at a time."""

from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path

import pandas as pd
import pyarrow as pa

from factorscope.errors import StoreError
from factorscope.store import atomic


def export(frames: pd.DataFrame | Iterable[pd.DataFrame], path: str | PathLike[str], replace: bool = False) -> int:
    """Write one table, whole or not at all, in the format that the name ends in. Returns its number of rows."""
    path, rows = check_target(path, replace), 0

    def counted() -> Iterator[pd.DataFrame]:
        nonlocal rows
        for frame in [frames] if isinstance(frames, pd.DataFrame) else frames:
            rows += len(frame)
            yield frame

    with atomic.writing(path) as file:
        if path.suffix.lower() == ".csv":
            file.writelines(text.encode() for text in as_csv(counted()))
        else:
            from pyarrow import parquet

            tables = (pa.Table.from_pandas(frame, preserve_index=False) for frame in counted())
            with parquet.ParquetWriter(file, (first := next(tables)).schema) as writer:
                writer.write_table(first)
                for table in tables:
                    writer.write_table(table.cast(first.schema))
    return rows


def check_target(path: str | PathLike[str], replace: bool) -> Path:
    path = Path(path).expanduser()
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise StoreError(f"{path.name} names no format that can be written. End it in .csv or .parquet.")
    if path.exists() and not replace:
        raise StoreError(f"{path} exists. Pick another name, or overwrite it with --replace.")
    return path


def as_csv(frames: Iterable[pd.DataFrame], separator: str = ",") -> Iterator[str]:
    """Text that a spreadsheet or a terminal would act on is defused: `=1+1` becomes `'=1+1`."""
    for number, frame in enumerate(frames):
        texts = {name: _defused(frame[name]) for name in frame.select_dtypes(["str", "object"])}
        yield frame.assign(**texts).to_csv(sep=separator, index=False, header=not number, float_format="%.7g")


def _defused(column: pd.Series) -> pd.Series:
    text = column.astype("str").str.replace(r"[\x00-\x1f\x7f-\x9f]", " ", regex=True)
    return text.mask(text.str.match(r"\s*[=+\-@]", na=False), "'" + text)
