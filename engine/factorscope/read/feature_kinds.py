"""Telling what kind of feature a column holds, and converting it to that kind."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from factorscope.dataset.features import FeatureKind
from factorscope.kernels.arrays import Array, evenly
from factorscope.read import cells, convert, names
from factorscope.read.table import Chunks

_JUDGED = 400  # values of a column
_DECLARED: dict[str, FeatureKind] = {"token_seq": "tags", "float": "number", "float_seq": "vector"}
_CODE_NAME = re.compile(r"(^|[^a-z])(id|no|key)$|(code|zip|isbn|ean|upc|sku)$", re.I)
_TAGS_NAME = re.compile(r".*(tags|keywords|genres|categories|labels)|cast|actors|authors")
_FLOAT = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_LINK = re.compile(r"(https?://|www\.)\S+|\S+\.(jpe?g|png|webp)", re.I)
_QUOTED = re.compile(r"""\"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'""")
_NAMED = re.compile(rf"""["']name["']:\s*(?:{_QUOTED.pattern})""")
_NO_VALUE = ["", "n/a", "#n/a", "nan", "null", "(no genres listed)", "[]", "\\n"]


def tell_kind(name: str, chunks: Chunks, declared: str = "") -> FeatureKind:
    """The kind that a column most likely is, by RecBole's `declared` type, its Arrow type, its name and its values."""
    kind = chunks[0].type
    if declared in _DECLARED:
        return _DECLARED[declared]
    if _is_list(kind):
        return "vector" if pa.types.is_floating(kind.value_type) else "tags"
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return "date"
    values = strings(chunks).dropna()
    sample = [value for value in values.iloc[evenly(len(values), _JUDGED)].tolist() if not cells.is_empty(value)]
    if not sample or cells.mostly(_is_link, sample):
        return "unused"
    if cells.mostly(_is_vector, sample[:50]):
        return "vector"
    if _TAGS_NAME.fullmatch(names.plain(name)):
        return "tags"
    if cells.mostly(cells.is_date, sample):
        return "date"
    if (numeric := np.mean([cells.is_number(value) for value in sample])) >= 0.9:
        if numeric < 1 and len(set(sample)) <= min(20, len(sample) / 5):  # such as 1, 2, 3 and 4+
            return "category"
        padded = any(re.fullmatch(r"0\d+", value) for value in sample)
        return "category" if padded or _CODE_NAME.search(re.sub(r"(?<=[a-z])I[Dd]$", "_id", name)) else "number"
    if _are_tags(sample):
        return "tags"
    words = np.mean([max(len(value.split()), len(value) / 12) for value in sample])  # some scripts have no spaces
    has_spaces = np.mean([" " in value or not value.isascii() for value in sample]) > 0.3
    return "text" if has_spaces and (words > 5 or values.nunique() > max(0.9 * len(values), 10)) else "category"


def as_kind(chunks: Chunks, kind: FeatureKind, decimal_comma: bool = False, declared: str = "") -> pd.Series:
    """The column as `Features` holds that kind. Raises `BadValue` for a value that does not fit it."""
    if kind == "vector":
        return _vectors(chunks)
    if kind == "number":
        return pd.Series(convert.numbers(chunks, "value", decimal_comma, dtype=np.float64))
    if kind == "date":
        return pd.Series(convert.times(chunks).view("datetime64[s]"))
    if kind == "tags":
        return _tags(strings(chunks), " " if declared == "token_seq" else "|" if _is_list(chunks[0].type) else "")
    return strings(chunks)


def strings(chunks: Chunks) -> pd.Series:
    """The column as text, missing where it is empty."""
    if _is_list(chunks[0].type):
        chunks = [pc.binary_join(chunk.cast(pa.list_(pa.string())), "|") for chunk in chunks]
    codes, distinct = convert.texts(chunks)
    text = pa.array(distinct)
    return pd.Series(
        pc.if_else(pc.is_in(pc.ascii_lower(text), pa.array(_NO_VALUE)), None, text).take(codes), dtype="str"
    )


def number_in(texts: pd.Series, pattern: str) -> pd.Series:
    """The whole number that the pattern's one group, `(?P<number>...)`, finds in each text; missing where none."""
    digits = pc.struct_field(pc.extract_regex(pa.array(texts.astype("str")), pattern), "number")
    return digits.cast(pa.int64()).to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)


def without_strays(chunks: Chunks, kind: FeatureKind) -> tuple[Chunks, pd.Series]:
    """A column of numbers or dates with every other value emptied, and those values."""
    values, fits = strings(chunks), cells.is_number if kind == "number" else cells.is_date
    strays = values.isin([value for value in values.dropna().unique() if not (fits(value) or cells.is_empty(value))])
    return [pa.array(values.mask(strays).astype(object), pa.string(), from_pandas=True)], values[strays]


def vector_column(rows: Array, known: Array) -> pd.Series:
    """The `rows` of a matrix in the places that the mask `known` marks, with the others missing."""
    column = np.full(len(known), None, object)
    column[known] = np.fromiter(rows.astype(np.float32, copy=False), object, len(rows))
    return pd.Series(column)


def _is_list(kind: Any) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))


def _is_link(value: str) -> bool:
    return bool(_LINK.fullmatch(value))


def _is_vector(value: str) -> bool:
    """Several numbers, some with a fraction. Whole numbers alone are more likely the ids of tags."""
    start = value[:300]
    is_one_number = cells.is_number(start) and start.count(".") < 2
    return "." in start and not is_one_number and not cells.is_date(start) and _all_numbers(value)


def _all_numbers(value: str) -> bool:
    pieces = re.split(r"[\s,;|]+", value.strip("[](){} "))
    return len(pieces) > 1 and all(re.fullmatch(_FLOAT, piece) for piece in pieces[:20])


def _are_tags(sample: list[str]) -> bool:
    """Short pieces between separators. Prose has longer clauses, and a category such as "Tea, coffee" shares none."""
    if cells.mostly(lambda value: value[0] == "[" and value[-1] == "]", sample):
        return True
    sample = [re.sub(r"(\d),(\d{3})\b", r"\1\2", value) for value in sample]
    for separator, least_share, most_words in (("|", 0.01, 6), (";", 0.1, 4), (",", 0.2, 3)):
        if np.mean([separator in value for value in sample]) >= least_share:
            pieces = [piece.strip() for value in set(sample) for piece in value.split(separator)]
            shared = separator == "|" or len(set(pieces)) < 0.95 * len(pieces)
            if shared and np.mean([len(piece.split()) for piece in pieces]) <= most_words:
                return True
    return False


def _tags(values: pd.Series, separator: str) -> pd.Series:
    """Joined by "|". Unless the `separator` is known, it is "|" where the column has one, or else "," and ";"."""
    if (listed := values.str.startswith("[") & values.str.endswith("]")).sum() > values.count() / 2:
        values, separator = values.mask(listed, values[listed].map(_listed_tags)), "|"
    separator = separator or ("|" if values.str.contains("|", regex=False).any() else ",;")
    return joined_tags(values, separator)


def joined_tags(values: pd.Series, separators: str) -> pd.Series:
    marks = separators.strip("|") + "|"
    places, distinct = pd.factorize(values)
    tags = pd.Series(distinct).str.replace(rf"\s*[{marks}][\s{marks}]*", "|", regex=True).str.strip("|")
    return pd.Series(tags.mask(tags == "").array.take(places, allow_fill=True))


def _listed_tags(written: str) -> str:
    """From a list as JSON or Python writes it. Of a list of objects, their names."""
    quoted = (_NAMED if written.startswith("[{") else _QUOTED).findall(written)
    return "|".join(first or second for first, second in quoted) if quoted else written[1:-1].replace(",", "|")


def _vectors(chunks: Chunks) -> pd.Series:
    if _is_list(chunks[0].type):
        lists = pa.chunked_array(chunks)
    else:
        written = strings(chunks).str.replace(r"[\[\](){},;|]", " ", regex=True).str.strip()
        lists = pc.utf8_split_whitespace(pa.array(written.mask(written == "")))
    lengths = np.asarray(pc.list_value_length(lists).fill_null(0))
    known = lengths > 0
    usual = int(np.bincount(lengths[known], minlength=1).argmax())
    if (uneven := known & (lengths != usual)).any():
        row = int(uneven.argmax())
        raise convert.BadValue(row, f"this vector has {lengths[row]} numbers, where most have {usual}. Mend it.")
    flat = pc.list_flatten(lists)
    try:
        numbers = np.asarray(flat.cast(pa.float32()))
    except pa.ArrowException:
        numbers = pd.to_numeric(flat.to_pandas(), errors="coerce").to_numpy(np.float32)
    rows = numbers.reshape(int(known.sum()), usual)
    if (broken := ~np.isfinite(rows).all(axis=1)).any():
        cause = "this vector holds something that is not a finite number. Mend it, or leave it empty."
        raise convert.BadValue(int(np.flatnonzero(known)[broken.argmax()]), cause)
    return vector_column(rows, known)
