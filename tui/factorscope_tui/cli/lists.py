"""The options that say which items a list may hold, for queries and for evaluation alike."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, Literal

import click

from factorscope_tui import text
from factorscope_tui.cli import output
from factorscope_tui.cli.options import together
lazy from factorscope import Ratings
lazy from factorscope.read import lists

_NAMES = ("only", "exclude", "genre", "having", "years", "min_ratings", "niche", "include_seen")


def _years(
    _context: click.Context, _option: click.Parameter, given: str | None
) -> tuple[int | None, int | None] | None:
    try:
        return text.parse_years(given or "")
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def _having(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> dict[str, list[str]] | None:
    wanted: dict[str, list[str]] = {}
    for column, equals, value in (one.partition("=") for one in given):
        if not equals:
            raise click.BadParameter(f"write {column!r} as COLUMN=VALUE, such as department=PRODUCE.")
        wanted.setdefault(column.strip(), []).append(value)
    return wanted or None


def _as_list_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Hands the command one `listing`: those of the engine's `ListOptions` that were given, with the files read."""

    @wraps(command)
    def with_listing(**given: Any) -> Any:
        listing = {name: given.pop(name, None) for name in _NAMES}
        listing["niche"] = listing["niche"] or None
        listing = {name: value for name, value in listing.items() if value not in (None, ())}
        if "only" in listing:
            listing["only"] = read_ids([listing["only"]], "item")
        if "exclude" in listing:
            listing["exclude"] = read_ids(listing["exclude"], "item")
        if "genre" in listing:
            listing["genre"] = list(listing["genre"])
        return command(listing=listing, **given)

    return with_listing


def read_ids(paths: Sequence[str], side: Literal["user", "item"]) -> list[str]:
    with output.progress(f"Reading the {side}s"):
        return list(dict.fromkeys(one for path in paths for one in lists.read_ids(path, side).tolist()))


def note_unknown(listing: dict[str, Any], data: Ratings) -> None:
    """Ids that are spelt differently would otherwise filter nothing, in silence."""
    for name in ("only", "exclude"):
        if (ids := listing.get(name)) and (unknown := data.items.find(ids) < 0).any():
            example = ids[int(unknown.argmax())]
            output.note(
                f"{unknown.sum():,} of the {len(ids):,} ids of --{name} are not in the data, such as {example}."
            )


_candidates = together(
    click.option("--only", metavar="FILE", help="An allow list: an item on each line, or a table with an item column."),
    click.option("--exclude", multiple=True, metavar="FILE", help="A deny list, in the same form; repeat it."),
    click.option("--genre", multiple=True, help="Only this genre; repeat it for any of several."),
    click.option(
        "--having", multiple=True, metavar="COLUMN=VALUE", callback=_having, help="Only items with this feature."
    ),
    click.option("--years", "--year", "years", metavar="FROM-TO", callback=_years, help="Only these years."),
    click.option("--min-ratings", type=click.IntRange(0), help="Items with fewer ratings come last."),
    click.option("--niche", type=click.FloatRange(-1, 1), help="Re-rank by popularity: -1 (popular) to 1 (niche)."),
)
_seen = click.option(
    "--include-seen/--exclude-seen",
    default=None,
    help="Whether lists may hold the user's own items.  [default: only with --repeats]",
)

of_items = together(_candidates, _as_list_options)
of_users = together(_candidates, _seen, _as_list_options)
