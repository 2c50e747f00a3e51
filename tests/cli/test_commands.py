"""The command line."""

import json
import subprocess
import sys

import pandas as pd
import pytest
from click.testing import CliRunner

import factorscope as fs
from factorscope_tui.cli import commands
from tests.terminal import FACTORSCOPE


def call(line, *more, input=None):
    return CliRunner().invoke(commands, [*line.split(), *map(str, more)], input, catch_exceptions=False)


def ask(line, *more):
    done = call(line, *more, "--json")
    assert done.exit_code == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture
def best():
    return ask("train demo --model als --set factors=8 --set epochs=5 --set reg=0.1 --name best")


def test_stats(frame):
    assert {"ratings": 100_004, "users": 671, "items": 9_066, "kind": "ratings"}.items() <= ask("stats demo").items()
    assert "98.36%" in call("stats demo").stdout
    assert json.loads(call("stats - --json --kind counts", input=frame.to_csv(index=False)).stdout)["kind"] == "counts"


def test_train_is_the_librarys_training(best, demo_split):
    model = fs.ALS(factors=8, epochs=5, reg=0.1).fit(demo_split.train)
    assert (best["model"], best["settings"], best["metrics"]) == (
        "als",
        model.settings,
        fs.evaluate(model, demo_split.test),
    )
    assert best["seconds"] > 0 and set(best["baselines"]) == {"mean", "popular"}
    assert [(row["run"], row["name"]) for row in ask("runs")] == [(best["run"], "best")]
    assert "recall@5" in call("train demo --model bias --by time -k 5 --liked 3 --breakdown").stdout


def test_training_on_everything():
    run = ask("train demo --model popular --test 0")
    assert run["metrics"] == {} and run["split"]["train"] == 100_004
    assert ask("recommend --user 1", run["run"])[0]["title"] == "Forrest Gump"


def test_questions_to_a_run(best, demo, tmp_path):
    model, rated = fs.Runs()["best"].model, demo.to_frame()
    everyone = pd.DataFrame(ask("recommend best --all -n 200"))
    assert len(everyone) == 671 * 200 and everyone.merge(rated, on=["user", "item"]).empty
    assert [row["item"] for row in ask("recommend best --user 15 -n 3")] == everyone.query("user == 15")[
        "item"
    ].tolist()[:3]
    assert all(
        "War" in row["genres"] and row["year"] >= 2000
        for row in ask("recommend best --user 1 --genre war --years 2000-")
    )
    assert ask("predict best --user 1 --item 2")[0] == {
        "user": 1,
        "item": 2,
        "stars": pytest.approx(model.predict(1, 2)[0]),
    }
    (pairs := tmp_path / "pairs.csv").write_text("item,user\n2,1\n3,2\n2,1\n")
    assert [row["stars"] for row in ask("predict best --pairs", pairs)] == pytest.approx(
        model.predict([1, 2, 1], [2, 3, 2])
    )
    assert [row["item"] for row in ask("similar best --item", "the matrix")] == model.similar(2571)["item"].tolist()
    assert ask("explain best --user 1 --item 260")["score"] == pytest.approx(model.predict(1, 260)[0], abs=1e-5)
    assert len(ask("map best -n 50")) == 50 and len(ask("dial best")) == 7 and len(ask("anomalies demo -n 4")) == 4
    assert (
        ask("factors best --of users -o", tmp_path / "users.parquet")["rows"]
        == len(pd.read_parquet(tmp_path / "users.parquet"))
        == 671
    )


def test_my_own_ratings(best, tmp_path):
    (mine := tmp_path / "mine.csv").write_text("item,rating\n1,5\n260,4\n99999999,3\n")
    done = call("recommend best --json --ratings", mine)
    assert "Matched 2 of 3" in done.stderr and "99999999" in done.stderr
    assert [row["item"] for row in json.loads(done.stdout)] == fs.Runs()["best"].model.recommend_for({1: 5, 260: 4})[
        "item"
    ].tolist()


def test_compare_tune_sweep_and_diff(frame, tmp_path):
    frame.to_csv(path := tmp_path / "r.csv", index=False)
    rows = ask("compare --models bias,knn", path)
    assert [row["model"] for row in rows] == ["bias", "knn", "mean", "popular"] and "rmse" not in rows[1]
    assert "is better" in call("runs diff", rows[0]["run"], rows[2]["run"]).stdout
    assert "rmse_sd" in call("compare --models bias --folds 3", path).stdout
    tuned = ask("tune --model als --trials 5 --set factors=4", path)
    assert len(tuned["trials"]) == 5 and fs.Runs()[tuned["run"]].settings == tuned["settings"]
    assert [row["reg"] for row in ask("sweep --model bias --setting reg --values 1,10", path)] == [1, 10]


def test_a_score_card_says_what_it_stands_on():
    run = ask("train demo --model popular --by time")
    assert "80,003 rows to train on, and 20,001 held out by time" in call("train demo --model popular --by time").stdout
    told = call("compare demo --models popular --by time").stdout
    assert (
        f"Evaluated users: {run['metrics']['users_judged']}." in told and f"item: {run['metrics']['cold']:,}." in told
    )


def test_deleting_asks_first(best):
    assert call("runs delete best", input="n\n").exit_code == call("runs delete best").exit_code == 1
    assert len(ask("runs")) == 1
    assert call("runs rename best other").exit_code == call("runs delete other", input="y\n").exit_code == 0
    assert ask("runs") == []


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("stats nowhere.csv", "no file"),
        ("trian demo", "factorscope train"),
        ("demo", "needs a terminal"),
        ("train demo --model svdd", "The models are"),
        ("train demo --model funk --set lr=5", "lr=5"),
        ("train demo --model funk --set colour=red", "Its settings are"),
        ("train demo --model funk --set lr", "NAME=VALUE"),
        ("train demo --model mean --name best", "in use"),
        ("train demo --model mean --name ../x", "no slash"),
        ("recommend bets --user 1", "Nearest: best"),
        ("recommend best --user 6711", "'671'"),
        ("recommend best", "--user ID"),
        ("recommend best --all -o list.txt", ".parquet"),
        ("similar best --item matrx", "Matrix"),
        ("tune demo --model mean", "no settings"),
    ],
)
def test_mistakes_get_a_message_and_no_output(best, line, cause):
    done = call(line)
    assert done.exit_code != 0 and done.stdout == ""
    assert cause in done.stderr


def test_escape_codes_do_not_reach_the_terminal(tmp_path):
    (path := tmp_path / "r.csv").write_text("user,item,rating\n1,\x1b]0;x\x07a,5\n1,[bold]b,3\n2,c,4\n")
    run = ask("train --model popular --test 0", path)["run"]
    shown = call("recommend --user 2", run).stdout + call("recommend --user \x1b[2J", run).stderr
    assert "\x1b" not in shown and "[bold]b" in shown


def imported(*args):
    script = (
        "import sys; from factorscope_tui import cli\ntry: cli.main()\nfinally: print(*sys.modules, file=sys.stderr)"
    )
    return set(subprocess.run([sys.executable, "-c", script, *args], capture_output=True, text=True).stderr.split())


def test_commands_import_only_what_they_need(best):
    for args in (["--help"], ["--version"], ["train", "--help"], ["runs"], ["datasets"]):
        assert "click" in (modules := imported(*args))
        assert not modules & {"numpy", "pandas", "numba", "textual"}
    assert "numba" not in imported("stats", "demo")


def test_a_second_use_of_a_run_compiles_nothing(best):
    script = (
        "from numba.core import event; from factorscope_tui import cli\n"
        "with event.install_recorder('numba:compile') as record:\n"
        "    cli.commands(['recommend', 'best', '--user', '1'], standalone_mode=False)\n"
        "print(len(record.buffer))"
    )
    assert [subprocess.check_output([sys.executable, "-c", script]).split()[-1] for _ in range(2)][1] == b"0"


def test_head_ends_a_command_quietly(best):
    with subprocess.Popen(
        [*FACTORSCOPE, "recommend", "best", "--all"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        assert process.stdout.readline().startswith(b"user")
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 0
