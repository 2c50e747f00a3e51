"""Commands that put questions to a run."""

import sys
from typing import Any

import click

import factorscope as fs
from factorscope_tui import text
from factorscope_tui.cli import options, output

_run = click.argument("run")
_history = click.option(
    "--ratings", "history", metavar="FILE", help="Your own: Letterboxd, IMDb, MovieLens or item,rating."
)


@click.command()
@_run
@click.option("--user", "users", multiple=True, metavar="ID", help="Repeat it for several.")
@click.option("--all", "everyone", is_flag=True, help="Every user, streamed.")
@_history
@options.count
@options.filters
@options.table_out
def recommend(
    run: str, users: tuple[str, ...], everyone: bool, history: str | None, n: int,
    as_json: bool, path: str | None, replace: bool, **filters: Any,
) -> None:  # fmt: skip
    """Lists of items that the user has not rated."""
    if bool(users) + everyone + (history is not None) != 1:
        raise click.UsageError("Say for whom, with one of --user ID, --all and --ratings FILE.")
    kept = fs.Runs()[run]
    if history is not None:
        mine = kept.model.recommend_for(_own_ratings(kept, history), n, stars=True, skip_dislikes=True, **filters)
        if mine.attrs["basis"] == "popular":
            output.note("With no good ratings to go by, these are the most popular items.")
        lists = kept.model.fitted.train.titled(mine)
    else:
        lists = kept.recommend_all(n, **filters) if everyone else kept.recommend(users, n, **filters)
    if not everyone and not len(lists):
        output.note("Nothing is left to list: every item is rated already, or filtered out.")
    output.table(lists, as_json, path, replace)


@click.command()
@_run
@click.option("--user", "users", multiple=True, metavar="ID")
@click.option("--item", "items", multiple=True, metavar="ID", help="Repeat either for several.")
@click.option("--pairs", metavar="FILE", help="A table with a user and an item in each row.")
@options.table_out
def predict(
    run: str,
    users: tuple[str, ...],
    items: tuple[str, ...],
    pairs: str | None,
    as_json: bool,
    path: str | None,
    replace: bool,
) -> None:
    """Stars, or a score, for pairs of a user and an item."""
    if bool(pairs) == bool(users or items) or bool(users) != bool(items):
        raise click.UsageError("Give --user ID and --item ID, or --pairs FILE.")
    from factorscope.read.loading import read_pairs

    with output.progress():
        found = fs.Runs()[run].model.predict_frame(*(read_pairs(pairs) if pairs else (users, items)))
    output.table(found, as_json, path, replace)


@click.command()
@_run
@click.option("--item", required=True, metavar="ID|TITLE")
@options.count
@options.filters
@options.table_out
def similar(run: str, item: str, n: int, as_json: bool, path: str | None, replace: bool, **filters: Any) -> None:
    """The items nearest to one."""
    model = (kept := fs.Runs()[run]).model
    output.table(model.fitted.train.titled(model.similar(_item(kept, item), n, **filters)), as_json, path, replace)


@click.command()
@_run
@click.option("--user", metavar="ID")
@_history
@click.option("--item", required=True, metavar="ID|TITLE")
@options.as_json
def explain(run: str, user: str | None, history: str | None, item: str, as_json: bool) -> None:
    """The parts of a score, and the ratings behind it."""
    if (user is None) == (history is None):
        raise click.UsageError("Say for whom, with --user ID or --ratings FILE.")
    model = (kept := fs.Runs()[run]).model
    found = _item(kept, item)
    why = (
        model.explain_for(_own_ratings(kept, history), found, skip_dislikes=True)
        if history
        else model.explain(str(user), found)
    )
    if as_json:
        output.value(why.to_dict())
        return
    output.facts(
        {name: part for name, part in vars(why).items() if isinstance(part, float) and (part or name == "score")}
    )
    if why.liking:
        watch, chance, power, stars = why.liking
        output.facts({"will watch": watch, "will like": chance, "to the power": power, "stars": stars.score})
    how = "all of them add up to the taste match" if why.exact else "an approximation"
    print(f"\nThe ratings that moved it most ({how}):\n")
    output.table(model.fitted.train.titled(why.strongest()).drop(columns="genres", errors="ignore"), as_json=False)


@click.command("map")
@_run
@click.option("-n", type=click.IntRange(1), default=400, show_default=True, help="How many of the most rated items.")
@click.option("--components", type=(int, int), default=(1, 2), show_default=True)
@click.option("--raw", is_flag=True, help="Do not make the vectors of length 1 first.")
@options.table_out
def item_map(
    run: str, n: int, components: tuple[int, int], raw: bool, as_json: bool, path: str | None, replace: bool
) -> None:
    """Each item's place on the map."""
    projection = fs.project(fs.Runs()[run].model, n, normalize=not raw)
    output.table(projection.to_frame(components), as_json, path, replace)
    if sys.stderr.isatty():
        output.note(
            "The axes hold "
            + " and ".join(f"{projection.explained[one - 1]:.1%}" for one in components)
            + " of the variance."
        )


@click.command()
@_run
@click.option("--of", type=click.Choice(["items", "users"]), default="items", show_default=True)
@options.table_out
def factors(run: str, of: Any, as_json: bool, path: str | None, replace: bool) -> None:
    """The vectors that were learnt."""
    output.table(fs.factors(fs.Runs()[run].model, of), as_json, path, replace)


@click.command()
@_run
@options.as_json
def dial(run: str, as_json: bool) -> None:
    """What --niche costs in NDCG and gains in coverage."""
    kept = fs.Runs()[run]
    if not len(costs := fs.dial(kept.model, kept.test, k=kept.k, liked=kept.liked)):
        raise click.ClickException("This run has no liked held-out rows to judge lists by. Hold out more (--test).")
    output.table(costs, as_json)


def _own_ratings(run: "fs.Run", path: str) -> dict[Any, float]:
    history = fs.read_history(path, run.model.fitted.train, run.titles)
    output.note("\n".join([history.summary, *(f"  not matched: {text.safe(name)}" for name in history.unmatched)]))
    return history.ratings


def _item(run: "fs.Run", wanted: str) -> Any:
    """An id goes before a title, so the item that was taken is named."""
    train = run.model.fitted.train
    item = (
        wanted if wanted in train.items or wanted in run.test.items or train.catalog is None else run.titles.one(wanted)
    )
    if item not in train.items and item in run.test.items:
        raise click.ClickException(
            f"All ratings of {text.safe(wanted)} were held out. Train with --test 0 to learn it."
        )
    output.note(f"Item {item}: {text.title(text.records(train.about([item]))[0])}")
    return item


COMMANDS = [recommend, predict, similar, explain, item_map, factors, dial]
