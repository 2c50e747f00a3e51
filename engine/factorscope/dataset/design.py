"""The design matrix of a linear model that has to carry over to items or users with no events."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
lazy from scipy import sparse

from factorscope.dataset.encoding import Encoder, Sparse, Tokens, Vectors
from factorscope.dataset.features import USER_TAGS, Features
from factorscope.kernels.arrays import Array, Codes

_MOST_COMMON = 128  # features that are crossed
_PAIRS_A_ROW = 24  # on average; fewer features are crossed where there would be more
_MOST_PAIRS = 4096
_LEAST_ROWS = 3  # of a pair
_LENGTHS = 10  # bins of a column's number of tokens: 1, 2, 4, ... 512


@dataclass(frozen=True, eq=False)
class Design:
    """Each column's encoding and, for what a sum of those cannot say, two optional kinds of derived feature.

    The length of a list of tags or of a text often tells how well known an item is. The product of two common
    features (a feature cross) lets a 1990s comedy differ from both comedies and the 1990s.
    """

    encoder: Encoder
    counted: Codes  # the encoder's columns whose lengths are features
    pairs: Array  # the crosses, in order, each as first feature × encoder.width + second feature

    @classmethod
    def fit(cls, features: Features, derived: bool = False) -> tuple[Design, Sparse]:
        """The design, and its matrix for `features`. Users' tags are left out, since nothing new has any yet."""
        kinds = {name: kind for name, kind in features.kinds.items() if name != USER_TAGS}
        encoder = Encoder.fit(replace(features, kinds=kinds), least_rows=1)
        encoded = encoder.side_by_side(features)
        design = cls(encoder, np.zeros(0, np.int32), np.zeros(0, np.int64))
        if derived and encoder.width:
            counted = [isinstance(one, Tokens) and one.kind != "category" for one in encoder.columns.values()]
            design = cls(encoder, np.flatnonzero(counted).astype(np.int32), _frequent_pairs(encoder, encoded))
        return design, design._extended(encoded, features)

    def transform(self, features: Features) -> Sparse:
        return self._extended(self.encoder.side_by_side(features), features)

    @cached_property
    def groups(self) -> Codes:
        """For each feature, a number that it shares with those that come from the same columns in the same way."""
        sources, columns = self.encoder.sources, len(self.encoder.columns)
        first, second = np.divmod(self.pairs, max(self.encoder.width, 1))
        lengths, crosses = np.repeat(self.counted, _LENGTHS), sources[first] * columns + sources[second]
        keys = np.concatenate([sources, columns + lengths, 2 * columns + crosses])
        return np.unique(keys, return_inverse=True)[1].astype(np.int32)

    def name(self, feature: int) -> str:
        """Such as "genres: Comedy", "length of plot" or "genres: Comedy & year: about 1995"."""
        names, derived = self.encoder.names, feature - self.encoder.width
        if derived < 0:
            return names[feature]
        if derived < _LENGTHS * len(self.counted):
            return f"length of {self._counted_names[derived // _LENGTHS]}"
        pair = int(self.pairs[derived - _LENGTHS * len(self.counted)])
        return " & ".join(names[one] for one in divmod(pair, self.encoder.width))

    @property
    def _counted_names(self) -> list[str]:
        return [list(self.encoder.columns)[column] for column in self.counted]

    def _extended(self, encoded: Sparse, features: Features) -> Sparse:
        blocks = [encoded]
        for name in self._counted_names:
            values = features.frame.reindex(columns=[name])[name].astype("str")
            separator = r"\|" if features.kinds.get(name) == "tags" else " "
            lengths = (values.str.count(separator) + 1).to_numpy(np.float32, na_value=0)[:, None]
            bins = np.maximum(1 - abs(np.log2(lengths.clip(1, 2 ** (_LENGTHS - 1))) - np.arange(_LENGTHS)), 0)
            blocks.append(sparse.csr_array(bins * (lengths > 0), dtype=np.float32))
        if len(self.pairs):
            rows, pairs, values = _products(encoded, np.unique(np.divmod(self.pairs, self.encoder.width)))
            columns = np.searchsorted(self.pairs, pairs).clip(max=len(self.pairs) - 1).astype(np.int32)
            kept = self.pairs[columns] == pairs
            shape = encoded.shape[0], len(self.pairs)
            blocks.append(sparse.csr_array((values[kept], (rows[kept], columns[kept])), shape))
        return sparse.hstack(blocks, format="csr") * np.float32(max(len(self.encoder.columns), 1) ** -0.5)


def _frequent_pairs(encoder: Encoder, encoded: Sparse) -> Array:
    """The commonest pairs among the commonest features. Words and the dimensions of vectors are not crossed."""
    crossed = [not isinstance(one, Vectors) and one.kind != "text" for one in encoder.columns.values()]
    rows = np.bincount(encoded.indices, minlength=encoder.width) * np.array(crossed)[encoder.sources]
    common = np.argsort(-rows, kind="stable")[: min(_MOST_COMMON, np.count_nonzero(rows >= _LEAST_ROWS))]
    while True:
        lengths = np.diff(encoded[:, common].indptr).astype(np.int64)
        if np.mean(lengths * (lengths - 1) / 2) <= _PAIRS_A_ROW:
            break
        common = common[: len(common) * 3 // 4]
    pairs, counts = np.unique(_products(encoded, np.sort(common))[1], return_counts=True)
    kept = np.argsort(-counts, kind="stable")[:_MOST_PAIRS]
    return np.sort(pairs[kept[counts[kept] >= _LEAST_ROWS]])


def _products(encoded: Sparse, among: Array) -> tuple[Array, Array, Array]:
    """For every two of the sorted features `among` that one row has: the row, the pair, and their product."""
    part = encoded[:, among].sorted_indices()
    rows = np.repeat(np.arange(part.shape[0], dtype=np.int32), np.diff(part.indptr))
    later = part.indptr[rows + 1] - np.arange(part.nnz) - 1  # how many entries follow each one in its row
    first = np.repeat(np.arange(part.nnz), later)
    second = first + 1 + np.arange(len(first)) - np.repeat(np.cumsum(later) - later, later)
    features = among[part.indices].astype(np.int64)
    return rows[first], features[first] * encoded.shape[1] + features[second], part.data[first] * part.data[second]
