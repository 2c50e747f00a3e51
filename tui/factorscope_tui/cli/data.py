"""Commands about data."""

from pathlib import Path

import click

import factorscope as fs
from factorscope_tui import text
from factorscope_tui.cli import options, output, sources
from factorscope_tui.source import Source
lazy from factorscope.dataset.account import NOTES
lazy from factorscope_data.datasets import DATASETS, TERMS

_IN_THE_ACCOUNT = ("repeats_share", "item_features", "user_features", "item_remarks", "user_remarks", "terms")
_LARGEST = {
    "largest_users": "Users with most events",
    "largest_items": "Items with most events",
    "largest_totals": "Items with the largest totals",
    "largest_values": "The largest single values",
}


@click.command()
@sources.source()
@options.as_json
def stats(as_json: bool, source: Source) -> None:
    """Sizes, sparsity, the largest users and items, and how the source was read."""
    ratings, account = sources.load_with_account(source)
    with output.progress("Counting"):
        found = fs.stats(ratings)
        market = fs.Market.of(ratings) if fs.Market.suits(ratings) else None
    if market:
        found["market_correlation"] = market.correlation
    if as_json:
        output.value(found | ({"components": text.records(market.components)} if market else {}))
        return
    sizes = {name: text.size(found[name]) for name in ("dense_bytes", "sparse_bytes")}
    plain = {name: f"{found[name]:g}" for name in ("lowest", "highest", "median_per_user", "median_per_item")}
    shown = found | sizes | plain | {"sparsity": f"{found['sparsity']:.2%}"}
    elsewhere = {*NOTES, *_LARGEST, *_IN_THE_ACCOUNT}
    output.facts({name: fact for name, fact in shown.items() if name not in elsewhere})
    print("", *account[1:], sep="\n")
    for name, heading in _LARGEST.items():
        if name in found:
            print(f"\n{heading}:")
            output.rows([row | ({"share": f"{row['share']:.2%}"} if "share" in row else {}) for row in found[name]])
    if market:
        print()
        output.write(market.components)


@click.command()
@sources.cutting
@sources.source()
@click.option("--output", "-o", "folder", required=True, metavar="DIR", help="Gets the files train and test.")
@click.option("--format", "form", type=click.Choice(["parquet", "csv", "jsonl"]), default="parquet", show_default=True)
@options.replace
@options.as_json
def split(folder: str, form: str, replace: bool, as_json: bool, source: Source) -> None:
    """Write the training and the test set, for other libraries.

    They are the rows that `train` uses with the same options: user, item, rating or count, and any time and type.
    """
    paths = {side: Path(folder).expanduser() / f"{side}.{form}" for side in ("train", "test")}
    if taken := [path for path in paths.values() if path.exists() and not replace]:
        raise click.ClickException(
            f"{text.safe(taken[0])} exists. Pick another folder, or overwrite it with --replace."
        )
    sides = sources.split(source)
    sides.require_test()
    try:
        paths["train"].parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise click.ClickException(f"Could not make the folder {text.safe(folder)}: {error.strerror}.") from None
    with output.progress(f"Writing to {folder}"):
        named = {"rating": "count"} if sides.train.kind == "counts" else {}  # so that they are read as counts again
        rows = {
            side: fs.export(getattr(sides, side).to_frame().rename(columns=named), path, replace)
            for side, path in paths.items()
        }
    if as_json:
        written = {side: {"path": str(path), "rows": rows[side]} for side, path in paths.items()}
        output.value(written | {"held_out": sides.how})
    else:
        output.rows([{"path": str(path), "rows": rows[side]} for side, path in paths.items()])


@click.command()
@sources.source()
@click.option("--rank", type=click.IntRange(1, 1024), default=3, show_default=True, help="Of the model.")
@options.count
@options.destination
def anomalies(rank: int, n: int, to: output.Destination, source: Source) -> None:
    """The cells that a low-rank model explains worst."""
    ratings = sources.load(source)
    with output.progress("Fitting a low-rank model"):
        found = ratings.titled(fs.anomalies(ratings, rank, n))
    output.write(found, to)


@click.command()
@options.as_json
def datasets(as_json: bool) -> None:
    """The data sets that can be opened by name."""
    rows = [{"name": one.name, "about": one.about, "here": one.path.exists()} for one in DATASETS.values()]
    if as_json:
        output.value([row | {"terms": TERMS} for row in rows])
    else:
        output.rows([row | {"here": "yes" if row["here"] else "downloads on first use"} for row in rows])
        print(f"\n{TERMS}")


COMMANDS = [stats, split, anomalies, datasets]
