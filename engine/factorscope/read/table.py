"""`Table`: named columns from any format, before anything is known of what they mean."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from factorscope.errors import DataError

Chunks: TypeAlias = list[Any]  # a column, as Arrow arrays whose types may differ
Progress: TypeAlias = Callable[[float], object]

Hints: TypeAlias = dict[int, Any]  # for some places, the Arrow type that the column is wanted in

HEAD_ROWS = 200


class Table(ABC):
    name: str
    form: str  # how it was read, in words
    names: list[str]  # "1", "2", ... where there is no header
    headed: bool = True
    typed: bool = False  # whether text that looks like a number is still meant as text
    decimal_comma: bool = False  # whether a comma is the likelier decimal mark
    head: list[list[str]]  # the first rows

    @abstractmethod
    def read(self, places: Sequence[int], progress: Progress | None = None, hints: Hints | None = None) -> list[Chunks]:
        """The columns at some places. Hints make reading faster where they hold, and change no result."""

    @abstractmethod
    def locate(self, row: int) -> tuple[str, str]:
        """Where a row of the last `read` stands in the source, and its text."""

    def sample(self, place: int) -> list[str]:
        return [row[place] for row in self.head]

    def fault(self, row: int, cause: str) -> DataError:
        return bad_row(self.name, *self.locate(row), cause)


def bad_row(name: str, where: str, text: str, cause: str) -> DataError:
    return DataError(f"{name}, {where}: {cause}\n  {text[:160]}{'...' * (len(text) > 160)}")


class FrameTable(Table):
    """A DataFrame, which is only read from."""

    form, typed = "a DataFrame", True

    def __init__(self, frame: pd.DataFrame, name: str = "DataFrame") -> None:
        if any(frame.index.names) or frame.index.dtype.kind not in "iu" or _is_matrix(frame):
            frame = frame.reset_index(names=[one or "" for one in frame.index.names], allow_duplicates=True)
        self.name, self.frame = name, frame
        self.names = [str(label[-1] if isinstance(label, tuple) else label) for label in frame.columns]
        self.headed = self.names != [str(place) for place in range(len(self.names))]
        self.head = _as_text(frame.head(HEAD_ROWS))

    def read(self, places: Sequence[int], progress: Progress | None = None, hints: Hints | None = None) -> list[Chunks]:
        return [_as_chunks(self.frame.iloc[:, place]) for place in places]

    def locate(self, row: int) -> tuple[str, str]:
        return f"row {row + 1:,}", ", ".join(_as_text(self.frame.iloc[[row]])[0])


def _is_matrix(frame: pd.DataFrame) -> bool:
    """Whether the rows have no label but their number, as in `pd.DataFrame(matrix)`."""
    return bool(frame.shape[1] > 4 and (frame.dtypes == np.float64).all() and frame.iloc[:, 0].isna().any())


def _as_text(frame: pd.DataFrame) -> list[list[str]]:
    cells = frame.astype(object).where(frame.notna(), "").to_numpy()
    return [[str(cell).strip().removesuffix(".0") for cell in row] for row in cells]


def _as_chunks(column: pd.Series) -> Chunks:
    try:
        array = pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # numbers and text in one column
        array = pa.array(column.astype("str"), from_pandas=True)
    return list(array.chunks) if isinstance(array, pa.ChunkedArray) else [array]
