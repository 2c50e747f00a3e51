"""The ways to hold out events. Each split is a function from the events to a mask of the held-out ones.

To add one, write that function and list it in `SplitBy` and `_SPLITS`.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from factorscope.compute.csr import CSR, tally
from factorscope.dataset import moments
from factorscope.dataset.events import Events
from factorscope.errors import DataError, SettingError
from factorscope.kernels.arrays import Array, Codes, Floats

type SplitBy = Literal["random", "time", "last", "new-items", "new-users"]


@dataclass(frozen=True)
class SplitRule:
    """How a data set is split. Both sides remember it, so that validation can ask the same question."""

    by: SplitBy
    test: float = 0.2  # a share or, from 1 up, a count for each user
    seed: int = 42
    at: int | None = None  # for a split by time, the first moment that is held out

    def __post_init__(self) -> None:
        if self.by not in (kinds := get_args(SplitBy.__value__)):
            raise SettingError(f"There is no split by {self.by!r}. Use one of: {', '.join(kinds)}.")
        if not isinstance(self.seed, int | np.integer) or self.seed < 0:
            raise SettingError(f"The seed must be a whole number, 0 or more, not {self.seed}.")
        if not (0 <= self.test < 1 or (self.test >= 1 and float(self.test).is_integer())):
            raise SettingError(
                f"test must be a share from 0 to below 1, or a whole number of events for each user, not {self.test}."
            )
        if self.is_count and self.by not in ("random", "last"):
            raise SettingError(f"A split by {self.by} takes a test share below 1, not {self.test:g}. Try 0.2.")
        if self.at is not None and self.by != "time":
            raise SettingError(f"A date to cut at needs a split by time, not by {self.by}. Leave one of them out.")

    @property
    def is_count(self) -> bool:
        return self.test >= 1

    def describe(self) -> str:
        """Which events are held out, in words that follow "held out"."""
        amount = f"{self.test:g}" if self.is_count else f"{self.test:.0%}"
        return {
            "random": f"at random, {amount} for each user" if self.is_count else "at random",
            "time": "by time" if self.at is None else f"by time, from {moments.as_text(self.at)}",
            "last": f"as each user's last {'event' if self.test == 1 else amount}",
            "new-items": f"as new items, {amount} of all",
            "new-users": f"as new users, {amount} of all",
        }[self.by]


def split_masks(events: Events, rule: SplitRule, repeats: bool) -> tuple[Array, Array, SplitRule]:
    """Masks of the training and of the test events, and the rule with the moment of its cut filled in.

    Unless `repeats` count, a held-out event whose pair is in training is on neither side: no list could hold it.
    """
    if rule.by == "time" and rule.at is None:
        rule = replace(rule, at=cut_moments(events, [rule.test], repeats)[0])
    held_out = _SPLITS[rule.by](events, rule, repeats)
    if repeats or events.latest is None:
        return ~held_out, held_out, rule
    in_training = np.zeros(len(events), bool)
    in_training[events.latest[~held_out]] = True
    return ~held_out, ~in_training[events.latest], rule


def fold_mask(events: Events, fold: int, folds: int, seed: int, repeats: bool) -> Array:
    """The events of one fold of a cross-validation. Each user has one event, or pair, that is in no fold."""
    users, to_events = _units(events, repeats)
    draws = _draws(users, seed)
    spare = int(np.isfinite(draws).sum())
    if not 2 <= folds <= min(spare, 100):
        raise SettingError(f"Cross-validation takes 2 to 100 folds of the {spare:,} spare rows, not {folds}.")
    if not 0 <= fold < folds:
        raise SettingError(f"The folds are numbered 0 to {folds - 1}. There is no fold {fold}.")
    cuts = np.quantile(np.append(draws[np.isfinite(draws)], [0, 1]), np.array([fold, fold + 1]) / folds)
    return to_events((draws >= cuts[0]) & (draws < cuts[1]))


def cut_moments(events: Events, shares: list[float], repeats: bool) -> list[int]:
    """For each share, the moment from which that share of the events comes, as nearly as equal times allow.

    Unless `repeats` count, it is the share of the pairs, each at the time of its first event.
    """
    times = _times(events)
    if not repeats and events.latest is not None:
        times = times.copy()
        np.minimum.at(times, events.latest, _times(events))
        times = times[events.is_latest]
    if times.min() == times.max():
        raise DataError("Every row has the same time, so there is no past and future. Split at random.")
    cuts = []
    for wanted in (int(np.clip(round(share * len(times)), 1, len(times))) for share in shares):
        moment = int(np.partition(times, -wanted)[-wanted])
        with_it, without = np.count_nonzero(times >= moment), np.count_nonzero(times > moment)
        next_is_nearer = with_it == len(times) or (without and wanted - without < with_it - wanted)
        cuts.append(int(times[times > moment].min()) if next_is_nearer else moment)
    return cuts


def _at_random(events: Events, rule: SplitRule, repeats: bool) -> Array:
    users, to_events = _units(events, repeats)
    draws = _draws(users, rule.seed)
    if rule.is_count:
        return to_events(_first_of_each_user(users, np.argsort(draws), rule))
    wanted = min(round(rule.test * len(users)), len(users) - 1)
    return to_events(draws < np.partition(draws, wanted)[wanted])


def _by_time(events: Events, rule: SplitRule, _repeats: bool) -> Array:
    times = _times(events)
    assert rule.at is not None
    if not times.min() < rule.at <= times.max():
        first, last, cut = map(moments.as_text, (times.min(), times.max(), rule.at))
        raise SettingError(f"The events run from {first} to {last}. Cut at a date between them, not at {cut}.")
    return np.asarray(times >= rule.at)


def _last(events: Events, rule: SplitRule, _repeats: bool) -> Array:
    """With no times, the order is the file's. Among equal times it is random: the file's may be that of the ids."""
    if events.times is None:
        by_user = CSR.group(events.users, events.items, events.values, tally(events.users, int(events.users.max()) + 1))
        rises = np.diff(by_user.indices)[np.diff(by_user.rows) == 0] > 0
        if len(rises) > 30 and rises.all():
            raise DataError("This data has no times and is sorted by item, so no event is the last. Split at random.")
        return _first_of_each_user(events.users, np.arange(len(events))[::-1], rule)
    noise = np.random.default_rng(rule.seed).integers(2**20, size=len(events))
    return _first_of_each_user(events.users, np.argsort(((events.times.max() - events.times) << 20) + noise), rule)


def _new_ids(codes: Codes, rule: SplitRule) -> Array:
    present = np.flatnonzero(counts := tally(codes, int(codes.max()) + 1))
    wanted = min(max(round(rule.test * len(present)), 1), len(present) - 1)
    chosen = np.zeros(len(counts), bool)
    chosen[np.random.default_rng(rule.seed).permutation(present)[:wanted]] = True
    return chosen[codes]


_SPLITS: dict[SplitBy, Callable[[Events, SplitRule, bool], Array]] = {
    "random": _at_random,
    "time": _by_time,
    "last": _last,
    "new-items": lambda events, rule, _repeats: _new_ids(events.items, rule),
    "new-users": lambda events, rule, _repeats: _new_ids(events.users, rule),
}


def _times(events: Events) -> Array:
    if events.times is None:
        raise DataError(f"A split by time needs a time column. {events.time_advice}, or split at random.")
    return events.times


def _units(events: Events, repeats: bool) -> tuple[Codes, Callable[[Array], Array]]:
    """The user of each unit of a random split, and a function from a mask of units to a mask of events.

    A unit is an event if `repeats` count, and otherwise a pair with all its events.
    """
    if repeats or (latest := events.latest) is None:
        return events.users, lambda mask: mask
    is_latest = events.is_latest
    unit_of_event = (np.cumsum(is_latest) - 1)[latest]
    return events.users[is_latest], lambda mask: mask[unit_of_event]


def _draws(users: Codes, seed: int) -> Floats:
    """A uniform number for each row. One row of each user gets infinity, which keeps it in training."""
    draws = np.random.default_rng(seed).random(len(users), np.float32)
    highest = np.zeros(int(users.max()) + 1, np.float32)
    np.maximum.at(highest, users, draws)
    draws[draws == highest[users]] = np.inf
    return draws


def _first_of_each_user(users: Codes, order: Array, rule: SplitRule) -> Array:
    """A mask of the rows that come first in `order` for their user. At least one row of each user is left."""
    counts, rows = tally(users, int(users.max()) + 1), order.astype(np.int32)
    wanted = np.minimum(rule.test if rule.is_count else np.maximum(np.round(rule.test * counts), 1), counts - 1)
    by_user = CSR.group(users[rows], rows, rows, counts)
    mask = np.zeros(len(users), bool)
    mask[by_user.indices[np.arange(len(users)) < np.repeat(by_user.indptr[:-1] + wanted, counts)]] = True
    return mask
