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
    ordered: bool = False  # whether each user's rows are known to be in order
    typed: bool = False  # whether text that looks like a number is still meant as text
    decimal_comma: bool = False  # whether a comma is the likelier decimal mark
    declared: Sequence[str] = ()  # RecBole's type of each column: token, token_seq, float or float_seq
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
        if _index_is_data(frame):
            frame = frame.reset_index(names=[one or "" for one in frame.index.names], allow_duplicates=True)
        self.name, self.frame = name, frame
        self.names = [str(label[-1] if isinstance(label, tuple) else label).strip() for label in frame.columns]
        self.headed = self.names != [str(place) for place in range(len(self.names))]
        self.head = _rows_as_text(frame.head(HEAD_ROWS))

    def read(self, places: Sequence[int], progress: Progress | None = None, hints: Hints | None = None) -> list[Chunks]:
        return [_as_chunks(self.frame.iloc[:, place]) for place in places]

    def locate(self, row: int) -> tuple[str, str]:
        return f"row {row + 1:,}", ", ".join(_rows_as_text(self.frame.iloc[[row]])[0])


def _index_is_data(frame: pd.DataFrame) -> bool:
    """Whether the index says something that the columns do not."""
    if any(frame.index.names):
        return not set(frame.index.names) <= set(frame.columns)
    # Plain row numbers are the users only in a matrix, such as `pd.DataFrame(array)`, which has holes all over.
    is_matrix = frame.shape[1] > 4 and (frame.dtypes == np.float64).all() and frame.iloc[:, 0].isna().any()
    return bool(is_matrix or frame.index.dtype.kind not in "iu")


def _rows_as_text(frame: pd.DataFrame) -> list[list[str]]:
    cells = frame.astype(object).where(frame.notna(), "").to_numpy()
    return [[str(cell).strip().removesuffix(".0") for cell in row] for row in cells]


def _as_chunks(column: pd.Series) -> Chunks:
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    try:
        array = pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError):  # numbers and text in one column
        array = None
    if array is None or not _is_plain(array.type):
        array = pa.array(column.astype(object).map(as_text, na_action="ignore"), pa.string(), from_pandas=True)
    return list(array.chunks) if isinstance(array, pa.ChunkedArray) else [array]


def _is_plain(kind: Any) -> bool:
    """Numbers, times and text. Anything else, such as a UUID, is taken as it prints."""
    if pa.types.is_dictionary(kind) or pa.types.is_list(kind):
        kind = kind.value_type
    return bool(pa.types.is_primitive(kind) or pa.types.is_string(kind) or pa.types.is_large_string(kind))


def as_text(value: Any) -> str:
    """Any value as valid text. Half an emoji, as a cut-off JSON string may hold, is kept as its escape."""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    return str(value).encode(errors="backslashreplace").decode()
