"""The command that keeps a run fresh."""

import click

import factorscope as fs
from factorscope_tui import text
from factorscope_tui.cli import options, output, results, sources, train
from factorscope_tui.source import FILTERS, Source


@click.command()
@click.argument("run")
@sources.source()
@click.option("--test-file", metavar="FILE", help="Test on this file, in place of RUN's held-out events.")
@options.naming
@options.threads
@options.as_json
def update(run: str, source: Source, name: str | None, replace: bool, threads: int | None, as_json: bool) -> None:
    """Make a new run from RUN and further events, with the same settings. RUN stays as it is."""
    with output.progress("Reading the run"):
        earlier = fs.Runs()[run]
        if name is not None:
            fs.Runs().check_name(name, replace)
        known = earlier.fitted.train
    if earlier.filters:
        filters = " ".join(map(text.settings, earlier.filters))
        output.note(f"{earlier.label} was filtered by {filters}. Only the options given here filter the new events.")
    source = source.replace(kind=source.kind or known.kind, repeats=known.repeats)
    events = _further_events(source, known)
    with output.progress("Joining the events") as report:
        test_file = source.test_file and source.replace(path=source.test_file, more_paths=())
        training = fs.update(earlier, events, test=test_file.read(report) if test_file else None, threads=threads)
    kept = train.finish(training, name, replace)

    now = training.split.train
    added = {"events": len(now.events) - len(known.events)}
    added |= {"users": now.shape[0] - known.shape[0], "items": now.shape[1] - known.shape[1]}
    counts = (f"{count:,} {what.removesuffix('s' * (count == 1))}" for what, count in added.items())
    output.note(f"Added to {earlier.label}: {', '.join(counts)}.")
    to = output.Destination(as_json, None, None, replace)
    table = results.beside_baselines(kept, to, threads)
    results.caution(table.attrs["caution"], to)
    if as_json:
        output.value(results.summary(kept, table) | {"from": earlier.id, "added": added})
    else:
        results.show_run(kept, training.split.describe(), table, [])


def _further_events(source: Source, known: fs.Ratings) -> fs.Ratings:
    """The tables are read, and the filters applied, beside the features that the run has already."""
    tables = source.given(
        *("items", "item_features") * bool(source.items), *("users", "user_features") * bool(source.users)
    )
    events = sources.load(source.replace(**dict.fromkeys([*tables, *FILTERS])))
    with output.progress("Reading"):
        return source.filter(fs.load(known.aligned(events)[1], **tables))


COMMANDS = [update]
