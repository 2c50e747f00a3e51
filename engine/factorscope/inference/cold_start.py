"""Estimates from features for the items and the users that have no training events."""

from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
lazy from sklearn.utils.extmath import randomized_svd

from factorscope.compute.ridge import Linear, Ridge
from factorscope.dataset.design import Design
from factorscope.dataset.encoding import Sparse
from factorscope.dataset.features import Features
from factorscope.dataset.ratings import Ratings
from factorscope.inference.query import Query
from factorscope.inference.scorers.factors import Factors
from factorscope.kernels.arrays import Floats, evenly

_LEADING = 8  # directions of the items' vectors by which the penalties are chosen
_MOST_ITEMS = 50_000  # to fit on; the others add little but time
_HALF_TRUSTED = 10  # ratings of an item
_CAUTION = 3  # multiplies the penalties: the targets are shrunk estimates, whose noise looks too small
_MOST_USERS = 20_000
_FEWEST_USERS = 20
_FOLDS = 5
_RANK = 16


class Encoded(NamedTuple):
    design: Design
    trained: Sparse  # a row for each item with training events
    new: Sparse


class Tastes(NamedTuple):
    """How users' attributes shift their number of events with each item, at a low rank."""

    design: Design
    users: Linear  # from attributes to a user's vector
    items: Floats


# Every model of one training set needs the same of these, and they go when it does.
_encoded: WeakKeyDictionary[Features, dict[int, Encoded]] = WeakKeyDictionary()
_tastes: WeakKeyDictionary[Ratings, Tastes | None] = WeakKeyDictionary()


def _encoded_items(train: Ratings) -> Encoded | None:
    """The design matrix of the items; None if those with events have no features."""
    if (features := train.item_features) is None:
        return None
    known, trained = _encoded.setdefault(features, {}), train.shape[1]
    if trained not in known:
        design, matrix = Design.fit(features.take(np.arange(trained)))
        known[trained] = Encoded(design, matrix, design.transform(features.take(np.arange(trained, len(train.items)))))
    return known[trained] if known[trained].design.encoder.width else None


def with_new_items(train: Ratings, learnt: Factors, explicit: bool) -> Factors | None:
    """`learnt` with a vector and a bias for each new item, by ridge regression of the trained ones on their features.

    An `explicit` model, which predicts ratings, knows a rare item less well, so such items count for less in the fit.
    Its estimates are centred on the average rating's item, since the average item is rated lower than that.
    """
    if (encoded := _encoded_items(train)) is None:
        return None
    rows = evenly(learnt.width, _MOST_ITEMS)
    known, counts = encoded.trained[rows], train.item_counts[rows].astype(np.float32)
    ridge = Ridge.of(known, counts / (counts + _HALF_TRUSTED) if explicit else None)

    def estimate(targets: Floats) -> Floats:
        leading = targets @ np.linalg.eigh(targets.T @ targets)[1][:, -_LEADING:]
        linear = ridge.fit(targets, ridge.penalties(leading, encoded.design.groups) * (_CAUTION if explicit else 1))
        offset = counts @ (targets - linear.predict(known)) / counts.sum() if explicit else 0
        return linear.predict(encoded.new) + offset

    vectors, Q = learnt.Q[rows, : learnt.rank], np.pad(learnt.Q, ((0, encoded.new.shape[0]), (0, 0)))
    Q[learnt.width :, : learnt.rank] = placed = estimate(vectors)
    biases = np.zeros(len(placed), np.float32)
    if learnt.item_bias.any():  # the part of a vector that suits every user acts as a bias, and is estimated with it
        mean_user = (train.user_counts[: len(learnt.P)].astype(np.float32) / len(train.cells) @ learnt.P)[: learnt.rank]
        mean_scores = (learnt.item_bias[rows] + vectors @ mean_user).astype(np.float32)
        biases[:] = estimate(mean_scores[:, None])[:, 0] - placed @ mean_user
    return replace(learnt, Q=Q, item_bias=np.append(learnt.item_bias, biases))


def by_attributes(query: Query) -> Factors:
    """For users with no events: each item's number of users, plus what their attributes predict beyond that.

    Unless the attributes are shown to predict the trained users' items, this is the popular list.
    """
    train, features = query.train, query.history.user_features
    popular = Factors.ranking(train.item_counts, len(query))
    if features is None or not features.described.any():
        return popular
    if train not in _tastes:
        _tastes[train] = _fit_tastes(train)
    if (tastes := _tastes[train]) is None:
        return popular
    vectors = tastes.users.predict(tastes.design.transform(features)) * features.described[:, None]
    return replace(popular, P=vectors, Q=tastes.items, rank=vectors.shape[1])


def _fit_tastes(train: Ratings) -> Tastes | None:
    if train.user_features is None:
        return None
    users = np.flatnonzero(train.user_features.described[: train.shape[0]])
    users = users[evenly(len(users), _MOST_USERS)]
    design, matrix = Design.fit(train.user_features.take(users))
    if len(users) < _FEWEST_USERS or not design.encoder.width:
        return None
    histories = train.by_user.take(users).mapped(train.signs).to_scipy(len(train.items))
    items = np.ascontiguousarray(randomized_svd(histories, min(_RANK, *histories.shape), random_state=0)[2].T)
    ridge, vectors = Ridge.of(matrix), histories @ items
    vectors -= vectors.mean(axis=0)
    penalties, as_counts = ridge.penalties(vectors, design.groups), len(train.cells) * len(users) / histories.nnz
    if not _generalizes(matrix, vectors, penalties):
        return None
    return Tastes(design, ridge.fit(vectors, penalties), items * np.float32(as_counts))


def _generalizes(matrix: Sparse, targets: Floats, penalties: Floats) -> bool:
    """Whether the regression beats the mean in cross-validation, by more than a standard error."""
    gains = np.empty(len(targets))
    for fold in range(_FOLDS):
        out = np.arange(len(targets)) % _FOLDS == fold
        predicted = Ridge.of(matrix[~out]).fit(targets[~out], penalties).predict(matrix[out])
        errors = [np.square(targets[out] - guess).sum(axis=1) for guess in (targets[~out].mean(axis=0), predicted)]
        gains[out] = errors[0] - errors[1]
    return bool(gains.mean() > gains.std() / len(gains) ** 0.5)
