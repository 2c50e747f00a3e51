"""The command that trains on a cluster."""

from dataclasses import asdict
from typing import Any

import click

import factorscope as fs
from factorscope_tui.cli import options, output
from factorscope_tui.cli.train import train

_AS_IN_TRAIN = ("settings", "kind", "columns", "missing", "events", "repeats", "at", "seed", "liked", "k")


@click.command(params=[option for option in train.params if option.name in _AS_IN_TRAIN])
@click.argument("paths", nargs=-1, required=True, metavar="SOURCE...")
@click.option("--by", type=click.Choice(["random", "time", "last"]), help="Hold out events, and give test metrics.")
@click.option("--test", type=float, metavar="SHARE|COUNT", help="How much to hold out.  [default: nothing]")
@click.option("--model", metavar="als|ials")
@click.option("--like", metavar="RUN", help="Take the model and its settings from this run.")
@click.option("--cluster", default="local", show_default=True, metavar="local|ADDRESS", help="The Dask scheduler.")
@click.option("--output", "-o", "folder", required=True, metavar="DIR", help="A new folder that all workers mount.")
@options.replace
@options.count
@options.as_json
def batch(paths: tuple[str, ...], model: str | None, like: str | None, folder: str, as_json: bool, **how: Any) -> None:
    """Train ALS on a cluster, from Parquet files.

    Writes everyone's lists and both sets of vectors into DIR, as Parquet. No process holds all the events.
    """
    if not (chosen := fs.Runs()[like] if like else model):
        raise click.UsageError("Give --model als or --model ials, or take the settings of a run with --like RUN.")
    if isinstance(chosen, fs.Run) and model and fs.create(model).id != chosen.model_id:
        raise click.UsageError(f"The run {chosen.label} is of the model {chosen.model_id}. Leave out --model.")
    how["repeats"] = how["repeats"] or None  # unset, it is the run's
    with output.progress() as report:
        report("Connecting to the cluster", None)
        result = fs.batch(paths, chosen, folder, progress=report, **how)
    if as_json:
        output.value({"output": folder} | asdict(result))
        return
    shown = ("model", "settings", "events", "users", "items", "held_out")
    output.facts({"output": folder} | {name: fact for name in shown if (fact := getattr(result, name))})
    if result.metrics:
        print()
        beside = {result.model: result.metrics} | result.baselines
        output.rows([{"measure": name} | {one: beside[one].get(name) for one in beside} for name in result.metrics])


COMMANDS = [batch]
