"""`Ratings`: the known cells of a users × items table, and the ways to split them."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from factorscope.dataset.scale import Scale
from factorscope.dataset.splits import past_and_future
from factorscope.dataset.vocabulary import Id, Vocabulary
from factorscope.errors import SettingError
from factorscope.kernels.arrays import CSR, Array, Codes, Floats

Kind: TypeAlias = Literal["ratings", "counts", "prices"]
SplitBy: TypeAlias = Literal["random", "time"]


@dataclass(frozen=True, eq=False, repr=False)
class Ratings:
    """Rows of (user, item, value), in the order of their source. Make one with `fs.load`.

    No pair comes twice, every value is finite, and every id has at least one row. In a price table the users
    are dates, the items are assets and the values are returns.
    """

    users: Vocabulary
    items: Vocabulary
    user_codes: Codes
    item_codes: Codes
    values: Floats
    times: Array | None = None  # int64 seconds since 1970
    kind: Kind = "ratings"
    # A row for each of `items`, with any of: title, year, genres (joined by "|", the primary first), imdb.
    catalog: pd.DataFrame | None = None
    name: str = "ratings"
    notes: dict[str, str | int] = field(default_factory=dict)  # how the source was read
    # The earlier rows of repeated pairs, as written, for a split by time to go back to. Pairs do come twice in it.
    superseded: "Ratings | None" = None

    def __len__(self) -> int:
        return len(self.values)

    def __repr__(self) -> str:
        return f"<Ratings {self.name!r}: {len(self):,} {self.kind}, {self.shape[0]:,} × {self.shape[1]:,}>"

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.users), len(self.items)

    @property
    def natural_split(self) -> SplitBy:
        return "time" if self.kind == "prices" else "random"

    @cached_property
    def scale(self) -> Scale:
        return Scale.of(self.values)

    @cached_property
    def user_counts(self) -> Array:
        return _tally(self.user_codes, len(self.users))

    @cached_property
    def item_counts(self) -> Array:
        return _tally(self.item_codes, len(self.items))

    @cached_property
    def item_ranks(self) -> Codes:
        """Each item's place by its number of ratings: 0 for the most rated."""
        ranks = np.empty(len(self.items), np.int32)
        ranks[np.argsort(-self.item_counts, kind="stable")] = np.arange(len(ranks))
        return ranks

    @cached_property
    def by_user(self) -> CSR:
        from factorscope.kernels.sparse import group

        return group(self.user_codes, self.item_codes, self.values, self.user_counts)

    @cached_property
    def by_item(self) -> CSR:
        from factorscope.kernels.sparse import transpose

        return transpose(self.by_user, self.item_counts)

    @cached_property
    def timelines(self) -> CSR:
        """`by_user`, with each user's ratings in the order of their times."""
        from factorscope.kernels.sparse import group

        assert self.times is not None
        order = np.argsort(self.times, kind="stable")
        return group(self.user_codes[order], self.item_codes[order], self.values[order], self.user_counts)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the rows, whatever file they came from."""
        digest = hashlib.sha256(self.kind.encode())
        for ids in (self.users, self.items):
            digest.update("\0".join(ids.values.astype("str").tolist()).encode())
        for column in (self.user_codes, self.item_codes, self.values, self.times):
            if column is not None:
                digest.update(np.ascontiguousarray(column).data)
        if self.superseded:
            digest.update(self.superseded.fingerprint.encode())
        return digest.hexdigest()[:16]

    def to_frame(self) -> pd.DataFrame:
        """Columns user, item, rating and, where known, time."""
        users, items = self.users.values.take(self.user_codes), self.items.values.take(self.item_codes)
        frame = pd.DataFrame({"user": users, "item": items, "rating": as_written(self.values)})
        if self.times is not None:
            frame["time"] = self.times.astype("datetime64[s]")
        return frame

    def history(self, user: Id) -> pd.DataFrame:
        """Columns item and rating for one user: the highest rating first, then the most rated item."""
        items, values = self.by_user.row(self.users.require(user)[0])
        order = np.lexsort((-self.item_counts[items], -values))
        return pd.DataFrame({"item": self.items.values.take(items[order]), "rating": as_written(values[order])})

    def titled(self, frame: pd.DataFrame) -> pd.DataFrame:
        """`frame`, which has an `item` column, with the title, year and genres where the data has them."""
        if self.catalog is None:
            return frame
        about = self.catalog.reindex(self.items.find(frame["item"])).filter(["title", "year", "genres"])
        return pd.concat([frame, about.set_axis(frame.index)], axis=1)

    def about(self, items: Iterable[Id]) -> pd.DataFrame:
        """Columns item and ratings (how many it has), titled."""
        codes = self.items.require(items)
        return self.titled(pd.DataFrame({"item": self.items.values.take(codes), "ratings": self.item_counts[codes]}))

    def liked_from(self, liked: float | None = None) -> float:
        """The least value that counts as liked: the one given, or the scale's own, or for counts any."""
        if liked is None:
            liked = -np.inf if self.kind == "counts" else self.scale.liked
        elif not liked <= self.scale.high + self.scale.step:
            raise SettingError(f"liked={liked} is past the top of the scale, {self.scale.high:g}. Give a rating.")
        return float(np.float32(liked))

    def seen_with(self, other: "Ratings | None") -> CSR:
        """`by_user`, joined by the cells of `other` whose user and item are here too."""
        if other is None or not len(other):
            return self.by_user
        if other not in self._joined:
            from factorscope.kernels.sparse import join

            self._joined.clear()
            self._joined[other] = join(self.by_user, *self.codes_of(other), other.values)
        return self._joined[other]

    @cached_property
    def _joined(self) -> dict["Ratings", CSR]:
        return {}

    def codes_of(self, other: "Ratings") -> tuple[Codes, Codes]:
        """The user and item of each row of `other`, in this table's numbers; -1 where it lacks them."""
        users, items = self.users.find(other.users.values), self.items.find(other.items.values)
        return users[other.user_codes], items[other.item_codes]

    def take(self, rows: Array | slice) -> "Ratings":
        """The rows that a mask, positions or a slice pick, with only the users and items in them."""
        user_codes, users = _compact(self.user_codes[rows], len(self.users))
        item_codes, items = _compact(self.item_codes[rows], len(self.items))
        return replace(
            self,
            users=self.users.take(users),
            items=self.items.take(items),
            user_codes=user_codes,
            item_codes=item_codes,
            values=self.values[rows],
            times=None if self.times is None else self.times[rows],
            catalog=None if self.catalog is None else self.catalog.take(items).reset_index(drop=True),
        )

    def split(self, test: float = 0.2, by: SplitBy | None = None, seed: int = 42) -> tuple["Ratings", "Ratings"]:
        """Training and test rows. `by` is "random" unless the table holds prices.

        A random split keeps every user in training. A split by time cuts at one moment: training is the table
        as it stood then, and the test rows are the pairs that came for the first time after it.
        """
        if not 0 <= test < 1:
            raise SettingError(f"The test share must be at least 0 and below 1, not {test}. Try 0.2.")
        by = by or self.natural_split
        if by not in ("random", "time"):
            raise SettingError(f"There is no split by {by!r}. Use 'random' or 'time'.")
        wanted = round(test * len(self))
        if wanted == 0:
            return self, self.take(np.arange(0))
        if by == "time":
            return past_and_future(self, wanted)
        held_out = self._random(wanted, seed)
        return self.take(~held_out), self.take(held_out)

    def fold(self, fold: int, folds: int, seed: int = 42) -> tuple["Ratings", "Ratings"]:
        """Training and test rows for one fold of a cross-validation. As in `split`, every user stays in training."""
        spare = len(self) - len(self.users)
        if not 2 <= folds <= min(spare, 100):
            raise SettingError(f"Cross-validation takes 2 to 100 folds of the {spare:,} spare rows, not {folds}.")
        if not 0 <= fold < folds:
            raise SettingError(f"The folds are numbered 0 to {folds - 1}. There is no fold {fold}.")
        lots = self._lots(seed)
        cuts = np.quantile(np.append(lots[np.isfinite(lots)], [0, 1]), np.array([fold, fold + 1]) / folds)
        held_out = (lots >= cuts[0]) & (lots < cuts[1])
        return self.take(~held_out), self.take(held_out)

    def _lots(self, seed: int) -> Floats:
        """A number from 0 to 1 for each row; infinity, which is never drawn, for one row of each user."""
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise SettingError(f"The seed must be a whole number, 0 or more, not {seed}.")
        lots = np.random.default_rng(seed).random(len(self), np.float32)
        highest = np.zeros(len(self.users), np.float32)
        np.maximum.at(highest, self.user_codes, lots)
        lots[lots == highest[self.user_codes]] = np.inf
        return lots

    def _random(self, wanted: int, seed: int) -> Array:
        lots, wanted = self._lots(seed), min(wanted, len(self) - 1)
        return np.asarray(lots < np.partition(lots, wanted)[wanted])


def as_written(values: Floats) -> Array:
    """float32 values as float64 with the digits that people wrote: 4.1, not 4.0999999."""
    places, levels = pd.factorize(values)
    return np.asarray(levels.astype(str).astype(np.float64)[places])


def _tally(codes: Codes, size: int) -> Array:
    counts = np.zeros(size, np.int64)
    np.add.at(counts, codes, 1)  # bincount would copy the codes to int64 first
    return counts


def _compact(codes: Codes, size: int) -> tuple[Codes, Array]:
    """The codes renumbered without gaps, and the old number of each new one."""
    used = np.zeros(size, bool)
    used[codes] = True
    if not used.all():
        codes = (np.cumsum(used, dtype=np.int32) - np.int32(1))[codes]
    return codes, np.flatnonzero(used)
