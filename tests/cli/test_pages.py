"""The manual's two worked examples, run as they are printed, on small files with the shape of the real ones."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import factorscope as fs
from tests.test_docs import ROOT, run_examples


def test_the_grocers_page(shop, tmp_path):
    # The page names bananas, milk and a product that was never sold.
    named = {1008: 1082185, 1009: 1029743, 1095: 39613}
    for name in ("transactions", "products"):
        shop[name].replace({"product_id": named, "store_id": {300: 367}}).to_parquet(f"{name}.parquet")
    printed = run_examples(ROOT / "docs" / "grocer.md", "sh", tmp_path)
    assert "held out by time, from 2017-12-01" in printed
    lists, stock = pd.read_csv("lists.csv"), pd.read_parquet("store/test.parquet")["item"]
    assert len(lists) == 150 * 10 and lists["item"].isin(stock).all() and 1000 not in lists["item"].array
    assert len(fs.Runs()["next-week"].fitted.train) == (shop["transactions"]["product_id"] != 1000).sum()


def test_the_papers_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    walks = [(rng.integers(80) + rng.integers(1, 4, rng.integers(5, 12)).cumsum()) % 80 + 1 for _ in range(300)]
    Path("sequences.txt").write_text("".join(f"{n} {' '.join(map(str, walk))}\n" for n, walk in enumerate(walks, 1)))
    Path("items.csv").write_text("item,tags\n" + "".join(f"{n},a{n // 8}|b{n % 3}\n" for n in range(1, 81)))
    run_examples(ROOT / "docs" / "paper.md", "sh", tmp_path)

    all_but_last, last = fs.load("sequences.txt", items="items.csv").split(by="last")
    model = fs.TwoTower().fit(all_but_last.split(by="last")[0], validate="last")
    expected, runs = fs.evaluate(model, last, history=all_but_last), fs.Runs()
    assert runs["with-tags"].metrics == pytest.approx(expected) and expected["users_judged"] == 300
    assert f"with-tags & {expected['hit@10']:.4f} [" in Path("table.tex").read_text()
    assert runs["theirs"].metrics == runs["neighbours"].metrics
