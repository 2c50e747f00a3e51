"""Content-based recommendation, learnt from behaviour."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
lazy from scipy import sparse
lazy from scipy.linalg import inv

from factorscope.compute import linalg
from factorscope.compute.csr import CSR
from factorscope.compute.pool import Pool
from factorscope.compute.ridge import Ridge
from factorscope.dataset.design import Design
from factorscope.dataset.encoding import Sparse
from factorscope.dataset.features import USER_TAGS
from factorscope.dataset.ratings import Ratings
from factorscope.inference.explanation import Attribution
from factorscope.inference.query import Query
from factorscope.inference.scorers.base import Scorer
from factorscope.inference.scorers.content import FeatureWeights
from factorscope.kernels.arrays import Array, Codes, Floats
from factorscope.models.base.item_item import ItemItemModel
from factorscope.models.base.settings import seed_setting, setting
from factorscope.models.base.trainer import Step

_RANK = 32
_HALF_KEPT = 8  # the singular vector of which the smoothing keeps half
_HEAD = 1024
_SMOOTHING = 0.5  # added to each item's popularity


@dataclass(kw_only=True, eq=False, repr=False)
class Content(ItemItemModel):
    """A linear model over item features for each user, so it ranks items that have no events.

        score = ŝ_i^popularity · f_i·w_u,   w_u minimizes Σ_i (y_ui / s_i - f_i·w)² + reg·Σ_j λ_j·w_j²

    y_u = own·x_u + x_u·V·G·Vᵀ is the user's history x_u, smoothed by the leading singular vectors V of all histories.
    s_i is the square root of the item's popularity, which keeps a few hits from ruling the fit, and ŝ_i is its
    estimate from the features. Each column of the items table gets the λ that maximizes the evidence.
    """

    id, title, summary = "content", "Content", "A linear model over item features; it ranks items with no events"
    lists_new_items = True

    reg: float = setting("Multiplies each column's L2 regularization", 1.0, limits=(0.01, 1e4), search=(0.2, 20.0))
    own: float = setting("Weight of the user's own items, unsmoothed", 0.25, limits=(0.0, 1.0), search=(0.02, 1.0))
    popularity: float = setting("Exponent of an item's estimated popularity", 0.5, limits=(0.0, 4.0), search=(0.0, 2.0))
    seed: int = seed_setting()

    @classmethod
    def suits(cls, ratings: Ratings) -> bool:
        if ratings.kind == "prices" or (features := ratings.item_features) is None:
            return False
        used = [name for name, kind in features.kinds.items() if kind != "unused" and name != USER_TAGS]
        return bool(features.frame[used].notna().to_numpy()[ratings.item_events > 0].any())

    def _why_unsuited(self, train: Ratings) -> str:
        if train.kind == "prices":
            return super()._why_unsuited(train)
        return "Content learns from item features, and these items have none. Give a table with --items, or items=."

    def inputs(self, train: Ratings, values: Floats) -> Floats:
        """Ratings are squared: a film that was only endured says little of what its viewer looks for."""
        inputs = super().inputs(train, values)
        return inputs * np.abs(inputs) if train.kind == "ratings" else inputs

    def learn(self, train: Ratings, pool: Pool) -> Iterator[Step]:
        assert train.item_features
        design, matrix = Design.fit(train.item_features, derived=True)
        histories, by_item = self.input_rows(train, train.by_user), self.input_rows(train, train.by_item)
        yield Step(1, 4)
        scaled = linalg.leading_subspace(histories, by_item, _RANK, self.seed, pool)[1]  # V·S
        squares = np.square(scaled).sum(axis=0) + np.float32(1e-12)
        kept = squares / (squares + squares[min(_HALF_KEPT, len(squares) - 1)])
        roots: Floats = np.sqrt(np.add.reduceat(np.abs(by_item.values), by_item.indptr[:-1]) + np.float32(_SMOOTHING))
        yield Step(2, 4)
        ridge, targets = Ridge.of(matrix), scaled / roots[:, None]
        penalties = np.float32(self.reg) * ridge.penalties(targets * kept, design.groups)
        yield Step(3, 4)
        weights = np.vstack(ridge.fit(np.column_stack([targets, roots]), penalties))
        matrix = _with_constant(matrix)
        reach, (head, head_inverse, tail_inverse) = weights[:, -1].copy(), _inverse(matrix, np.append(penalties, 1e-3))
        yield Step(4, 4, FeatureWeights(
            histories, design, CSR.from_scipy(matrix), trained=len(roots),
            gain=self._estimated_roots(matrix, reach) ** np.float32(self.popularity), own=np.float32(self.own) / roots,
            basis=scaled * ((kept - kept[-1] * (len(kept) == _RANK)) / squares), shared=weights[:, :-1].copy(),
            reach=reach, head=head, head_inverse=head_inverse, tail_inverse=tail_inverse,
            relevance=np.pad(penalties[: design.encoder.width] ** -0.5, (0, len(reach) - design.encoder.width)),
        ))  # fmt: skip

    def place_items(self, train: Ratings, scorer: Scorer, pool: Pool) -> Scorer:
        assert isinstance(scorer, FeatureWeights) and train.item_features
        described = train.item_features.take(np.arange(scorer.width, len(train.items)))
        new = _with_constant(scorer.design.transform(described))
        roots = self._estimated_roots(new, scorer.reach)
        return replace(
            scorer,
            features=CSR.from_scipy(sparse.vstack([scorer.matrix, new])),
            gain=np.append(scorer.gain, roots ** np.float32(self.popularity)),
            own=np.append(scorer.own, np.float32(self.own) / roots),
            basis=np.pad(scorer.basis, ((0, len(roots)), (0, 0))),
        )

    def attribute(self, scorer: Scorer, query: Query, user: int, item: int) -> Attribution:
        assert isinstance(scorer, FeatureWeights)
        weights = scorer.gain[item] * scorer.weights_of(self.input_rows(query.train, query.history.by_user))[:, 0]
        parts: dict[str, float] = defaultdict(float)
        for feature, value in zip(*scorer.features.row(item), strict=True):
            name = "any item" if feature == len(weights) - 1 else scorer.design.name(int(feature))
            parts[name] += float(value * weights[feature])
        return super().attribute(scorer, query, user, item)._replace(features=parts)

    @staticmethod
    def _estimated_roots(matrix: Sparse, reach: Floats) -> Floats:
        return np.asarray(np.maximum(matrix @ reach, np.float32(_SMOOTHING**0.5)))


def _with_constant(matrix: Sparse) -> Sparse:
    return sparse.hstack([matrix, sparse.csr_array(np.ones((matrix.shape[0], 1), np.float32))], format="csr")


def _inverse(matrix: Sparse, penalties: Array) -> tuple[Codes, Floats, Floats]:
    """The head, its block of (FᵀF + penalties)⁻¹, and the inverse of the diagonal for the other features."""
    squares = matrix.power(2).sum(axis=0)
    head = np.sort(np.argsort(-squares / penalties, kind="stable")[:_HEAD]).astype(np.int32)
    columns, tail_inverse = matrix[:, head].astype(np.float64), (1 / (squares + penalties)).astype(np.float32)
    tail_inverse[head] = 0
    gram = (columns.T @ columns).toarray() + np.diag(penalties[head])
    return head, inv(gram, overwrite_a=True).astype(np.float32), tail_inverse
