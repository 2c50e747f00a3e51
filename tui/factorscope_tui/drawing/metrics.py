"""Each metric's name on the screen, which way is better, and its meaning in one line."""

from typing import NamedTuple


class Metric(NamedTuple):
    title: str
    short: str  # for the head of a narrow column
    higher_is_better: bool
    meaning: str

    @property
    def direction(self) -> str:
        return f"{'higher' if self.higher_is_better else 'lower'} is better"

    @property
    def axis_label(self) -> str:
        return f"{self.title} ({self.direction})"

    @property
    def explanation(self) -> str:
        return f"{self.title}: {self.meaning}; {self.direction}."


_METRICS = {
    "rmse": ("RMSE", "RMSE", False, "the typical error of a predicted rating"),
    "mae": ("MAE", "MAE", False, "the mean absolute error of a predicted rating"),
    "ndcg": ("NDCG@{k}", "NDCG@{k}", True, "how near the top of the list the liked items are"),
    "precision": ("Precision@{k}", "P@{k}", True, "the share of a top {k} that the user liked"),
    "recall": ("Recall@{k}", "R@{k}", True, "the share of the liked items in the top {k}"),
    "map": ("MAP@{k}", "MAP@{k}", True, "precision, averaged over the ranks of the hits"),
    "hit": ("Hit@{k}", "Hit@{k}", True, "the share of users with a liked item in the top {k}"),
    "mrr": ("MRR@{k}", "MRR@{k}", True, "one over the rank of the first liked item"),
    "coverage": ("Coverage", "cover", True, "the share of items that are in anyone's top {k}"),
    "seconds": ("Time", "time", False, "the time spent fitting"),
}


def describe(name: str) -> Metric:
    """The metric that the engine calls `name`, such as "rmse" or "ndcg@20"."""
    base, _, k = name.partition("@")
    title, short, higher_is_better, meaning = _METRICS.get(base, (name, name, True, "a ranking metric"))
    return Metric(title.format(k=k), short.format(k=k), higher_is_better, meaning.format(k=k))


def names(k: int) -> list[str]:
    """The engine's name of each metric, for lists of length `k`."""
    return [name if name in ("rmse", "mae", "seconds") else f"{name}@{k}" for name in _METRICS]
