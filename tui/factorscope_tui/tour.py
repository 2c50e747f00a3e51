"""A short tour for giving a demo. Each stop runs for real, on the data that is open."""

from collections.abc import Callable
from typing import NamedTuple

import factorscope as fs
from factorscope_tui.workbench.actions import Workbench

_LEARNING = "Learning. Each row and column gets a short vector. Each epoch moves them so that "
_MAP = "The map. The model never saw a title or a genre. Items lie near each other only because "


class Stop(NamedTuple):
    pane: str
    start: Callable[[Workbench], object]
    words: str | Callable[[Workbench], str]

    def caption(self, workbench: Workbench) -> str:
        return self.words if isinstance(self.words, str) else self.words(workbench)


def _nothing(workbench: Workbench) -> None:
    pass


def _draft(model: str, **settings: float) -> Callable[[Workbench], None]:
    def start(workbench: Workbench) -> None:
        workbench.state.model = model
        workbench.draft(model, settings, paced=True)

    return start


def _race(words: str, measure: str, *models: str) -> Stop:
    def start(workbench: Workbench) -> None:
        workbench.state.order = measure
        workbench.ensure(models)

    def figure(workbench: Workbench, model: str) -> str:
        run = workbench.default_run(model)
        return f"{fs.MODELS[model].title} " + (f"{run.metrics[measure]:.4f}" if run and measure in run.metrics else "…")

    return Stop(
        "compare",
        start,
        lambda workbench: f"{words} {measure.upper()}: {', '.join(figure(workbench, one) for one in models)}.",
    )


def _clear_map(workbench: Workbench) -> None:
    workbench.state.item = workbench.state.overlay = None


def _sparsity(workbench: Workbench) -> str:
    portrait = workbench.data.portrait
    return (
        f"Sparsity. {portrait.stats['sparsity']:.1%} of the table is unknown, and a tenth of the items has "
        f"{portrait.top_share:.0%} of the rest. The job is to fill in the holes."
    )


STOPS = {
    "ratings": [
        Stop("data", _nothing, _sparsity),
        Stop("train", _draft("funk", epochs=30, reg=0.1), _LEARNING + "their products come near the known ratings."),
        Stop(
            "train",
            _draft("funk", epochs=60, reg=0),
            "Overfitting. With reg=0 nothing holds the vectors back. Watch the gap between the rows that it learns "
            "from and the rows that it has not seen.",
        ),
        Stop(
            "train",
            _draft("funk", epochs=60, reg=0.1),
            "Regularization. With reg=0.1 the vectors are pulled towards zero. The curves of reg=0 stay faint behind.",
        ),
        _race(
            "Classic against Funk SVD. The classic one must fit the filling of the holes too.", "rmse", "svd", "funk"
        ),
        _race(
            "Best RMSE against best lists. Stars do not tell what gets watched.", "ndcg@10", "funk", "popular", "ials"
        ),
        Stop("map", _clear_map, _MAP + "the same people chose them."),
    ],
    "counts": [
        Stop("data", _nothing, _sparsity),
        Stop("train", _draft("ials", epochs=12, reg=30), _LEARNING + "what a user took up scores high."),
        _race("Lists. A model has to beat the most popular items.", "ndcg@10", "popular", "ials"),
        Stop("map", _clear_map, _MAP + "the same people chose them."),
    ],
    "prices": [
        Stop("data", _nothing, "Components. Returns move together, so a few components hold much of their variance."),
        Stop("train", _draft("als", factors=4, epochs=12), _LEARNING + "their products come near the returns."),
        _race("New days. Half of each day's returns are predicted from the other half.", "rmse", "mean", "svd", "als"),
        Stop("map", _clear_map, _MAP + "their prices move together."),
    ],
}
