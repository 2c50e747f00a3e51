"""The command that says what a run's factors mean."""

import click

import factorscope as fs
from factorscope_tui.cli import options, output


@click.command()
@click.argument("run")
@click.option("-n", default=10, show_default=True, help="How many factors, the strongest first.")
@options.destination
def axes(run: str, n: int, to: output.Destination) -> None:
    """What each factor means, by items and features."""
    with output.progress("Describing the factors"):
        described = fs.describe_factors(fs.Runs()[run].model, n)
    output.write(described, to)


COMMANDS = [axes]
