"""What a model's own file provides: its settings, and how it learns, folds a user in and splits a score."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from dataclasses import dataclass, fields, replace
from typing import ClassVar, Literal, NamedTuple

from factorscope.compute.pool import Pool
from factorscope.dataset.ratings import Ratings
from factorscope.inference.scorers.base import Scorer
from factorscope.kernels.arrays import Array, Codes, Floats
from factorscope.models.base.settings import Setting, Value


class Step(NamedTuple):
    """A piece of training that is done. A scorer's arrays are live: the next step changes them."""

    done: int
    total: int
    scorer: Scorer | None = None  # None while there is nothing to score with yet


class SearchAxis(NamedTuple):
    """Where the search for an unset setting starts, and the factor between the values that it tries."""

    start: float
    factor: float


class SearchSpace(NamedTuple):
    """How to choose a model's unset settings on validation rows."""

    axes: dict[str, SearchAxis]
    epochs: tuple[int, ...] = ()  # the counts at which to look at the validation rows
    # Whether long training overfits, so that each trial has to find its own number of epochs.
    overfits: bool = False
    # Whether the error can stand still, or rise, for many epochs before it falls, so that a trial must be patient.
    stalls: bool = False


class Attribution(NamedTuple):
    """A score, split. `effects` has a number for each of the user's ratings."""

    effects: Array
    exact: bool
    mean: float = 0.0
    user_bias: float = 0.0
    item_bias: float = 0.0
    product: "Product | None" = None


class Product(NamedTuple):
    """A score that is watch × chance^power, and the stars behind that chance of liking."""

    watch: float
    chance: float
    power: float
    stars: float
    of_stars: Attribution


@dataclass(kw_only=True, eq=False, repr=False)
class Trainer(ABC):
    """The methods here are called on a copy whose settings all have values, and work in row numbers."""

    id: ClassVar[str]
    title: ClassVar[str]
    summary: ClassVar[str]
    gives: ClassVar[Literal["stars", "score", "score and stars"]]
    baseline: ClassVar[bool] = False

    def __post_init__(self) -> None:
        for name, declared in self.declared().items():
            setattr(self, name, declared.check(getattr(self, name)))

    @classmethod
    def declared(cls) -> dict[str, Setting]:
        """The model's settings, the particular ones first."""
        found = [replace(field.metadata["setting"], name=field.name) for field in fields(cls)]
        return {one.name: one for one in sorted(found, key=lambda one: one.name in ("min_ratings", "damping", "seed"))}

    @property
    def given(self) -> dict[str, Value | None]:
        """Each setting as it was asked for; None where it is left to the data."""
        return {name: getattr(self, name) for name in self.declared()}

    @classmethod
    def suits(cls, ratings: Ratings) -> bool:
        """Stars mean nothing for counts, and lists mean nothing for prices."""
        return cls.baseline or {"counts": cls.gives != "stars", "prices": cls.gives == "stars"}.get(ratings.kind, True)

    def require_memory(self, train: Ratings) -> None:  # noqa: B027
        """Refuse data for which the model would not fit."""

    def derived(self, train: Ratings) -> dict[str, Value]:
        """Values for unset settings that follow from the training rows with no search."""
        return {}

    def idle(self, train: Ratings) -> list[str]:
        """The settings that are of no use on this data, and so are not tuned."""
        return []

    def plan(self, train: Ratings) -> SearchSpace:
        return SearchSpace({})

    @abstractmethod
    def learn(self, train: Ratings, pool: Pool) -> Iterator[Step]:
        """Train from scratch, an epoch at a time. The last step has the finished scorer."""

    def learn_as_part(self, number: int, parts: int, train: Ratings, pool: Pool) -> Generator[Step, None, Scorer]:
        """`learn`, as one of several in another model's training. Returns the finished scorer."""
        for step in self.learn(train, pool):
            yield Step(100 * number + 99 * step.done // step.total, 100 * parts)
        assert step.scorer
        return step.scorer

    def measure_loss(self, train: Ratings, scorer: Scorer, pool: Pool) -> float | None:
        """What training lowers, for a ranking model that has such a number."""
        return None

    @abstractmethod
    def fold_in(self, train: Ratings, scorer: Scorer, items: Codes, values: Floats) -> Scorer:
        """A scorer whose one user has rated `items`."""

    @abstractmethod
    def attribute(
        self, train: Ratings, scorer: Scorer, user: int, items: Codes, values: Floats, item: int
    ) -> Attribution:
        """The parts of the score of `item` for a user who has rated `items`."""
