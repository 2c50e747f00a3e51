"""Names for the array types that pass between the engine's parts. Importing this does not import numba."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Floats = NDArray[np.float32]
type Codes = NDArray[np.int32]  # positions of users or items in their vocabulary; -1 is "unknown"


def evenly(length: int, most: int) -> Array:
    """Up to `most` evenly spaced positions in a sequence of `length`."""
    count = min(length, most)
    return np.arange(count) * length // max(count, 1)
