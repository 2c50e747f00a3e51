"""The rating scale, so that models and metrics work alike on any range of values."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from factorscope.kernels.arrays import Array, Floats


@dataclass(frozen=True)
class Scale:
    low: float  # the lowest and the highest value that occur
    high: float
    step: float  # the gap between neighbouring ratings, and at least a tenth of the range
    floor: float  # the value that stands for zero stars out of five
    liked: float  # where the top quarter of the scale starts: 4 of 5, 8 of 10
    mean: float
    spread: float  # the standard deviation; rating-prediction models learn in this unit

    @classmethod
    def of(cls, values: Floats) -> Scale:
        levels = np.sort(pd.unique(values)).astype(np.float64)
        low, high = float(levels[0]), float(levels[-1])
        mean = float(values.mean(dtype=np.float64))
        if low == high:
            return cls(low, high, 1.0, low - 1, low, mean, 1.0)
        step = float(max(np.diff(levels).min(), (high - low) / 10))
        variance = np.square((values - np.float32(mean)) / np.float32(high - low)).mean(dtype=np.float64)
        floor = 0.0 if low > 0 else low - step
        return cls(low, high, step, floor, _liked(levels), mean, float((high - low) * np.sqrt(variance)))

    @property
    def is_binary(self) -> bool:
        """Whether the values are likes and dislikes: 1 and 0, or 1 and -1."""
        return self.high == 1 and self.low in (0, -1) and self.step == self.high - self.low

    @property
    def middle(self) -> float:
        """The middle of the scale: 3 of 1 to 5."""
        return (self.floor + self.step + self.high) / 2

    def standardize(self, values: Floats) -> Floats:
        return (values - np.float32(self.mean)) / np.float32(self.spread)

    def out_of_five(self, values: Floats) -> Floats:
        """Ratings moved to (0, 5]. A scale of five whole or half stars stays as it is."""
        return (values - np.float32(self.floor)) * np.float32(5 / (self.high - self.floor))

    def stars_of(self, value: float) -> float:
        return float(self.out_of_five(np.array([value], np.float32))[0])

    def from_stars(self, stars: float) -> float:
        """The rating that means the same as so many stars out of five."""
        return round(min(max(self.floor + stars / 5 * (self.high - self.floor), self.low), self.high), 4)


def as_written(values: Floats) -> Array:
    """float32 values as float64 with the digits that people wrote: 4.1, not 4.0999999."""
    places, levels = pd.factorize(values)
    return np.asarray(levels.astype(str).astype(np.float64)[places])


def _liked(levels: Array) -> float:
    """The bottom of a scale is inferred from its top, since the lowest ratings may happen not to occur."""
    low, high = levels[0], levels[-1]
    bottom = min(low, -high if low < 0 else 1 if 2 <= high <= 10 else 0)
    threshold = bottom + 0.75 * (high - bottom)
    for unit in (1.0, 0.5):
        if not (levels % unit).any():
            return float(np.ceil(threshold / unit) * unit)
    return float(threshold)
