"""Splits and their results: what a table says, how it is exported, and other libraries' lists."""

import io
import json
import os
from pathlib import Path

import pandas as pd
import pytest

import factorscope as fs
from tests.cli.test_commands import ask, call
from tests.cli.test_lists import KNN

DECEMBER = "transactions.parquet --repeats --at 2017-12-01"


@pytest.mark.parametrize(
    "command",
    [
        "train --model popular",
        "train --model popular --json",
        "compare --models popular --json",
        "compare --models popular --format csv",
        "tune --model trending --trials 1 --json",
        "sweep --model trending --setting half_life --values 3",
        "split -o sides",
    ],
)
def test_the_date_of_the_cut_is_printed(shop, command):
    cut = fs.Split.of(fs.load("transactions.parquet"), 0.1).how
    done = call(f"{command} transactions.parquet --test 0.1")
    assert done.exit_code == 0 and "from 2017-" in cut and cut in done.output


@pytest.mark.parametrize(
    "command", ["train --model popular", "compare --models popular", "tune --model again --trials 1"]
)
def test_few_users_are_the_first_thing_said(shop, command):
    first = call(f"{command} {DECEMBER} --sample 20").stdout.splitlines()[0]
    assert "rest on only" in first and "--by last" in first
    assert "rest on only" in call(f"{command} {DECEMBER} --sample 20 --json").stderr
    assert "rest on only" not in call(f"{command} {DECEMBER}").output


@pytest.mark.parametrize("validation", ["", "--validate random"])
def test_trending_and_again_stand_beside_popular(shop, validation):
    run = ask(f"train {DECEMBER} {KNN} {validation}")
    rows = {row["model"]: row for row in ask(f"compare {DECEMBER} --models popular {validation}")}
    assert set(run["baselines"]) == {"popular", "trending", "again"}
    assert all(found["ndcg@10"] == rows[model]["ndcg@10"] for model, found in run["baselines"].items())


def test_windows(shop):
    expected = fs.compare(fs.load("transactions.parquet"), ["popular"], windows=3, test=0.05)
    for command in ("compare --models popular", "train --model popular"):
        done = call(f"{command} transactions.parquet --windows 3 --test 0.05")
        assert f"{expected['ndcg@10_sd'][0]:.4f}" in done.stdout
        assert all(cut in done.stdout for cut in expected.attrs["held_out"])
    assert " ± " in call("compare transactions.parquet --models popular --windows 2 --format markdown").stdout
    assert ask("runs") == []


def test_runs_are_grouped_by_what_can_be_compared(frame, tmp_path):
    frame.to_csv(path := tmp_path / "r.csv", index=False)
    for more in ("--model popular", "--model popular --liked 3", "--model bias", "--model bias --min-item 30"):
        ask(f"train {more}", path)
    rows = ask("runs")
    assert [row["group"] for row in rows] == [2, 1, 2, 3] and rows[3]["filters"] == [{"min_item": 30}]
    headings = [line for line in call("runs").stdout.splitlines() if line.startswith("Group")]
    assert ["liked from 3" in line for line in headings] == [True, False, False] and "min_item=30" in headings[2]
    assert pd.read_csv(io.StringIO(call("runs --format csv").stdout))["group"].tolist() == [1, 2, 2, 3]
    assert "cannot be compared" in call("runs compare", rows[0]["run"], rows[1]["run"]).stderr


def test_a_result_in_each_format(shop):
    line = f"train {DECEMBER} {KNN} -k 5,10 -k 20 --metrics hit,mrr"
    table = pd.read_csv(io.StringIO(call(f"{line} --format csv").stdout)).set_index("model")
    assert list(table.index) == ["knn", "popular", "trending", "again"] and "neighbours=20" in table["settings"]["knn"]
    assert list(table.filter(regex=r"@\d+$")) == [f"{name}@{k}" for name in ("hit", "mrr") for k in (5, 10, 20)]
    value, low, high = table.loc["knn", ["mrr@5", "mrr@5_low", "mrr@5_high"]]
    assert low < value < high
    for path in ("t.md", "t.tex"):
        assert call(f"{line} -o {path}").exit_code == 0
        written = Path(path).read_text()
        assert all(part in written for part in (f"{value:.4f} [{low:.4f}, {high:.4f}]", "2017-12-01", "shrink=10"))
    assert json.loads(call(f"{line} --format jsonl").stdout.splitlines()[0])["settings"]["neighbours"] == 20


def test_text_never_becomes_markup(tmp_path):
    table = pd.DataFrame({"item": ["a|b *c* <i> [d](e)", "[1] 5% & $x_1^2$ \\input{f}\n"], "year": [1999.0, None]})
    fs.export(table, tmp_path / "t.md")
    assert (tmp_path / "t.md").read_text().splitlines()[2] == r"| a\|b \*c\* \<i\> \[d\](e) | 1999 |"
    fs.export(table, tmp_path / "t.tex")
    row = r"{[}1] 5\% \& \$x\_1\textasciicircum{}2\$ \textbackslash{}input\{f\}  &  \\"
    assert row in (tmp_path / "t.tex").read_text().splitlines()


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "md"])
def test_exports_have_the_users_umask(tmp_path, suffix):
    path, earlier = tmp_path / f"t.{suffix}", os.umask(0o027)
    try:
        fs.export(pd.DataFrame({"item": [1]}), path)
    finally:
        assert os.umask(earlier) == 0o027
    assert path.stat().st_mode & 0o777 == 0o640
    path.chmod(0o600)
    fs.export(pd.DataFrame({"item": [2]}), path, replace=True)
    assert path.stat().st_mode & 0o777 == 0o600


def test_another_librarys_lists_on_our_split(shop):
    ours, sides = ask(f"train {DECEMBER} --model popular -k 5,10 --name ours"), ask(f"split {DECEMBER} -o sides")
    train, test = (pd.read_parquet(sides[side]["path"]) for side in ("train", "test"))
    assert (
        len(train) == ours["split"]["train"] and train["time"].max() < pd.Timestamp("2017-12-01") <= test["time"].min()
    )
    assert len(train) + len(test) == len(shop["transactions"]) and "exists" in call(f"split {DECEMBER} -o sides").stderr

    lists = train.groupby(["user", "item"]).size().rename("score").reset_index()
    lists.rename(columns={"user": "user_id", "item": "item_id"}).to_csv("lists.csv", index=False)
    theirs = ask("runs import lists.csv --like ours --name theirs")
    assert theirs["metrics"] == fs.evaluate(
        lists, fs.Runs()["ours"].test, [5, 10], train=fs.Runs()["ours"].fitted.train
    )
    assert theirs["differences"][0]["better"] == "theirs" and "again" in theirs["baselines"]
    assert ask("runs diff theirs ours")["differences"] == theirs["differences"]
    assert {row["group"] for row in ask("runs")} == {1}
    assert "theirs is better" in call("runs diff theirs ours --format latex").stdout
    assert (
        ask("recommend theirs --user 1")[0]["item"]
        in lists.query("user == 1").nlargest(1, "score", "all")["item"].array
    )
    assert "only lists" in call("explain theirs --user 1 --item 1008").stderr

    lists.query("user > 10").to_parquet("some.parquet")
    assert "have no list" in call("runs import some.parquet --like ours").stderr


def test_lists_from_histories_that_train_nothing(shop):
    shop["transactions"].drop_duplicates(["household_id", "product_id"]).to_parquet("firsts.parquet")
    ask("split firsts.parquet --by last -o outer")
    ask("split outer/train.parquet --by last -o inner")
    line = f"train inner/train.parquet --test-file outer/test.parquet {KNN}"
    run, plain = ask(f"{line} --history outer/train.parquet --name one"), ask(line)
    model = fs.ItemKNN(neighbours=20, shrink=10).fit(fs.load("inner/train.parquet"))
    expected = fs.evaluate(model, fs.load("outer/test.parquet"), history=fs.load("outer/train.parquet"))
    assert run["metrics"] == pytest.approx(expected) and run["metrics"] != plain["metrics"]
    assert fs.Runs()["one"].evaluation().metrics == run["metrics"] and "trending" in run["baselines"]
    assert [row["group"] for row in ask("runs")] == [1, 2]
    assert "histories hold" in call(f"{line} --history firsts.parquet").stderr


def test_stats_name_what_is_largest(shop):
    found, log = ask("stats transactions.parquet"), shop["transactions"]
    assert found["largest_users"][0]["events"] == log["household_id"].value_counts().max()
    assert found["largest_totals"][0]["item"] == found["largest_values"][0]["item"] == 1000
    assert found["repeats_share"] == pytest.approx(log.duplicated(["household_id", "product_id"]).mean())
    told = call("stats transactions.parquet --items products.parquet --where store_id==300").stdout
    kept = f"keep {(log['store_id'] == 300).sum():,} of {len(log):,} events"
    assert all(part in told for part in ("--repeats", "Unused: store_id", "brand (category)", kept))


def test_blend_says_what_it_learnt_and_explains_by_signal(shop):
    run = ask(f"train {DECEMBER} --model blend --name mix")
    assert run["signal_shares"] == fs.Runs()["mix"].signal_shares
    signal, share = next(iter(run["signal_shares"].items()))
    for command in ("train --model blend", "compare --models blend"):
        assert f"{signal} {share:.0%}" in call(f"{command} {DECEMBER}").stdout
    why = ask("explain mix --user 1 --item 1008")
    assert f"{why['signals'][signal]:.4f}" in call("explain mix --user 1 --item 1008").stdout.split("by signal")[1]
