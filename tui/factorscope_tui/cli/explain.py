"""Commands that show what a run has learnt."""

import sys
from collections.abc import Callable, Mapping
from typing import Any

import click

import factorscope as fs
from factorscope_tui.cli import asking, options, output

_MOST_FEATURES = 8


@click.command()
@asking.run
@click.option("--user", metavar="ID")
@asking.own_ratings
@asking.history
@click.option("--item", required=True, metavar="ID|TITLE")
@options.as_json
def explain(
    run: str, user: str | None, ratings: str | None, history: Callable[[fs.Run], fs.Ratings] | None, item: str,
    as_json: bool,
) -> None:  # fmt: skip
    """The parts of a score: by signal, by feature, and by the user's events."""
    if (user is None) == (ratings is None):
        raise click.UsageError("Say for whom, with --user ID or --ratings FILE.")
    with output.progress("Working out the parts"):
        model = (kept := fs.Runs(mapped=True)[run]).model
        found = asking.find_item(kept, item)
        if ratings is not None:
            why = model.explain_for(asking.read_ratings(kept, ratings), found, skip_dislikes=True)
        else:
            why = model.explain(str(user), found, history=history(kept) if history else kept.given_history)
    if as_json:
        output.value(why.to_dict())
        return
    output.facts(
        {name: part for name, part in vars(why).items() if isinstance(part, float) and (part or name == "score")}
    )
    if why.liking:
        watch, chance, power, stars = why.liking
        output.facts({"will watch": watch, "will like": chance, "to the power": power, "stars": stars.score})
    _show_parts("The score by signal", "signal", why.signals, len(why.signals))
    _show_parts("The item's features that moved it most", "feature", why.features, _MOST_FEATURES)
    if len(strongest := why.strongest()):
        how = "all of them add up to `taste`" if why.exact else "an approximation"
        print(f"\nThe user's events that moved it most ({how}):\n")
        output.write(model.fitted.train.titled(strongest).drop(columns="genres", errors="ignore"))


def _show_parts(heading: str, noun: str, parts: Mapping[str, float], most: int) -> None:
    if largest := sorted(parts, key=lambda name: -abs(parts[name]))[:most]:
        print(f"\n{heading}:\n")
        output.rows([{noun: name, "effect": part} for name, part in parts.items() if name in largest])


@click.command("map")
@asking.run
@click.option("-n", type=click.IntRange(1), default=400, show_default=True, help="How many of the most rated items.")
@click.option("--components", type=(int, int), default=(1, 2), show_default=True, help="The two principal components.")
@click.option("--raw", is_flag=True, help="Do not normalize the vectors to length 1 first.")
@options.destination
def item_map(run: str, n: int, components: tuple[int, int], raw: bool, to: output.Destination) -> None:
    """Each item's place on the map, by PCA of the item vectors."""
    with output.progress("Projecting"):
        projection = fs.project(fs.Runs()[run].model, n, normalize=not raw)
    output.write(projection.to_frame(components), to)
    if sys.stderr.isatty():
        shares = " and ".join(f"{projection.explained[one - 1]:.1%}" for one in components)
        output.note(f"The axes hold {shares} of the variance.")


@click.command()
@asking.run
@click.option("--of", type=click.Choice(["items", "users"]), default="items", show_default=True)
@options.destination
def factors(run: str, of: Any, to: output.Destination) -> None:
    """The latent vectors that were learnt."""
    with output.progress("Reading the run"):
        vectors = fs.factors(fs.Runs()[run].model, of)
    output.write(vectors, to)


@click.command()
@asking.run
@options.destination
def dial(run: str, to: output.Destination) -> None:
    """What --niche costs in NDCG and gains in catalogue coverage."""
    with output.progress("Evaluating each setting"):
        kept = fs.Runs(mapped=True)[run]
        costs = fs.dial(kept.model, kept.test, k=kept.k, liked=kept.liked)
    if not len(costs):
        raise click.ClickException("This run has no liked held-out rows to evaluate lists on. Hold out more (--test).")
    costs.attrs["notes"] = [f"{kept.label} at k={kept.k}, on {kept.describe()}"]
    output.write(costs, to)


COMMANDS = [explain, item_map, factors, dial]
