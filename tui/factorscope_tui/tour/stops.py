"""The stops of the tour. Every figure in a caption, and every conclusion drawn from one, comes from the open data."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import factorscope as fs
from factorscope_tui import text
from factorscope_tui.drawing import metrics
from factorscope_tui.drawing.lines import Line, fit
from factorscope_tui.tour import future
from factorscope_tui.workbench.actions import Workbench


class Stop(NamedTuple):
    title: str
    pane: str
    caption: Callable[[], str]  # at most four lines of 78 characters
    models: tuple[str, ...] = ()  # the default runs that it needs; the first is put in view
    start: Callable[[], object] = lambda: None
    figure: Callable[[int, int], list[Line]] | None = None  # drawn in place of the pane


def stops_for(workbench: Workbench) -> list[Stop]:
    lesson, kind = _Lesson(workbench), workbench.data.kind
    if kind == "prices":
        return [
            lesson.components(),
            lesson.factorization("svd"),
            lesson.meanings("svd"),
            lesson.map("svd"),
            lesson.new_days(),
        ]
    if kind == "counts":
        training = [lesson.factorization("ials"), lesson.implicit_learning(), lesson.implicit_regularization()]
    else:
        training = [lesson.factorization("funk"), lesson.learning(), lesson.overfitting(), lesson.als()]
    return [
        lesson.sparsity(),
        *training,
        lesson.meanings("ials"),
        lesson.top_n(),
        lesson.map("ials"),
        lesson.baseline() if kind == "counts" else lesson.rmse_is_not_ranking(),
        lesson.time_split(),
        lesson.rate_yourself(),
    ]


class _Lesson:
    def __init__(self, workbench: Workbench) -> None:
        self.workbench, self.state, self.data = workbench, workbench.state, workbench.data

    def sparsity(self) -> Stop:
        stats = self.data.portrait.stats
        words = (
            f"The data is a matrix with a row for each of {stats['users']:,} users and a column for each of "
            f"{stats['items']:,} items. Only {stats['ratings']:,} cells hold {self.data.kind}: {stats['sparsity']:.1%} "
            "are holes. To recommend is to fill in the holes. Some known cells are held out from training, as a test "
            "set, to check the guesses."
        )
        return Stop("Sparsity", "data", lambda: words)

    def components(self) -> Stop:
        words = (
            "The data is a matrix of returns, with a row for each date and a column for each asset. Assets move "
            "together, so a few factors hold much of the variance. The last dates are held out as a test set."
        )
        return Stop("Returns move together", "data", lambda: words)

    def factorization(self, model: str) -> Stop:
        fills = "With the mean and their own offsets (biases), that fills" if model == "funk" else "That fills"
        words = (
            "Each user gets a vector of a few numbers, the factors (a row of P); so does each item (a column of Qᵀ). "
            f"Multiply them pairwise and add up: p·q is large if they match. {fills} every cell. "
            "Arrows pick a cell; - uses fewer factors; t shows it learning."
        )
        if self.data.kind == "prices":
            words = words.replace("user", "date").replace("item", "asset")
        return Stop("Matrix factorization", "factors", lambda: words, (model,))

    def learning(self) -> Stop:
        words = (
            "The factors start at random. For each known rating, Funk SVD moves the user's and the item's a little "
            "to shrink the error: gradient descent. An epoch is one pass over the ratings. RMSE is the typical "
            "error; the validation curve measures it on a second held-out set, so that the test set stays unseen."
        )
        return Stop(
            "How Funk SVD learns", "train", lambda: words, start=self._draft("funk", {"epochs": 40, "reg": 0.1})
        )

    def overfitting(self) -> Stop:
        words = (
            "With reg=0 the vectors are free to memorize: the training error keeps falling, while the validation "
            "error turns up. That is overfitting. L2 regularization (reg) penalizes large vectors; the dotted curve "
            "is another reg, to compare. Press → a few times to raise reg, and watch the gap close."
        )
        few = {"factors": 8, "epochs": 60}  # with many, the training error falls so far that the rest looks flat
        start = self._draft("funk", few | {"reg": 0.0}, ("funk", few | {"reg": 0.1}), "reg")
        return Stop("Overfitting and regularization", "train", lambda: words, start=start)

    def als(self) -> Stop:
        words = (
            "Alternating least squares (ALS) learns the same model another way. With the item vectors held fixed, "
            "each user's best vector can be solved for exactly; then the sides swap. It settles in a few epochs, "
            "where Funk SVD (dotted) takes many small steps."
        )
        start = self._draft("als", {"epochs": 15, "reg": 0.15}, ("funk", {"epochs": 40, "reg": 0.1}))
        return Stop("ALS against gradient descent", "train", lambda: words, start=start)

    def implicit_learning(self) -> Stop:
        words = (
            "Implicit ALS wants a high score where a user has an item, and a low one in the holes. It holds the item "
            "vectors fixed and solves for the users', then swaps; an epoch is one such round. NDCG@10 is high when "
            "items that the model did not train on come near the top of their user's list."
        )
        start = self._draft("ials", {"epochs": 12, "reg": 30.0})
        return Stop("How implicit ALS learns", "train", lambda: words, start=start)

    def implicit_regularization(self) -> Stop:
        words = (
            "With almost no regularization the vectors can memorize the training set: a low training loss, but often "
            "worse lists. That is overfitting. L2 regularization (reg) penalizes large vectors; the dotted curve is "
            "another reg. Press → to raise reg, and compare the NDCG."
        )
        start = self._draft("ials", {"epochs": 12, "reg": 0.1}, ("ials", {"epochs": 12, "reg": 30.0}), "reg")
        return Stop("Overfitting and regularization", "train", lambda: words, start=start)

    def meanings(self, model: str) -> Stop:
        which = "These are from implicit ALS, which factorizes who rated what. " * (self.data.kind == "ratings")
        words = (
            f"Each factor is an axis on which items, and users (U), have a place. {which}The model never saw a title "
            "or a genre: the labels were found afterwards, from the items at the two ends. ↓ goes to the next factor."
        )
        start = partial(setattr, self.state, "factor_view", "meanings")
        return Stop("What the factors mean", "factors", lambda: words, (model,), start)

    def top_n(self) -> Stop:
        def caption() -> str:
            user, run = self.data.split.train.users.values[self.state.user], self.state.run
            reason = run and self.workbench.questions.ask(("tour", "reason"), _reason, run, user).value
            return (
                "To recommend, score every item that a user has not seen, and list the best: the top-N. "
                f"{reason or ''}↓ goes to the next user. → and then enter shows why an item is in the list."
            )

        return Stop("A user's top-N, and why", "users", caption, ("ials",))

    def map(self, model: str) -> Stop:
        because = "their prices move together" if self.data.kind == "prices" else "the same people chose them"
        words = (
            "Each mark is an item, placed by the two directions in which the vectors differ most. Items lie near "
            f"each other only because {because}. The arrows walk from item to item and list the most similar ones."
        )
        return Stop("The map of items", "map", lambda: words, (model,))

    def rmse_is_not_ranking(self) -> Stop:
        def conclusion(ndcg: dict[str, float]) -> str:
            if ndcg["funk"] >= ndcg["ials"]:
                return "Here the best ratings give good lists too; often they do not."
            return "Knowing how much one would like an item is not knowing what one picks."

        words = (
            "Funk SVD is built for RMSE, the error of predicted ratings. NDCG@10 scores a top 10: does it have the "
            "held-out items that the user liked?"
        )
        return self._comparison(
            "RMSE is not ranking", words, f"ndcg@{self.data.k}", ("funk", "popular", "ials"), conclusion
        )

    def baseline(self) -> Stop:
        words = "NDCG@10 scores a top 10: are the user's held-out items in it? A model has to beat the popular items."
        return self._comparison("Against a baseline", words, f"ndcg@{self.data.k}", ("ials", "popular"))

    def new_days(self) -> Stop:
        words = "On each held-out date, half of the returns are predicted from the other half."
        return self._comparison("Predicting new dates", words, "rmse", ("svd", "mean", "als"))

    def time_split(self) -> Stop:
        results: list[future.Result] = []

        def start() -> None:
            results.clear()
            if self.data.ratings.spans_time:
                self.workbench.drafting.add(
                    "Comparing splits", partial(future.compare, self.data.ratings, results.append)
                )

        def caption() -> str:
            return (
                "A random split lets the model train on events that came after those it is tested on. In real use it "
                "has only the past. A split by time asks that real question. "
                + (
                    future.conclusion(results)
                    if self.data.ratings.spans_time
                    else "This data has no times to try it on."
                )
            )

        return Stop("A random split is not the future", "data", caption, (), start, partial(future.draw, results))

    def rate_yourself(self) -> Stop:
        how = (
            "press enter on an item that you like"
            if self.data.kind == "counts"
            else "press enter on an item, then 1 to 5"
        )
        words = (
            f"Your turn: {how}; / searches. With the item vectors held fixed, a few choices are enough to solve for "
            "your own vector (fold-in), so your list changes at once. What you enter is kept. n ends the tour."
        )
        return Stop("Rate items yourself", "me", lambda: words, ("ials",))

    def _draft(
        self, model: str, settings: dict[str, Any], against: Any = None, setting: str | None = None
    ) -> Callable[[], None]:
        def start() -> None:
            self.state.model, self.state.forms[model], self.state.setting = model, dict(settings), setting
            self.workbench.draft(model, settings, paced=True, against=against)

        return start

    def _comparison(
        self,
        title: str,
        words: str,
        metric: str,
        models: tuple[str, ...],
        conclusion: Callable[[dict[str, float]], str] = lambda _: "",
    ) -> Stop:
        def caption() -> str:
            runs = {model: self.workbench.default_run(model) for model in models}
            found = {model: run.metrics[metric] for model, run in runs.items() if run and metric in run.metrics}
            figures = ", ".join(f"{fs.MODELS[model].title} {text.number(value)}" for model, value in found.items())
            ending = conclusion(found) if len(found) == len(models) else ""
            return f"{words} {metrics.describe(metric).direction.capitalize()}: {figures}. {ending}" if found else words

        return Stop(title, "compare", caption, models, partial(setattr, self.state, "order", metric))


def _reason(run: fs.Run, user: Any) -> str:
    """A sentence on the user's first recommendation."""
    if not (top := text.records(run.recommend([user], 1))):
        return ""
    because = text.records(run.model.fitted.train.titled(run.model.explain(user, top[0]["item"]).because.head(2)))
    first, *seen = (fit(text.title(row, year=False), 28).rstrip() for row in (top[0], *because))
    return f'"{first}" is first, helped most by "' + '" and "'.join(seen) + '", which this user has seen. '
