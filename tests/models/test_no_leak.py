"""No model learns from events after the cut, or from an order that events with equal times do not have."""

import numpy as np
import pandas as pd
import pytest

import factorscope as fs
from tests.benchmarks.synthetic import generate
from tests.models.test_contract import make

ITEMS = 120
DRAWS = np.random.default_rng(0).integers(9, size=(ITEMS + 40, 2))
TAGS = pd.DataFrame({"item": np.arange(len(DRAWS)), "tags": [f"a{a}|b{b}" for a, b in DRAWS]})


@pytest.fixture(scope="module", params=list(fs.MODELS))
def name(request):
    return request.param


def load(frame, name):
    return fs.load(frame, items=TAGS, kind="ratings", repeats=name == "again")


def test_other_events_after_the_cut_give_the_same_lists(name):
    """The second future has other users, items, ratings and times, and many more events."""
    frame = generate(3_000, 80, ITEMS, user_tail=0.5)
    cut = int(frame["time"].quantile(0.8))
    other = generate(4_000, 120, ITEMS + 30, seed=1).assign(
        time=lambda f: cut + f.index, rating=lambda f: 2 * f["rating"]
    )
    past, at = frame[frame["time"] < cut], pd.Timestamp(cut, unit="s")
    one, two = (make(name).fit(load(log, name).split(at=at)[0]) for log in (frame, pd.concat([other, past])))
    assert one.settings == two.settings
    for ask in (lambda model: model.recommend(n=20), lambda model: model.recommend([1, 2], only=TAGS["item"][-50:])):
        pd.testing.assert_frame_equal(ask(one), ask(two), check_exact=True)


def baskets(seconds_apart=0):
    """Each user takes four runs of five consecutive items, and the file lists each run in the order of its ids."""
    rng = np.random.default_rng(0)
    starts = rng.integers(ITEMS, size=1_600)
    items = np.sort((starts[:, None] + np.arange(5)) % ITEMS)
    times = 10**9 + 1_000 * rng.permutation(len(starts))[:, None] + seconds_apart * np.arange(5)
    users = np.arange(items.size) // 20
    return pd.DataFrame(
        {"user": users, "item": items.ravel(), "rating": rng.integers(4, 6, items.size), "time": times.ravel()}
    )


def leanings(model, name, seconds_apart=0):
    """From -1 to 1: how steadily the model prefers the next id to the one before, and a higher id's neighbour."""
    low = np.arange(5, ITEMS // 2 - 5)
    high = low + ITEMS // 2
    rows = {"user": np.tile(low, 2), "item": [*low, *high], "time": np.repeat([0, seconds_apart], len(low)) + 2 * 10**9}
    history = load(pd.DataFrame(rows).assign(rating=5), name)
    scores = model.recommend(low, len(TAGS), history=history).set_index(["user", "item"])["score"]

    def preference(one, other):
        return np.sign(
            np.subtract(*(scores[list(zip(low, items, strict=True))].to_numpy() for items in (one, other)))
        ).mean()

    return preference(high + 1, high - 1), preference(high + 1, low + 1)


def test_the_order_of_ids_and_rows_within_one_time_teaches_nothing(name):
    model = make(name).fit(load(baskets(), name), validate="last")
    assert np.abs(leanings(model, name)).max() < 0.5


@pytest.mark.parametrize("name", ["blend", "tower"])
def test_the_same_order_is_learnt_once_the_times_differ(name):
    model = make(name).fit(load(baskets(seconds_apart=1), name), validate="last")
    assert min(leanings(model, name, seconds_apart=1)) > 0.8
