"""Lists that were made elsewhere, as a scorer."""

from dataclasses import dataclass

import numpy as np

from factorscope.inference.scorers.base import Scorer, stored_as
from factorscope.kernels.arrays import Codes, Floats


@stored_as("given-lists")
@dataclass(frozen=True, eq=False)
class GivenLists(Scorer):
    """score = 1 / rank for a listed item. No other item can be listed."""

    lists: Codes  # a row for each user of the vocabulary, with -1 at a place that holds no known item
    items: int

    @property
    def width(self) -> int:
        return self.items

    def table(self, users: Codes) -> Floats:
        table, lists = np.full((len(users), self.items), -np.inf, np.float32), self.lists[users]
        rows, places = np.nonzero((lists >= 0) & (lists < self.items))
        table[rows, lists[rows, places]] = 1 / (places + 1)
        return table
