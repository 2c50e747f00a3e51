"""Options that several commands share, each declared once."""

from collections import Counter
from collections.abc import Callable
from functools import reduce, wraps
from typing import Any

import click

from factorscope_tui.cli import output
lazy from factorscope.store.export import check_target

_METRICS = ("rmse", "mae", "precision", "recall", "ndcg", "map", "hit", "mrr", "coverage", "popularity", "lift")
_FORMATS = click.Choice(["markdown", "latex", "csv", "jsonl"], case_sensitive=False)


class StrictGroup(click.Group):
    """Its commands refuse a second value for an option that takes one. Click would silently keep the last."""

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command is not None:
            trial = command.context_class(command, ctx, name, resilient_parsing=True)
            for option, times in Counter(command.make_parser(trial).parse_args(list(rest))[2]).items():
                if times > 1 and isinstance(option, click.Option) and not option.multiple:
                    spelt = "/".join(option.opts + option.secondary_opts)
                    if not option.is_flag or option.secondary_opts:
                        raise click.UsageError(f"{spelt} was given {times} times, and takes one value.", trial)
        return name, command, rest


def together[Command: Callable[..., Any]](*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    return lambda command: reduce(lambda inner, decorate: decorate(inner), reversed(decorators), command)


def words(given: tuple[str, ...]) -> list[str]:
    """The distinct values of an option that may be repeated, or list several with commas."""
    return list(dict.fromkeys(" ".join(given).replace(",", " ").split()))


def _pairs(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    if bad := [one for one in given if "=" not in one]:
        raise click.BadParameter(f"write {bad[0]!r} as NAME=VALUE, such as factors=32.")
    pairs = [(name.strip().lower(), value) for name, value in (one.split("=", 1) for one in given)]
    if twice := [name for name, value in pairs if value != dict(pairs)[name]]:
        raise click.BadParameter(f"{twice[0]} has two values. Give one, or try several with `factorscope sweep`.")
    return dict(pairs)


def _lengths(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> int | list[int] | None:
    lengths = [click.IntRange(1)(word, option, context) for word in words(given)]
    return lengths[0] if len(lengths) == 1 else lengths or None


def _metrics(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> list[str]:
    return [click.Choice(_METRICS, case_sensitive=False).convert(word, option, context) for word in words(given)]


def _as_destination(command: Callable[..., Any]) -> Callable[..., Any]:
    """Hands the command one `to`, in place of the options that make it. A bad one is refused before any work."""

    @wraps(command)
    def with_destination(as_json: bool, form: str | None, path: str | None, replace: bool, **given: Any) -> Any:
        if form and (as_json or path):
            other = "--json" if as_json else "--output, whose file name gives its format"
            raise click.UsageError(f"--format is for standard output, and does not go with {other}.")
        if path:
            with output.progress():
                check_target(path, replace)
        return command(to=output.Destination(as_json, form, path, replace), **given)

    return with_destination


def lengths(default: str = "10", shown: str = "10") -> Callable[[Any], Any]:
    about = f"The length of the evaluated lists, or several.  [default: {shown}]"
    return click.option(
        "-k", "--k", "k", multiple=True, default=default.split(), metavar="K,K", callback=_lengths, help=about
    )


as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")
threads = click.option("--threads", type=click.IntRange(1), help="[default: every core that may be used]")
cluster = click.option("--cluster", metavar="local|ADDRESS", help="Train on Dask distributed.")
count = click.option("-n", type=click.IntRange(1), default=10, show_default=True, help="How many.")
replace = click.option("--replace", is_flag=True, help="Take over a name or a file that is in use.")
liked = click.option("--liked", type=float, help="The least rating that is relevant.  [default: 4 of 5]")
measuring = together(lengths(), liked)
metrics = click.option(
    "--metrics",
    multiple=True,
    metavar="NAME,NAME",
    callback=_metrics,
    help=f"Show only some of: {', '.join(_METRICS)}.",
)
model = together(
    click.option("--model", required=True, metavar="ID", help="`factorscope models` lists them."),
    click.option(
        "--set", "settings", multiple=True, metavar="NAME=VALUE", callback=_pairs, help="A setting; repeat it."
    ),
)
name = click.option("--name", help="A name for the run.")
naming = together(name, replace)
destination = together(
    click.option("--format", "form", type=_FORMATS, help="Print the table in this format."),
    click.option("--output", "-o", "path", metavar="FILE", help="Write .csv, .parquet, .jsonl, .md or .tex."),
    replace,
    as_json,
    _as_destination,
)
