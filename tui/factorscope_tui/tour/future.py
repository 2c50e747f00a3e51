"""The tour's experiment: the same models on a random split and on a split by time."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import factorscope as fs
from factorscope_tui import text
from factorscope_tui.drawing import lines, metrics
from factorscope_tui.drawing.lines import Line
from factorscope_tui.workbench.jobs import Job

_MODELS = "ials", "popular", "trending"
_SPLITS: dict[Any, tuple[str, str]] = {
    "random": ("Random split", "··T····T·T····T·····"),
    "time": ("Split by time", "·" * 16 + "T" * 4),
}
_MOST_EVENTS = 300_000  # larger data is sampled by user, to keep the wait short
_FEW_USERS = 100


class Result(NamedTuple):
    by: str
    model: str
    ndcg: float
    users: int  # on how many it was measured


def compare(ratings: fs.Ratings, add: Callable[[Result], None], job: Job) -> None:
    """Train each model on each split, with default settings. Nothing is saved."""
    if len(ratings) > _MOST_EVENTS:
        ratings = ratings.filter(sample=max(round(ratings.shape[0] * _MOST_EVENTS / len(ratings)), 2))
    for by, (name, _) in _SPLITS.items():
        split = fs.Split.of(ratings, by=by)
        for model in _MODELS:
            training = fs.Training(fs.create(model), split, watched=False)
            for step in training.steps():
                job.report(f"{name}: {step.describe(training.model.title)}", step.share)
            found = training.metrics
            job.send(partial(add, Result(by, model, found.get("ndcg@10", 0.0), int(found.get("users_judged", 0)))))


def conclusion(results: list[Result]) -> str:
    if len(results) < len(_SPLITS) * len(_MODELS):
        return "Both are being run now."
    if not (users := results[-1].users):
        return "Here no user has liked items on both sides of the cut, so it cannot be measured."
    at_random, by_time = (max((one for one in results if one.by == by), key=lambda one: one.ndcg) for by in _SPLITS)
    first, second = (fs.MODELS[one.model].title for one in (at_random, by_time))
    winner = f"Here {first} leads on both" if first == second else f"Here {first} leads at random, but {second} by time"
    return winner + (f"; with only {users} users to test by time, that may be noise." if users < _FEW_USERS else ".")


def draw(results: list[Result], width: int, height: int) -> list[Line]:
    """For each split: where its test events lie in time, and a bar for each model."""
    most = max((one.ndcg for one in results), default=0) or 1
    drawn = lines.wrap(metrics.describe("ndcg@10").explanation, "muted", width)
    for by, (name, timeline) in _SPLITS.items():
        found = [one for one in results if one.by == by]
        marks = [(mark * (1 + (width > 100)), "bold accent" if mark == "T" else "primary") for mark in timeline]
        users = f"   {found[0].users:,} users tested" if found else ""
        drawn += [[], [(f"{name:<15}", "bold"), ("past ", "muted"), *marks, (f" now{users}", "muted")]]
        for one in found:
            bar = lines.bar(one.ndcg / most, max(min(width - 24, 80), 1))
            drawn.append([(f"  {fs.MODELS[one.model].title:<13}{one.ndcg:.4f} ", ""), (bar, "good")])
        drawn += [[]] * (len(_MODELS) - len(found))
    legend = "· training event   T test event   Trending: the items most popular lately"
    return [*drawn, [], [(text.safe(legend), "muted")]]
