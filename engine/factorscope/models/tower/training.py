"""The training loop, from scratch or from an earlier fit."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from factorscope.compute.pool import Pool, chunks
from factorscope.dataset.encoding import Encoder
from factorscope.inference.scorers.towers import Towers
from factorscope.kernels.simd import aligned_zeros, padded
from factorscope.models.base.trainer import Step
from factorscope.models.base.updating import WarmStart
from factorscope.models.tower.batches import Examples
from factorscope.models.tower.network import Network, product, to_unit
from factorscope.models.tower.towers import encode_users

_AVERAGING = 3  # the weights after epoch t count about t² in the mean that is kept
_STEPS_A_REPORT = 200  # so that a long epoch can be paused and cancelled
_ROWS_A_JOB = 2048


@dataclass(frozen=True, eq=False)
class Training:
    network: Network
    examples: Examples
    encoders: tuple[Encoder, Encoder]  # of the item features and of the user features
    decays: list[float]
    factors: int
    rng: np.random.Generator

    def start_from(self, start: WarmStart) -> None:
        """Take over an earlier fit's weights. A known item keeps its vector, even if its features have changed."""
        old, (items, profiles, mixing) = start.scorer, self.network.tables
        assert isinstance(old, Towers)
        known, first_feature = np.flatnonzero(start.items >= 0), len(start.items)
        item_squares, profiles.squares[:], mixing.squares[:] = old.squared_gradients
        profiles.vectors[:], mixing.vectors[:] = old.user_feature_vectors, old.mixing
        items.vectors[first_feature:], items.squares[first_feature:] = (
            old.item_feature_vectors,
            item_squares[old.width :],
        )
        for some in (known[rows] for rows in chunks(len(known), _ROWS_A_JOB)):
            before, now = start.items[some], product(self.examples.item_rows.take(some), items.vectors)
            items.vectors[some] += old.Q[before] * old.item_lengths[before, None] - now
            items.squares[some] = item_squares[before]

    def steps(self, epochs: int, lr: float, pool: Pool) -> Iterator[Step]:
        """What is learnt is a running mean of the weights after each epoch, which evens out the noise of the steps."""
        examples, tables = self.examples, self.network.tables
        means = [padded(table.vectors) for table in tables]
        users, items = len(examples.histories.indptr) - 1, len(examples.item_rows.indptr) - 1
        learnt = Towers(
            aligned_zeros(users, self.factors), aligned_zeros(items, self.factors),
            np.zeros(users, np.float32), np.zeros(items, np.float32), self.factors, unit=1 / self.network.temperature,
            decays=self.decays, mixing=means[2],
            item_encoder=self.encoders[0], item_feature_vectors=aligned_zeros(self.encoders[0].width, self.factors),
            user_encoder=self.encoders[1], user_feature_vectors=means[1],
            item_lengths=np.zeros(items, np.float32), squared_gradients=[table.squares for table in tables],
        )  # fmt: skip
        for epoch in range(epochs):
            for number, (share, batch) in enumerate(examples.epoch(self.rng, pool), 1):
                if number % _STEPS_A_REPORT == 0:
                    yield Step(int(1000 * (epoch + share)), 1000 * epochs)
                self.network.step(batch, lr, pool)
            rate = np.float32(_AVERAGING / (epoch + _AVERAGING))
            for mean, table in zip(means, tables, strict=True):
                for rows in chunks(len(mean), _ROWS_A_JOB):
                    mean[rows] += rate * (table.vectors[rows] - mean[rows])
            learnt.item_feature_vectors[:] = means[0][items:]
            learnt.item_lengths[:] = to_unit(product(examples.item_rows, means[0], out=learnt.Q))
            encode_users(learnt, examples.histories, examples.user_rows, learnt.P, pool)
            yield Step(epoch + 1, epochs, learnt)
