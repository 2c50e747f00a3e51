"""`factorscope update`."""

import pandas as pd
import pytest

import factorscope as fs
from tests.cli.test_commands import ask, call

QUICK = "--model ials --set factors=8 --set epochs=4 --set reg=5 --set alpha=1"


@pytest.fixture
def weeks(frame, tmp_path, monkeypatch):
    """Earlier and later ratings as files. The later ones have a new user and a new item."""
    monkeypatch.chdir(tmp_path)
    frame = frame.sort_values("time")
    novel = pd.DataFrame({"user": [900, 900, 1], "item": [3, 800, 800], "rating": 4.0, "time": frame["time"].max()})
    frame[:5_500].to_csv("earlier.csv", index=False)
    pd.concat([frame[5_500:5_700], novel.assign(time=frame["time"].iloc[5_699])]).to_csv("later.csv", index=False)
    frame[5_700:].to_csv("future.csv", index=False)


def test_a_new_run_has_the_new_events_and_the_old_run_is_unchanged(weeks):
    first = ask(f"train earlier.csv {QUICK} --name first")
    stored = fs.Runs()["first"].path.read_bytes()
    second = ask("update first later.csv --name second")
    assert (second["from"], second["settings"]) == (first["run"], first["settings"])
    assert second["added"] == {"events": 203, "users": 1, "items": 1}
    assert fs.Runs()["first"].path.read_bytes() == stored
    assert len(ask("recommend second --user 900")) == 10
    assert len(fs.Runs()["second"].test) == len(fs.Runs()["first"].test)
    expected = fs.Runs()["first"].model.updated("later.csv").recommend()
    pd.testing.assert_frame_equal(fs.Runs()["second"].model.recommend(), expected)


def test_held_out_events_that_are_now_the_past_are_trained_on(weeks):
    ask(f"train earlier.csv {QUICK} --by time --name first")
    assert ask("update first later.csv --name second")["metrics"] == {}
    assert len(fs.Runs()["second"].fitted.train) == 5_703
    assert ask("update first later.csv --test-file future.csv")["metrics"]["ndcg@10"] > 0
    assert "none held out" in call("update second future.csv").stdout


def test_held_out_events_that_are_still_the_future_stay_held_out(weeks):
    pd.concat(map(pd.read_csv, ["earlier.csv", "later.csv", "future.csv"])).to_csv("all.csv", index=False)
    ask(f"train all.csv {QUICK} --by time --name first")
    done = call("update first later.csv --name second")
    assert "203 of the 203 events are known already" in done.stderr
    assert (len(fs.Runs()["second"].fitted.train), len(fs.Runs()["second"].test)) == (5_703, 300)


def test_a_held_out_pair_that_is_trained_on_is_no_longer_tested(weeks):
    ask(f"train earlier.csv {QUICK} --name first")
    (held_out := fs.Runs()["first"].test.to_frame())[:100].to_csv("some.csv", index=False)
    ask("update first some.csv --name second")
    assert len(fs.Runs()["second"].test) == len(held_out) - 100


def test_a_run_that_ended_at_a_date_no_longer_says_so(weeks):
    ask(f"train earlier.csv {QUICK} --until 2020-01-01 --min-user 2 --name first")
    done = call("update first later.csv --name second")
    assert "until=2020-01-01" in done.stderr
    assert fs.Runs()["second"].filters == [{"min_user": 2}]


def test_a_model_that_cannot_start_warm_says_so(weeks):
    ask("train earlier.csv --model popular --name first")
    assert "fitted again" in call("update first later.csv").stderr


def test_a_name_in_use_and_events_without_times_are_refused(weeks):
    ask(f"train earlier.csv {QUICK} --name first")
    pd.read_csv("later.csv").drop(columns="time").to_csv("timeless.csv", index=False)
    for line, reason in (("later.csv --name first", "in use"), ("timeless.csv", "has none")):
        done = call(f"update first {line}")
        assert (done.exit_code, reason in done.stderr) == (1, True)
    assert len(list(fs.Runs())) == 1


def test_a_shop_gets_a_new_product_and_a_new_household(shop):
    log = shop["transactions"]
    log[log["week"] < 50].to_parquet("so-far.parquet")
    week = log[log["week"] == 50]
    pd.concat([week, week[:2].assign(household_id=999, product_id=[1001, 1095])]).to_parquet("week.parquet")
    ask(f"train so-far.parquet --items products.parquet --repeats {QUICK} --test 0 --name first")
    added = ask("update first week.parquet --users demographics.parquet --name second")["added"]
    assert added == {"events": len(week) + 2, "users": 1, "items": 1}
    train = fs.Runs()["second"].fitted.train
    assert train.repeats
    assert train.item_features.described.all()
    assert train.user_features.described.any()

    shop["products"][-1:].assign(product_id=5000).to_csv("unsold.csv", index=False)
    log[log["week"] == 51].to_parquet("next.parquet")
    added = ask("update second next.parquet --items unsold.csv --name third --where", "department != 'MEAT'")["added"]
    assert 0 < added["events"] < (log["week"] == 51).sum()
    train = fs.Runs()["third"].fitted.train
    assert train.item_features.described[train.items.require(5000)].all()
