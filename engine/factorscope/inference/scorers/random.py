"""Random scores that are the same each time they are asked for."""

from dataclasses import dataclass

import numpy as np

from factorscope.inference.scorers.base import Scorer, stored_as
from factorscope.kernels.arrays import Codes, Floats
from factorscope.kernels.scoring import random_scores


@stored_as("random")
@dataclass(frozen=True, eq=False)
class RandomScorer(Scorer):
    items: int
    seed: int

    @property
    def width(self) -> int:
        return self.items

    def table(self, users: Codes) -> Floats:
        table = np.empty((len(users), self.items), np.float32)
        random_scores(table, users, self.seed)
        return table
