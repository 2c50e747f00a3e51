"""The tables of a batch job, and its test metrics.

A block of users with all the items is an ordinary fitted model, so its lists and its evaluation are those of a
single machine.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from factorscope.compute.pool import Pool, chunks
from factorscope.dataset.events import Events
from factorscope.dataset.ratings import Ratings
from factorscope.dataset.vocabulary import Vocabulary
from factorscope.evaluation.metrics import RANKING_METRICS
from factorscope.evaluation.report import Evaluation
from factorscope.experiments.batch.partition import Axis, Matrix
from factorscope.experiments.batch.training import Vectors
from factorscope.experiments.batch.workspace import Scratch, Workspace
from factorscope.explore.projection import vector_table
from factorscope.inference.fitted import Fitted
from factorscope.inference.scorers.factors import Factors
from factorscope.kernels.arrays import Array
from factorscope.models.base.alternating import AlternatingModel
from factorscope.models.baselines import Mean, Popular

_ROWS_IN_A_FILE = 2_000_000


@dataclass(frozen=True)
class Trained:
    """A model whose vectors are in the scratch folder, and what is asked of it."""

    model: AlternatingModel
    header: Ratings
    users: Vectors
    items: Vectors
    n: int
    ks: list[int]
    liked: float | None


@dataclass
class Totals:
    """One model's metrics as sums, which add up over blocks of users."""

    sums: Counter[str]
    counts: Counter[str]  # what each sum is divided by
    listed: dict[int, Array]  # for each k, whether each item is in some list

    @classmethod
    def of(cls, evaluation: Evaluation, users: int) -> Totals:
        """`users` is the number of users in all blocks."""
        errors, warm, train, listed = evaluation.errors, evaluation.holdout.warm, evaluation.train, {}
        terms = {"rmse": errors**2, "rmse_warm": errors[warm] ** 2, "mae": abs(errors)} if len(errors) else {}
        terms["cold"] = ~warm
        for k in evaluation.ks if evaluation.lists else ():
            assert evaluation.lists
            lists = evaluation.lists.at(k)
            items = lists.items[lists.items >= 0]
            terms |= {f"{name}@{k}": metric(lists) for name, metric in RANKING_METRICS.items()}
            terms |= {f"popularity@{k}": train.item_counts[items] / users, "users_judged": np.ones(len(lists.users))}
            listed[k] = np.bincount(items, minlength=len(train.items)) > 0
        sums: Any = {name: float(values.sum()) for name, values in terms.items()}
        return cls(Counter(sums), Counter({name: len(values) for name, values in terms.items()}), listed)

    def add(self, other: Totals) -> None:
        self.sums.update(other.sums)
        self.counts.update(other.counts)
        self.listed |= {k: mask | self.listed.get(k, False) for k, mask in other.listed.items()}

    @property
    def metrics(self) -> dict[str, float]:
        means = {name: total / self.counts[name] for name, total in self.sums.items() if self.counts[name]}
        roots = {name: means[name] ** 0.5 for name in ("rmse", "rmse_warm") if name in means}
        counted = {name: int(self.sums[name]) for name in ("cold", "users_judged") if name in means}
        return means | roots | counted | {f"coverage@{k}": float(mask.mean()) for k, mask in self.listed.items()}


def write_tables(work: Workspace, trained: Trained, matrix: Matrix) -> dict[str, dict[str, float]]:
    """Write the three tables. Returns the test metrics of the model and of the baselines, by model id."""
    work.progress("Writing the lists and the vectors", None)
    totals: dict[str, Totals] = {}
    for share in work.spread(
        partial(_write_blocks, trained), range(max(len(matrix.users.blocks), len(matrix.items.blocks)))
    ):
        _add(totals, share)
    return {model: one.metrics for model, one in totals.items()}


def _add(totals: dict[str, Totals], more: dict[str, Totals]) -> None:
    for model, one in more.items():
        totals.setdefault(model, Totals(Counter(), Counter(), {})).add(one)


def _write_blocks(trained: Trained, scratch: Scratch, blocks: Sequence[int], pool: Pool) -> dict[str, Totals]:
    """For each number in `blocks`, the tables of that block of items and of that block of users."""
    model, totals = trained.model, dict[str, Totals]()
    users, items = scratch.load("axis-users"), scratch.load("axis-items")
    all_users, all_items = scratch.load("vocabularies")
    Q, item_bias = trained.items.load_all(scratch, items)
    model.finish(Q, trained.items.longest)
    catalogue = replace(model.initial(trained.header, (0, 0)), Q=Q, item_bias=item_bias)
    item_ids = all_items.take(items.codes)
    for block in blocks:
        if block < len(items.blocks):
            some = catalogue.only(np.arange(len(Q), dtype=np.int32)[rows := items.blocks[block]])
            _write(scratch, "items", block, vector_table(item_ids.take(rows), some.Q[:, : some.rank], some))
        if block >= len(users.blocks):
            continue
        train = _training_set(
            scratch, block, trained.header, all_users.take(users.codes[users.blocks[block]]), item_ids, items
        )
        test = _test_set(scratch, block, trained.header, all_users, all_items)
        P, user_bias = trained.users.load(scratch, block)
        model.finish(P, trained.users.longest)
        fitted = Fitted(train, model, replace(catalogue, P=P, user_bias=user_bias))
        if len(P):
            _write(scratch, "users", block, vector_table(train.users, P[:, : model.factors], fitted.scorer))
        for part, rows in enumerate(chunks(len(P), max(_ROWS_IN_A_FILE // min(trained.n, len(Q)), 1))):
            ids = train.users.values[rows]
            lists = model.with_fitted(fitted).recommend(
                ids, trained.n, stars=True, also_seen=test, threads=pool.threads
            )
            _write(scratch, "lists", block, lists, part)
        for one in [fitted, *_baselines(train)] if len(test.events) else []:
            evaluation = Evaluation(one, test, trained.ks, trained.liked, pool.threads)
            _add(totals, {one.algorithm.id: Totals.of(evaluation, len(users.codes))})
    return totals


def _training_set(
    scratch: Scratch, block: int, header: Ratings, users: Vocabulary, items: Vocabulary, axis: Axis
) -> Ratings:
    """One block's training cells, with the scale and the popularity of items that all blocks have together."""
    matrix = scratch.load(f"users-{block}")
    cells = Events(matrix.rows, matrix.indices, matrix.values).known_distinct()
    train = replace(header, users=users, items=items, events=cells)
    vars(train).update(by_user=matrix, scale=header.scale, item_events=axis.counts, item_counts=axis.counts)
    return train


def _test_set(scratch: Scratch, block: int, header: Ratings, users: Vocabulary, items: Vocabulary) -> Ratings:
    events = scratch.load(f"test-{block}")
    (user_codes, user_rows), (item_codes, item_rows) = pd.factorize(events.users), pd.factorize(events.items)
    events = replace(events, users=user_codes.astype(np.int32), items=item_codes.astype(np.int32))
    return replace(header, users=users.take(user_rows), items=items.take(item_rows), events=events)


def _baselines(train: Ratings) -> list[Fitted]:
    """Those that need no more than the blocks have. With dislikes, `Popular` would need their counts too."""
    mean = Fitted(train, Mean(), Factors.empty(train.shape, train.scale))
    popular = Fitted(train, Popular(), Factors.ranking(train.item_counts, len(train.users)))
    return [mean] * (train.kind != "counts") + [popular] * (not train.has_dislikes)


def _write(scratch: Scratch, table: str, block: int, frame: pd.DataFrame, part: int = 0) -> None:
    with scratch.writing(f"result/{table}/part-{block:05d}-{part:04d}.parquet", durable=True) as file:
        frame.to_parquet(file, index=False, use_dictionary=table == "lists" and ["user", "rank", "item"])
