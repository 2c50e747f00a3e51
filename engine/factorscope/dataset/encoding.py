"""A feature table as a sparse matrix that models learn from. Importing scikit-learn is slow, so it waits until used."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
lazy from scipy import sparse
lazy from scipy.sparse import csr_array
lazy from sklearn.feature_extraction.text import CountVectorizer
lazy from sklearn.preprocessing import normalize
lazy from sklearn.utils.extmath import randomized_svd

from factorscope.compute.pool import chunks
from factorscope.dataset.features import Features
from factorscope.kernels.arrays import Array, Codes, Floats

type Sparse = Any  # a scipy CSR array of float32

_MOST_TOKENS = 30_000  # of one column; the rarest are dropped
_FEW_TOKENS = 50
_KNOTS = 12
_WIDEST_VECTOR = 128
_PCA_ROWS = 10_000


@dataclass(frozen=True, eq=False)
class Tokens:
    """TF-IDF of a category, of tags, or of the words of a text."""

    kind: str
    tokens: list[str]
    idf: Floats

    @classmethod
    def fit(cls, values: pd.Series, kind: str, least_rows: int) -> Tokens:
        counts, tokens = _count(values, kind)
        rows = np.bincount(counts.indices, minlength=len(tokens))
        kept = np.sort(np.argsort(-rows, kind="stable")[:_MOST_TOKENS])
        kept = kept[rows[kept] >= (least_rows if len(rows) > _FEW_TOKENS else 1)]
        idf = 1 + np.log((1 + len(values)) / (1 + rows[kept]))
        return cls(kind, tokens[kept].tolist(), idf.astype(np.float32))

    @property
    def labels(self) -> list[str]:
        return self.tokens

    def transform(self, values: pd.Series) -> Sparse:
        """An unknown token takes a rare one's share of the length, so that a new row weighs as a fitted one does."""
        counts, tokens = _count(values, self.kind)
        columns = pd.Index(self.tokens).get_indexer(tokens)[counts.indices]
        counts.data = (1 + np.log(counts.data)) * np.append(self.idf, self.idf.max())[columns]
        known = columns >= 0
        indptr = np.append(0, np.cumsum(known))[counts.indptr].astype(np.int32)
        entries = unit_rows(counts).data[known], columns[known].astype(np.int32), indptr
        return csr_array(entries, (len(values), len(self.tokens)))


@dataclass(frozen=True, eq=False)
class Knots:
    """A number or a date, shared between the two nearest of its quantiles, so that its effect can be any curve."""

    kind: str
    knots: Array

    @classmethod
    def fit(cls, values: pd.Series, kind: str) -> Knots:
        numbers = _numbers(values, kind)
        distinct = np.unique(numbers)
        quantiles = np.quantile(numbers, np.linspace(0, 1, _KNOTS), method="nearest")
        return cls(kind, distinct if len(distinct) <= _KNOTS else np.unique(quantiles))

    @property
    def labels(self) -> list[str]:
        if self.kind == "date":
            return [f"about {day}" for day in self.knots.astype("datetime64[s]").astype("datetime64[D]")]
        return [f"about {knot:g}" for knot in self.knots]

    def transform(self, values: pd.Series) -> Sparse:
        knots = np.arange(len(self.knots))
        positions = np.interp(_numbers(values, self.kind), self.knots, knots)
        return unit_rows(np.maximum(1 - abs(positions[:, None] - knots), 0))


@dataclass(frozen=True, eq=False)
class Vectors:
    """Embeddings, centred. Wide ones are cut to their principal components, which bounds the matrix's size."""

    mean: Floats
    components: Floats  # a column for each

    @classmethod
    def fit(cls, values: pd.Series) -> Vectors:
        sample = np.stack(values.iloc[:: len(values) // _PCA_ROWS + 1].tolist()).astype(np.float32)
        mean = sample.mean(axis=0)
        if len(mean) <= _WIDEST_VECTOR:
            return cls(mean, np.eye(len(mean), dtype=np.float32))
        return cls(mean, np.ascontiguousarray(randomized_svd(sample - mean, _WIDEST_VECTOR, random_state=0)[2].T))

    @property
    def labels(self) -> list[str]:
        return [""] * self.components.shape[1]  # one dimension means nothing, so all go by the column's name

    def transform(self, values: pd.Series) -> Sparse:
        parts = (np.stack(values.iloc[rows].tolist()) for rows in chunks(len(values), 8192))
        return unit_rows(np.concatenate([(part - self.mean) @ self.components for part in parts]))


@dataclass(frozen=True, eq=False)
class Encoder:
    """The encoding of each used column of a feature table. Fitting is deterministic, and a scorer can store one."""

    columns: dict[str, Tokens | Knots | Vectors]

    @classmethod
    def fit(cls, features: Features | None, least_rows: int = 2) -> Encoder:
        """Learn the tokens and quantiles from all rows. With nothing to learn from, the encoder has width 0.

        A token that fewer than `least_rows` rows have is dropped, unless its column has only a few tokens.
        """
        if features is None:
            return cls({})
        columns: dict[str, Tokens | Knots | Vectors] = {}
        for name, kind in features.kinds.items():
            if kind == "unused" or not len(values := features.frame[name].dropna()):
                continue
            if kind == "vector":
                columns[name] = Vectors.fit(values)
            elif kind in ("number", "date"):
                columns[name] = Knots.fit(values, kind)
            else:
                columns[name] = Tokens.fit(values, kind, least_rows)
        return cls({name: encoding for name, encoding in columns.items() if encoding.labels})

    @cached_property
    def names(self) -> list[str]:
        """What each column of the matrix stands for, such as "genres: Comedy". Those of one vector share a name."""
        return [f"{name}: {label}" if label else name for name, one in self.columns.items() for label in one.labels]

    @cached_property
    def sources(self) -> Codes:
        """For each column of the matrix, the position in `columns` of the table's column that it comes from."""
        widths = [len(encoding.labels) for encoding in self.columns.values()]
        return np.repeat(np.arange(len(widths), dtype=np.int32), widths)

    @property
    def width(self) -> int:
        return len(self.sources)

    def transform(self, features: Features) -> Sparse:
        """A row of length 1 for each row of `features`, in which each of its columns weighs the same.

        Missing columns, missing values and unknown tokens add nothing, so a row with nothing else is all zero.
        """
        return unit_rows(self.side_by_side(features))

    def side_by_side(self, features: Features) -> Sparse:
        """Like `transform`, but it is each column's part of a row that has length 1."""
        size = len(features.frame)
        blocks = [sparse.csr_array((size, 0), dtype=np.float32)]
        for name, encoding in self.columns.items():
            known = features.frame[name].notna().to_numpy() if name in features.frame else np.zeros(size, bool)
            rows = encoding.transform(features.frame[name][known]) if known.any() else (0, len(encoding.labels))
            block = sparse.csr_array(rows, dtype=np.float32)
            indptr = block.indptr[np.append(0, np.cumsum(known))]
            blocks.append(sparse.csr_array((block.data, block.indices, indptr), (size, block.shape[1])))
        return sparse.hstack(blocks, format="csr").sorted_indices()


def unit_rows(matrix: Any) -> Any:
    """Scales each row that is not all zero to length 1, in place."""
    return normalize(matrix, copy=False) if matrix.size else matrix


def _count(values: pd.Series, kind: str) -> tuple[Sparse, Array]:
    """How often each value holds each token, and the tokens in order."""
    split = {"tags": lambda tags: filter(None, tags.split("|")), "category": lambda category: [category]}
    counter = CountVectorizer(analyzer=split.get(kind, "word"), strip_accents="unicode", dtype=np.float32)
    places, distinct = pd.factorize(values.astype("str"))
    try:
        return counter.fit_transform(distinct.tolist())[places], counter.get_feature_names_out()
    except ValueError:  # no value holds a word
        return csr_array((len(values), 0), dtype=np.float32), np.zeros(0, object)


def _numbers(values: pd.Series, kind: str) -> Array:
    """Dates become seconds since 1970."""
    return np.asarray((values.to_numpy("datetime64[s]") if kind == "date" else values.to_numpy()).astype(np.float64))
