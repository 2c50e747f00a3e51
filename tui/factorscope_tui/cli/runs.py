"""Commands about the runs that are kept."""

import sys
from dataclasses import asdict

import click

import factorscope as fs
from factorscope_tui import text
from factorscope_tui.cli import options, output


@click.group(invoke_without_command=True)
@options.as_json
@click.pass_context
def runs(context: click.Context, as_json: bool) -> None:
    """List the runs; or rename, delete or diff them."""
    if context.invoked_subcommand:
        return
    store = fs.Runs()
    kept = list(store)
    for problem in store.problems:
        output.note(f"Warning: {problem}")
    if as_json:
        output.value([run.summary() for run in kept])
    elif kept:
        output.rows([_row(run) for run in kept])
    else:
        output.note("No runs yet. Make one with: factorscope train demo --model blend")


def _row(run: "fs.Run") -> dict[str, object]:
    split = f"{run.split['by']} {run.split['test']:g}" + (
        f" #{run.split['seed']}" if run.split["seed"] not in (None, 42) else ""
    )
    figures = {name: run.metrics.get(name) for name in ("rmse", f"ndcg@{run.k}")}
    return {
        "run": run.id,
        "name": run.name,
        "data": run.source,
        "split": split,
        **figures,
        "made (UTC)": run.created[:16].replace("T", " "),
    }


@runs.command()
@click.argument("run")
@click.argument("name")
@options.replace
def rename(run: str, name: str, replace: bool) -> None:
    """Give a run a name."""
    fs.Runs().rename(run, name, replace)


@runs.command()
@click.argument("run")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
def delete(run: str, yes: bool) -> None:
    """Delete a run, after asking."""
    (store := fs.Runs()).path_of(run)
    if not yes:
        try:
            click.confirm(f"Delete the run {text.safe(run)}?", abort=True, err=True)
        except click.Abort:
            hint = "" if sys.stdin.isatty() else " Pass --yes to delete without a terminal."
            raise click.ClickException(f"Nothing was deleted.{hint}") from None
    store.delete(run)


@runs.command()
@click.argument("first")
@click.argument("second")
@options.as_json
def diff(first: str, second: str, as_json: bool) -> None:
    """Whether one run is better than another by more than noise."""
    from factorscope.experiments.differences import differing_settings

    pair = fs.Runs()[first], fs.Runs()[second]
    found = [asdict(one) | {"verdict": one.verdict} for one in fs.differences(*pair)]
    settings = differing_settings(*pair)
    if as_json:
        output.value({"differences": found, "settings": settings})
        return
    if not found:
        raise click.ClickException("These runs have no measure in common. Train both with rows held out (--test).")
    output.rows(found, ["measure", "first", "second", "difference", "low", "high", "verdict"])
    if settings:
        print()
        output.rows(
            [
                {"setting": name, "first": text.setting(a), "second": text.setting(b)}
                for name, (a, b) in settings.items()
            ]
        )


COMMANDS = [runs]
