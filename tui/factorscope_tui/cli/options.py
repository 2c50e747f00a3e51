"""Options that several commands share, each declared once."""

from collections.abc import Callable
from functools import reduce
from typing import Any, TypeVar

import click

from factorscope_tui import text

Command = TypeVar("Command", bound=Callable[..., Any])


def together(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    return lambda command: reduce(lambda inner, decorate: decorate(inner), reversed(decorators), command)


def _pairs(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    if bad := [one for one in given if "=" not in one]:
        raise click.BadParameter(f"write {bad[0]!r} as NAME=VALUE, such as factors=32.")
    return {name.strip().lower(): value for name, value in (one.split("=", 1) for one in given)}


def _years(
    _context: click.Context, _option: click.Parameter, given: str | None
) -> tuple[int | None, int | None] | None:
    try:
        return text.parse_years(given or "")
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")
threads = click.option("--threads", type=click.IntRange(1), help="[default: every core that may be used]")
cluster = click.option("--cluster", metavar="local|ADDRESS", help="Train on Dask distributed.")
count = click.option("-n", type=click.IntRange(1), default=10, show_default=True, help="How many.")
replace = click.option("--replace", is_flag=True, help="Take over a name or a file that is in use.")
liked = click.option("--liked", type=float, help="The least rating that is a hit.  [default: 4 of 5]")
measuring = together(
    click.option("-k", "--k", "k", type=click.IntRange(1), default=10, show_default=True, help="Length of lists."),
    liked,
)
model = together(
    click.option("--model", required=True, metavar="ID", help="`factorscope models` lists them."),
    click.option(
        "--set", "settings", multiple=True, metavar="NAME=VALUE", callback=_pairs, help="A setting; repeat it."
    ),
)
naming = together(click.option("--name", help="A name for the run."), replace)
filters = together(
    click.option("--genre", help="Only this genre."),
    click.option("--years", "--year", "years", metavar="FROM-TO", callback=_years, help="Only these years."),
    click.option("--min-ratings", type=click.IntRange(0), help="Items with fewer ratings come last."),
    click.option("--niche", type=click.FloatRange(-1, 1), default=0.0, help="From -1 (popular) to 1 (niche)."),
)
table_out = together(
    click.option("--output", "-o", "path", metavar="FILE", help="Write .csv or .parquet."), replace, as_json
)
