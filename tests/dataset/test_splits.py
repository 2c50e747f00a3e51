import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import factorscope as fs

DAY, START = 86_400, 1_500_000_000 // 86_400 * 86_400
drawn_logs = st.lists(st.tuples(st.integers(1, 6), st.integers(1, 8), st.integers(0, 9)), max_size=60)


def log_of(drawn, **options):
    rows = pd.DataFrame([(1, 1, 0), (2, 2, 5), *drawn, (1, 9, 9)], columns=["user", "item", "time"])
    return fs.load(rows.assign(time=START + DAY * rows["time"]), kind="counts", **options)


def rows(*parts):
    return sorted(row for part in parts for row in part.to_frame().itertuples(index=False))


@pytest.mark.parametrize("by", ["random", "time", "last", "new-items", "new-users"])
@given(drawn_logs)
def test_with_repeats_every_event_is_on_one_side_of_shared_vocabularies(by, drawn):
    log = log_of(drawn, repeats=True)
    train, test = log.split(None if by == "last" else 0.4, by)
    assert rows(train, test) == rows(log)
    assert train.users is test.users and train.items is test.items
    assert train.user_events[: train.shape[0]].all() and train.item_events[: train.shape[1]].all()


@pytest.mark.parametrize("by", ["random", "time", "last", "new-items", "new-users"])
@given(drawn_logs)
def test_without_repeats_no_pair_is_on_both_sides(by, drawn):
    train, test = log_of(drawn).split(None if by == "last" else 0.4, by)
    assert not {row[:2] for row in rows(train)} & {row[:2] for row in rows(test)}


@given(drawn_logs, st.integers(1, 3))
def test_last_holds_out_each_users_latest_events_and_keeps_one(drawn, count):
    log = log_of(drawn, repeats=True)
    train, test = (side.to_frame().groupby("user")["time"] for side in log.split(count, "last"))
    wanted = np.minimum(log.to_frame().groupby("user").size() - 1, count)
    assert test.size().to_dict() == wanted[wanted > 0].to_dict()
    assert (test.min() >= train.max()[test.min().index]).all()


def test_among_equal_times_the_last_event_is_not_the_highest_id():
    frame = pd.DataFrame(
        [(user, item, START) for user in range(200) for item in range(4)], columns=["user", "item", "time"]
    )
    held_out = fs.load(frame).split(by="last")[1].to_frame()["item"]
    assert held_out.value_counts().between(30, 70).all() and held_out.nunique() == 4
    with pytest.raises(fs.DataError, match="sorted by item"):
        fs.load(frame[["user", "item"]]).split(by="last")


def test_with_no_times_the_last_event_is_the_last_in_the_file():
    train, test = fs.load(pd.DataFrame({"user": [1, 2, 1, 2, 1], "item": [9, 3, 8, 1, 2]})).split(by="last")
    assert [row[:2] for row in rows(test)] == [(1, 2), (2, 1)]
    assert train.items.values[train.sequences.items].tolist() == [9, 8, 3]
    assert train.sequences.steps.tolist() == [0, 1, 0]


def test_a_count_for_each_user_at_random(frame):
    log = fs.load(frame)
    test = log.split(3, "random")[1]
    assert (test.to_frame().groupby("user").size() == np.minimum(frame.groupby("user").size() - 1, 3)).all()


@pytest.mark.parametrize("side", ["user", "item"])
def test_new_ids_are_held_out_whole(frame, side):
    train, test = (set(part.to_frame()[side]) for part in fs.load(frame).split(by=f"new-{side}s"))
    assert not train & test
    assert len(test) == round(0.2 * frame[side].nunique())


def test_a_cut_at_a_date_is_exact_and_named():
    log = log_of([(3, item, item) for item in range(1, 9)])
    split = fs.Split.of(log, at="2017-07-18")
    assert split.train.to_frame()["time"].max() < pd.Timestamp("2017-07-18") == split.test.to_frame()["time"].min()
    assert split.describe().endswith("by time, from 2017-07-18")
    assert "by time, from 2017-07-2" in fs.Split.of(log).describe()
    for options, cause in (
        ({"at": "2030-01-01"}, "run from 2017-07-14 to 2017-07-23"),
        ({"at": "01/12/2017"}, "year first"),
        ({"at": "2017-07-18", "by": "last"}, "needs a split by time"),
        ({"at": "2017-07-18", "test": 0.1}, "not both"),
        ({"test": 2}, "share below 1"),
        ({"test": 1.5, "by": "last"}, "whole number"),
    ):
        with pytest.raises(fs.SettingError, match=cause):
            log.split(**options)


def test_counts_with_times_are_split_by_time_and_ratings_at_random(frame):
    assert fs.Split.of(fs.load(frame, kind="counts")).by == "time"
    assert (
        fs.Split.of(fs.load(frame)).by == fs.Split.of(fs.load(frame.drop(columns="time"), kind="counts")).by == "random"
    )


def test_windows_follow_each_other(frame):
    log = fs.load(frame)
    windows = [log.window(number, 3) for number in range(3)]
    assert [round(len(train) / len(log), 2) for train, _ in windows] == [0.7, 0.8, 0.9]
    for (train, test), following in zip(windows, [windows[1][0], windows[2][0], log], strict=True):
        assert rows(train, test) == rows(following)


@pytest.mark.parametrize("by", ["random", "time", "last", "new-items", "new-users"])
def test_validation_copies_the_question(frame, by):
    split = fs.Split.of(fs.load(frame), by=by)
    assert split.validation.by == split.validation.validation.by == by
    assert rows(split.validation.train, split.validation.test) == rows(split.train)


def test_unsplit_data_is_validated_on_its_latest_events_unless_told(frame):
    log = fs.load(frame)
    assert fs.Split.inside(log, 0).by == "time"
    assert fs.Split.inside(fs.load(frame.drop(columns="time")), 0).by == "random"
    assert fs.Split.inside(fs.ItemKNN().fit(log, validate="last").fitted.train, 0).by == "last"
    assert len({repr(fs.ItemKNN().fit(log, validate=by)) for by in ("random", "time", "last")}) > 1


def test_any_two_data_sets_make_a_split(frame):
    early = frame["time"] < frame["time"].quantile(0.8)
    given, cut = fs.Split(fs.load(frame[early]), fs.load(frame[~early])), fs.Split.of(fs.load(frame), by="time")
    assert given.validation.by == "time"
    one, other = (fs.Training(fs.ItemKNN(), split).run().metrics for split in (given, cut))
    assert one == pytest.approx(other)
