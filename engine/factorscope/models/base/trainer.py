"""What a model's own file provides: its settings and how it learns, besides what `Algorithm` asks for."""

from abc import abstractmethod
from collections.abc import Generator, Iterator
from dataclasses import dataclass, fields, replace
from typing import ClassVar, NamedTuple

from factorscope.compute.pool import Pool
from factorscope.dataset.ratings import Ratings
from factorscope.inference.algorithm import Algorithm
from factorscope.inference.scorers.base import Scorer
from factorscope.models.base.settings import Setting, Value
from factorscope.models.base.updating import WarmStart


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
    """How to choose a model's unset settings on the validation split."""

    axes: dict[str, SearchAxis]
    checkpoints: tuple[int, ...] = ()  # the epochs after which to validate
    # Whether long training overfits, so that each trial has to find its own number of epochs.
    overfits: bool = False
    # Whether the error can stand still, or rise, for many epochs before it falls, so that a trial must be patient.
    stalls: bool = False
    budget: float = 7.0  # in fits; about 10 in all, with the split, the last trial's overrun and the final fit


@dataclass(kw_only=True, eq=False, repr=False)
class Trainer(Algorithm):
    """A model's settings are the fields of its dataclass, each declared with `setting`.

    Every `train` below has no empty user or item.
    """

    baseline: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        """A subclass that names itself nothing goes by its class name, so that it is never taken for its parent."""
        if "id" not in vars(cls):
            cls.id = cls.__name__.lower()
        if "title" not in vars(cls):
            cls.title = cls.__name__
        if "summary" not in vars(cls):
            cls.summary = (cls.__doc__ or cls.__name__).strip().splitlines()[0]

    def __post_init__(self) -> None:
        for name, declared in self.declared().items():
            setattr(self, name, declared.check(getattr(self, name)))

    @classmethod
    def declared(cls) -> dict[str, Setting]:
        """The model's settings by name, the ones that are particular to it first."""
        found = [replace(field.metadata["setting"], name=field.name) for field in fields(cls)]
        return {one.name: one for one in sorted(found, key=lambda one: one.name in ("min_ratings", "damping", "seed"))}

    @property
    def given(self) -> dict[str, Value | None]:
        """Each setting as it was asked for; None where it is left to the data."""
        return {name: getattr(self, name) for name in self.declared()}

    @classmethod
    def suits(cls, ratings: Ratings) -> bool:
        """Whether the model makes sense for this data. Counts have no ratings to predict, and prices no top-N."""
        return cls.baseline or {"counts": cls.gives != "stars", "prices": cls.gives == "stars"}.get(ratings.kind, True)

    def require_memory(self, train: Ratings) -> None:
        """Refuse data for which the model would not fit in memory."""

    def derived(self, train: Ratings) -> dict[str, Value]:
        """Values for unset settings that follow from the training rows with no search."""
        return {}

    def inactive_settings(self, train: Ratings) -> list[str]:
        """The settings that have no effect on this data, and so are not tuned."""
        return []

    def search_space(self, train: Ratings) -> SearchSpace:
        """How to search for the unset settings that `derived` leaves."""
        return SearchSpace({})

    @abstractmethod
    def learn(self, train: Ratings, pool: Pool) -> Iterator[Step]:
        """Train from scratch, an epoch at a time. The last step has the finished scorer."""

    def resume(self, train: Ratings, start: WarmStart, pool: Pool) -> Iterator[Step] | None:
        """`learn` from what an earlier fit learnt, which must stay as it is. None if the model cannot start warm."""
        return None

    def learn_as_part(self, number: int, parts: int, train: Ratings, pool: Pool) -> Generator[Step, None, Scorer]:
        """`learn`, as one of several parts of another model's training. Returns the finished scorer."""
        for step in self.learn(train, pool):
            yield Step(100 * number + 99 * step.done // step.total, 100 * parts)
        assert step.scorer
        return step.scorer

    def training_loss(self, train: Ratings, scorer: Scorer, pool: Pool) -> float | None:
        """The objective that training lowers, for a ranking model that has one."""
        return None
