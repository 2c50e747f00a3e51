"""The event log, its views, its filters and its scale."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import factorscope as fs
from factorscope.dataset.scale import Scale

drawn_logs = st.lists(
    st.tuples(*[st.integers(1, 7)] * 2, st.integers(1, 5), st.integers(0, 4)), min_size=2, max_size=70
)


def frame_of(drawn):
    frame = pd.DataFrame(drawn, columns=["user", "item", "rating", "time"])
    return frame.assign(time=10**9 + frame["time"])


@pytest.mark.parametrize("kind", ["ratings", "counts"])
@given(drawn_logs)
def test_the_matrix_is_a_view_of_every_event(kind, drawn):
    frame = frame_of(drawn)
    log = fs.load(frame, kind=kind)
    pairs = frame.sort_values("time", kind="stable").groupby(["user", "item"])["rating"]
    twin = (pairs.sum() if kind == "counts" else pairs.last()).unstack(fill_value=0)
    assert len(log.events) == len(frame) == len(log) + log.notes.get("repeats", 0)
    np.testing.assert_array_equal(log.by_user.to_scipy(len(log.items)).toarray(), twin)
    np.testing.assert_array_equal(log.by_item.to_scipy(len(log.users)).toarray(), twin.T)


@given(drawn_logs)
def test_sequences_are_in_order_of_time_whatever_the_order_of_the_file(drawn):
    frame = frame_of(drawn)
    log, twin = fs.load(frame, kind="counts"), frame.sort_values(["user", "time", "item"])
    assert log.items.values[log.sequences.items].tolist() == twin["item"].tolist()
    assert log.sequences.steps.tolist() == (twin.groupby("user")["time"].rank(method="dense") - 1).tolist()


@given(drawn_logs, st.integers(1, 3), st.integers(1, 3))
def test_the_k_core_is_stable(drawn, min_user, min_item):
    twin = frame = frame_of(drawn)
    for _ in drawn:
        twin = twin[twin.groupby("user")["item"].transform("nunique") >= min_user]
        twin = twin[twin.groupby("item")["user"].transform("nunique") >= min_item]
    log = fs.load(frame, kind="counts", repeats=True)
    if twin.empty:
        with pytest.raises(fs.DataError, match="Loosen the filter"):
            log.filter(min_user=min_user, min_item=min_item)
    else:
        core = log.filter(min_user=min_user, min_item=min_item)
        assert core.to_frame()[["user", "item"]].to_numpy().tolist() == twin[["user", "item"]].to_numpy().tolist()
        assert core.shape == (len(core.users), len(core.items))


def test_dates_a_condition_and_a_sample(demo):
    frame = demo.titled(demo.to_frame())
    kept = demo.filter(since="2001-01-01", until="2005-01-01", where="rating >= 3 and year < 1990")
    assert len(kept) == len(frame.query("'2001-01-01' <= time < '2005-01-01' and rating >= 3 and year < 1990"))
    assert kept.filters == ({"since": "2001-01-01", "until": "2005-01-01", "where": "rating >= 3 and year < 1990"},)
    sample = demo.filter(sample=50)
    assert sample.shape[0] == 50 and len(sample) == frame["user"].isin(sample.users.values).sum()
    assert demo.filter(sample=0.1).shape[0] == 67


@pytest.mark.parametrize("where", ["shop == 1", "rating +", "rating + 1", "@fs", "user = 3"])
def test_a_bad_condition_names_the_columns(demo, where):
    with pytest.raises(fs.SettingError, match="The columns are: user, item, rating, time"):
        demo.filter(where=where)


@pytest.mark.parametrize(
    ("top", "step", "liked"), [(5, 1, 4), (5, 0.5, 4), (10, 1, 8), (7, 1, 6), (100, 1, 75)], ids=str
)
def test_liked_does_not_depend_on_the_lowest_rating_that_occurs(top, step, liked):
    for low in np.arange(step, top, step):
        scale = Scale.of(np.arange(low, top + step / 2, step, dtype=np.float32))
        assert (scale.liked, scale.floor) == (liked, 0) or (step < 1 and low == top - step)


def test_a_later_log_joins_with_its_new_ids(frame):
    early = frame["time"] < frame["time"].median()
    joined = fs.load(frame[early & (frame["item"] > 9)]).followed_by(fs.load(frame[~early]))
    assert joined.fingerprint == fs.load(pd.concat([frame[early & (frame["item"] > 9)], frame[~early]])).fingerprint
