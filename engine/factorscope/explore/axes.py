"""What an axis of the item space means: the items at its two ends, and the item features that correlate with it."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import pandas as pd

from factorscope.dataset.ratings import Ratings
from factorscope.kernels.arrays import Array, Codes

DESCRIBED_ITEMS = 500  # the most popular ones; the vectors of rarely rated items are mostly noise
_END_ITEMS = 20
_VALUES_PER_COLUMN = 100
_MIN_ITEMS_PER_VALUE = 3
_FEATURES_PER_END = 2
_MIN_CORRELATION = 0.15


@dataclass(frozen=True, eq=False)
class Axis:
    """`strength` is the multiple correlation of the axis with the features that are named; None if none is."""

    low: str  # the features that go with the low end or, where none does, the title of the item at that end
    high: str
    strength: float | None
    low_items: pd.DataFrame  # the most extreme first
    high_items: pd.DataFrame

    @property
    def label(self) -> str:
        return f"{self.low} ↔ {self.high}"


class _Feature(NamedTuple):
    values: Array  # one for each item
    more: str  # what a high value is called
    less: str | None = None  # and a low one; the absence of a tag has no name
    from_events: bool = False  # not from the table of items


def describe_axes(train: Ratings, codes: Codes, points: Array) -> list[Axis]:
    """Describe each column of `points`, whose rows are the items `codes` of `train`, the most popular first."""
    codes, points = codes[:DESCRIBED_ITEMS], points[:DESCRIBED_ITEMS].astype(np.float64)
    features = [one for one in _features(train, codes) if np.ptp(one.values) > 0]
    table = _standardized(np.array([one.values for one in features], np.float64).reshape(-1, len(codes)).T)
    # Bonferroni's correction: on an axis of pure noise, some feature is named one time in a hundred.
    z = NormalDist().inv_cdf(1 - 0.005 / (len(features) or 1))
    threshold = max(_MIN_CORRELATION, np.tanh(z / max(len(codes) - 3, 1) ** 0.5))
    items = train.about(train.items.values.take(codes))
    titles = (items["title"].fillna(items["item"]) if "title" in items else items["item"]).astype("str").to_numpy()

    def describe(position: Array) -> Axis:
        correlations = position @ table / len(codes)
        names: dict[bool, list[str]] = {False: [], True: []}  # by whether they are of the high end
        named: set[int] = set()
        for column in np.argsort(-np.abs(correlations), kind="stable")[: (np.abs(correlations) > threshold).sum()]:
            rises, feature = bool(correlations[column] > 0), features[column]
            if feature.from_events and train.item_features and any(features[one].from_events for one in named):
                continue  # popularity and ratings go together, and would crowd out what the items are
            for end, name in ((rises, feature.more), (not rises, feature.less)):
                if name and len(names[end]) < _FEATURES_PER_END:
                    names[end].append(name)
                    named.add(column)
        order, count = np.argsort(position, kind="stable"), min(_END_ITEMS, max(len(codes) // 2, 1))
        return Axis(
            ", ".join(names[False]) or f"like {titles[order[0]]}",
            ", ".join(names[True]) or f"like {titles[order[-1]]}",
            _multiple_correlation(table[:, sorted(named)], position) if named else None,
            items.iloc[order[:count]],
            items.iloc[order[::-1][:count]],
        )

    return [describe(position) for position in _standardized(points).T]


def _features(train: Ratings, codes: Codes) -> Iterator[_Feature]:
    """Popularity, the mean rating, and whatever the table of items has in numbers, categories and tags."""
    counts = train.item_counts[codes]
    yield _Feature(np.log1p(counts), "popular", "niche", from_events=True)
    if train.kind == "ratings":
        sums = np.zeros(len(train.items), np.float32)
        np.add.at(sums, train.cells.items, train.cells.values)
        means = np.where(counts, sums[codes] / counts.clip(1), train.scale.mean)
        yield _Feature(means, "well rated", "poorly rated", from_events=True)
    if train.item_features is None:
        return
    for name, kind in train.item_features.kinds.items():
        column = train.item_features.frame[name].take(codes).reset_index(drop=True)
        if name == "year" and kind == "number":
            yield from _indicators(column.dropna().map(lambda year: f"{year // 10 * 10:.0f}s"), len(codes))
        elif kind in ("number", "date"):
            ranks = column.rank(pct=True).astype(float).fillna(0.5).to_numpy()
            more, less = ("high", "low") if kind == "number" else ("late", "early")
            yield _Feature(ranks, f"{more} {name}", f"{less} {name}")
        elif kind in ("category", "tags"):
            values = column.dropna().astype("str")
            values = values.str.split("|").explode() if kind == "tags" else values
            yield from _indicators(values, len(codes), "" if name == train.item_features.group else f"{name} ")


def _indicators(values: pd.Series, size: int, prefix: str = "") -> Iterator[_Feature]:
    """A 0/1 feature for each common value. The index of `values` is the row of the item that has it."""
    counts = values.value_counts().head(_VALUES_PER_COLUMN)
    for value in counts.index[counts >= _MIN_ITEMS_PER_VALUE]:
        yield _Feature(np.isin(np.arange(size), values.index[values == value]).astype(float), f"{prefix}{value}")


def _standardized(columns: Array) -> Array:
    return np.asarray((columns - columns.mean(axis=0)) / (columns.std(axis=0) + 1e-30))


def _multiple_correlation(features: Array, target: Array) -> float:
    """For standardized columns: the correlation of `target` with its least-squares fit."""
    return float((features @ np.linalg.lstsq(features, target)[0]).std())
