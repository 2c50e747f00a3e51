"""The options that make a `Source`, and loading and splitting it with progress and a summary."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from factorscope_tui import text
from factorscope_tui.cli import output
from factorscope_tui.cli.options import together
from factorscope_tui.source import FILTERS, READING, SPLIT, Source
lazy from factorscope import Ratings, Split
lazy from factorscope.dataset.account import summary

_SPLITS = click.Choice(["random", "time", "last", "new-items", "new-users"], case_sensitive=False)
_KINDS = click.Choice(["ratings", "counts", "prices"], case_sensitive=False)
_FEATURE_KINDS = "category, tags, number, date, text, vector or unused; or make it the id, title or group"

parsing = together(
    click.option(
        "--columns",
        metavar="USER,ITEM[,RATING[,TIME]]",
        help="By name or number; or ROLE=NAME for user, item, rating, time, clock, type and basket, where ROLE=- is "
        "none; or wide, matrix or sequences. Also dates=dmy|mdy|ymd and decimal=point|comma.",
    ),
    click.option("--missing", metavar="VALUE|none", help="The value that stands for no rating."),
    click.option("--events", metavar="TYPE=WEIGHT,...", help="Weigh the event types, and leave out the others."),
)
reading = together(
    click.option("--items", metavar="FILE", help="A table of the items' titles and features."),
    click.option("--users", metavar="FILE", help="A table of the users' features."),
    click.option("--item-features", metavar="COLUMN=KIND,...", help=f"Correct how a column is read: {_FEATURE_KINDS}."),
    click.option("--user-features", metavar="COLUMN=KIND,...", help="The same, for the users' table."),
    click.option("--kind", type=_KINDS, help="[default: detected]"),
    parsing,
    click.option("--repeats", is_flag=True, help="An item can be taken again: lists may hold seen items."),
)
filtering = together(
    click.option("--since", metavar="DATE", help="Only events at or after this date."),
    click.option("--until", metavar="DATE", help="Only events before this date."),
    click.option("--where", metavar="CONDITION", help="Only rows that meet it, such as 'store == 367'."),
    click.option("--sample", type=float, metavar="SHARE|COUNT", help="Only some users, at random."),
    click.option("--min-user", type=click.IntRange(0), metavar="N", help="Only users with N items (k-core)."),
    click.option("--min-item", type=click.IntRange(0), metavar="N", help="Only items with N users (k-core)."),
    click.option("--seed", type=click.IntRange(0), default=42, show_default=True, help="Of the sample and the split."),
)
cutting = together(
    click.option(
        "--by", "--split", "by", type=_SPLITS, help="[default: time for prices and for counts with times, else random]"
    ),
    click.option(
        "--test",
        type=float,
        metavar="SHARE|COUNT",
        help="The share to hold out, or a count for each user; 0 trains on everything.  [default: 0.2; 1 by last]",
    ),
    click.option("--at", metavar="DATE", help="Split by time at this date."),
)
splitting = together(
    cutting,
    click.option("--test-file", metavar="FILE", help="Test on this file, and train on all of SOURCE."),
    click.option("--history", metavar="FILE", help="With --test-file: the lists go by these, which train nothing."),
    click.option("--validate", type=_SPLITS, help="The split that unset settings are chosen on.  [default: as --by]"),
)


def _as_source(command: Callable[..., Any]) -> Callable[..., Any]:
    """Hands the command one `source`, in place of the options that make it."""

    @wraps(command)
    def with_source(paths: tuple[str, ...], **given: Any) -> Any:
        fields = {name: given.pop(name) for name in (*READING, *FILTERS, *SPLIT) if name in given}
        first, *more = paths or [Source().path]
        return command(source=Source(path=first, more_paths=tuple(more), **fields), **given)

    return with_source


def source(split: bool = False, required: bool = True) -> Callable[[Any], Any]:
    """The argument SOURCE, with the options for reading and filtering it and, if asked, for splitting it."""
    paths = click.argument("paths", nargs=-1, required=required, metavar="SOURCE..." if required else "[SOURCE]...")
    return together(paths, reading, filtering, *[splitting] * split, _as_source)


def load(source: Source) -> Ratings:
    """The filtered events. How they were read goes to standard error."""
    ratings, sentences = load_with_account(source)
    output.note("\n".join(sentences))
    return ratings


def load_with_account(source: Source) -> tuple[Ratings, list[str]]:
    """The filtered events, and sentences on what became of every row and column."""
    with output.progress("Reading") as report:
        read = source.read(report)
        report("Filtering", None)
        kept, notes = source.filter(read), read.read_notes
        said = [f"Read {len(read):,} {read.kind} from {read.name}.", *summary(read)]
    for side in ("item", "user"):
        if features := notes.get(f"{side}_features"):
            said.append(f"{side.title()} features: {features}.")
        if remarks := notes.get(f"{side}_remarks"):
            said.append(f"About the {side}s table: {remarks}.")
    if kept is not read:
        sizes = f"{kept.shape[0]:,} users and {kept.shape[1]:,} items"
        said.append(f"The filters keep {len(kept.events):,} of {len(read.events):,} events, with {sizes}.")
    return kept, [text.safe(sentence) for sentence in (*said, notes.get("terms")) if sentence]


def split(source: Source) -> Split:
    """The two sides. What they hold, and the date of a cut by time, go to standard error."""
    ratings = load(source)
    with output.progress("Splitting") as report:
        sides = source.split(ratings, report)
    output.note(f"Split: {sides.describe()}.")
    return sides
