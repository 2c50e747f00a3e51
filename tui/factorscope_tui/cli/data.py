"""Commands about data."""

import click

import factorscope as fs
from factorscope_tui import text
from factorscope_tui.cli import options, output, sources
from factorscope_tui.source import Source


@click.command()
@sources.source()
@options.as_json
def stats(as_json: bool, source: Source) -> None:
    """Sizes, sparsity, and how the source was read."""
    ratings = sources.load(source, announce=False)
    found = fs.stats(ratings)
    market = fs.Market.of(ratings) if fs.Market.suits(ratings) else None
    if market:
        found["market_correlation"] = market.correlation
    if as_json:
        output.value(found | ({"components": text.records(market.components)} if market else {}))
        return
    sizes = {name: text.size(found[name]) for name in ("dense_bytes", "sparse_bytes")}
    plain = {name: f"{found[name]:g}" for name in ("lowest", "highest", "median_per_user", "median_per_item")}
    output.facts(found | sizes | plain | {"sparsity": f"{found['sparsity']:.2%}"})
    if market:
        print()
        output.table(market.components, as_json=False)


@click.command()
@sources.source()
@click.option("--rank", type=click.IntRange(1, 1024), default=3, show_default=True, help="Of the model.")
@options.count
@options.table_out
def anomalies(rank: int, n: int, as_json: bool, path: str | None, replace: bool, source: Source) -> None:
    """The cells that a low-rank model explains worst."""
    ratings = sources.load(source)
    output.table(ratings.titled(fs.anomalies(ratings, rank, n)), as_json, path, replace)


@click.command()
@options.as_json
def datasets(as_json: bool) -> None:
    """The data sets that can be opened by name."""
    from factorscope_data.datasets import DATASETS, TERMS

    rows = [{"name": one.name, "about": one.about, "here": one.path.exists()} for one in DATASETS.values()]
    if as_json:
        output.value([row | {"terms": TERMS} for row in rows])
    else:
        output.rows([row | {"here": "yes" if row["here"] else "downloads on first use"} for row in rows])
        print(f"\n{TERMS}")


COMMANDS = [stats, anomalies, datasets]
