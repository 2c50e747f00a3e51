"""Requests in ids, answered as tables: predictions, lists, neighbours and explanations."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd

from factorscope.compute.csr import CSR, tally
from factorscope.compute.pool import Pool
from factorscope.dataset.ratings import Ratings
from factorscope.dataset.vocabulary import Id, as_index
from factorscope.errors import ColdStartWarning, DataError, SettingError, UnknownIdError
from factorscope.inference.candidates import CandidateFilter
from factorscope.inference.explanation import Explanation
from factorscope.inference.fitted import Answer, Fitted, spread
from factorscope.inference.lists import Lists
from factorscope.inference.query import Query
from factorscope.kernels.arrays import Array, Codes

type Unknown = Literal["error", "popular"]


def predictions(fitted: Fitted, users: Any, items: Any) -> pd.DataFrame:
    """Columns user, item and the prediction, with std and estimate where they apply."""
    train = fitted.train
    user_ids, item_ids = train.users.as_stored(users), train.items.as_stored(items)
    if len(user_ids) != len(item_ids) and 1 not in (len(user_ids), len(item_ids)):
        raise DataError(f"predict got {len(user_ids):,} users and {len(item_ids):,} items. Give one for each pair.")
    size = len(item_ids) if len(user_ids) == 1 else len(user_ids)
    user_ids, item_ids = (ids if len(ids) == size else ids.repeat(size) for ids in (user_ids, item_ids))
    scorer, rows, columns = fitted.pair_scorer(train.users.find(user_ids), train.items.find(item_ids))
    estimated = columns >= train.shape[1]
    if cold := np.count_nonzero((rows < 0) | (columns < 0) | estimated):
        fallback = "the mean and the biases that are known" if fitted.predicts_ratings else "a neutral score"
        fallback += " or, for an item with features, an estimate from those" if estimated.any() else ""
        message = f"{cold:,} of {size:,} rows have an unknown user or item, and get {fallback}."
        warnings.warn(message, ColdStartWarning, stacklevel=3)
    meaning = "score" if not fitted.predicts_ratings else "return" if train.kind == "prices" else "stars"
    with Pool() as pool:
        frame = pd.DataFrame({"user": user_ids, "item": item_ids, meaning: fitted.predict(scorer, rows, columns, pool)})
    if (deviation := scorer.deviation(rows, columns)) is not None:
        frame["std"] = deviation.astype(np.float64)
    return frame.assign(estimate=estimated) if estimated.any() else frame


def answer_users(
    fitted: Fitted, ids: pd.Index, history: Ratings | None, candidates: CandidateFilter, pool: Pool
) -> list[Answer]:
    """Each user from their events in `history` or, if it has none of theirs, from their training events.

    A user with no events in either is answered from their features or by popularity.
    """
    train = fitted.train
    if history is None:
        history = train.take(np.arange(0))
    if not isinstance(history, Ratings):
        raise DataError(f"history takes Ratings, not {type(history).__name__}. Pass it through fs.load first.")
    codes = train.users.find(ids)
    as_trained = codes >= 0
    if len(history.events):
        as_trained &= np.append(history.user_events, 0)[history.users.find(ids)] == 0
    rows = np.flatnonzero(as_trained)
    answers = [one._replace(rows=rows[one.rows]) for one in fitted.answer_trained(codes[rows], candidates, pool)]
    if len(rows := np.flatnonzero(~as_trained)):
        history = history.with_features("user", ids[rows], None)
        distinct, places = np.unique(history.users.find(ids[rows]), return_inverse=True)
        answers += spread(fitted.answer(Query.of(train, history, distinct), candidates, pool), rows, places)
    return answers


def recommendations(
    fitted: Fitted,
    users: Id | Iterable[Id] | None,
    n: int,
    candidates: CandidateFilter,
    pool: Pool,
    *,
    history: Ratings | None,
    unknown: Unknown,
    stars: bool,
    also_seen: Ratings | None,
) -> pd.DataFrame:
    """See `Model.recommend`."""
    if unknown not in ("error", "popular"):
        raise SettingError(f"unknown is 'error' or 'popular', not {unknown!r}.")
    source = history if isinstance(history, Ratings) else fitted.train
    ids = source.users.values[source.user_events > 0] if users is None else source.users.as_stored(users)
    if users is None and len(ids) == len(source.users):
        ids = source.users.values  # a vocabulary finds its own index without a look-up
    answers = answer_users(fitted, ids, history, candidates, pool)
    basis = np.empty(len(ids), object)
    for answer in answers:
        basis[answer.rows] = answer.basis
        if answer.basis == "popular" and unknown == "error":
            raise _no_events(fitted.train, ids[answer.rows[0]])
    if also_seen is not None and len(also_seen.events) and not candidates.include_seen:
        answers = [_also_excluding(answer, ids, also_seen, fitted.train) for answer in answers]
    lists = fitted.lists(answers, candidates, n, pool)
    frame, lengths = _frame(fitted, lists, answers if stars else [], pool), (lists.items >= 0).sum(axis=1)
    frame.insert(0, "user", ids.repeat(lengths))
    if unknown == "popular" or any(answer.basis != "history" for answer in answers):
        frame["basis"] = pd.array(basis.repeat(lengths), "str")
    return frame


def newcomer_list(
    fitted: Fitted, ratings: Mapping[Any, float], n: int, candidates: CandidateFilter, stars: bool, skip_dislikes: bool
) -> pd.DataFrame:
    """See `Model.recommend_for`."""
    query = Query.newcomer(fitted.train, ratings)
    with Pool(1) as pool:
        answers = fitted.answer(_heeded(fitted, query, skip_dislikes), candidates, pool, seen=query)
        from_ratings = answers[0].basis == "history"
        frame = _frame(fitted, fitted.lists(answers, candidates, n, pool), answers * (stars and from_ratings), pool)
    frame.attrs["basis"] = "ratings" if from_ratings else "popular"
    return frame


def neighbours(fitted: Fitted, items: Id | Iterable[Id] | None, n: int, candidates: CandidateFilter) -> pd.DataFrame:
    """See `Model.similar`."""
    train = fitted.train
    codes = np.arange(train.shape[1], dtype=np.int32) if items is None else _scored_items(fitted, items)
    with Pool(1 if len(codes) == 1 else None) as pool:
        lists = fitted.similar(codes, candidates, n, pool)
        frame = _frame(fitted, lists, [], pool)
    asked = codes.repeat((lists.items >= 0).sum(axis=1))
    if items is None or (isinstance(items, Iterable) and not isinstance(items, str)):
        frame.insert(0, "similar_to", train.items.values.take(asked))
    estimated = fitted.is_estimate(asked) | fitted.is_estimate(lists.items[lists.items >= 0])
    return frame.assign(estimate=estimated) if estimated.any() else frame


def explain_user(fitted: Fitted, user: Id, item: Id, history: Ratings | None) -> Explanation:
    """See `Model.explain`."""
    in_history = history is not None and np.append(history.user_events, 0)[history.users.find([user])[0]] > 0
    log = history if history is not None and in_history else fitted.train
    code = log.users.require([user])
    return _explain(fitted, Query.of(fitted.train, log, code), -1 if in_history else int(code[0]), item)


def explain_newcomer(fitted: Fitted, ratings: Mapping[Any, float], item: Id, skip_dislikes: bool) -> Explanation:
    """See `Model.explain_for`."""
    return _explain(fitted, _heeded(fitted, Query.newcomer(fitted.train, ratings), skip_dislikes), -1, item)


def _explain(fitted: Fitted, query: Query, user: int, item: Id) -> Explanation:
    if not (query.history.events.items < fitted.train.shape[1]).any():
        raise DataError("With no ratings to go by there is nothing to explain: the list is of the most rated.")
    with Pool(1) as pool:
        return fitted.explain(query, user, int(_scored_items(fitted, [item])[0]), pool)


def _heeded(fitted: Fitted, query: Query, skip_dislikes: bool) -> Query:
    return query.without_low_ratings() if skip_dislikes and fitted.algorithm.gives == "score" else query


def _scored_items(fitted: Fitted, items: Id | Iterable[Id]) -> Codes:
    codes = fitted.train.items.require(items)
    if (unscored := (codes >= fitted.train.shape[1]) & ~fitted.is_estimate(codes)).any():
        raise UnknownIdError(
            f"The item {str(as_index(items)[np.argmax(unscored)])!r} has no training events, and "
            f"{fitted.algorithm.title} cannot place it. Give its features to a factor model, or train on more data."
        )
    return codes


def _no_events(train: Ratings, user: Id) -> UnknownIdError:
    advice = "To give such users the popular items, use --unknown popular, or unknown='popular'."
    if user in train.users:
        return UnknownIdError(f"The user {str(user)!r} has no events that the model knows. {advice}")
    return train.users.unknown(user, advice)


def _also_excluding(answer: Answer, ids: pd.Index, log: Ratings, train: Ratings) -> Answer:
    """With each user's items in `log` added to the seen ones. Only the rows of the users asked for are kept."""
    users, first = np.unique(answer.users, return_index=True)
    codes = log.users.find(ids[answer.rows[first]])
    own, more = answer.seen.take(users), log.by_user.take(codes[codes >= 0])
    known = more.indices if log.items is train.items else train.items.find(log.items.values)[more.indices]
    rows = np.append(users[own.rows], users[codes >= 0][more.rows][known >= 0])
    items = np.append(own.indices, known[known >= 0])
    return answer._replace(seen=CSR.group(rows, items, items, tally(rows, len(answer.seen.indptr) - 1)))


def _frame(fitted: Fitted, lists: Lists, rated_by: list[Answer], pool: Pool) -> pd.DataFrame:
    """Columns rank, item and score, with the ratings that the answers in `rated_by` predict."""
    listed = lists.items >= 0
    (rows, places), items = np.nonzero(listed), lists.items[listed]
    columns: dict[str, Array] = {
        "rank": places + 1,
        "item": fitted.train.items.values.take(items),
        "score": lists.scores[listed].astype(np.float64),
    }
    for answer in rated_by if fitted.predicts_ratings else ():
        mine = np.isin(rows, answer.rows)
        scorer, users, known = answer.scorer, answer.users[np.searchsorted(answer.rows, rows[mine])], items[mine]
        if answer.basis != "history":  # that scorer only ranks, so the rating is the one for an unknown user
            scorer, users, known = fitted.pair_scorer(np.full_like(users, -1), known)
        columns.setdefault("stars", np.empty(len(rows)))[mine] = fitted.predict(scorer, users, known, pool)
        if (deviation := scorer.deviation(users, known)) is not None:
            columns.setdefault("std", np.empty(len(rows)))[mine] = deviation
    return pd.DataFrame(columns, copy=False)
