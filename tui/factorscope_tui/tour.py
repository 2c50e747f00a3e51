"""A short tour for giving a demo. Each stop runs for real, on the data that is open."""

from collections.abc import Callable
from typing import NamedTuple

import factorscope as fs
from factorscope_tui.workbench import Workbench


class Stop(NamedTuple):
    pane: str
    start: Callable[[Workbench], object]
    caption: Callable[[Workbench], str]
    kinds: tuple[str, ...] = ("ratings", "counts", "prices")


def _draft(model: str, **settings: float) -> Callable[[Workbench], None]:
    def start(bench: Workbench) -> None:
        bench.state.model, bench.state.forms[model] = model, dict(settings)
        bench.draft(model, settings, paced=True)

    return start


def _runs(order: str, *models: str) -> Callable[[Workbench], None]:
    def start(bench: Workbench) -> None:
        bench.state.order = order
        bench.ensure(models)

    return start


def _figures(bench: Workbench, measure: str, *models: str) -> str:
    runs = {model: bench.default_run(model) for model in models}
    told = (
        f"{fs.MODELS[model].title} {f'{run.metrics[measure]:.3f}' if run and measure in run.metrics else '…'}"
        for model, run in runs.items()
    )
    return f"{measure.upper()} here: {', '.join(told)}."


def _sparsity(bench: Workbench) -> str:
    portrait = bench.data.portrait
    return (
        f"Sparsity. {portrait.stats['sparsity']:.1%} of the table is unknown, and a tenth of the items has "
        f"{portrait.top_share:.0%} of the rest. The job is to fill in the holes."
    )


_STARS = ("ratings",)
STOPS = (
    Stop("data", lambda bench: None, _sparsity),
    Stop(
        "train",
        _draft("funk", epochs=30, reg=0.1),
        lambda _: (
            "Learning. Each user and item gets a short vector. Each epoch moves them so that their products come nearer to the known ratings."
        ),
        _STARS,
    ),
    Stop(
        "train",
        _draft("ials", epochs=12, reg=30, alpha=0.5),
        lambda _: (
            "Learning. Each user and item gets a short vector. Each epoch moves them so that what a user took up scores high."
        ),
        ("counts",),
    ),
    Stop(
        "train",
        _draft("funk", epochs=60, reg=0),
        lambda _: (
            "Overfitting. With reg=0 nothing holds the vectors back. Watch the gap between the rows that it learns from and the rows that it has not seen."
        ),
        _STARS,
    ),
    Stop(
        "train",
        _draft("funk", epochs=60, reg=0.1),
        lambda _: (
            "Regularization. With reg=0.1 the vectors are pulled towards zero. The curves of reg=0 stay faint behind."
        ),
        _STARS,
    ),
    Stop(
        "compare",
        _runs("rmse", "svd", "funk"),
        lambda bench: (
            f"Classic against Funk SVD. The classic one must also fit the filling of the holes. {_figures(bench, 'rmse', 'svd', 'funk')}"
        ),
        _STARS,
    ),
    Stop(
        "compare",
        _runs("ndcg@10", "funk", "ials"),
        lambda bench: (
            f"Best RMSE against best lists. Knowing the stars is not knowing what gets watched. {_figures(bench, 'ndcg@10', 'funk', 'popular', 'ials')}"
        ),
        _STARS,
    ),
    Stop(
        "compare",
        _runs("ndcg@10", "ials"),
        lambda bench: (
            f"Lists. A model has to beat the most popular items. {_figures(bench, 'ndcg@10', 'popular', 'ials')}"
        ),
        ("counts",),
    ),
    Stop(
        "map",
        lambda bench: None,
        lambda _: (
            "The map. The model never saw a title or a genre. Items lie near each other only because the same people chose them."
        ),
    ),
)


def stops(kind: str) -> list[Stop]:
    return [stop for stop in STOPS if kind in stop.kinds]
