"""Columns as ids, numbers and times. Text is converted once for each distinct value, not once for each row."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from factorscope.dataset import moments
from factorscope.dataset.moments import NO_TIME
from factorscope.errors import AmbiguousDataError
from factorscope.kernels.arrays import Array, Codes
from factorscope.read.cells import EMPTY, NUMBER, SPACES, TRUTHS
from factorscope.read.options import Told
from factorscope.read.table import Chunks, Table

_EXACT_FLOATS = 2**53  # past this, a float cannot tell whole numbers apart
_ROUNDED = r"-?\d([.,]\d+)?[eE]\+\d\d+"
_WHOLE = r"(0|-?[1-9][0-9]{0,17}|[1-8][0-9]{18})(\.0)?"  # fits int64, and has no zero in front to lose


class BadValue(Exception):
    """`readings` has, if the value is only ambiguous, the key of `--columns` and a label for each of its values."""

    def __init__(self, row: int, cause: str, readings: tuple[str, dict[str, str]] | None = None) -> None:
        self.row, self.cause, self.readings = row, cause, readings


@contextmanager
def naming_rows(table: Table, told: Told | None = None) -> Iterator[None]:
    """A bad value in a column of `table` becomes an error with the place and the text of its row."""
    try:
        yield
    except BadValue as bad:
        error = table.fault(bad.row, bad.cause)
        if told and bad.readings:
            key, labels = bad.readings
            error = AmbiguousDataError(str(error), [told.answer(labels[value], **{key: value}) for value in labels])
        raise error from None


class Texts(NamedTuple):
    codes: Codes
    distinct: pd.Series  # trimmed, and with accents composed (NFC); a hole is ""

    def refuse(self, bad: Any, cause: str, readings: tuple[str, dict[str, str]] | None = None) -> None:
        """Raise for the first row with a value that `bad` marks. `cause` has a {} for it."""
        if (bad := np.asarray(bad, bool)).any() and (rows := bad[self.codes]).any():
            row = int(np.argmax(rows))
            raise BadValue(row, cause.format(repr(self.distinct.iloc[self.codes[row]][:40])), readings)


def texts(chunks: Chunks) -> Texts:
    parts = [_encoded(chunk) for chunk in chunks]
    # Only the parts' dictionaries are unified, which spares a copy of every row's code.
    unified = pa.chunked_array([part.dictionary for part in parts], pa.string()).dictionary_encode().combine_chunks()
    tables = np.split(unified.indices.to_numpy(), np.cumsum([len(part.dictionary) for part in parts])[:-1])
    codes, at = np.empty(sum(map(len, parts)), np.int32), 0
    for part, table in zip(parts, tables, strict=True):
        codes[at : (at := at + len(part))] = table[part.indices.to_numpy()]
    distinct = pd.Series(pc.utf8_trim_whitespace(unified.dictionary), dtype="str")
    if not (plain := distinct.str.isascii()).all():
        distinct = distinct.where(plain, distinct[~plain].str.normalize("NFC"))
    return Texts(codes, distinct)


def _encoded(chunk: Any) -> Any:
    if chunk.type == pa.dictionary(pa.int32(), pa.string()) and not chunk.null_count:
        return chunk
    if pa.types.is_integer(chunk.type):  # only the distinct numbers need to be spelt
        encoded = chunk.dictionary_encode(null_encoding="encode")
        return pa.DictionaryArray.from_arrays(encoded.indices, encoded.dictionary.cast(pa.string()).fill_null(""))
    if pa.types.is_dictionary(chunk.type):
        chunk = chunk.dictionary_decode()
    if hasattr(chunk.type, "value_type"):  # a list of any kind
        chunk = pc.binary_join(chunk.cast(pa.list_(pa.string())), "|")
    if pa.types.is_floating(chunk.type):
        with suppress(pa.ArrowInvalid):
            whole = chunk.cast(pa.int64())  # ids that a hole has turned into floats
            chunk = whole if (pc.max(pc.abs(chunk)).as_py() or 0) < _EXACT_FLOATS else chunk
    return chunk.cast(pa.string()).fill_null("").dictionary_encode()


def _plain_numbers(chunks: Chunks, dtype: Any = None) -> Array | None:
    """A new array, if the column is typed as numbers already; a hole is NaN."""
    if not all(pa.types.is_integer(chunk.type) or pa.types.is_floating(chunk.type) for chunk in chunks):
        return None
    parts = [chunk.to_numpy(zero_copy_only=False) for chunk in chunks]
    with np.errstate(over="ignore"):
        return np.concatenate(parts, dtype=dtype or np.result_type(np.int64, *{part.dtype for part in parts}))


def ids(chunks: Chunks, typed: bool) -> tuple[Codes, pd.Index]:
    """Each row's place among the sorted distinct ids, or -1 for a hole. Unless `typed`, "7" is the number 7."""
    if all(pa.types.is_signed_integer(chunk.type) and not chunk.null_count for chunk in chunks):
        return _whole_ids([chunk.to_numpy() for chunk in chunks if len(chunk)])
    column = codes, distinct = texts(chunks)
    meant_as_text = typed and getattr(chunks[0].type, "value_type", chunks[0].type) in (pa.string(), pa.large_string())
    is_whole = distinct.str.fullmatch(_WHOLE)
    others = distinct[~is_whole]  # among numbers, NA is a hole; among names, a name
    holes = EMPTY if is_whole.sum() > 1 else [""]
    if not meant_as_text and len(others) < 100 and others.str.lower().isin(holes).all():
        distinct = distinct.str.removesuffix(".0")  # as pandas writes ids that a hole has turned into floats
        index = pd.Index(np.unique(distinct[is_whole].astype(np.int64)))
        known = pa.array(index.to_numpy()).cast(pa.large_string())
    else:
        column.refuse(distinct.str.fullmatch(_ROUNDED), "the id {} has lost digits. Export the ids as text.")
        known = pa.array(distinct[distinct != ""].drop_duplicates())
        # The shorter first, so that numbers keep their order when they are text.
        keys = pa.table({"length": pc.utf8_length(known), "text": known})
        known = known.take(pc.sort_indices(keys, [("length", "ascending"), ("text", "ascending")]))
        index = pd.Index(pd.array(known, dtype="str"))
    return _look_up(pc.index_in(pa.array(distinct), known).fill_null(-1).to_numpy(), [codes]), index


def _whole_ids(parts: list[Array]) -> tuple[Codes, pd.Index]:
    """Small numbers index a table directly, which is several times quicker than hashing them."""
    low, high = min(int(part.min()) for part in parts), max(int(part.max()) for part in parts)
    if low < 0 or high > sum(map(len, parts)) + 3_000_000:
        encoded = pa.chunked_array(parts, pa.int64()).dictionary_encode()
        distinct = encoded.chunks[-1].dictionary.to_numpy()
        ranks = np.argsort(np.argsort(distinct)).astype(np.int32)
        return _look_up(ranks, [chunk.indices.to_numpy() for chunk in encoded.chunks]), pd.Index(np.sort(distinct))
    used = np.zeros(high + 1, bool)
    for part in parts:
        used[part] = True
    return _look_up(np.cumsum(used, dtype=np.int32) - np.int32(1), parts), pd.Index(np.flatnonzero(used))


def _look_up(table: Array, parts: list[Array]) -> Array:
    out, at = np.empty(sum(map(len, parts)), table.dtype), 0
    for piece in (part[start : start + 2**20] for part in parts for start in range(0, len(part), 2**20)):
        table.take(piece, out=out[at : (at := at + len(piece))], mode="wrap")  # `take` copies a piece to int64
    return out


def numbers(
    chunks: Chunks,
    noun: str,
    decimal_comma: bool = False,
    whole: bool = False,
    dtype: Any = np.float32,
    decimal: str | None = None,
    empty: Sequence[str] = (),
) -> Array:
    """NaN for an empty cell, or for one of the words in `empty`.

    For `1,234` and `1.234`, `decimal_comma` and `whole` are hints, and `decimal` ("point" or "comma") settles it.
    """
    if (values := _plain_numbers(chunks, dtype)) is None:
        column = texts(chunks)
        spelt = column.distinct.str.lower()
        spelt = spelt.mask(spelt.isin([*EMPTY, *empty]))
        spelt = spelt.replace(TRUTHS) if spelt.isin(list(TRUTHS)).any() else spelt
        cause = f"the {noun} {{}} is not a number. Mend it, or leave it empty."
        column.refuse(~spelt.str.fullmatch(f"({NUMBER.pattern})", na=True), cause)
        if (percents := spelt.str.endswith("%", na=False)).any():
            column.refuse(~percents & spelt.str.contains("[1-9]", na=False), "{} is no percentage, and others are.")
        spelt = spelt.str.replace(f"[$€£%{SPACES}]", "", regex=True).str.replace("−", "-")
        thousands = {"point": ",", "comma": "."}.get(decimal or "") or _thousands(column, spelt, decimal_comma, whole)
        if thousands:
            spelt = spelt.mask(_is_grouped(spelt, thousands), spelt.str.replace(thousands, ""))
        column.refuse(spelt.str.contains("[.,].*[.,]|[-+]-|[^ -~]", na=False), cause)
        parsed = pa.array(spelt.str.replace(",", ".")).cast(pa.float64()).to_numpy(zero_copy_only=False)
        with np.errstate(over="ignore"):
            values = _look_up(parsed.astype(dtype), [column.codes])
    if noun != "time" and len(values) and max(np.fmax.reduce(values), -np.fmin.reduce(values)) > 1e15:
        cause = f"the {noun} is infinite, or past the limit of 1e15. Mend or remove it."
        raise BadValue(int(np.argmax(np.abs(values) > 1e15)), cause)
    return values


def _is_grouped(spelt: pd.Series, mark: str) -> pd.Series:
    return spelt.str.fullmatch(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+([^\d{mark}]\d+)?", na=False)


def _thousands(column: Texts, spelt: pd.Series, decimal_comma: bool, whole: bool) -> str | None:
    """The mark between thousands, if any. `1,234` alone can be either, and `1,5` or `1,234,567` settle it."""
    marked = {mark: spelt.str.contains(mark, regex=False, na=False) for mark in ",."}
    # Among whole numbers in the hundreds, 1.234 is as likely a thousand as a fraction.
    hundreds = spelt.str.fullmatch(r"[2-9]\d\d", na=False).any()
    if not marked[","].any() and not (marked["."].any() and (decimal_comma or whole or hundreds)):
        return None
    grouped = {mark: _is_grouped(spelt, mark) for mark in ",."}
    decimal = {mark: (marked[mark] & ~grouped[","] & ~grouped["."]).any() for mark in ",."}
    for mark, other in (",.", ".,"):
        twice_marked = (grouped[mark] & (spelt.str.count("[.,]") > 1)).any()
        if grouped[mark].any() and not decimal[mark] and (twice_marked or decimal[other] or whole):
            return mark
    for mark in ",." if hundreds else "." if decimal_comma else ",":
        if not decimal[mark]:
            readings = {"point": "1,234 is over a thousand, and 1.234 is not", "comma": "the other way round"}
            column.refuse(grouped[mark], "{} may have decimals or thousands.", ("decimal", readings))
    return None


def times(chunks: Chunks, order: str | None = None) -> Array:
    """Seconds since 1970, or `NO_TIME`. `order` says whether the day, the month or the year comes first."""
    if all(pa.types.is_timestamp(chunk.type) or pa.types.is_date(chunk.type) for chunk in chunks):
        seconds = (chunk.cast(pa.timestamp("s"), safe=False).cast(pa.int64()).fill_null(NO_TIME) for chunk in chunks)
        return np.concatenate([chunk.to_numpy() for chunk in seconds])
    if (values := _plain_numbers(chunks)) is None:
        column = texts(chunks)
        spelt = column.distinct.mask(column.distinct.str.lower().isin(EMPTY))
        if spelt.dropna().head(1000).str.lower().str.fullmatch(f"({NUMBER.pattern})").mean() <= 0.5:
            return _dates(column, spelt, order)
        values = numbers(chunks, "time", whole=True, dtype=np.float64)
    if values.dtype.kind == "f" and (holes := np.isnan(values)).any():
        filled = np.where(holes, 0 if holes.all() else np.nanmax(values), values)
        return np.where(holes, NO_TIME, times([pa.array(filled)]))
    if values.min(initial=0) < -1e11 or values.max(initial=0) > 1e19:
        raise BadValue(int(np.argmax((values < -1e11) | (values > 1e19))), "the time is out of range. Mend it.")
    return moments.from_numbers(values)


def _dates(column: Texts, spelt: pd.Series, order: str | None) -> Array:
    try:
        seconds = moments.from_text(spelt, order)
    except moments.UnclearOrder as unclear:
        readings = "dates", {one: moments.ORDERS[one] for one in unclear.orders}
        first = "its day or its month" if "ymd" not in unclear.orders else "its year or another part"
        column.refuse(spelt.index == unclear.place, f"{{}} may have {first} first.", readings)
        seconds = moments.from_text(spelt, unclear.orders[0])  # no row has that text
    column.refuse(
        (seconds == NO_TIME) & spelt.notna(), "the time {} is not a date. Write it as 2024-12-31 18:00+01:00."
    )
    return _look_up(seconds, [column.codes])


def clock_seconds(chunks: Chunks) -> Array:
    """Times of day as seconds since midnight, and 0 for a hole."""
    column = texts(chunks)
    return _dates(column, ("1970-01-01 " + column.distinct).str.strip(), None)
