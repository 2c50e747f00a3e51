"""From a `Source` to its split, in two steps, so that other filters and splits can be tried on one reading."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import factorscope as fs
from factorscope_tui.source import FILTERS, SPLIT, Source

if TYPE_CHECKING:
    from factorscope import Ratings, Run, Split

Progress = Callable[[str, float], object]


def stored_run(name: str) -> fs.Run | None:
    return next((run for run in fs.Runs() if name in (run.id, run.name)), None)


@dataclass(frozen=True, eq=False)
class Reading:
    """Every event of a source, before its filters."""

    ratings: Ratings
    run: Run | None = None  # the stored run that the source names, which holds its own rows
    run_split: Split | None = None

    @classmethod
    def of(cls, source: Source, progress: Progress | None = None) -> Self:

        try:
            return cls(source.read(progress))
        except fs.DataError:
            if (run := stored_run(source.path)) is None:
                raise
        split = run.as_split()
        return cls(replace(split.train.followed_by(split.test), split_rule=None), run, split)

    def filtered(self, source: Source) -> fs.Ratings:
        adds_repeats = source.repeats and not self.ratings.repeats
        return source.filter(replace(self.ratings, repeats=True) if adds_repeats else self.ratings)

    def split(self, source: Source, filtered: fs.Ratings, progress: Progress | None = None) -> fs.Split:
        """A run keeps its own split unless `source` asks for another."""
        if self.run_split and not source.given("repeats", *FILTERS, *SPLIT):
            return self.run_split
        return source.split(filtered, progress)
