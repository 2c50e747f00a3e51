"""What the two-tower model learns, on logs with one planted pattern each. `test_contract.py` has the rest."""

import warnings

import numpy as np
import pandas as pd
import pytest

import factorscope as fs
from factorscope.models.tower import training

ITEMS = 60


def fit(log, **settings):
    return fs.TwoTower(factors=32, **settings).fit(log)


def events(histories, **columns):
    frame = pd.DataFrame([(user, item) for user, own in enumerate(histories) for item in own], columns=["user", "item"])
    return frame.assign(rating=1, time=10**9 + frame.groupby("user").cumcount()).assign(**columns)


def walks(users=600, length=5, first=0):
    """Each item is followed by the next one, round a circle."""
    return [(first + (user + np.arange(length)) % ITEMS) for user in range(users)]


def tastes(users=600, length=5):
    """User u takes only items i with i % 4 == u % 4, in any order."""
    rng = np.random.default_rng(0)
    return [rng.choice(np.arange(user % 4, ITEMS, 4), length, replace=False) for user in range(users)]


def top(model, items, n=1):
    return model.recommend_for(dict.fromkeys(items, 1), n)["item"].tolist()


def forward_share(model):
    """How often, after an item, the next one up is listed before the next one down."""
    lists = {item: top(model, [item], ITEMS) for item in range(1, ITEMS - 1)}
    return np.mean([listed.index(item + 1) < listed.index(item - 1) for item, listed in lists.items()])


@pytest.fixture(scope="module")
def walker():
    return fit(fs.load(events(walks())))


@pytest.fixture(scope="module")
def described():
    """Items 100 to 103 and users 900 to 903 have features and no events."""
    items, users = np.r_[:ITEMS, 100:104], np.r_[:600, 900:904]
    tables = {
        "items": pd.DataFrame({"item": items, "aisle": [f"aisle {item % 4}" for item in items]}),
        "users": pd.DataFrame({"user": users, "town": [f"town {user % 4}" for user in users]}),
    }
    return fit(fs.load(events(tastes()), **tables))


def test_it_learns_what_comes_next(walker):
    assert [top(walker, [item, item + 1]) for item in range(50)] == [[item + 2] for item in range(50)]
    assert top(walker, [10, 30]) == [31]
    assert top(walker, [30, 10]) == [11]


def test_an_explanation_names_the_latest_event(walker):
    why = walker.explain_for({10: 1, 40: 1, 30: 1}, 31)
    assert why.because["item"][0] == 30
    assert why.exact
    assert why.because["effect"].sum() == pytest.approx(why.score, abs=1e-4)


def test_with_no_times_a_history_is_a_set():
    model = fit(fs.load(events(walks()).drop(columns="time")))
    assert model.settings["order"] == "set"
    assert top(model, [10, 30, 45], 20) == top(model, [45, 10, 30], 20)
    assert set(top(model, [10, 11, 12], 2)) == {9, 13}


def test_no_order_is_learnt_among_equal_times(walker):
    """The rows and the ids both rise within each user, who took all their items at one time."""
    tied = events(walks(), time=lambda frame: 10**9 + frame["user"])
    model = fit(fs.load(tied))
    assert model.settings["order"] == "sequence"
    assert 0.25 < forward_share(model) < 0.75
    assert forward_share(walker) == 1
    reversed_rows = fit(fs.load(tied[::-1]))
    pd.testing.assert_frame_equal(reversed_rows.recommend(), model.recommend(), check_exact=True)


def test_a_random_split_is_answered_with_a_set():
    log = fs.load(events(walks()))
    orders = [fit(log.split(by=by)[0], epochs=1).settings["order"] for by in ("random", "last")]
    assert orders == ["set", "sequence"]


def test_a_long_history_counts_as_a_whole_in_a_set_and_by_its_end_in_order():
    frame = events(tastes(length=12))
    mine = [*range(0, 48, 4), 1, 5, 9]
    assert top(fit(fs.load(frame), order="set"), mine)[0] % 4 == 0
    switching = events([[*one, *other] for one, other in zip(tastes(601, 8), tastes(601, 6)[1:], strict=False)])
    assert top(fit(fs.load(switching)), mine)[0] % 4 == 1


def test_repeats_are_learnt_from_earlier_baskets():
    """Each user buys the same three items, of no pattern, every day."""
    rng = np.random.default_rng(0)
    own = [rng.choice(ITEMS, 3, replace=False) for _ in range(150)]
    frame = events([np.tile(items, 6) for items in own], time=lambda frame: 10**9 + frame.index % 18 // 3)
    lists = fit(fs.load(frame, repeats=True)).recommend(n=3)
    assert np.mean([set(rows["item"]) == set(own[user]) for user, rows in lists.groupby("user")]) > 0.9


def test_a_dislike_is_no_target_and_counts_against_its_kind():
    """Everyone ends by disliking item 99, and also dislikes one item of the next taste."""
    histories = [[*own, 4 * (user % 15) + (user + 1) % 4, 99] for user, own in enumerate(tastes())]
    model = fit(fs.load(events(histories, rating=lambda frame: (frame.index % 7 < 5) * 1), kind="ratings"))
    assert model.fitted.train.has_dislikes
    assert set(top(model, [0, 4], 13)) == set(range(8, ITEMS, 4))
    liked, disliked = (model.explain_for({0: 1, 1: value}, 5).because.set_index("item")["effect"] for value in (1, 0))
    assert disliked[1] < 0 < liked[1]


def test_new_items_are_placed_by_their_features(described):
    lists = described.recommend(range(40), 1, only=[100, 101, 102, 103])
    assert (lists["item"] % 4 == lists["user"] % 4).all()
    assert (described.similar(102, 5)["item"] % 4 == 2).all()


def test_new_users_are_served_by_their_features(described):
    lists = described.recommend([900, 901, 902, 903], 5)
    assert (lists["item"] % 4 == lists["user"] % 4).all()
    assert set(lists["basis"]) == {"attributes"}


def test_features_are_saved_and_explained(described, tmp_path):
    described.save(tmp_path / "model")
    asked = {"users": [3, 900], "n": 5, "only": [1, 2, 100, 101]}
    pd.testing.assert_frame_equal(fs.load_model(tmp_path / "model").recommend(**asked), described.recommend(**asked))
    why = described.explain(3, 103)
    assert why.user_bias != 0
    assert why.because["effect"].sum() + why.user_bias == pytest.approx(why.score, abs=1e-4)


def test_the_curve_improves_and_the_map_has_vectors():
    run = fs.Training(fs.TwoTower(factors=20, lr=0.1), fs.Split.of(fs.load(events(walks())), by="last")).run()
    assert [point.epoch for point in run.curve] == list(range(1, run.model.settings["epochs"] + 1))
    assert run.curve[-1].train < run.curve[0].train
    assert run.curve[-1].held_out > 0.9
    assert len(fs.project(run.model).to_frame()) == ITEMS


def test_a_long_epoch_reports_progress(monkeypatch):
    monkeypatch.setattr(training, "_STEPS_A_REPORT", 10)
    steps = list(fs.TwoTower(factors=16, epochs=2).fitting(fs.load(events(walks()))))
    assert [step.epoch for step in steps] == [0, 0, 1, 0, 0, 2]
    assert [step.share for step in steps] == sorted(step.share for step in steps)


def test_an_update_learns_new_items_and_keeps_the_old_ones(walker):
    further = events([[200, 201, 202, 203]] * 30, user=lambda frame: frame["user"] + 1000, time=lambda f: f["time"] + 9)
    before = walker.recommend()
    with warnings.catch_warnings(action="error"):
        newer = walker.updated(further)
    assert top(newer, [200, 201]) == [202]
    assert [top(newer, [item, item + 1]) for item in range(50)] == [[item + 2] for item in range(50)]
    pd.testing.assert_frame_equal(walker.recommend(), before, check_exact=True)


def test_an_update_starts_from_the_very_vectors_that_were_learnt(described, walker):
    further = events(tastes(8), user=lambda frame: frame["user"] + 1000)
    frozen = fs.TwoTower(**described.settings | {"lr": 1e-6})
    frozen = frozen.with_fitted(fs.Fitted(described.fitted.train, frozen, described.fitted.scorer))
    pairs = np.arange(ITEMS), np.arange(ITEMS)
    np.testing.assert_allclose(frozen.updated(further).predict(*pairs), described.predict(*pairs), atol=1e-2)
    with pytest.warns(fs.UpdateWarning, match="fitted again"):
        walker.updated(fs.load(further, items=pd.DataFrame({"item": range(ITEMS), "aisle": ["a", "b"] * 30})))
