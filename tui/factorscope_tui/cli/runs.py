"""Commands about the runs that are kept."""

import sys
from dataclasses import asdict

import click
lazy import pandas as pd

import factorscope as fs
from factorscope_tui import text
from factorscope_tui.cli import options, output, results
lazy from factorscope.experiments.differences import differing_settings

_DIFFERENCE = ["measure", "first", "second", "difference", "low", "high", "verdict"]


@click.group(cls=options.StrictGroup, invoke_without_command=True)
@options.destination
def runs(to: output.Destination) -> None:
    """List the runs, in groups that can be compared; or compare, diff, import, rename or delete them."""
    if command := click.get_current_context().invoked_subcommand:
        if any(to):
            raise click.UsageError(f"Put the options after `{command}`.")
        return
    with output.progress("Reading the runs"):
        groups = (store := fs.Runs()).grouped()
    for problem in store.problems:
        output.note(f"Warning: {problem}")
    if not groups and not to.as_json:
        output.note("No runs yet. Make one with: factorscope train demo --model blend")
    elif groups and to.is_export:
        _export(groups, to)
    elif to.as_json:
        rows = [run.summary() | {"group": number} for number, group in enumerate(groups, 1) for run in group]
        output.value(sorted(rows, key=lambda row: row["created"]))
    else:
        for number, group in enumerate(groups, 1):
            print("\n" * (number > 1) + text.safe(f"Group {number}: {group[0].describe()}"))
            output.rows([_row(run) for run in group])


def _export(groups: list[list[fs.Run]], to: output.Destination) -> None:
    with output.progress("Working out the intervals"):
        tables = [fs.compare_runs(group, intervals=True) for group in groups]
    table = pd.concat([one.assign(group=number) for number, one in enumerate(tables, 1)], ignore_index=True)
    notes = [f"Group {number}: {' '.join(one.attrs['notes'])}" for number, one in enumerate(tables, 1)]
    table.attrs = {"caution": None, "notes": notes}
    results.export(table, [], to)


def _row(run: fs.Run) -> dict[str, object]:
    split = f"{run.split['by']} {run.split['test']:g}".removesuffix(" 0" if run.metrics else "") + (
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
@click.argument("wanted", nargs=-1, required=True, metavar="RUN...")
@options.metrics
@options.destination
def compare(wanted: tuple[str, ...], metrics: list[str], to: output.Destination) -> None:
    """The metrics of some runs, beside the baselines."""
    with output.progress("Evaluating the baselines"):
        table = fs.compare_runs([fs.Runs()[run] for run in wanted], intervals=to.is_export, baselines=True)
    results.show_models(table, metrics, to)


@runs.command()
@click.argument("first")
@click.argument("second")
@options.destination
def diff(first: str, second: str, to: output.Destination) -> None:
    """Whether one run is significantly better than another."""
    with output.progress("Resampling the users"):
        pair = fs.Runs()[first], fs.Runs()[second]
        found, settings, about = _differences(*pair), differing_settings(*pair), fs.compare_runs(pair).attrs
    if not found and not to.as_json:
        raise click.ClickException("These runs have no metric in common. Train both with rows held out (--test).")
    results.caution(about["caution"], to)
    if to.as_json:
        output.value({"differences": found, "settings": settings})
    elif to.prints_text:
        output.rows(found, _DIFFERENCE)
        if settings:
            print()
            both = {name: map(text.setting, values) for name, values in settings.items()}
            output.rows([{"setting": name, "first": a, "second": b} for name, (a, b) in both.items()])
        print(f"\n{text.safe(pair[0].describe())}")
    if found and to.is_export:
        sides = [
            f"{side}: {run.label} {text.settings(run.settings)}".strip() + "."
            for side, run in zip(("First", "Second"), pair, strict=True)
        ]
        table = pd.DataFrame(found)[_DIFFERENCE].rename(columns={"low": "difference_low", "high": "difference_high"})
        table.attrs["notes"] = [*about["notes"], *sides, "Intervals are 95% paired bootstrap intervals over users."]
        output.write(table, to._replace(as_json=False))


@runs.command("import")
@click.argument("path", metavar="LISTS")
@click.option("--like", required=True, metavar="RUN", help="The run whose split, k and list options to evaluate by.")
@options.naming
@options.metrics
@options.as_json
def import_lists(path: str, like: str, name: str | None, replace: bool, metrics: list[str], as_json: bool) -> None:
    """Evaluate another library's lists, and keep them as a run.

    LISTS has the columns user, item, and rank or score. `factorscope split` writes the rows to train that library on.
    """
    with output.progress("Evaluating the lists"):
        store = fs.Runs()
        if name is not None:
            store.check_name(name, replace)
        ours = store[like]
        theirs = store.keep(fs.import_lists(path, ours), name, replace)
        table, found = fs.compare_runs([theirs, ours], baselines=True), _differences(theirs, ours)
    if as_json:
        results.caution(table.attrs["caution"], output.Destination(as_json))
        output.value(results.summary(theirs, table) | {"differences": found})
        return
    results.show_models(table.drop(columns="seconds"), metrics, output.Destination())
    print("", text.safe(f"{theirs.label} (first) against {ours.label} (second):"), "", sep="\n")
    output.rows(found, _DIFFERENCE)


def _differences(first: fs.Run, second: fs.Run) -> list[dict[str, object]]:
    return [asdict(one) | {"verdict": one.verdict} for one in fs.differences(first, second)]


COMMANDS = [runs]
