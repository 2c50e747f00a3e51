"""The map: item vectors projected on their principal components."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
lazy from scipy.cluster.vq import kmeans, vq

from factorscope.compute.pool import Pool
from factorscope.dataset.ratings import Ratings
from factorscope.dataset.vocabulary import Id, Vocabulary, as_index
from factorscope.errors import SettingError
from factorscope.explore.axes import Axis, describe_axes
from factorscope.inference.scorers.base import Scorer
from factorscope.kernels.arrays import Array, Codes, Floats, evenly
from factorscope.models.base.model import Model

GROUPS = 8  # as many as colours and markers can be told apart
_COMPONENTS = 9


@dataclass(frozen=True, eq=False)
class Projection:
    """Items in order of their number of ratings. Axes, and their signs, mean nothing by themselves."""

    train: Ratings
    codes: Codes
    vectors: Floats
    points: Floats  # a column for each component
    explained: Array  # each component's share of the variance
    _groups: dict[str, tuple[Array, list[str]]] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def items(self) -> pd.Index:
        return self.train.items.values.take(self.codes)

    def place(self, items: Id | list[Id] | pd.Series) -> Array:
        """The row of each item here, or -1."""
        return np.asarray(self._places.get_indexer(self.train.items.find(items)))

    def titled(self, places: Sequence[int] | Array) -> pd.DataFrame:
        """The items in some rows, with their titles and numbers of ratings."""
        return self.train.about(self.items[np.asarray(places, int)])

    def to_frame(self, components: tuple[int, int] = (1, 2)) -> pd.DataFrame:
        """Columns item, x, y, ratings and group, with titles where the data has them."""
        if not all(1 <= component <= self.points.shape[1] for component in components):
            raise SettingError(f"This map has components 1 to {self.points.shape[1]}, not {components}.")
        x, y = (self.points[:, component - 1].astype(np.float64) for component in components)
        groups, names = self.groups()
        columns = {"item": self.items, "x": x, "y": y, "ratings": self.train.item_counts[self.codes]}
        return self.train.titled(pd.DataFrame(columns | {"group": np.array(names, object)[groups]}))

    @property
    def is_new(self) -> Array:
        """Whether each item has no training events, so that its place is an estimate from its features."""
        return np.asarray(self.codes >= self.train.shape[1])

    @property
    def colourings(self) -> list[str]:
        """What `groups` takes for this data."""
        table = self.train.item_features
        categories = [name for name in table.categories if name != table.group] if table else []
        year = ["year"] * (table is not None and table.kinds.get("year") == "number")
        return list(dict.fromkeys(["genre", *categories, "popularity", *year]))

    def groups(self, by: str = "genre") -> tuple[Array, list[str]]:
        """Each item's group by genre, popularity, year or any category of the features, and the groups' names.

        "genre" is the features' group column, whatever its name. Where there is none, clusters stand in.
        """
        if by not in self._groups:
            self._groups[by] = self._by_range(by) if by in ("popularity", "year") else self._by_category(by)
        return self._groups[by]

    def _by_range(self, by: str) -> tuple[Array, list[str]]:
        column = self.train.item_counts[self.codes] if by == "popularity" else self._column("year")
        values = np.asarray(column.astype(float))
        known = np.isfinite(values)
        edges = np.unique(np.sort(values[known])[evenly(known.sum(), 5)])
        unit = "" if by == "year" else " ratings" if self.train.kind == "ratings" else " users"
        names = [f"{edge:.0f}+{unit}" for edge in edges]
        groups = np.where(known, np.searchsorted(edges, values, "right") - 1, len(names))
        return groups, names if known.all() else [*names, "unknown"]

    def ends(self, component: int, n: int = 10) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The items at the low end and at the high end of an axis."""
        order = np.argsort(self.points[:, component - 1], kind="stable")
        return self.titled(order[:n]), self.titled(order[::-1][:n])

    @cached_property
    def axes(self) -> list[Axis]:
        """Each component, described by the item features that correlate with it."""
        return describe_axes(self.train, self.codes, self.points)

    @cached_property
    def agreement(self) -> tuple[float, float] | None:
        """How often an item's five nearest neighbours share its primary genre, and how often any item does.

        Taken among the thousand most rated items on the map, in the full space of vectors.
        """
        genres = pd.factorize(self._primary("genre")[:1000])[0]
        if len(known := np.flatnonzero(genres >= 0)) < 7:
            return None
        genres, unit = genres[known], _normalized(self.vectors[known])
        likeness = unit @ unit.T
        np.fill_diagonal(likeness, -np.inf)
        nearest, sizes = np.argpartition(-likeness, 5)[:, :5], np.bincount(genres)
        return float((genres[nearest] == genres[:, None]).mean()), float((sizes[genres] - 1).mean() / (len(genres) - 1))

    @cached_property
    def _places(self) -> pd.Index:
        return pd.Index(self.codes)

    def _column(self, name: str | None) -> pd.Series:
        if self.train.item_features is None or name not in self.train.item_features.frame:
            return pd.Series(np.nan, range(len(self.codes)))
        return self.train.item_features.frame[name].take(self.codes)

    def _primary(self, by: str) -> pd.Series:
        """Each item's category, or its first tag."""
        name = self.train.item_features.group if by == "genre" and self.train.item_features else by
        return self._column(name).astype("str").str.replace(r"\|.*", "", regex=True)

    def _by_category(self, by: str) -> tuple[Array, list[str]]:
        primary = self._primary(by)
        # New items do not count, so that showing them changes no colour.
        if len(names := primary[~self.is_new].value_counts().index) or by != "genre":
            names = names if len(names) <= GROUPS and primary.isin(names).all() else names[: GROUPS - 1]
            groups = names.get_indexer(primary)
            return np.where(groups < 0, len(names), groups), [*names, "other"] if (groups < 0).any() else list(names)
        clusters = _clusters(self.vectors, min(GROUPS - 2, len(self.codes)))
        return clusters, [f"cluster {number + 1}" for number in range(clusters.max() + 1)]


def project(
    model: Model,
    items: int | None = 400,
    normalize: bool = True,
    include: list[Id] | None = None,
    like: Projection | None = None,
) -> Projection:
    """The most rated `items`, or all, and those in `include`.

    Vectors are first made of length 1, or popularity would be the first axis. Each axis points to the side of
    the most rated items or, given the map of an earlier epoch in `like`, the way that it pointed there.
    """
    fitted, vectors = model.fitted, vectors_of(model)[1]
    train = fitted.train
    if items is not None and items < 1:
        raise SettingError(f"A map needs 1 or more items, not {items}.")
    shown = np.argsort(train.item_ranks)[: train.shape[1]][:items]
    more = train.items.find(as_index(include or []))
    if (estimated := fitted.is_estimate(more)).any() and fitted.placed and fitted.placed.vectors:
        vectors = fitted.placed.vectors[1]
    more = more[(more < train.shape[1]) | estimated]
    codes = np.concatenate([shown, np.setdiff1d(more[more >= 0], shown)]).astype(np.int32)
    chosen = _normalized(vectors[codes]) if normalize else vectors[codes]
    centred = chosen - chosen[: len(shown)].mean(axis=0)
    with Pool(1):
        variances, axes = np.linalg.eigh((centred[: len(shown)].T @ centred[: len(shown)]).astype(np.float64))
        kept = max(min(len(variances), _COMPONENTS), 2)
        points = np.zeros((len(codes), kept), np.float32)
        points[:, : len(variances)] = centred @ axes[:, ::-1][:, :kept].astype(np.float32)
    lean = np.tile(1 / np.arange(10.0, 10 + len(shown))[:, None], kept)
    if like is not None:
        rows, columns = min(len(shown), len(like.points)), min(kept, like.points.shape[1])
        lean[:, :columns], lean[:rows, :columns] = 0, like.points[:rows, :columns]
    points *= np.where((points[: len(shown)] * lean).sum(axis=0) < 0, -1, 1).astype(np.float32)
    explained = np.append(np.maximum(variances[::-1], 0), 0)[:kept] / max(variances.sum(), 1e-30)
    return Projection(train, codes, chosen, points, explained)


def new_items(model: Model, most: int | None = None) -> list[Id]:
    """The items with no training events that the model can place by their features, or an even sample of them."""
    train = model.fitted.train
    codes = np.flatnonzero(model.fitted.is_estimate(np.arange(len(train.items), dtype=np.int32)))
    return list(train.items.values[codes[evenly(len(codes), most or len(codes))]].tolist())


def factors(model: Model, of: Literal["users", "items"] = "items") -> pd.DataFrame:
    """The id, the bias where there is one, and the vector (f1, f2, ...) of each item or user."""
    train, scorer = model.fitted.train.observed, model.fitted.scorer
    ids, vectors = getattr(train, of), vectors_of(model)[of == "items"]
    return vector_table(ids, vectors, scorer)


def vector_table(ids: Vocabulary, vectors: Floats, scorer: Scorer) -> pd.DataFrame:
    """The table of `factors`, for the users' or the items' `vectors` of `scorer`."""
    frame = pd.DataFrame(vectors, columns=[f"f{number + 1}" for number in range(vectors.shape[1])])
    unit = getattr(scorer, "unit", 1.0)  # spread over both sides, so that mean + biases + p·q is the score
    frame *= np.float32(unit**0.5)
    if (bias := getattr(scorer, f"{ids.noun}_bias", None)) is not None:
        frame.insert(0, "bias", bias * np.float32(unit))
    frame.insert(0, ids.noun, ids.values)
    return frame


def vectors_of(model: Model) -> tuple[Floats, Floats]:
    if (vectors := model.fitted.scorer.vectors) is None:
        raise SettingError(f"{model.title} learns no vectors to map or export. Use a factor model, such as ials.")
    return vectors


def _normalized(vectors: Floats) -> Floats:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + np.float32(1e-20)))


def _clusters(vectors: Floats, count: int) -> Array:
    """k-means on the most rated items, started from the first of them, so that it is stable between epochs."""
    if count < 2:
        return np.zeros(len(vectors), int)
    centres, _ = kmeans(vectors[:2000], vectors[:count].copy())
    return np.asarray(pd.factorize(vq(vectors, centres)[0])[0])
