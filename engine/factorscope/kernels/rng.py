"""Random numbers from a counter, so that they do not depend on which thread asks."""

import numpy as np

from factorscope.kernels.jit import inline


@inline
def randint(key: int, counter: int, high: int) -> int:
    """A number in [0, high), by the SplitMix64 mixing function."""
    z = np.uint64(key) + np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(((z >> np.uint64(32)) * np.uint64(high)) >> np.uint64(32))  # type: ignore[return-value]
