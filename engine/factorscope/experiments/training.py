"""One watched training, from a split to its metrics: the step that the CLI, the app and comparisons share."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from weakref import WeakKeyDictionary

from factorscope.compute.pool import Pool
from factorscope.dataset.splits import SplitBy
from factorscope.evaluation.holdout import Holdout
from factorscope.evaluation.metrics import ndcg, root_mean_square
from factorscope.evaluation.report import Evaluation, list_lengths
from factorscope.evaluation.split import Split
from factorscope.inference.candidates import ListOptions
from factorscope.inference.fitted import Fitted
from factorscope.kernels.jit import clock
from factorscope.models.base.model import Model, Progress
from factorscope.models.base.trainer import Trainer
from factorscope.models.baselines import Mean, Popular
from factorscope.models.recency import BuyAgain, Trending

_WATCHED_ROWS = 100_000
_WATCHED_USERS = 1_000
_MOST_POINTS = 200
# A baseline's metrics on a split are worked out once, however many trainings are shown beside them.
_BASELINE_METRICS: WeakKeyDictionary[Split, dict[str, dict[str, float]]] = WeakKeyDictionary()


class Point(NamedTuple):
    """For a rating-prediction model, two RMSEs. For a ranking model, its loss and the held-out NDCG@10.

    On large data they are taken from a sample. None where there is no such number.
    """

    epoch: int
    train: float | None
    held_out: float | None


@dataclass(eq=False)
class Training:
    """`for progress in training.steps(): ...`, or `training.run()`. The curve is only shown: it steers nothing."""

    model: Model
    split: Split
    threads: int | None = None
    k: int | Sequence[int] = 10
    liked: float | None = None
    watched: bool = True  # if not, the curve has its last point alone
    validate: SplitBy | None = None  # the kind of validation split; unset, that of `split`
    options: ListOptions = field(default_factory=ListOptions)  # of the lists that are evaluated
    start: Fitted | None = None  # an earlier fit on the first training events, to update
    curve: list[Point] = field(default_factory=list)
    seconds: float = 0.0  # spent fitting: not compiling, watching, scoring, or waiting for the caller
    metrics: dict[str, float] = field(default_factory=dict)
    fitted: Fitted | None = None  # what the metrics are of, even if `model` is fitted again
    evaluation: Evaluation | None = None  # behind `metrics`, for results by user and by group

    def run(self) -> Training:
        for _ in self.steps():
            pass
        return self

    def steps(self) -> Generator[Progress]:
        """An epoch at a time. The metrics are there once the steps run out."""
        list_lengths(self.k)  # a wrong k is refused before the wait
        self.curve, self.seconds, self.metrics, self.fitted, resumed = [], 0.0, {}, None, clock()
        for progress in self.model.fitting(self.split.train, self.threads, validate=self.validate, start=self.start):
            self.seconds += max(clock() - resumed, 0)
            stride = -(-progress.epochs // _MOST_POINTS) if self.watched else progress.epochs
            if progress.epoch and (progress.epochs - progress.epoch) % stride == 0:
                self.curve.append(self._point(self.model.fitted, progress.epoch))
            yield progress
            resumed = clock()
        self.fitted = self.model.fitted
        yield Progress("scoring", None)
        evaluation = self._evaluate(self.fitted, stepwise=True)
        yield from (Progress("scoring", share) for share in evaluation.steps if share)
        self.evaluation, self.metrics = evaluation, evaluation.metrics

    def baselines(self) -> dict[str, dict[str, float]]:
        """The errors and ranking metrics of each baseline that applies, on the same rows, by the baseline's id."""
        found = {kind.id: self._metrics_of(kind) for kind in baselines_for(self.split)}
        return {name: metrics for name, metrics in found.items() if metrics}

    def baseline(self) -> tuple[str, float] | None:
        """The title and the value of the baseline to draw the curve against: the mean's RMSE, or the best NDCG@10."""
        measure, gives = ("rmse", "stars") if self.model.gives == "stars" else ("ndcg@10", "score")
        same = Training(self.model, self.split, self.threads, options=self.options)
        found = {kind.title: same._metrics_of(kind) for kind in baselines_for(self.split) if kind.gives == gives}
        scored = [(title, metrics[measure]) for title, metrics in found.items() if measure in metrics]
        return max(scored, key=lambda pair: pair[1], default=None)

    def _metrics_of(self, kind: type[Model]) -> dict[str, float]:
        known = {} if self.options else _BASELINE_METRICS.setdefault(self.split, {})
        if (key := repr((kind.id, self.k, self.liked, self.validate))) not in known and len(self.split.test):
            model = kind().fit(self.split.train, self.threads, validate=self.validate)
            metrics = self._evaluate(model.fitted).metrics
            known[key] = {name: value for name, value in metrics.items() if name not in ("cold", "users_judged")}
        return dict(known.get(key, {}))

    def _evaluate(self, fitted: Fitted, stepwise: bool = False) -> Evaluation:
        given = fitted, self.split.test, self.k, self.liked, self.threads
        return Evaluation(*given, history=self.split.history, stepwise=stepwise, **self.options)

    def _point(self, fitted: Fitted, epoch: int) -> Point:
        holdout, train = self.split.holdout, fitted.train
        with Pool(self.threads) as pool:
            if self.model.gives == "stars" and fitted.predicts_ratings:
                sides = Holdout(train, train, holdout.liked_from), holdout
                errors = (side.errors(fitted, pool, _WATCHED_ROWS, estimate=False) for side in sides)
                seen, unseen = (root_mean_square(some) if len(some) else None for some in errors)
                return Point(epoch, seen, unseen)
            assert isinstance(fitted.algorithm, Trainer)
            loss = fitted.algorithm.training_loss(train.observed, fitted.scorer, pool)
            if not len(users := holdout.evaluation_users(_WATCHED_USERS)):
                return Point(epoch, loss, None)
            lists = holdout.rank(fitted, users, 10, pool, self.split.history, **self.options)
            return Point(epoch, loss, float(ndcg(lists).mean()))


def baselines_for(split: Split) -> list[type[Model]]:
    """The baselines that stand beside every result on a split.

    Trending joins where the held-out events are later than the training events, and Buy again where repeats count.
    """
    train = split.train
    optional: dict[type[Model], bool] = {
        Trending: Trending.suits(train) and split.is_temporal,
        BuyAgain: BuyAgain.suits(train),
    }
    return [Mean, Popular, *(kind for kind, applies in optional.items() if applies)]


def overfitting_from(curve: Sequence[Point]) -> int | None:
    """The epoch after which the held-out RMSE has clearly risen while the training RMSE went on falling."""
    points = [(held_out, epoch, train) for epoch, train, held_out in curve if train and held_out]
    if not points:
        return None
    (least, epoch, train_then), (last, _, train_now) = min(points), points[-1]
    return epoch if last > 1.004 * least and train_now < train_then else None
