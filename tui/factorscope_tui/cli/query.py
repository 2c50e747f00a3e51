"""Commands that ask a run for lists and predictions."""

from collections.abc import Callable
from typing import Any

import click

import factorscope as fs
from factorscope_tui.cli import asking, lists, options, output
lazy from factorscope.read.loading import read_pairs


@click.command()
@asking.run
@click.option("--user", "users", multiple=True, metavar="ID", help="Repeat it for several.")
@click.option("--user-file", metavar="FILE", help="A user on each line, or a table with a user column.")
@click.option("--all", "everyone", is_flag=True, help="Every user of the run or of --history, streamed.")
@asking.own_ratings
@asking.history
@click.option(
    "--unknown",
    type=click.Choice(["error", "popular"]),
    default="error",
    show_default=True,
    help="What a user gets of whom nothing is known. The column `basis` marks popular lists.",
)
@options.count
@lists.of_users
@options.destination
def recommend(
    run: str, users: tuple[str, ...], user_file: str | None, everyone: bool, ratings: str | None,
    history: Callable[[fs.Run], fs.Ratings] | None, unknown: str, n: int, listing: dict[str, Any],
    to: output.Destination,
) -> None:  # fmt: skip
    """Top-N lists."""
    if bool(users or user_file) + everyone + (ratings is not None) != 1:
        raise click.UsageError("Say for whom, with one of --user ID, --user-file FILE, --all and --ratings FILE.")
    asked = [*users, *(lists.read_ids([user_file], "user") if user_file else ())]
    with output.progress("Reading the run") as report:
        kept = fs.Runs(mapped=not everyone)[run]
        lists.note_unknown(listing, kept.fitted.train)
        report("Making the lists", None)
        if ratings is not None:
            found = _for_newcomer(kept, ratings, n, listing)
        else:
            how = listing | {"history": history and history(kept), "unknown": unknown}
            found = kept.recommend_all(n, **how) if everyone else kept.recommend(asked, n, **how)
    if not everyone and not len(found):
        output.note("Nothing is left to list: every item is seen already, or filtered out.")
    output.write(found, to)


def _for_newcomer(kept: fs.Run, path: str, n: int, listing: dict[str, Any]) -> Any:
    found = kept.model.recommend_for(asking.read_ratings(kept, path), n, stars=True, skip_dislikes=True, **listing)
    if found.attrs["basis"] == "popular":
        output.note("With no good ratings to go by, these are the most popular items.")
    return kept.fitted.train.titled(found)


@click.command()
@asking.run
@click.option("--user", "users", multiple=True, metavar="ID")
@click.option("--item", "items", multiple=True, metavar="ID", help="Repeat either for several.")
@click.option("--pairs", metavar="FILE", help="A table with a user and an item in each row.")
@options.destination
def predict(
    run: str, users: tuple[str, ...], items: tuple[str, ...], pairs: str | None, to: output.Destination
) -> None:
    """Predicted ratings, or scores, for pairs of a user and an item."""
    if bool(pairs) == bool(users or items) or bool(users) != bool(items):
        raise click.UsageError("Give --user ID and --item ID, or --pairs FILE.")
    with output.progress("Predicting"):
        found = fs.Runs(mapped=not pairs)[run].model.predict_frame(*(read_pairs(pairs) if pairs else (users, items)))
    output.write(found, to)


@click.command()
@asking.run
@click.option("--item", "items", multiple=True, metavar="ID|TITLE", help="Repeat it for several.")
@click.option("--all", "every_item", is_flag=True, help="For every item.")
@click.option("--together", is_flag=True, help="Bought together: by shared baskets in training, not by the model.")
@options.count
@lists.of_items
@options.destination
def similar(
    run: str, items: tuple[str, ...], every_item: bool, together: bool, n: int, listing: dict[str, Any],
    to: output.Destination,
) -> None:  # fmt: skip
    """Items' nearest neighbours, or what is bought with them."""
    if bool(items) == every_item:
        raise click.UsageError("Say for which items, with --item ID or with --all.")
    with output.progress("Finding the neighbours"):
        train = (kept := fs.Runs(mapped=not every_item)[run]).fitted.train
        lists.note_unknown(listing, train)
        asked = [asking.find_item(kept, item) for item in items]
        wanted = asked[0] if len(asked) == 1 else asked or None
        found = (
            fs.bought_together(train, wanted, n, **listing) if together else kept.model.similar(wanted, n, **listing)
        )
        found = train.titled(found)
    output.write(found, to)


COMMANDS = [recommend, predict, similar]
