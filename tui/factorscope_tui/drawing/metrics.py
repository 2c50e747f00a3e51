"""Each metric's name on the screen, which way is better, and its meaning in one line."""

from typing import NamedTuple


class Metric(NamedTuple):
    title: str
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


METRICS = {
    "rmse": Metric("RMSE", False, "the typical error of a predicted rating"),
    "mae": Metric("MAE", False, "the mean absolute error of a predicted rating"),
    "ndcg@10": Metric("NDCG@10", True, "how near the top of the list the liked items are"),
    "precision@10": Metric("Precision@10", True, "the share of a top 10 that the user liked"),
    "recall@10": Metric("Recall@10", True, "the share of the liked items that are in the top 10"),
    "map@10": Metric("MAP@10", True, "precision, averaged over the ranks of the hits"),
    "hit@10": Metric("Hit@10", True, "the share of users with a liked item in their top 10"),
    "mrr@10": Metric("MRR@10", True, "one over the rank of the first liked item"),
    "coverage@10": Metric("Coverage", True, "the share of items that are in anyone's top 10"),
    "seconds": Metric("Time", False, "the time spent fitting"),
}
