"""What the numbers in a table mean, so that models and measures work alike on any rating scale."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from factorscope.kernels.arrays import Floats


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    step: float  # the gap between neighbouring ratings, and at least a tenth of the range
    liked: float  # the least rating in the top quarter of the range: 4 of 5, 8 of 10
    mean: float
    spread: float  # the standard deviation; models of stars learn in this unit

    @classmethod
    def of(cls, values: Floats) -> "Scale":
        levels = np.sort(pd.unique(values)).astype(np.float64)
        low, high = levels[0], levels[-1]
        mean = float(values.mean(dtype=np.float64))
        if low == high:
            return cls(float(low), float(high), 1.0, float(low), mean, 1.0)
        step = max(np.diff(levels).min(), (high - low) / 10)
        liked = levels[np.searchsorted(levels, low + 0.7499 * (high - low))]  # 0.75, less rounding
        spread = (high - low) * np.sqrt(
            np.square((values - np.float32(mean)) / np.float32(high - low)).mean(dtype=np.float64)
        )
        return cls(float(low), float(high), float(step), float(liked), mean, float(spread))

    def standardize(self, values: Floats) -> Floats:
        return (values - np.float32(self.mean)) / np.float32(self.spread)

    def out_of_five(self, values: Floats) -> Floats:
        """Ratings moved to (0, 5]. A scale of five whole or half stars stays as it is."""
        floor = self.low - self.step
        return (values - np.float32(floor)) * np.float32(5 / (self.high - floor))

    def stars_of(self, value: float) -> float:
        return float(self.out_of_five(np.array([value], np.float32))[0])

    def from_stars(self, stars: float) -> float:
        """The rating that means the same as so many stars out of five."""
        floor = self.low - self.step
        return round(min(max(floor + stars / 5 * (self.high - floor), self.low), self.high), 4)
