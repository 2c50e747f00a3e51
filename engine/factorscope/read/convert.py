"""Columns as ids, numbers and times. Text is converted once for each distinct value, not once for each row."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from factorscope.kernels.arrays import Array, Codes
from factorscope.read.cells import EMPTY
from factorscope.read.table import Chunks, Table

NO_TIME = np.iinfo(np.int64).min
_EXACT_FLOATS = 2**53  # past this, a float cannot tell whole numbers apart
_ROUNDED = r"-?\d(\.\d+)?[eE]\+\d\d+"
_WHOLE = r"(0|-?[1-9][0-9]{0,17}|[1-8][0-9]{18})(\.0)?"  # fits int64, and has no zero in front to lose


class BadValue(Exception):
    def __init__(self, row: int, cause: str) -> None:
        self.row, self.cause = row, cause


@contextmanager
def naming_rows(table: Table) -> Iterator[None]:
    """A bad value in a column of `table` becomes an error with the place and the text of its row."""
    try:
        yield
    except BadValue as bad:
        raise table.fault(bad.row, bad.cause) from None


class Texts(NamedTuple):
    codes: Codes
    distinct: pd.Series  # trimmed; a hole is ""

    def refuse(self, bad: Any, cause: str) -> None:
        """Raise for the first row with a value that `bad` marks. `cause` has a {} for it."""
        if (bad := np.asarray(bad, bool)).any() and (rows := bad[self.codes]).any():
            row = int(np.argmax(rows))
            raise BadValue(row, cause.format(repr(self.distinct.iloc[self.codes[row]][:40])))


def texts(chunks: Chunks) -> Texts:
    encoded = pa.chunked_array([_encoded(chunk) for chunk in chunks]).unify_dictionaries()
    codes = np.concatenate([chunk.indices.to_numpy() for chunk in encoded.chunks])
    return Texts(codes, pd.Series(pc.utf8_trim_whitespace(encoded.chunk(0).dictionary), dtype="str"))


def _encoded(chunk: Any) -> Any:
    if chunk.type == pa.dictionary(pa.int32(), pa.string()) and not chunk.null_count:
        return chunk
    if pa.types.is_dictionary(chunk.type):
        chunk = chunk.dictionary_decode()
    if pa.types.is_list(chunk.type):
        chunk = pc.binary_join(chunk.cast(pa.list_(pa.string())), "|")
    if pa.types.is_floating(chunk.type):
        with suppress(pa.ArrowInvalid):
            whole = chunk.cast(pa.int64())  # ids that a hole has turned into floats
            chunk = whole if (pc.max(pc.abs(chunk)).as_py() or 0) < _EXACT_FLOATS else chunk
    return chunk.cast(pa.string()).fill_null("").dictionary_encode()


def _plain_numbers(chunks: Chunks) -> Array | None:
    """A new array, if the column is typed as numbers already; a hole is NaN."""
    if all(pa.types.is_integer(chunk.type) or pa.types.is_floating(chunk.type) for chunk in chunks):
        return np.concatenate([chunk.to_numpy(zero_copy_only=False) for chunk in chunks])
    return None


def ids(chunks: Chunks, typed: bool) -> tuple[Codes, pd.Index]:
    """Each row's place among the sorted distinct ids, or -1 for a hole. Unless `typed`, "7" is the number 7."""
    if all(pa.types.is_signed_integer(chunk.type) and not chunk.null_count for chunk in chunks):
        return _whole_ids([chunk.to_numpy() for chunk in chunks if len(chunk)])
    column = codes, distinct = texts(chunks)
    kind = getattr(chunks[0].type, "value_type", chunks[0].type)
    meant_as_text = typed and (pa.types.is_string(kind) or pa.types.is_large_string(kind))
    known = distinct[distinct != ""].drop_duplicates()
    if not meant_as_text and known.str.fullmatch(_WHOLE).all():
        distinct = distinct.str.removesuffix(".0")  # as pandas writes ids that a hole has turned into floats
        known = distinct[distinct != ""].drop_duplicates()
        known = known.iloc[np.argsort(known.astype(np.int64).to_numpy())]
        index = pd.Index(known.astype(np.int64).to_numpy())
    else:
        column.refuse(distinct.str.fullmatch(_ROUNDED), "the id {} has lost digits. Export the ids as text.")
        # The shorter first, so that numbers keep their order when they are text.
        keys = pa.table({"length": known.str.len().to_numpy(), "text": pa.array(known)})
        known = known.iloc[pc.sort_indices(keys, [("length", "ascending"), ("text", "ascending")]).to_numpy()]
        index = pd.Index(known.array)
    places = pc.index_in(pa.array(distinct), pa.array(known)).fill_null(-1).to_numpy()
    return _look_up(places, [codes]), index


def _whole_ids(parts: list[Array]) -> tuple[Codes, pd.Index]:
    """Small numbers index a table directly, which is several times quicker than hashing them."""
    low, high = min(int(part.min()) for part in parts), max(int(part.max()) for part in parts)
    if low < 0 or high > sum(map(len, parts)) + 1_000_000:
        codes, distinct = pd.factorize(np.concatenate(parts), sort=True)
        return codes.astype(np.int32), pd.Index(distinct.astype(np.int64))
    used = np.zeros(high + 1, bool)
    for part in parts:
        used[part.astype(np.intp)] = True
    return _look_up(np.cumsum(used, dtype=np.int32) - np.int32(1), parts), pd.Index(np.flatnonzero(used))


def _look_up(table: Array, parts: list[Array]) -> Array:
    out, at = np.empty(sum(map(len, parts)), table.dtype), 0
    for part in parts:
        table.take(part, out=out[at : (at := at + len(part))], mode="wrap")
    return out


def numbers(
    chunks: Chunks, noun: str, decimal_comma: bool = False, whole: bool = False, dtype: Any = np.float32
) -> Array:
    """NaN for an empty cell. `decimal_comma` and `whole` are hints for `1,234` and `1.234`."""
    with np.errstate(over="ignore"):
        if (values := _plain_numbers(chunks)) is not None:
            values = values.astype(dtype, copy=False)
        else:
            values = _from_text(texts(chunks), noun, decimal_comma, whole, dtype)
    if noun != "time" and (huge := (values > 1e15) | (values < -1e15)).any():
        raise BadValue(int(np.argmax(huge)), f"the {noun} is infinite, or past the limit of 1e15. Mend or remove it.")
    return np.asarray(values)


def _from_text(column: Texts, noun: str, decimal_comma: bool, whole: bool, dtype: Any) -> Array:
    spelt = column.distinct.str.lower().replace({"true": "1", "false": "0", "yes": "1", "no": "0"})
    empty = spelt.isin(EMPTY)
    spelt = spelt.str.replace("[$€£\u00a0\u202f]", "", regex=True).str.strip().str.replace("−", "-")
    spelt = spelt.str.replace(r"[ '](\d{3})", r"\1", regex=True)
    parsed = pd.to_numeric(_with_points(column, spelt, decimal_comma, whole).mask(empty), errors="coerce")
    column.refuse(parsed.isna() & ~empty, f"the {noun} {{}} is not a number. Mend it, or leave it empty.")
    return np.asarray(parsed.to_numpy(dtype)[column.codes])


def _with_points(column: Texts, spelt: pd.Series, decimal_comma: bool, whole: bool) -> pd.Series:
    """The column with a point for its decimal mark and no marks between thousands.

    `1,234` alone can be either, so the rest of the column decides: `1,5` or `1,234,567` settle it.
    """
    marked = {mark: spelt.str.contains(mark, regex=False) for mark in ",."}
    # Among whole numbers in the hundreds, 1.234 is as likely a thousand as a fraction.
    hundreds = spelt.str.fullmatch(r"[2-9]\d\d").any()
    if not marked[","].any() and not (marked["."].any() and (decimal_comma or whole or hundreds)):
        return spelt
    grouped = {
        mark: spelt.str.fullmatch(rf"-?[1-9]\d{{0,2}}(\{mark}\d{{3}})+(\{other}\d+)?") for mark, other in (",.", ".,")
    }
    decimal = {mark: (marked[mark] & ~grouped[","] & ~grouped["."]).any() for mark in ",."}
    for mark, other in (",.", ".,"):
        twice_marked = (grouped[mark] & (spelt.str.count("[.,]") > 1)).any()
        if grouped[mark].any() and not decimal[mark] and (twice_marked or decimal[other] or whole):
            return spelt.mask(grouped[mark], spelt.str.replace(mark, "")).str.replace(",", ".")
    for mark in ",." if hundreds else "." if decimal_comma else ",":
        if not decimal[mark]:
            cause = "{} may have decimals or thousands. Write numbers as 1234 or 1.2340, or give --kind counts."
            column.refuse(grouped[mark], cause)
    return spelt.str.replace(",", ".")


def times(chunks: Chunks) -> Array:
    """Seconds since 1970, or `NO_TIME`. A date with no zone is taken as UTC."""
    if pa.types.is_timestamp(kind := chunks[0].type) or pa.types.is_date(kind):
        seconds = pa.chunked_array(chunks).cast(pa.timestamp("s"), safe=False).cast(pa.int64())
        return np.array(seconds.fill_null(NO_TIME).to_numpy())
    if (values := _plain_numbers(chunks)) is not None:
        return _from_numbers(values)
    column = texts(chunks)
    spelt = column.distinct.mask(column.distinct.str.lower().isin(EMPTY))
    if spelt.dropna().str.fullmatch(r"-?(\d+|\d{1,3}([ ,.'\u00a0\u202f]\d{3})+)([.,]\d*)?([eE]\+?\d+)?").mean() > 0.5:
        return _from_numbers(numbers(chunks, "time", whole=True, dtype=np.float64))
    dates = _from_dates(column, spelt)
    column.refuse(dates.isna() & spelt.notna(), "the time {} is not a date. Write it as 2024-12-31, or in seconds.")
    return np.asarray(dates.dt.tz_localize(None).to_numpy("datetime64[s]").view(np.int64)[column.codes])


def _from_numbers(values: Array) -> Array:
    holes = ~np.isfinite(values)
    known = values[~holes] if holes.any() else values
    low, high = (known.min(), known.max()) if len(known) else (0, 0)
    if low < -1e11 or high > 1e19:
        raise BadValue(int(np.argmax(values == (low if low < -1e11 else high))), "the time is out of range. Mend it.")
    if low >= 1900_01_01 and high <= 2100_12_31:
        dates = pd.to_datetime(known.astype(np.int64).astype(str), format="%Y%m%d", errors="coerce")
        known = known if dates.hasnans else dates.to_numpy("datetime64[s]").view(np.int64)
    elif low >= 20_000 and high <= 60_000:  # a spreadsheet's days since 1900
        known = np.round((known - 25_569.0) * 86_400)
    elif high >= 1e11:  # milli-, micro- or nanoseconds, judged row by row, as exports get joined
        known = known // 1000 ** np.searchsorted([1e11, 1e14, 1e17], known, "right")
    if not holes.any():
        return known.astype(np.int64, copy=False)
    seconds = np.full(len(values), NO_TIME)
    seconds[~holes] = known
    return seconds


def _from_dates(column: Texts, spelt: pd.Series) -> pd.Series:
    dates = pd.to_datetime(spelt, format="ISO8601", errors="coerce", utc=True).dt.as_unit("s")
    if (rest := spelt.mask(dates.notna())).isna().all():
        return dates
    parts = rest.str.extract(r"^(\d\d?)([-/.])(\d\d?)[-/.](\d{4}|\d\d\b)(.*)")
    first, second = parts[0].astype(float), parts[2].astype(float)
    day_first = bool((first > 12).any() or ((parts[1] == ".").any() and not (second > 12).any()))
    if not day_first and not (second > 12).any():
        cause = "{} may have its day or its month first. Write dates as 2024-12-31, or name columns without the time."
        column.refuse(first.notna() & (first != second), cause)
    year = parts[3].mask(parts[3].str.len() == 2, np.where(parts[3] < "69", "20", "19") + parts[3])
    month, day = (parts[place].str.zfill(2) for place in ((2, 0) if day_first else (0, 2)))
    rest = (year + "-" + month + "-" + day + parts[4]).fillna(rest)
    for form in ("ISO8601", "mixed"):
        dates = dates.fillna(
            pd.to_datetime(rest.mask(dates.notna()), format=form, errors="coerce", utc=True).dt.as_unit("s")
        )
    return dates
