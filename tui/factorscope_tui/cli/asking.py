"""What the commands that put questions to a run share: the run, whom the question is for, and the item."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

import factorscope as fs
from factorscope_tui import text
from factorscope_tui.cli import options, output, sources

run = click.argument("run")
own_ratings = click.option("--ratings", metavar="FILE", help="Your own: Letterboxd, IMDb, MovieLens or item,rating.")


def _as_reader(command: Callable[..., Any]) -> Callable[..., Any]:
    """Hands the command `history`: None, or a function that reads the events as those of a given run."""

    @wraps(command)
    def with_history(history: tuple[str, ...], **given: Any) -> Any:
        parsing = {name: value for name in ("columns", "missing", "events") if (value := given.pop(name)) is not None}
        if parsing and not history:
            raise click.UsageError(f"--{min(parsing)} says how to read --history FILE. Give that too, or leave it out.")
        if history and given["ratings"] is not None:
            raise click.UsageError("--ratings and --history both say what to go by. Leave one of them out.")

        def read(kept: fs.Run) -> fs.Ratings:
            train, paths = kept.fitted.train, history[0] if len(history) == 1 else list(history)
            return fs.load(paths, kind=train.kind, repeats=train.repeats, **parsing)

        return command(history=read if history else None, **given)

    return with_history


history = options.together(
    click.option(
        "--history",
        multiple=True,
        metavar="FILE",
        help="Go by these events in place of the user's own in the run, with no retraining; repeat it.",
    ),
    sources.parsing,
    _as_reader,
)


def read_ratings(kept: fs.Run, path: str) -> dict[Any, float]:
    found = fs.read_history(path, kept.fitted.train, kept.titles)
    output.note("\n".join([found.summary, *(f"  not matched: {text.safe(name)}" for name in found.unmatched)]))
    return found.ratings


def find_item(kept: fs.Run, wanted: str) -> Any:
    """An id goes before a title, so the item that was taken is named."""
    train = kept.fitted.train
    is_id = wanted in train.items or wanted in kept.test.items or train.catalog is None
    item = wanted if is_id else kept.titles.one(wanted)
    if item not in train.items and item in kept.test.items:
        raise click.ClickException(
            f"All ratings of {text.safe(wanted)} were held out. Train with --test 0 to learn it."
        )
    output.note(f"Item {item}: {text.title(text.records(train.about([item]))[0])}")
    return item
