"""The stand-in for a model of another library, of which only the lists are known."""

from collections.abc import Iterator
from dataclasses import dataclass

from factorscope.compute.pool import Pool
from factorscope.dataset.ratings import Ratings
from factorscope.errors import SettingError
from factorscope.inference.explanation import Attribution
from factorscope.inference.query import Query
from factorscope.inference.scorers.base import Scorer
from factorscope.models.base.model import Model
from factorscope.models.base.trainer import Step


@dataclass(kw_only=True, eq=False, repr=False)
class Imported(Model):
    """Its scorer is `GivenLists`. It is not among `MODELS`, since it cannot be trained."""

    id, title, summary, gives = "imported", "An imported run", "Lists that another library made", "score"

    def learn(self, train: Ratings, pool: Pool) -> Iterator[Step]:
        raise _lists_only("be trained")

    def fold_in(self, scorer: Scorer, query: Query, pool: Pool) -> Scorer:
        raise _lists_only("answer for new events")

    def attribute(self, scorer: Scorer, query: Query, user: int, item: int) -> Attribution:
        raise _lists_only("explain them")


def _lists_only(what: str) -> SettingError:
    return SettingError(f"An imported run holds only lists, so it cannot {what}. Ask the library that made them.")
