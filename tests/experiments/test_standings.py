from itertools import combinations

import numpy as np
import pytest

import factorscope as fs
from factorscope.experiments.standings import Standings, is_duplicate, run_names
from factorscope.experiments.sweeping import Grid


def run_of(model, split):
    return fs.Run.of(fs.Training(model, split).run())


def test_names_tell_runs_apart(small):
    runs = [run_of(model, small) for model in (fs.Bias(reg=1), fs.Bias(reg=2), fs.Bias(reg=2), fs.Popular(), fs.Mean())]
    runs[-1].name = "mine"
    title = fs.Bias.title
    assert [*run_names(runs).values()] == [f"{title} reg=1", f"{title} reg=2", f"{title} reg=2 #2", "Popular", "mine"]
    assert is_duplicate(runs[1], runs[2]) and not is_duplicate(runs[0], runs[1])


def test_the_best_its_ties_and_the_rest(small):
    models = fs.Popular(), fs.Random(), fs.Mean(), fs.Bias(reg=5), fs.Bias(reg=5.1)
    runs = [run_of(model, small) for model in models]
    found = Standings(runs).by_metric()
    assert found["ndcg@10"][0].run is runs[0] and not any(one.ties for one in found["ndcg@10"])
    assert [(one.behind is None, one.ties) for one in found["rmse"]] == [(True, False), (False, True), (False, False)]
    for metric, standings in found.items():
        assert all(one.low < one.value == one.run.metrics[metric] < one.high for one in standings)


def test_disagreement_is_the_mean_overlap_of_the_lists(small):
    runs = [run_of(model, small) for model in (fs.Popular(), fs.Bias(reg=5), fs.Random(), fs.Mean())]
    found = Standings(runs).disagreement()
    assert found["overlap"].round(6).is_monotonic_increasing
    for user, overlap in found.iloc[::20].itertuples(index=False):
        lists = [set(run.as_evaluated(user)["item"]) for run in runs[:3]]
        assert overlap == pytest.approx(np.mean([len(a & b) / 10 for a, b in combinations(lists, 2)]))


@pytest.mark.parametrize("rule", [{}, {"test": 0}, {"by": "time"}, {"by": "last"}, {"by": "new-items", "seed": 3}])
def test_a_stored_run_gives_back_its_split(frame, rule):
    split = fs.Split.of(fs.load(frame), **rule)
    kept = fs.Runs().keep(run_of(fs.Popular(), split))
    assert fs.Runs()[kept.id].as_split().key == split.key


def test_a_grid_has_the_validation_result_of_each_pair(small):
    grid = Grid(small, "als", {"reg": [0.01, 0.3], "factors": ["2", "8"]}, {"epochs": 3, "bias_reg": 5})
    assert list(grid.steps())[-1] == 1
    for (reg, factors), value in grid.cells.items():
        model = fs.ALS(reg=reg, factors=factors, epochs=3, bias_reg=5)
        assert value == fs.Training(model, small.validation).run().metrics["rmse"]
    assert len(grid.cells) == 4 and grid.cells[grid.best] == min(grid.cells.values())
