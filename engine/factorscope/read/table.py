"""`Table`: named columns from any format, before anything is known of what they mean."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa

from factorscope.errors import DataError
from factorscope.read import limits, names
from factorscope.read.cells import is_number

type Chunks = list[Any]  # a column, as Arrow arrays whose types may differ
type Progress = Callable[[float], object]
type Hints = dict[int, Any]  # for some places, the Arrow type that the column is wanted in
type Grid = tuple[Chunks, Literal["C", "F"]]  # many columns as one: row after row, or column after column

HEAD_ROWS = 200
_LONG_RUN = 2**23


class NoRowsError(DataError):
    def __init__(self, name: str) -> None:
        needs = "a row for each rating (user, item, rating) or, as a table of features, for each item or user"
        super().__init__(f"{name} is empty: it has no rows. It needs {needs}.")


class Piece(NamedTuple):
    columns: list[Any]  # an Arrow array for each
    lines: int
    skipped: dict[str, int]  # those of the lines that gave no row, by reason
    share: float  # of the source, read so far


class Table(ABC):
    name: str
    form: str  # how it was read, in words
    names: list[str]  # "1", "2", ... where there is no header
    head: list[list[str]]  # the first rows
    headed: bool = True
    ordered: bool = False  # whether each user's rows are known to be in order
    typed: bool = False  # whether text that looks like a number is still meant as text
    decimal_comma: bool = False  # whether a comma is the likelier decimal mark
    declared: Sequence[str] = ()  # RecBole's type of each column: token, token_seq, float or float_seq
    closes: Collection[int] = ()  # the places of the closing prices, under yfinance's header
    length: int = 0  # after a `read`, the lines or rows of the source, but for its header
    skipped: Counter[str]  # and how many of them gave no row, by reason

    @abstractmethod
    def pieces(self, places: Sequence[int], hints: Hints) -> Iterator[Piece]:
        """The columns at some places, some rows at a time."""

    @abstractmethod
    def locate_in(self, piece: int, row: int) -> tuple[str, str]:
        """Where a row of a piece stands in the source, and its text."""

    def read(self, places: Sequence[int], progress: Progress | None = None, hints: Hints | None = None) -> list[Chunks]:
        """The columns at some places. Hints make reading faster where they hold, and change no result."""
        columns: list[Chunks] = [[] for _ in places]
        self.length, self.skipped, self._starts, joined = 0, Counter(), [0], 0
        for piece in self.pieces(places, hints or {}):
            for chunks, array in zip(columns, piece.columns, strict=True):
                chunks += getattr(array, "chunks", [array])
            self.length += piece.lines
            self.skipped.update(piece.skipped)
            self._starts.append(self._starts[-1] + len(piece.columns[0]))
            limits.check_rows(self.name, self._starts[-1])
            if self._starts[-1] - self._starts[joined] >= _LONG_RUN and len(self._starts) - joined > 2:
                for chunks in columns:
                    _join_last(chunks, len(self._starts) - 1 - joined)
                joined = len(self._starts) - 1
            if progress:
                progress(piece.share)
        return columns

    def locate(self, row: int) -> tuple[str, str]:
        """Where a row of the last `read` stands in the source, and its text."""
        piece = bisect_right(self._starts, row) - 1
        return self.locate_in(piece, row - self._starts[piece])

    def grid(self, places: Sequence[int], progress: Progress | None = None) -> Grid:
        return [chunk for column in self.read(places, progress) for chunk in column], "F"

    def sample(self, place: int) -> list[str]:
        return [row[place] for row in self.head]

    def fault(self, row: int, cause: str) -> DataError:
        return bad_row(self.name, *self.locate(row), cause)


def _join_last(chunks: Chunks, count: int) -> None:
    """Move numbers into one large block, which goes back to the system when it is freed. Small ones do not."""
    run = chunks[-count:]
    is_numeric = pa.types.is_integer(kind := run[0].type) or pa.types.is_floating(kind)
    if is_numeric and all(one.type == kind and not one.null_count for one in run):
        chunks[-count:] = [pa.array(np.concatenate([one.to_numpy() for one in run]))]


def bad_row(name: str, where: str, text: str, cause: str) -> DataError:
    return DataError(f"{name}, {where}: {cause}\n  {text[:160]}{'...' * (len(text) > 160)}")


def price_header(upper: list[str], lower: list[str]) -> tuple[list[str], set[int]] | None:
    """For yfinance's two levels, fields and tickers in either order: one level of names, and `Table.closes`."""
    for fields, tickers in ((upper, lower), (lower, upper)):
        found = names.find(fields, [{"adjclose"}, {"close"}])
        repeats = len(set(fields)) < len(fields) or len(set(tickers)) < len(tickers)
        if found and repeats and not any(is_number(ticker) and "." in ticker for ticker in tickers[1:]):
            pairs = enumerate(zip(fields, tickers, strict=True))
            return [ticker if at in found else f"{one} {ticker}" if at else "Date" for at, (one, ticker) in pairs], {
                *found
            }
    return None


def narrow(texts: Any) -> Any:
    """Whole numbers if that loses nothing, so never for `007`; else each distinct text once."""
    if len(texts) and all(map(str.isdigit, texts[:50].to_pylist())):  # a cast that fails is slow
        offsets, data = np.frombuffer(texts.buffers()[1], np.int32, len(texts) + 1), texts.buffers()[2]
        lengths = np.diff(offsets)
        with suppress(pa.ArrowInvalid):
            numbers = texts.cast(pa.int32() if lengths.max() < 10 else pa.int64())
            odd = np.frombuffer(data, np.uint8).take(offsets[:-1]) <= ord("0")  # a sign or a zero
            if (lengths[odd] == 1).all():
                return numbers
    return texts.dictionary_encode()


def as_text(value: Any) -> str:
    """Any value as valid text. Half an emoji, as a cut-off JSON string may hold, is kept as its escape."""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    return str(value).encode(errors="backslashreplace").decode()
