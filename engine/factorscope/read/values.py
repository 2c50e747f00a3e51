"""What a column's values are: counts or ratings, and whether one of them may not belong to the scale."""

import numpy as np

from factorscope.dataset.log import Kind
from factorscope.errors import AmbiguousDataError, Answer
from factorscope.kernels.arrays import Array
from factorscope.read import names
from factorscope.read.gather import Cells

_FEW = 20  # so few values show no shape


def recognise(cells: Cells) -> Kind:
    """Counts pile up at the bottom and trail far off; ratings stay within a scale."""
    name = cells.value_name
    if name is None or name in names.COUNTS:
        return "counts"
    sample, levels = _sample(cells.values)
    low, high, called_stars = levels[0], levels[-1], name in names.STARS
    if low == high == 1:
        return "counts"
    if levels.tolist() == [0, 1]:  # with a cell for every pair, 0 means that nothing happened
        every_pair = len(cells.values) >= 0.9 * len(cells.users) * len(cells.items)
        return "counts" if every_pair and name not in names.LIKES and (len(sample) > _FEW or not name) else "ratings"
    if low < 0 or not (positive := sample[sample > 0]).size:
        return "ratings"
    median = np.median(positive)  # many scales have a crowded 0 for "seen, not rated"
    varied = len(levels) > (20 if called_stars else min(20, len(sample) / 2))
    long_tail = varied and high > max(100, 20 * median)
    mostly_ones = not called_stars and high > 10 and median <= 2 and (positive == 1).mean() > 0.4
    return "counts" if long_tail or (mostly_ones and (levels % 1 == 0).all()) else "ratings"


def check_scale(cells: Cells, missing: list[str], strays_allowed: bool) -> None:
    """Ask about a slip of the finger, or a code for "not rated". Either would bend the whole scale."""
    sample, levels = _sample(cells.values)
    if len(levels) < 3:
        return
    top, bottom = _scale_end(sample, levels), -_scale_end(-sample, -levels[::-1])
    if top < levels[-1] and levels[-1] > (5 if len(sample) > _FEW else 10):
        odd, cause = cells.values > top + (top - levels[0]) / 2, "far off the other ratings"
    elif levels[0] < min(bottom, 0):
        odd, cause = cells.values < min(bottom - (levels[-1] - bottom) / 2, 0), "far off the other ratings"
    elif levels[0] <= -1 and levels[0] % 1 == 0 and levels[1] >= 0 and levels[-1] > 2:
        odd, cause = cells.values == levels[0], "apart from the other ratings"
    elif levels[0] == 0 and _zero_is_crowded(sample, levels):
        odd, cause = cells.values == 0, "much more common than its neighbours on the scale"
    else:
        return
    if not odd.any() or (strays_allowed and cause.startswith("far") and odd.mean() < 0.05):
        return
    found, rest = [f"{value:.7g}" for value in np.unique(cells.values[odd])], cells.values[~odd]
    places = [cells.where(cell) for cell in np.flatnonzero(odd)[: 5 if odd.sum() <= 5 else 1]]
    shown, others = " and ".join(found[:5]), "".join(f"\n  {text[:80]}   ({where})" for where, text in places)
    question = (
        f"{cells.name}, {places[0][0]}: {shown} {'is' if len(found) == 1 else 'are'} {cause}, {rest.min():g} to "
        f"{rest.max():g}, in {odd.sum():,} of {len(odd):,} values. That may be a mistake, or mean not rated.{others}"
    )
    readings = {f"leave out {shown}": found[:20], "they are ratings": ["none"]}
    answers = [Answer(label, {"missing": ",".join(missing + more)}) for label, more in readings.items()]
    raise AmbiguousDataError(question, answers)


def _sample(values: Array) -> tuple[Array, Array]:
    """Some of the values, and their distinct levels with both extremes."""
    sample = values[:: len(values) // 50_000 + 1]
    return sample, np.unique(np.append(sample, [values.min(), values.max()]))


def _scale_end(sample: Array, levels: Array) -> float:
    """The level below the first gap that is as wide as the scale under it, with only rare values or few above."""
    below = np.arange(1, len(levels))  # how many levels are under each gap
    spans = levels[:-1] - np.where(levels[:-1] > 0, np.maximum(levels[0], -levels[:-1]), levels[0])
    factors = np.where((below > 3) & (below <= 30) & (len(sample) > _FEW), 1, np.where(below > 2, 3, 20))
    rare = np.searchsorted(np.sort(sample), levels[:-1], "right") >= 0.95 * len(sample)
    ends = (below > 1) & (np.diff(levels) >= factors * spans) & (rare | (below >= len(levels) - 2))
    return float(levels[ends.argmax() if ends.any() else -1])


def _zero_is_crowded(sample: Array, levels: Array) -> bool:
    """A true 0 is about as rare as the rating above it."""
    zeros, lowest = (int((sample == level).sum()) for level in levels[:2])
    apart = levels[1] > 2 * np.diff(levels[1:]).min()
    spike = 3 < len(levels) <= 30 and zeros >= max(10, len(sample) / 10) and (apart or zeros > 3 * lowest)
    return bool(len(sample) > _FEW and (zeros > len(sample) / 2 or spike))
