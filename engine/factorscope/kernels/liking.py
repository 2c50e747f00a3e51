"""Weighing "will watch" by the chance of "will like"."""

import numpy as np

from factorscope.kernels.arrays import Floats
from factorscope.kernels.jit import kernel

REACH = 6.0  # `curve` spans this many standard deviations on either side


@kernel
def add_columns(total: Floats, part: Floats, weights: Floats) -> None:
    for row in range(total.shape[0]):
        for item in range(total.shape[1]):
            total[row, item] += weights[item] * part[row, item]


@kernel
def weigh(
    watch: Floats, margins: Floats, user_variance: Floats, noise: Floats, posterior: Floats, curve: Floats
) -> None:
    """watch ×= curve(margin / deviation), where it is positive. `margins` is overwritten."""
    middle = np.float32((len(curve) - 1) / 2)
    stretch, last = middle / np.float32(REACH), np.float32(len(curve) - 1.001)
    for row in range(watch.shape[0]):
        user_noise, user_posterior = user_variance[row, 0], user_variance[row, 1]
        for item in range(watch.shape[1]):
            z = margins[row, item] / np.sqrt(user_noise * noise[item] + user_posterior + posterior[item])
            margins[row, item] = min(max(middle + stretch * z, np.float32(0)), last)
        for item in range(watch.shape[1]):
            below = np.uint32(margins[row, item])
            between = margins[row, item] - np.float32(below)
            chance = curve[below] + between * (curve[below + np.uint32(1)] - curve[below])
            watch[row, item] = min(watch[row, item], watch[row, item] * chance)
