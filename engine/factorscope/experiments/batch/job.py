"""`fs.batch`: the stages of a batch job, in order."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from factorscope.compute.cluster import connect
from factorscope.dataset.ratings import Ratings
from factorscope.dataset.splits import SplitBy, SplitRule
from factorscope.errors import DataError, SettingError
from factorscope.evaluation.report import list_lengths
from factorscope.experiments.batch import partition, results, source, training, workspace
from factorscope.experiments.run import Run
from factorscope.models.base.alternating import AlternatingModel
from factorscope.models.base.model import Model
from factorscope.models.registry import create


@dataclass(frozen=True)
class BatchResult:
    """What a batch job trained, on what, and how well. The output folder has the same in `batch.json`."""

    model: str
    settings: dict[str, Any]  # the chosen ones too
    kind: str
    columns: dict[str, str | None]  # the source's column for each role
    events: int  # in the source, held-out ones included
    users: int  # with training events, and so with a vector
    items: int
    mean: float  # a score is mean + the user's bias + the item's bias + the dot product of their vectors
    held_out: str | None
    metrics: dict[str, float]  # empty unless events were held out
    baselines: dict[str, dict[str, float]]


def batch(
    data: source.Source,
    model: str | Model | Run,
    output: str | PathLike[str],
    cluster: str = "local",
    *,
    settings: Mapping[str, Any] | None = None,
    n: int = 10,
    test: float | None = None,
    by: SplitBy | None = None,
    at: Any = None,
    seed: int = 42,
    k: int | Iterable[int] = 10,
    liked: float | None = None,
    replace: bool = False,
    progress: Callable[[str, float | None], object] | None = None,
    **reading: Any,
) -> BatchResult:
    """Train ALS or implicit ALS on a Dask cluster, and write `lists/`, `users/` and `items/` into `output` as Parquet.

    `data` is a Parquet file, a folder of them, or a list of those. Every worker must have it, and the parent folder
    of `output`, under the same path. `cluster` is a scheduler's address, or "local". `model` is an id, a model, or a
    run whose settings are taken over; `settings` go before its own. Each list has `n` items.

    With any of `test`, `by` and `at`, events are held out as in `Ratings.split`, and the result has metrics for `k`
    and `liked`. `reading` has arguments of `fs.load`, such as `kind` and `columns`. `progress` is told what is being
    done and, if known, the share that is done.
    """
    learner, (n,), ks = _learner(model, settings), list_lengths(n), list_lengths(k)
    reading = {name: value for name, value in reading.items() if value is not None}
    if isinstance(model, Run):
        reading = {"kind": model.fitted.train.kind, "repeats": model.fitted.train.repeats} | reading
    target = Path(output).expanduser().resolve()
    workspace.check_output(target, replace)
    groups = source.row_groups(data)
    with connect(cluster) as workers, workspace.opened(workers, target, progress) as work:
        header, columns = source.inspect(work, groups, reading)
        learner.check(header)
        rule = _rule(header, test, by, seed, at)
        log = source.read(work, groups, header, reading | {"kind": header.kind, "columns": columns})
        training.require_memory(work, learner, len(log.users), len(log.items))
        matrix = partition.partition(work, log, rule)
        matrix.header.liked_from(liked)  # refuses a bad one now, and not after the training
        learner = training.with_every_setting(work, learner, matrix)
        trained = results.Trained(learner, matrix.header, *training.train(work, learner, matrix), n, ks, liked)
        metrics = results.write_tables(work, trained, matrix)
        result = BatchResult(
            model=learner.id,
            settings=learner.given,
            kind=header.kind,
            columns=columns,
            events=log.size,
            users=len(matrix.users.codes),
            items=len(matrix.items.codes),
            mean=learner.initial(matrix.header, (0, 0)).mean,
            held_out=matrix.rule.describe() if matrix.rule else None,
            metrics=metrics.pop(learner.id, {}),
            baselines=metrics,
        )
        workspace.publish(work.scratch, json.dumps(asdict(result), indent=1), target, replace)
    return result


def _learner(model: str | Model | Run, settings: Mapping[str, Any] | None) -> AlternatingModel:
    learner = create(create(model.model_id, model.settings) if isinstance(model, Run) else model, settings)
    if not isinstance(learner, AlternatingModel):
        raise SettingError(f"{learner.title} cannot be trained by blocks. A batch job trains als or ials.")
    return learner


def _rule(header: Ratings, test: float | None, by: SplitBy | None, seed: int, at: Any) -> SplitRule | None:
    if test == 0 or (test is None and by is None and at is None):
        return None
    rule = header.rule_for(test, by, seed, at)
    if rule.by not in ("random", "time", "last"):
        raise SettingError(f"A batch job cannot split by {rule.by}. Split at random, by time or by last.")
    if rule.by == "time" and header.events.times is None:
        raise DataError("A split by time needs a time column, and this data has none. Split at random.")
    return rule
