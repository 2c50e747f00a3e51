"""The command that says what a run's factors mean."""

import click

import factorscope as fs
from factorscope_tui.cli import options, output


@click.command()
@click.argument("run")
@click.option("-n", default=10, show_default=True, help="How many factors, the strongest first.")
@options.table_out
def axes(run: str, n: int, as_json: bool, path: str | None, replace: bool) -> None:
    """What each factor means, by items and features."""
    output.table(fs.describe_factors(fs.Runs()[run].model, n), as_json, path, replace)


COMMANDS = [axes]
