"""What inference needs from a model's class once it is trained. `Trainer` adds the training itself."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Literal

from factorscope.compute.pool import Pool
from factorscope.dataset.ratings import Ratings
from factorscope.inference.cold_start import by_attributes
from factorscope.inference.explanation import Attribution
from factorscope.inference.query import Query
from factorscope.inference.scorers.base import Scorer


class Algorithm(ABC):
    """These methods work in codes, and are called on an instance whose settings all have values.

    `scorer` is always what was learnt, with a column for each item of `query.train`.
    """

    id: ClassVar[str]
    title: ClassVar[str]
    summary: ClassVar[str]
    gives: ClassVar[Literal["stars", "score", "score and stars"]]  # "stars" are predicted ratings
    ranks: ClassVar[bool] = True  # whether its scores order the items, so that ranking metrics mean something
    lists_new_items: ClassVar[bool] = False  # whether its lists hold items with no events without being asked to

    @property
    @abstractmethod
    def given(self) -> dict[str, Any]:
        """The value of each setting."""

    @abstractmethod
    def fold_in(self, scorer: Scorer, query: Query, pool: Pool) -> Scorer:
        """A scorer whose users are those of `query`, with no retraining. Each of them has at least one event."""

    @abstractmethod
    def attribute(self, scorer: Scorer, query: Query, user: int, item: int) -> Attribution:
        """The parts of the score of `item` for the one user of `query`.

        `user` is their row in `scorer`, or -1 if the score is that of their fold-in.
        """

    def place_items(self, train: Ratings, scorer: Scorer, pool: Pool) -> Scorer | None:
        """`scorer` with a column for every item of `train`, estimated from features for those with no events.

        None if the model cannot do that.
        """
        return None

    def score_new_users(self, scorer: Scorer, query: Query, pool: Pool) -> Scorer:
        """A scorer whose users are those of `query`, who have no events but may have features."""
        return by_attributes(query)
