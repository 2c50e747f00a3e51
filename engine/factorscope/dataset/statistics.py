"""What a table of ratings looks like."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from factorscope.compute.pool import chunks
from factorscope.dataset.ratings import Ratings
from factorscope.dataset.scale import as_written
from factorscope.kernels.arrays import Array, evenly

_LARGEST = 5
_MOST_BARS = 11
_PICTURE = 120, 360


def stats(ratings: Ratings) -> dict[str, Any]:
    """Sizes, sparsity, the scale, how the source was read, and the largest users, items and values.

    Memory is for float32 values.
    """
    (users, items), scale, notes, ratings = ratings.shape, ratings.scale, ratings.notes, ratings.observed
    low, high = as_written(np.array([scale.low, scale.high], np.float32)).tolist()
    found = {
        "source": ratings.name,
        "kind": ratings.kind,
        "ratings": len(ratings),
        "users": users,
        "items": items,
        "sparsity": 1 - len(ratings.cells) / (users * items),
        "lowest": low,
        "highest": high,
        "mean": scale.mean,
        "median_per_user": float(np.median(ratings.user_counts)),
        "median_per_item": float(np.median(ratings.item_counts)),
        "dense_bytes": 4 * users * items,
        "sparse_bytes": 8 * len(ratings.cells) + 8 * (users + 1),
    }
    if ratings.events.times is not None:
        first, last = (
            np.array([ratings.events.times.min(), ratings.events.times.max()], "datetime64[s]").astype(str).tolist()
        )
        found |= {"first_time": first, "last_time": last}
    found["repeats_share"] = 1 - len(ratings.cells) / len(ratings.events)
    return found | {"empty": 0, "repeats": 0} | notes | _largest(ratings)


def _largest(ratings: Ratings) -> dict[str, list[dict[str, Any]]]:
    """The users and items with most events and, for counts, the largest totals and single values.

    A shared account shows here, and so does an item whose quantity is in other units than the rest.
    """
    if ratings.kind == "prices":
        return {}
    events, users, items, tables = ratings.events, ratings.users.values, ratings.items.values, {}
    for side, ids, counts in (("user", users, ratings.user_events), ("item", items, ratings.item_events)):
        top = _top(counts)
        tables[f"largest_{side}s"] = {side: ids[top], "events": counts[top], "share": counts[top] / len(events)}
    if ratings.kind == "counts" and events.values.min() < events.values.max():
        top = _top(totals := np.bincount(events.items, events.values))
        tables["largest_totals"] = {"item": items[top], "total": totals[top], "share": totals[top] / totals.sum()}
        rows = events.take(_top(events.values))
        tables["largest_values"] = {
            "user": users[rows.users],
            "item": items[rows.items],
            "value": as_written(rows.values),
        }
    frames = {name: pd.DataFrame(columns) for name, columns in tables.items()}
    frames = {name: ratings.titled(frame) if "item" in frame else frame for name, frame in frames.items()}
    return {name: one.astype(object).where(one.notna(), None).to_dict("records") for name, one in frames.items()}


def _top(values: Array) -> Array:
    """The positions of the largest values, the largest first and the earliest among equals."""
    count = min(_LARGEST, len(values))
    rows = np.flatnonzero(values >= np.partition(values, -count)[-count])
    return rows[np.argsort(-values[rows], kind="stable")[:count]]


@dataclass(frozen=True)
class Portrait:
    """All that the Data pane draws."""

    stats: dict[str, Any]
    histogram: dict[str, int]
    user_tail: list[tuple[float, int]]  # (percent of users, ratings of the user there), the busiest first
    item_tail: list[tuple[float, int]]
    top_share: float  # of all ratings, held by the most rated tenth of the items
    genres: dict[str, int]  # items in each, the largest first
    _filled: Array  # running sums of ratings, with the busiest users and items first
    _edges: tuple[Array, Array]

    @classmethod
    def of(cls, ratings: Ratings) -> Portrait:
        ratings = ratings.observed
        counts = [np.sort(one)[::-1] for one in (ratings.user_counts, ratings.item_counts)]
        users, items = (
            [(100 * at / len(one), int(one[at])) for at in evenly(len(one), 200).tolist()] for one in counts
        )
        top_share = counts[1][: max(len(counts[1]) // 10, 1)].sum() / len(ratings.cells)
        in_genre = {}
        if ratings.catalog is not None and "genres" in ratings.catalog:
            in_genre = ratings.catalog["genres"].str.split("|").explode().value_counts().to_dict()
        return cls(stats(ratings), _histogram(ratings), users, items, float(top_share), in_genre, *_picture(ratings))

    def density(self, height: int, width: int) -> list[list[float]]:
        """The share of cells that are filled in each patch of the matrix, with the busiest at the top left."""
        spans = []
        for size, edges in zip((height, width), self._edges, strict=True):
            first = np.arange(size) * (len(edges) - 1) // size
            spans.append((first, np.maximum(np.append(first[1:], len(edges) - 1), first + 1)))
        (top, bottom), (left, right) = spans
        rows = self._filled[bottom] - self._filled[top]
        cells = np.outer(self._edges[0][bottom] - self._edges[0][top], self._edges[1][right] - self._edges[1][left])
        return list(((rows[:, right] - rows[:, left]) / cells).tolist())


def _histogram(ratings: Ratings) -> dict[str, int]:
    levels = np.sort(pd.unique(ratings.cells.values))
    if len(levels) <= _MOST_BARS:
        edges, labels = levels, [f"{level:g}" for level in as_written(levels)]
    elif ratings.kind == "counts":
        edges = np.unique(np.floor(np.geomspace(levels[0], levels[-1], _MOST_BARS)[:-1]))
        labels = [f"{edge:,.0f}+" for edge in edges]
    else:
        low, high = np.quantile(ratings.cells.values[:: len(ratings.cells) // 100_000 + 1], [0.002, 0.998])
        edges = np.linspace(low, high, _MOST_BARS)[:-1]
        labels = [f"{edge:+.1%}" if ratings.kind == "prices" else f"{edge:.3g}+" for edge in edges]
    at_least = [len(ratings.cells), *(int(np.count_nonzero(ratings.cells.values >= edge)) for edge in edges[1:]), 0]
    return dict(zip(labels, (-np.diff(at_least)).tolist(), strict=True))


def _picture(ratings: Ratings) -> tuple[Array, tuple[Array, Array]]:
    bins, edges = [], []
    for counts, size in zip((ratings.user_counts, ratings.item_counts), _PICTURE, strict=True):
        ranks = np.argsort(np.argsort(-counts, kind="stable"))
        bins.append((ranks * min(size, len(counts)) // len(counts)).astype(np.int32))
        edges.append(np.append(0, np.cumsum(np.bincount(bins[-1]))))
    height, width = len(edges[0]) - 1, len(edges[1]) - 1
    patches = (
        bins[0][ratings.cells.users[rows]] * width + bins[1][ratings.cells.items[rows]]
        for rows in chunks(len(ratings.cells), 2**20)
    )
    filled = np.sum([np.bincount(some, minlength=height * width) for some in patches], axis=0).reshape(height, width)
    return np.pad(filled.cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0))), (edges[0], edges[1])
