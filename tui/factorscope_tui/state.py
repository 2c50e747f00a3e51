"""All that the panes draw from. It is changed on the UI thread alone."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

lazy import numpy as np

from factorscope_tui import text
from factorscope_tui.drawing.curves import Trace
from factorscope_tui.drawing.matrix import ModelSlice
from factorscope_tui.source import Source
lazy from factorscope import Titles
lazy from factorscope.experiments.standings import run_names
lazy from factorscope.explore.factorization import MatrixSlice
lazy from factorscope.inference.query import fits_scale

if TYPE_CHECKING:
    from factorscope import Market, Ratings, Run, Split
    from factorscope.dataset.statistics import Portrait
    from factorscope.explore.projection import Projection

PACES = (15, 40, 0, 2, 6)  # epochs a second; 0 is as fast as they come


@dataclass(frozen=True, eq=False)
class Data:
    source: Source
    ratings: Ratings  # all of them or, where that would be a large second copy, the training rows
    split: Split
    portrait: Portrait
    market: Market | None
    profile: str  # what the user's own ratings of this data are stored under
    account: list[str]  # how the source was read, in sentences
    stored: Run | None = None  # the run whose rows these are, if a run was opened and not a source

    @property
    def k(self) -> int:
        return self.stored.k if self.stored else 10

    @property
    def protocol(self) -> dict[str, Any]:
        """How every run on this data is evaluated, as fields of both `Run` and `Training`."""
        run = self.stored
        return {"k": self.k, "liked": run.liked if run else None, "options": run.options if run else {}}

    @cached_property
    def titles(self) -> Titles:
        """Slow to make for a large catalogue: ask for it on a worker's thread."""
        return Titles(self.split.train, self.split.test)

    @cached_property
    def matrix_slice(self) -> MatrixSlice:
        """The corner of the matrix that the Factors pane shows. Ask for it on a worker's thread."""
        return MatrixSlice.of(self.split)

    @property
    def kind(self) -> str:
        return self.split.train.kind


@dataclass
class State:
    data: Data | None = None
    runs: list[Run] = field(default_factory=list)  # those on this data and split
    run: Run | None = None  # the one in view
    trace: Trace | None = None
    previous: Trace | None = None  # the trace before this draft
    live_map: tuple[str, Projection] | None = None  # the map of the model that is training now
    live_slice: ModelSlice | None = None  # and its filled-in slice of the matrix
    model: str = "funk"  # in the Train pane's form
    setting: str | None = None  # the row under the form's cursor; None on the model's
    forms: dict[str, dict[str, Any]] = field(default_factory=dict)  # the settings given, for each model
    order: str = "ndcg@10"  # of the Compare pane
    marked: tuple[Run, ...] = ()  # there, to be compared in depth
    user: int = 0  # an index into the training users
    my_ratings: dict[str, float] = field(default_factory=dict)
    unsaved: dict[Any, float | None] = field(default_factory=dict)  # changes to `my_ratings` that are not on disk yet
    n: int = 10
    filters: dict[str, Any] = field(default_factory=dict)
    item: Any = None  # under the map's cursor
    description: dict[str, str] = field(default_factory=dict)  # the features of a made-up item on the map
    overlay: str | None = None  # on the map: "user" or "me"
    rank: int | None = None  # how many factors the Factors pane uses; None for all
    factor_view: Literal["matrix", "side by side", "meanings"] = "matrix"
    _known: tuple[Any, dict[str, float]] = field(default_factory=lambda: (None, {}))
    _names: tuple[Any, dict[str, str]] = field(default_factory=lambda: (None, {}))

    def name_of(self, run: Run) -> str:
        """What a run is called on the screen: its model, and the settings that set it apart."""
        if self._names[0] != (key := [(one.id, one.name) for one in self.runs]):
            self._names = key, run_names(self.runs)
        return text.safe(self._names[1].get(run.id, run.label))

    @property
    def known_ratings(self) -> dict[str, float]:
        """Those of `my_ratings` that a model can use: their items are in the data, and they fit its scale."""
        if self.data and self._known[0] is not self.my_ratings:
            train, ratings = self.data.split.train, self.my_ratings
            usable = (train.items.find(list(ratings)) >= 0) & fits_scale(
                np.array([*ratings.values()], np.float32), train
            )
            self._known = ratings, dict(compress(ratings.items(), usable))
        return self._known[1]


class Message(NamedTuple):
    text: str
    is_error: bool = False
