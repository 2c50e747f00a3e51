"""Top-N lists as arrays of codes."""

from typing import NamedTuple

import numpy as np

from factorscope.kernels.arrays import Codes, Floats


class Lists(NamedTuple):
    """A row for each user, best first. Where the candidates have run out, the item is -1 and the score 0."""

    items: Codes
    scores: Floats

    @classmethod
    def empty(cls, users: int, n: int) -> Lists:
        return cls(np.full((users, n), -1, np.int32), np.zeros((users, n), np.float32))
