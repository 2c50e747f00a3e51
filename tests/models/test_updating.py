"""`model.updated(events)`."""

import warnings

import numpy as np
import pandas as pd
import pytest

import factorscope as fs
from tests.benchmarks.synthetic import generate, generate_log

WARM = {
    "ials": {"factors": 12, "epochs": 10, "reg": 10, "alpha": 0.5},
    "als": {"factors": 12, "epochs": 10, "reg": 0.1},
    "funk": {"factors": 12, "epochs": 40, "reg": 0.05},
    "bpr": {"factors": 12, "epochs": 100, "reg": 0.01},
}


def load(frame):
    return fs.load(frame, kind="ratings").validated_by("random")


@pytest.fixture(scope="module")
def parts():
    """Earlier, further and test ratings. The further ones bring 10 users and 3 items whose ids sort first."""
    frame = generate(30_000, 600, 300, user_tail=0.4)
    known, test = frame[:24_000], frame[24_000:]
    is_further = (known["user"] <= 10) | (known["item"] <= 3) | (np.arange(len(known)) < 200)
    return known[~is_further], known[is_further], test


@pytest.fixture(scope="module", params=WARM)
def older(request, parts):
    return fs.create(request.param, WARM[request.param]).fit(load(parts[0]))


def test_the_older_model_is_unchanged_and_the_settings_are_kept(older, parts):
    before, phases = older.recommend(), []
    with warnings.catch_warnings(action="error"):
        newer = older.updated(load(parts[1]), progress=lambda step: phases.append(step.phase))
    pd.testing.assert_frame_equal(older.recommend(), before, check_exact=True)
    assert (newer.settings, newer.given, set(phases)) == (older.settings, older.given, {"training"})
    assert len(phases) <= older.settings["epochs"] / 5
    assert newer.fitted.train.shape == (600, 300)


def test_an_update_is_about_as_good_as_a_fit_and_so_for_new_users(older, parts):
    newer = older.updated(load(parts[1]))
    again = fs.create(older.id, older.settings).fit(load(pd.concat(parts[:2])))
    for test, margin in ((parts[2], 0.03), (parts[2].query("user <= 10"), 0.2)):
        ours, theirs = (fs.evaluate(model, load(test)) for model in (newer, again))
        if older.gives == "stars":
            assert ours["rmse"] < (1 + margin / 3) * theirs["rmse"]
        else:
            assert ours["ndcg@10"] > (1 - margin) * theirs["ndcg@10"]


def test_an_updated_model_is_a_whole_model(older, parts, tmp_path):
    older.save(tmp_path / "older")
    newer = fs.load_model(tmp_path / "older").updated(parts[1], threads=1)
    pd.testing.assert_frame_equal(newer.recommend(), older.updated(parts[1], threads=3).recommend(), check_exact=True)
    newer.save(tmp_path / "newer")
    pd.testing.assert_frame_equal(fs.load_model(tmp_path / "newer").recommend(), newer.recommend())
    for user in (1, 500):
        why = newer.explain(user, 2)
        assert not why.exact or why.because["effect"].sum() == pytest.approx(why.taste, abs=2e-4)


def test_new_ids_that_sort_first_leave_each_vector_with_its_owner(older, parts):
    """An item with features and no events makes the joined log number its items anew."""
    train = load(parts[0]).with_features("item", pd.Index([9_999]), None)
    older = fs.create(older.id, older.settings).fit(train)
    pairs = parts[2].query("user > 10 and item > 3")
    newer = older.updated(parts[1])
    assert newer.fitted.train.items.values[0] == 1
    assert np.corrcoef([model.predict(pairs["user"], pairs["item"]) for model in (older, newer)])[0, 1] > 0.9


@pytest.mark.parametrize("name", ["popular", "knn"])
def test_a_model_that_cannot_start_warm_fits_again_and_says_so(name, parts):
    older = fs.create(name).fit(load(parts[0]))
    with pytest.warns(fs.UpdateWarning, match="fitted again"):
        newer = older.updated(parts[1])
    again = fs.create(name, older.settings).fit(newer.fitted.train)
    pd.testing.assert_frame_equal(newer.recommend(), again.recommend())


def test_a_later_rating_replaces_the_earlier_one_and_counts_add_up(parts):
    user, item, rating, _ = parts[0].iloc[0]
    again = pd.DataFrame({"user": [int(user), 1], "item": int(item), "rating": 1.0, "time": 2 * 10**9})
    for kind, expected in (("ratings", 1), ("counts", rating + 1)):
        newer = fs.ImplicitALS(**WARM["ials"]).fit(fs.load(parts[0], kind=kind)).updated(again)
        assert newer.fitted.train.history(int(user)).set_index("item")["rating"][item] == expected


@pytest.mark.parametrize("overlap", [0, 5])
def test_the_matrix_of_a_joined_log_is_that_of_its_events(parts, overlap):
    earlier, further = load(parts[0]), load(pd.concat([parts[1], parts[0][:overlap].assign(rating=1, time=2 * 10**9)]))
    built_anew = earlier.followed_by(further)
    assert len(earlier.by_user.values) == len(parts[0])
    extended = earlier.followed_by(further)
    assert len(extended) == len(built_anew) == 24_000
    for ours, theirs in zip(extended.by_user, built_anew.by_user, strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_events_that_are_given_twice_count_once(parts):
    older = fs.ImplicitALS(**WARM["ials"]).fit(fs.load(parts[0], kind="counts"))
    with pytest.warns(fs.UpdateWarning, match=f"{len(parts[0]):,} of the 24,000 events"):
        newer = older.updated(pd.concat(parts[:2]))
    assert newer.fitted.train.events.values.sum() == pytest.approx(pd.concat(parts[:2])["rating"].sum())


def test_events_that_mean_something_else_are_refused(parts):
    older = fs.Popular().fit(load(parts[0]))
    for events, reason in (
        (fs.load(parts[1], kind="counts"), "holds counts"),
        (parts[1].assign(rating=10), "from 0.5 to 5"),
        (parts[1].drop(columns="time"), "has none"),
    ):
        with pytest.raises(fs.DataError, match=reason):
            older.updated(events)
    with pytest.raises(fs.FactorscopeError, match="not fitted"):
        fs.Popular().updated(parts[1])


def test_an_updated_tower_follows_a_trend_as_a_fit_does():
    log, ratios = generate_log(80_000, 2_000, 800), []
    for cut in (57_000, 61_000):
        parts = log[: cut - 1_300], log[cut - 1_300 : cut], log[cut : cut + 8_000]
        earlier, further, later = (fs.load(part, kind="ratings") for part in parts)
        older = fs.TwoTower(factors=32).fit(earlier)
        again = fs.create("tower", older.settings).fit(earlier.followed_by(further))
        ratios.append(fs.evaluate(older.updated(further), later)["ndcg@10"] / fs.evaluate(again, later)["ndcg@10"])
    assert np.mean(ratios) > 0.75  # on so small a log, the seed alone moves it by a tenth
