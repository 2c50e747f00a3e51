"""Two baselines that know the time. On later events they are often hard to beat."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from factorscope.compute.csr import CSR
from factorscope.compute.pool import Pool
from factorscope.dataset.events import Events
from factorscope.dataset.ratings import Ratings
from factorscope.inference.explanation import Attribution
from factorscope.inference.query import Query
from factorscope.inference.scorers.base import Scorer, stored_as
from factorscope.inference.scorers.factors import Factors
from factorscope.kernels.arrays import Array, Codes, Floats, evenly
from factorscope.models.base.model import Model
from factorscope.models.base.settings import Value, seed_setting, setting
from factorscope.models.base.trainer import SearchAxis, SearchSpace, Step
from factorscope.models.baselines import Baseline

_DAY = 86_400
_LONGEST = 100_000.0  # days
_CHEAP_FITS = 25.0  # a fit is one pass over the events, so the search can afford many


def _half_life_setting(of: str) -> Any:
    return setting(f"Days in which the weight of {of} halves", limits=(1e-6, 1e9), search=(0.001, _LONGEST))


@dataclass(kw_only=True, eq=False, repr=False)
class Trending(Baseline):
    """score = Σ 2^(-age / half_life) over the item's events. A dislike counts against it."""

    id, title, summary, gives = "trending", "Trending", "The items with most recent events, for everyone", "score"

    half_life: float | None = _half_life_setting("an event")
    seed: int = seed_setting("Picks the validation rows on which the half-life is chosen")

    @classmethod
    def suits(cls, ratings: Ratings) -> bool:
        return ratings.events.times is not None and ratings.kind != "prices"

    def _why_unsuited(self, train: Ratings) -> str:
        return f"Trending needs ratings or counts with a time column. {train.events.time_advice}, or use popular."

    def search_space(self, train: Ratings) -> SearchSpace:
        return SearchSpace({"half_life": SearchAxis(days_of_latest(train, 0.04), 2.5)}, budget=_CHEAP_FITS)

    def learn(self, train: Ratings, pool: Pool) -> Iterator[Step]:
        yield Step(1, 1, Factors.ranking(trend(train, self.half_life), len(train.users)))


@stored_as("buy-again")
@dataclass(frozen=True, eq=False)
class OwnThenTrending(Scorer):
    """score = 1 + the user's decayed count for their own items, and a value below 1 for the others."""

    own: CSR
    trending: Floats

    @property
    def width(self) -> int:
        return len(self.trending)

    def table(self, users: Codes) -> Floats:
        table, own = np.tile(self.trending, (len(users), 1)), self.own.take(users)
        table[own.rows, own.indices] = np.where(own.values < 0, own.values, 1 + own.values)
        return table


@dataclass(kw_only=True, eq=False, repr=False)
class BuyAgain(Model):
    """The user's own items by Σ 2^(-age / half_life) over their events, and after them the trending items.

    Each event counts once, whatever its quantity. With no times, nothing decays.
    """

    id, title, summary, gives = "again", "Buy again", "The user's own most taken items, then trending ones", "score"
    baseline = True

    half_life: float | None = _half_life_setting("the user's own event")
    trend_half_life: float | None = _half_life_setting("everyone's events")
    seed: int = seed_setting("Picks the validation rows on which the half-life is chosen")

    @classmethod
    def suits(cls, ratings: Ratings) -> bool:
        return ratings.repeats

    def _why_unsuited(self, train: Ratings) -> str:
        return "Buy again lists items that the user has had. Load the data with --repeats, or repeats=True."

    def inactive_settings(self, train: Ratings) -> list[str]:
        return [] if train.spans_time else ["half_life", "trend_half_life"]

    def derived(self, train: Ratings) -> dict[str, Value]:
        return dict.fromkeys(self.inactive_settings(train), _LONGEST)

    def search_space(self, train: Ratings) -> SearchSpace:
        starts = {"half_life": days_of_latest(train, 0.2), "trend_half_life": days_of_latest(train, 0.04)}
        return SearchSpace({name: SearchAxis(start, 2.5) for name, start in starts.items()}, budget=_CHEAP_FITS / 2)

    def learn(self, train: Ratings, pool: Pool) -> Iterator[Step]:
        trending = trend(train, self.trend_half_life)
        trending = (trending / (2 * np.abs(trending).max() + 1e-30)).astype(np.float32)
        yield Step(1, 1, OwnThenTrending(self._own(Query(train, train)), trending))

    def fold_in(self, scorer: Scorer, query: Query, pool: Pool) -> Scorer:
        assert isinstance(scorer, OwnThenTrending)
        return replace(scorer, own=self._own(query))

    def score_new_users(self, scorer: Scorer, query: Query, pool: Pool) -> Scorer:
        return self.fold_in(scorer, query, pool)

    def attribute(self, scorer: Scorer, query: Query, user: int, item: int) -> Attribution:
        assert isinstance(scorer, OwnThenTrending)
        is_item = query.row()[0] == item
        if not is_item.any():
            return Attribution(np.zeros(len(is_item)), True, item_bias=float(scorer.trending[item]))
        return Attribution(is_item * replace(scorer, own=self._own(query)).table(np.zeros(1, np.int32))[0, item], True)

    def _own(self, query: Query) -> CSR:
        history = query.history
        weights = _decayed(history.events, query.train, query.moment, self.half_life)
        if (latest := history.events.latest) is not None:
            weights = np.bincount(latest, weights, len(latest))[history.events.is_latest]
        return CSR.group(history.cells.users, history.cells.items, weights.astype(np.float32), history.user_counts)


def trend(train: Ratings, half_life: float | None) -> Array:
    """Each item's decayed number of events at the end of `train`."""
    weights = _decayed(train.events, train, Query(train, train).moment, half_life)
    return np.bincount(train.events.items, weights, len(train.items))


def days_of_latest(train: Ratings, share: float) -> float:
    """The length of the period in which the latest `share` of the events fall; long for data with no times."""
    if (times := train.events.times) is None:
        return _LONGEST
    days = (times.max() - np.quantile(times[evenly(len(times), 100_000)], 1 - share)) / _DAY
    return float(days or np.ptp(times) / _DAY * share or _LONGEST)


def _decayed(events: Events, train: Ratings, moment: int | None, half_life: float | None) -> Array:
    assert half_life
    signs = train.signs(events.values)
    if events.times is None or moment is None:
        return signs
    return np.asarray(signs * np.exp2((events.times - moment) / (half_life * _DAY)))
