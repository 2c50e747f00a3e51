"""Which items the commands list, for whom, and from which events."""

import json
from pathlib import Path

import pandas as pd
import pytest

import factorscope as fs
from tests.cli.test_commands import ask, call

KNN = "--model knn --set neighbours=20 --set shrink=10"


@pytest.fixture
def run(shop):
    return ask(f"train transactions.parquet --items products.parquet --test 0 {KNN} --name shop")


def items(line):
    return [row["item"] for row in ask(line)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("plain.txt", "1001\n1002\r\n\n1003"),
        ("headed.csv", '\ufeffproduct_id\n"1001"\n1002\n1003\n1003\n'),
        ("table.csv", "stock;product_id\n4;1001\n5;1002\n6;1003\n"),
        ("rows.jsonl", '{"item": 1001}\n{"item": 1002}\n{"item": 1003}\n'),
        ("one.parquet", None),
    ],
)
def test_an_allow_list_in_each_form(run, name, text):
    Path(name).write_text(text) if text else pd.DataFrame({"sku": [1001, 1002, 1003]}).to_parquet(name)
    done = call(f"recommend shop --user 1 --include-seen --json --only {name}")
    assert sorted(row["item"] for row in json.loads(done.stdout)) == [1001, 1002, 1003]
    assert "not in the data" not in done.stderr


def test_deny_lists_add_up_and_strange_ids_are_named(run):
    first, second, *rest = items("recommend shop --user 1")
    Path("a.txt").write_text(f"{first}\nP-17\n")
    Path("b.txt").write_text(f"{second}\n")
    assert items("recommend shop --user 1 -n 8 --exclude a.txt --exclude b.txt") == rest
    assert "1 of the 2 ids of --exclude" in call("recommend shop --user 1 --exclude a.txt").stderr
    assert first not in items(f"similar shop --item {second} -n 99 --exclude a.txt")


def test_seen_items_and_features(run, shop):
    own = set(shop["transactions"].query("household_id == 1")["product_id"])
    assert own.isdisjoint(items("recommend shop --user 1"))
    assert own & set(items("recommend shop --user 1 --include-seen"))
    listed = items("recommend shop --user 1 -n 99 --having department=MEAT --having department=FUEL")
    assert set(shop["products"].set_index("product_id").loc[listed, "department"]) == {"MEAT", "FUEL"}


def test_several_genres():
    ask("train demo --model popular --test 0 --name films")
    listed = [set(row["genres"].split("|")) for row in ask("recommend films --user 1 --genre war --genre horror")]
    assert all(genres & {"War", "Horror"} for genres in listed) and {"War", "Horror"} <= set.union(*listed)


def test_unknown_users_in_a_batch(run):
    Path("users.txt").write_text("household_id\n1\n9999\n")
    assert "--unknown popular" in call("recommend shop --user-file users.txt").stderr
    found = ask("recommend shop --user-file users.txt --unknown popular -n 1")
    assert [(str(row["user"]), row["basis"]) for row in found] == [("1", "history"), ("9999", "popular")]


def test_lists_from_newer_events(run, shop):
    newer = shop["transactions"].query("household_id == 2").assign(household_id=9999)
    newer.to_parquet("newer.parquet")
    expected = fs.Runs()["shop"].model.recommend(history=fs.load(newer))["item"].tolist()
    assert items("recommend shop --all --history newer.parquet") == expected == items("recommend shop --user 2")
    why = ask(f"explain shop --user 9999 --history newer.parquet --item {expected[0]}")
    assert {row["item"] for row in why["because"]} == set(newer["product_id"])


def test_neighbours_of_several_items_and_of_all(run):
    both = pd.DataFrame(ask("similar shop --item 1001 --item 1002 -n 3"))
    assert both["item"].tolist() == items("similar shop --item 1001 -n 3") + items("similar shop --item 1002 -n 3")
    every = pd.DataFrame(ask("similar shop --all -n 3"))
    assert len(every) == 90 * 3 and every.query("similar_to == 1002")["item"].tolist() == both["item"].tolist()[3:]


def test_bought_together_is_the_count_of_shared_baskets(run, shop):
    pairs = shop["transactions"][["basket_id", "product_id"]].drop_duplicates()
    sizes, joined = pairs["product_id"].value_counts(), pairs.merge(pairs, on="basket_id")
    shared = joined.query("product_id_x == 1005 and product_id_y != 1005")["product_id_y"].value_counts()
    scores = (shared / ((sizes[shared.index] + 10) * (sizes[1005] + 10)) ** 0.5).nlargest(5)
    found = pd.DataFrame(ask("similar shop --item 1005 --together -n 5")).set_index("item")
    assert found["score"].to_dict() == pytest.approx(scores.to_dict())
    assert found["baskets"].to_dict() == shared[found.index].to_dict()
    lift = shared * pairs["basket_id"].nunique() / sizes[1005] / sizes
    assert found["lift"].to_dict() == pytest.approx(lift[found.index].to_dict())
    assert len(ask("similar shop --all --together -n 2")) == 90 * 2


def test_evaluation_keeps_to_an_allow_list(shop):
    Path("stock.txt").write_text("\n".join(map(str, stock := range(1000, 1040))))
    run = ask(f"train transactions.parquet --repeats --at 2017-12-01 {KNN} --only stock.txt")
    kept = fs.Runs()[run["run"]]
    assert run["metrics"] == fs.evaluate(kept.model, kept.test, only=stock) != fs.evaluate(kept.model, kept.test)
    popular = fs.evaluate(fs.Popular().fit(kept.fitted.train), kept.test, only=stock)
    assert run["baselines"]["popular"]["ndcg@10"] == popular["ndcg@10"]
