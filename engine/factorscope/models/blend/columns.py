"""The ranker's inputs. A column is a scorer: any model's, or one of those here."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from factorscope.compute.pool import Pool
from factorscope.inference.scorers.base import Scorer, stored_as
from factorscope.inference.scorers.factors import Posterior
from factorscope.kernels.arrays import Codes, Floats


@stored_as("item-values")
@dataclass(frozen=True, eq=False)
class ItemValues(Scorer):
    """A number for each item, the same for every user."""

    values: Floats

    @property
    def width(self) -> int:
        return len(self.values)

    @cached_property
    def order(self) -> Codes:
        """The items from the highest value down."""
        return np.argsort(-self.values, kind="stable").astype(np.int32)

    def table(self, users: Codes) -> Floats:
        return np.tile(self.values, (len(users), 1))


@stored_as("chance-of-liking")
@dataclass(frozen=True, eq=False)
class ChanceOfLiking(Scorer):
    """The chance that a rating is above `threshold`, by a logistic curve that is within 0.01 of the normal one."""

    posterior: Posterior
    threshold: float

    @property
    def width(self) -> int:
        return self.posterior.width

    def table(self, users: Codes) -> Floats:
        every = np.tile(np.arange(self.width, dtype=np.int32), len(users))
        return self.pairs(users.repeat(self.width), every, Pool(1)).reshape(len(users), self.width)

    def pairs(self, users: Codes, items: Codes, pool: Pool) -> Floats:
        margins = self.posterior.pairs(users, items, pool) - np.float32(self.threshold)
        return np.asarray(0.5 + 0.5 * np.tanh(0.851 * margins / self.posterior.deviation(users, items)))


def posterior_of(liking: list[Scorer]) -> Posterior:
    """The rating model behind the columns of the liking signal."""
    assert isinstance(liking[0], ChanceOfLiking)
    return liking[0].posterior
