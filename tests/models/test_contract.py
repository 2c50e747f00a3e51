"""What every model promises."""

import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import factorscope as fs
from tests.benchmarks.synthetic import generate

QUICK = {"bayes": {"epochs": 30, "factors": 6}, "blend": {"factors": 12}, "ials": {"factors": 12}}


def make(name, **settings):
    return fs.create(name, QUICK.get(name, {}) | settings)


def scores(model, users=None):
    """Every user's whole list."""
    return model.recommend(users, n=10_000)


# Buy again exists only where items repeat, and is tested with the repeats.
NAMES = [name for name in fs.MODELS if name != "again"]


@pytest.fixture(scope="module", autouse=True)
def features_for_content():
    """Content refuses items of which nothing is known, so it gets a table of them with whatever it is fitted on."""

    def fitting(self, train, *args, **options):
        if isinstance(train, fs.Ratings):
            ids = train.items.values
            numbers = ids.astype(int)
            table = pd.DataFrame(
                {"item": ids, "shelf_id": numbers % 3, "tags": [f"a{n % 7}|b{n % 11}" for n in numbers]}
            )
            train = fs.load(train, items=table)
        return fs.Model.fitting(self, train, *args, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fs.Content, "fitting", fitting)
        yield


@pytest.fixture(scope="module", params=NAMES)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def model(name, small):
    return make(name).fit(small.train)


def test_lists_are_the_unseen_catalogue_with_no_padding(model, small):
    seen, lists = small.train.to_frame(), scores(model)
    assert list(lists.columns) == ["user", "rank", "item", "score"]
    assert lists.merge(seen, on=["user", "item"]).empty
    assert len(lists) + len(seen) == seen["user"].nunique() * seen["item"].nunique()
    assert not lists.duplicated(["user", "item"]).any()
    assert (lists["rank"] == lists.groupby("user").cumcount() + 1).all()
    assert np.isfinite(lists["score"]).all()


def test_a_short_list_is_the_start_of_the_long_one(model):
    short, long = model.recommend(n=5), scores(model).query("rank <= 5").reset_index(drop=True)
    pd.testing.assert_frame_equal(short, long)


def test_lists_are_ordered_by_the_unclipped_score(name):
    """Everyone loves nearly everything here, so many predictions pass the top of the scale."""
    frame = generate(4_000, 100, 80, user_tail=0.3).assign(rating=lambda f: (f["rating"] + 1.5).clip(upper=5))
    model = make(name).fit(fs.load(frame))
    lists = model.recommend(n=80, min_ratings=0)
    assert (lists.groupby("user")["score"].diff().dropna() <= 0).all()
    if model.gives == "stars":
        np.testing.assert_allclose(
            model.predict(lists["user"], lists["item"]),
            lists["score"].clip(*frame["rating"].agg(["min", "max"])),
            atol=1e-4,
        )
        assert name not in ("funk", "als", "bayes", "bias") or lists["score"].max() > 5


def test_rarely_rated_items_come_last_for_a_model_of_stars(model, small):
    counts = small.train.to_frame()["item"].value_counts()
    rare = scores(model, [1])["item"].map(counts) < 20
    assert rare.any()
    if model.gives == "stars":
        assert rare.is_monotonic_increasing
    assert (model.recommend([1], 500, min_ratings=40)["item"].map(counts) < 40).is_monotonic_increasing


def test_ids_as_text_find_numbers_and_the_reverse(name, model, frame):
    as_text = make(name).fit(fs.load(frame.astype({"user": str, "item": str})).split()[0])
    with warnings.catch_warnings(action="error"):
        expected = model.predict([1, 2], [3, 4])
        for fitted in (model, as_text):
            for users, items in (
                ([1, 2], [3, 4]),
                (["1", "2"], ["3", "4"]),
                (np.array([1.0, 2.0]), pd.Series(["3", 4])),
            ):
                np.testing.assert_array_equal(fitted.predict(users, items), expected)
    assert as_text.recommend(1)["item"].tolist() == model.recommend("1")["item"].astype(str).tolist()
    assert as_text.recommend_for({3: 5})["item"].tolist() == model.recommend_for({"3": 5})["item"].astype(str).tolist()


def test_unknown_ids(model):
    with pytest.warns(fs.ColdStartWarning, match="3 of 4 rows") as caught:
        predicted = model.predict([1, "nobody", "001", 1], [3, 3, 3, "nothing"])
    assert len(caught) == 1
    assert np.isfinite(predicted).all()
    with pytest.raises(fs.UnknownIdError, match=r"no user '1499'.*'149'"):
        model.recommend([1499])


def test_a_user_who_rated_everything_and_one_who_rated_one_thing(name, frame):
    items = frame["item"].unique()
    more = pd.DataFrame({"user": [901] * len(items) + [902], "item": [*items, items[0]], "rating": 4.0, "time": 10**9})
    model = make(name).fit(fs.load(pd.concat([frame, more])))
    assert model.recommend([901]).empty
    assert len(model.recommend([901, 902])) == 10
    assert model.recommend_for(dict.fromkeys(items, 4)).empty
    assert np.isfinite(model.explain(902, items[1]).score)


@pytest.mark.parametrize(
    "rows", [[(1, 1, 5), (1, 2, 3)], [(1, 1, 5), (2, 1, 3)], [(u, i, 4) for u in range(9) for i in range(u, u + 5)]]
)
def test_tiny_and_constant_tables(name, rows):
    ratings = fs.load(pd.DataFrame(rows, columns=["user", "item", "rating"]).assign(time=10**9))
    model = fs.create(name).fit(ratings)
    assert np.isfinite(model.predict(rows[0][0], rows[0][1])).all()
    assert len(scores(model)) == ratings.shape[0] * ratings.shape[1] - len(rows)
    assert np.isfinite(model.recommend_for({1: 4})["score"]).all()


def test_a_second_fit_keeps_nothing_of_the_first(name, model, small):
    again = (
        make(name)
        .fit(fs.load(generate(1_500, 40, 200, seed=3).assign(rating=lambda f: f["rating"] * 7)))
        .fit(small.train)
    )
    assert again.settings == model.settings
    pd.testing.assert_frame_equal(scores(again), scores(model), check_exact=True)


def test_chosen_settings_given_back_repeat_the_fit_with_no_search(name, model, small):
    assert None not in model.settings.values()
    phases = []
    again = fs.create(name, model.settings).fit(small.train, progress=lambda step: phases.append(step.phase))
    assert set(phases) == {"training"}
    pd.testing.assert_frame_equal(scores(again), scores(model), check_exact=True)


@pytest.fixture(scope="module")
def large():
    """Enough rows for every kernel to be cut into several jobs."""
    return fs.load(generate(130_000, 1_500, 900))


def test_the_thread_count_changes_nothing(name, model, large):
    settings = model.settings | ({"epochs": 3} if "epochs" in model.settings else {})
    one, many = (fs.create(name, settings).fit(large, threads=n).recommend(threads=n) for n in (1, 3))
    pd.testing.assert_frame_equal(one, many, check_exact=True)


def test_the_thread_count_changes_no_choice(name, model, small):
    assert make(name).fit(small.train, threads=1).settings == model.settings


@pytest.mark.parametrize(("name", "setting"), [(name, one) for name in NAMES for one in fs.MODELS[name].declared()])
def test_every_setting_has_an_effect(name, setting, small):
    declared, base = fs.MODELS[name].declared()[setting], make(name).fit(small.train)
    if setting in base.inactive_settings(small.train):  # this data, or this kind of split, has no use for it
        return
    if setting == "seed" and "validation rows" in declared.help:  # it picks them, and so what is chosen
        assert len({str(make(name, seed=seed).fit(small.train).settings | {"seed": 0}) for seed in range(5)}) > 1
        return
    changed = (
        60 if setting == "min_ratings" else declared.nudge(base.settings[setting], -1 if base.settings[setting] else 1)
    )
    other = fs.create(name, base.settings | {setting: changed}).fit(small.train)
    assert other.settings[setting] == changed
    if (name, setting) == ("svd", "seed"):  # the SVD is unique up to the signs of its vectors
        assert any(
            not np.array_equal(
                fs.factors(make(name, seed=seed, factors=8).fit(small.train)),
                fs.factors(make(name, factors=8).fit(small.train)),
            )
            for seed in (1, 2)
        )
    else:
        assert not scores(other).equals(scores(base))


def test_bad_settings_are_refused_by_name(name):
    with pytest.raises(fs.SettingError, match="no setting 'colour'"):
        fs.create(name, {"colour": "red"})
    for setting in fs.MODELS[name].declared():
        for bad in (-1, float("nan"), "many", True):
            with pytest.raises(fs.SettingError, match=setting):
                fs.MODELS[name](**{setting: bad})


def test_the_callers_data_is_left_alone(name, frame):
    table, matrix = frame.copy(), sp.csr_array((frame["rating"].astype(np.float32), (frame["user"], frame["item"])))
    stored = matrix.copy()
    for ratings in filter(fs.MODELS[name].suits, (fs.load(table), fs.load(matrix))):
        before = ratings.to_frame()
        with pytest.warns(fs.LeakWarning):
            fs.evaluate(make(name).fit(ratings), ratings)
        pd.testing.assert_frame_equal(ratings.to_frame(), before)
    pd.testing.assert_frame_equal(table, frame)
    assert (matrix != stored).nnz == 0


def test_a_saved_model_is_the_same_model(model, tmp_path, small):
    model.save(tmp_path / "model")
    loaded, pairs = fs.load_model(tmp_path / "model"), small.test.to_frame()
    assert (type(loaded), loaded.settings, loaded.given) == (type(model), model.settings, model.given)
    np.testing.assert_array_equal(
        loaded.predict(pairs["user"], pairs["item"]), model.predict(pairs["user"], pairs["item"])
    )
    pd.testing.assert_frame_equal(scores(loaded), scores(model), check_exact=True)
    pd.testing.assert_frame_equal(loaded.recommend_for({3: 5, 9: 1}), model.recommend_for({3: 5, 9: 1}))


def test_a_newcomer(model, small):
    mine = model.recommend_for({3: 5, 9: 4.5, 20: 1}, n=500)
    assert list(mine.columns) == ["rank", "item", "score"]
    assert set(mine["item"]) == set(small.train.to_frame()["item"]) - {3, 9, 20}
    if not model.baseline:
        assert mine["item"].tolist()[:30] != model.recommend_for({50: 5, 60: 1, 3: 1}, n=30)["item"].tolist()
    blank = model.recommend_for({})
    assert blank.attrs["basis"] == "popular"
    if model.id != "trending":  # which has its own notion of popular
        assert blank["score"].tolist() == small.train.to_frame()["item"].value_counts().head(10).tolist()
    with pytest.raises(fs.DataError, match="from 0.5 to 5"):  # noqa: RUF043
        model.recommend_for({3: 10})


def test_the_parts_of_a_score_add_up(name, model, small):
    best, mine = model.recommend([7], 1).iloc[0], {3: 5, 9: 2, 20: 4}
    for_me = model.recommend_for(mine, 1).iloc[0]
    for row, why in (
        (best, model.explain(7, int(best["item"]))),
        (for_me, model.explain_for(mine, int(for_me["item"]))),
    ):
        assert why.score == pytest.approx(row["score"], abs=1e-4)
        assert why.exact or name not in ("als", "ials", "svd", "knn", "ease", "mean", "bias", "popular", "trending")
        if why.exact:
            assert why.because["effect"].sum() == pytest.approx(why.taste, abs=2e-4)
    assert set(model.explain(7, 3).because["item"]) == set(small.train.history(7)["item"])


def test_effects_agree_with_removing_the_rating(name, model, small):
    """Exact or not, an explanation must point the way that the score moves, and be of the right size."""
    if model.baseline:
        assert not model.explain(7, 3).because["effect"].any()
        return
    mine = dict(small.train.timeline(7)[["item", "rating"]].tail(25).itertuples(index=False))
    effects, drops = [], []
    for item in model.recommend_for(mine, 3)["item"].tolist():
        why = model.explain_for(mine, item)
        effects += why.because["effect"].tolist()
        for removed in why.because["item"]:
            drops.append(why.taste - model.explain_for({k: v for k, v in mine.items() if k != removed}, item).taste)
    assert np.corrcoef(effects, drops)[0, 1] > 0.6
    assert 0.3 < np.std(effects) / np.std(drops) < 3


def test_a_newcomer_is_explained_as_a_known_user_with_the_same_ratings(model, small):
    mine = dict(small.train.timeline(7)[["item", "rating"]].itertuples(index=False))
    item = int(model.recommend([7], 1)["item"][0])
    known, new = (
        why.because.set_index("item")["effect"] for why in (model.explain(7, item), model.explain_for(mine, item))
    )
    assert (known - new).abs().sum() <= 0.35 * known.abs().sum()


def test_a_history_takes_the_place_of_the_training_events(model, small, frame):
    theirs = frame[frame["user"] == 9].sort_values("time")
    history = fs.load(theirs.assign(user=7), kind="ratings")
    lists = model.recommend([7, 8], 500, history=history)
    assert set(lists.query("user == 7")["item"]) == set(small.train.observed.items.values) - set(theirs["item"])
    pd.testing.assert_frame_equal(lists.query("user == 8").reset_index(drop=True), model.recommend([8], 500))
    top = lists.iloc[0]
    assert model.explain(7, int(top["item"]), history=history).score == pytest.approx(top["score"], abs=1e-3)


def test_allow_and_deny_lists_give_full_lists(model, small):
    items = small.train.observed.items.values
    allowed, banned = items[::3].tolist(), items[::6].tolist()
    lists = model.recommend([1, 2], 500, only=[*allowed, "not in the data"], exclude=banned, include_seen=True)
    for user in (1, 2):
        assert set(lists[lists["user"] == user]["item"]) == set(allowed) - set(banned)


def test_a_refused_fit_keeps_the_earlier_one(name, small):
    model = make(name).fit(small.train)
    before = model.fitted
    with pytest.raises(fs.DataError):
        model.fit(small.train.to_frame())
    with pytest.raises(ZeroDivisionError):
        model.fit(small.train, progress=lambda step: 1 / 0)
    assert model.fitted is before


def test_a_model_without_stars_has_no_rmse(model, small):
    assert ("rmse" in fs.evaluate(model, small.test)) == ("stars" in model.gives)


def test_similar(model):
    if model.baseline:
        with pytest.raises(fs.SettingError, match="alike"):
            model.similar(3)
    else:
        near = model.similar("3", 5, min_ratings=0)
        assert len(near) == 5
        assert 3 not in near["item"].tolist()
        assert near["score"].is_monotonic_decreasing


def test_use_before_fit_is_a_clear_error(name):
    with pytest.raises(fs.FactorscopeError, match="not fitted"):
        fs.create(name).predict([1], [1])


def test_the_equations_are_in_the_docstring(name):
    assert any(sign in fs.MODELS[name].__doc__ for sign in "=≈Σ")
