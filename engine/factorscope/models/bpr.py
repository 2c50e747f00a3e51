"""Bayesian personalized ranking."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from factorscope.compute import grid
from factorscope.compute.csr import CSR
from factorscope.compute.pool import Pool
from factorscope.dataset.ratings import Ratings
from factorscope.inference.scorers.base import Scorer
from factorscope.inference.scorers.factors import Factors
from factorscope.kernels.arrays import Codes, Floats, evenly
from factorscope.kernels.bpr import ascend
from factorscope.kernels.simd import padded
from factorscope.models.base.factor import Contributions, FactorModel, require_convergence
from factorscope.models.base.settings import epochs_setting, setting
from factorscope.models.base.trainer import SearchAxis, SearchSpace, Step
from factorscope.models.base.updating import WarmStart

_LEAST_BAND = 200  # items; in a smaller band, an item would meet too few negative samples


@dataclass(kw_only=True, eq=False, repr=False)
class BPR(FactorModel):
    """Rendle's pairwise ranking. With score s_ui = b_i + p_u·q_i, gradient steps raise

        ln σ(s_ui - s_uj) - reg/2·(|p_u|² + |q_i|² + |q_j|² + b_i² + b_j²)

    for each rated item i and a random unrated item j. Only whether an item was rated counts, not the rating,
    except that a dislike is ranked below j.
    """

    id, title, summary, gives = "bpr", "BPR", "Learns to put rated items before unrated ones", "score"

    epochs: int | None = epochs_setting(most=200)
    lr: float = setting("Learning rate", 0.03, limits=(1e-6, 100.0), search=(0.005, 0.15))
    reg: float | None = setting("L2 regularization of every parameter", limits=(0.0, 100.0), search=(0.001, 0.25))

    def search_space(self, train: Ratings) -> SearchSpace:
        return SearchSpace({"reg": SearchAxis(0.015, 2)}, (50, 100, 150, 200), overfits=True)

    def learn(self, train: Ratings, pool: Pool) -> Iterator[Step]:
        assert self.epochs
        learnt = Factors.unbiased(*self.random_vectors(train.shape, 0.03), self.factors)
        return self._train(learnt, train, self.epochs, pool)

    def resume(self, train: Ratings, start: WarmStart, pool: Pool) -> Iterator[Step]:
        """A tenth of the epochs. New users first get all of theirs, with the items held fixed."""
        assert self.epochs and self.reg is not None
        learnt, new = start.factors(train, standardized=False), np.flatnonzero(start.users < 0).astype(np.int32)
        if len(new):
            rows, everything = train.by_user.take(new), np.arange(len(train.items), dtype=np.int32)
            cells = new[rows.rows], rows.indices, train.signs(rows.values)
            state = learnt.P, learnt.Q, learnt.item_bias, np.float32(self.lr), np.float32(self.reg), True
            for key in np.random.default_rng(self.seed).integers(2**62, size=self.epochs).tolist():
                ascend(*cells, everything, key, *state)
        return self._train(learnt, train, max(self.epochs // 10, 1), pool)

    def _train(self, learnt: Factors, train: Ratings, epochs: int, pool: Pool) -> Iterator[Step]:
        assert self.reg is not None
        side = max(min(max(grid.side_for(len(train.cells)), 2), len(train.items) // _LEAST_BAND), 1)
        # The bands have equal popularity, so sampling negatives within a band is unbiased.
        turn, place = np.divmod(train.item_ranks, np.int32(side))
        item_bands = np.where(turn % 2, side - 1 - place, place)
        # While training, items are numbered band by band: threads would fight over the cache lines of mixed bands.
        by_band = np.argsort(item_bands, kind="stable")
        numbers, item_bands = np.argsort(by_band).astype(np.int32), item_bands[by_band]
        members = [np.flatnonzero(item_bands == band).astype(np.int32) for band in range(side)]
        Q, bias = padded(learnt.Q[by_band]), learnt.item_bias[by_band]
        # Users take their turns in random order, since ids often follow time.
        rng = np.random.default_rng([self.seed, 1])
        queue = rng.permutation(len(train.users)).astype(np.int32)
        turns, counts = np.argsort(queue).astype(np.int32), train.user_counts[queue]
        rows = CSR.group(turns[train.cells.users], numbers[train.cells.items], train.signs(train.cells.values), counts)
        blocks = grid.cut(np.repeat(queue, counts), *rows[1:], grid.bands(counts, side)[turns], item_bands, side)
        state = learnt.P, Q, bias, np.float32(self.lr), np.float32(self.reg), False

        def run(keys: list[int], block: int) -> None:
            ascend(*blocks.block(block), members[block % side], keys[block], *state)

        for epoch in range(1, epochs + 1):
            keys = rng.integers(2**62, size=side**2).tolist()
            for diagonal in blocks.diagonals():  # in order of item band, so that a thread tends to keep its items
                pool.map(partial(run, keys), sorted(diagonal, key=lambda block: block % side))
            learnt.Q[by_band], learnt.item_bias[by_band] = Q, bias
            require_convergence(learnt, self.lr, epoch)
            yield Step(epoch, epochs, learnt)

    def training_loss(self, train: Ratings, scorer: Scorer, pool: Pool) -> float:
        """The mean of -ln σ(s_ui - s_uj) over a fixed sample of ratings and random items."""
        rows = evenly(len(train.cells), 50_000)
        users, others = train.cells.users[rows], np.random.default_rng(0).integers(len(train.items), size=len(rows))
        margins = scorer.pairs(users, train.cells.items[rows], pool) - scorer.pairs(
            users, others.astype(np.int32), pool
        )
        return float(np.logaddexp(0, -margins).mean())

    def contributions(self, train: Ratings, learnt: Factors, items: Codes, values: Floats) -> Contributions:
        """Newton's method on the same objective, with a sample of the catalogue as negatives."""
        assert self.reg is not None
        others = np.setdiff1d(np.argsort(train.item_ranks)[evenly(train.shape[1], 1500)], items)
        if not len(others):
            return Contributions(np.zeros((len(items), self.factors)))
        rated, negatives = (learnt.Q[some, : self.factors] for some in (items, others))
        bias_gaps, signs = learnt.item_bias[items, None] - learnt.item_bias[others], train.signs(values)[:, None]
        ridge, vector = max(self.reg, 1e-3) * len(items) + 0.1, np.zeros(self.factors, np.float32)
        for _ in range(10):
            misordered = 0.5 - 0.5 * np.tanh(0.5 * signs * (bias_gaps + (rated @ vector)[:, None] - negatives @ vector))
            gradients = signs * (misordered.sum(axis=1)[:, None] * rated - misordered @ negatives) / len(others)
            curvatures = misordered * (1 - misordered) / len(others)
            cross = rated.T @ (curvatures @ negatives)
            hessian = (
                (rated.T * curvatures.sum(axis=1)) @ rated
                + (negatives.T * curvatures.sum(axis=0)) @ negatives
                - cross
                - cross.T
            )
            step = np.linalg.solve(hessian + ridge * np.eye(self.factors), gradients.sum(axis=0) - ridge * vector)
            vector += step / max(np.linalg.norm(step), 1)
        return Contributions(gradients / ridge, prior=vector - gradients.sum(axis=0) / ridge)
