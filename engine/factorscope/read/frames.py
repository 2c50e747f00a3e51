"""Sources whose columns have types: DataFrames, Parquet files and sparse matrices."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
lazy from pyarrow import parquet

from factorscope.errors import DataError, FactorscopeError
from factorscope.read import limits
from factorscope.read.files import File
from factorscope.read.table import HEAD_ROWS, Grid, Hints, Piece, Progress, Table, as_text, price_header

_BATCH = 2**20


class FrameTable(Table):
    """A DataFrame, which is only read from."""

    typed = True

    def __init__(self, frame: pd.DataFrame, name: str = "DataFrame", form: str = "a DataFrame") -> None:
        if _index_is_data(frame):
            frame = frame.reset_index(names=[one or "" for one in frame.index.names], allow_duplicates=True)
        self.name, self.form, self.frame = name, form, frame.copy(deep=False)
        levels = [list(map(str, frame.columns.get_level_values(at))) for at in range(frame.columns.nlevels)]
        self.names = [name.strip() for name in levels[-1]]
        if len(levels) == 2 and (found := price_header(*levels)):
            self.names, self.closes = found
        elif len(levels) > 1 and len(set(self.names[1:])) < len(self.names[1:]):
            raise DataError(f"{name} has several columns for one item. Pick one level, as in frame[{levels[0][1]!r}].")
        self.headed = self.names != [str(place) for place in range(len(self.names))]
        self.head = _rows_as_text(frame.head(min(HEAD_ROWS, 2 + 200_000 // (len(self.names) + 1))))

    def pieces(self, places: Sequence[int], hints: Hints) -> Iterator[Piece]:
        yield Piece([_as_array(self.frame.iloc[:, place]) for place in places], len(self.frame), {}, 1.0)

    def grid(self, places: Sequence[int], progress: Progress | None = None) -> Grid:
        part = self.frame.iloc[:, list(places)]
        if all(kind.kind in "iufb" for kind in set(part.dtypes)):
            return [pa.array(part.to_numpy(np.float64, na_value=np.nan).ravel("F"))], "F"
        return super().grid(places)

    def locate_in(self, piece: int, row: int) -> tuple[str, str]:
        return f"row {row + 1:,}", ", ".join(_rows_as_text(self.frame.iloc[[row]])[0])


class ParquetTable(Table):
    """Only the columns that are asked for are read, a batch at a time."""

    form, typed = "Parquet", True

    def __init__(self, file: File, first: FrameTable, length: int) -> None:
        self.file, self.name, self._total = file, file.name, length
        self.names, self.headed, self.head = first.names, first.headed, first.head

    def pieces(self, places: Sequence[int], hints: Hints) -> Iterator[Piece]:
        with _parquet(self.file) as content:
            wanted = [content.schema_arrow.names[place] for place in places]
            for done, batch in enumerate(content.iter_batches(_BATCH, columns=list(dict.fromkeys(wanted))), 1):
                columns = [_compact(batch[name], hints.get(place)) for name, place in zip(wanted, places, strict=True)]
                yield Piece(columns, len(batch), {}, min(done * _BATCH / self._total, 1))

    def locate_in(self, piece: int, row: int) -> tuple[str, str]:
        with _parquet(self.file) as content:
            found = next(islice(content.iter_batches(_BATCH), piece, None)).slice(row, 1)
        return f"row {self._starts[piece] + row + 1:,}", ", ".join(_rows_as_text(_to_pandas(found))[0])


def parquet_table(file: File) -> Table:
    with _parquet(file) as content:
        length, written = content.metadata.num_rows, content.schema_arrow.pandas_metadata or {}
        groups = map(content.metadata.row_group, range(content.num_row_groups))
        limits.check_rows(file.name, length)
        limits.check_size(file.name, sum(group.total_byte_size for group in groups), limits.BYTES)
        first = _to_pandas(next(content.iter_batches(HEAD_ROWS), content.schema_arrow.empty_table()))
        named_range = any(isinstance(index, dict) and index["name"] for index in written.get("index_columns", ()))
        if named_range or _index_is_data(first) or first.columns.nlevels > 1:  # only pandas can put these together
            return FrameTable(_to_pandas(content.read()), file.name, "Parquet")
        return ParquetTable(file, FrameTable(first), length)


@contextmanager
def _parquet(file: File) -> Iterator[Any]:
    with file.open() as stream:
        try:
            yield parquet.ParquetFile(stream, pre_buffer=False)
        except FactorscopeError:
            raise
        except (pa.ArrowException, ValueError, LookupError, TypeError) as error:  # the last three from pandas's notes
            raise DataError(f"{file.name} is a damaged Parquet file ({error}). Write it again.") from error


def _to_pandas(table: Any) -> pd.DataFrame:
    return table.to_pandas(integer_object_nulls=True)  # as floats, long ids beside a hole would lose digits


def _compact(array: Any, hint: Any) -> Any:
    """The values in as few bytes as they need."""
    if array.type == pa.int64() or (array.type, hint) == (pa.float64(), pa.float32()):
        with suppress(pa.ArrowInvalid):
            return array.cast(pa.int32() if array.type == pa.int64() else hint)
    if array.type in (pa.string(), pa.large_string()):
        return array.cast(pa.string()).dictionary_encode()
    return array if _is_plain(array.type) else _as_array(pd.Series(array.to_pylist(), dtype=object))


def matrix_table(matrix: Any, name: str = "matrix", form: str = "a sparse matrix", first: int = 0) -> Table:
    """The stored cells, zeros among them. Ids are row and column numbers, from `first`."""
    if matrix.ndim != 2 or matrix.dtype.kind == "c":
        raise DataError("A sparse matrix of ratings has real numbers in two dimensions: users and items.")
    cells = matrix.tocoo()
    columns = {"user": cells.row + first, "item": cells.col + first, "value": cells.data.astype(np.float32)}
    return FrameTable(pd.DataFrame(columns, copy=False), name, f"{form}, with a user a row and an item a column")


def _index_is_data(frame: pd.DataFrame) -> bool:
    """Whether the index says something that the columns do not."""
    if any(frame.index.names):
        return not set(frame.index.names) <= set(frame.columns)
    # Plain row numbers are the users only in a matrix, such as `pd.DataFrame(array)`, which has holes all over.
    is_matrix = frame.shape[1] > 4 and (frame.dtypes == np.float64).all() and frame.iloc[:, 0].isna().any()
    return bool(is_matrix or frame.index.dtype.kind not in "iu")


def _rows_as_text(frame: pd.DataFrame) -> list[list[str]]:
    cells = np.where(frame.notna(), frame.to_numpy(object), "")
    return [[str(cell).strip().removesuffix(".0") for cell in row] for row in cells]


def _as_array(column: pd.Series) -> Any:
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    try:
        array = pa.array(column, from_pandas=True)
    except pa.ArrowException, OverflowError, TypeError, UnicodeError:  # numbers and text in one column
        array = None
    if array is None or not _is_plain(array.type):
        array = pa.array(column.astype(object).map(as_text, na_action="ignore"), pa.string(), from_pandas=True)
    return array


def _is_plain(kind: Any) -> bool:
    """Numbers, times and text, or lists of them. Anything else, such as a UUID, is taken as it prints."""
    kind = getattr(kind, "value_type", kind)
    return bool(pa.types.is_primitive(kind) or kind in (pa.string(), pa.large_string()))
