"""The Factors pane, the explanations, and your own ratings."""

import re

import pytest

import factorscope as fs
from factorscope.store.profile import Profile


async def test_a_cell_is_spelt_out_and_the_rank_can_be_lowered(open_app, shop):
    async with open_app(shop) as app:
        await app.press("[", "7", "down", "right")
        run, corner, (row, column) = app.workbench.state.run, app.workbench.data.matrix_slice, app.app.panes[0].cursor
        train = run.fitted.train
        user, item = train.users.values[corner.users[row]], train.items.values[corner.items[column]]
        total, *terms = map(float, re.findall(r"[-+]?\d\.\d\d", next(one for one in app.lines if "prediction" in one)))
        assert f"User {user} ×" in app.text and len(terms) == 4 and total == pytest.approx(sum(terms), abs=0.021)
        assert total == pytest.approx(run.model.explain(user, item).score, abs=0.006)
        assert f"100% of variance, test RMSE {run.metrics['rmse']:.2f}"[:-1] in app.text
        await app.pilot.press(*"-" * 20)
        await app.press("+")
        assert re.search(r"rank 1 of \d+: \d\d?% of variance, test RMSE", app.text)
        await app.press("s")
        assert re.search(r"R: the ratings +Classic SVD +Funk SVD", app.text) and app.text.count("rank 1 of") == 2


async def test_the_matrix_moves_while_a_model_trains(open_app, shop):
    async with open_app(shop) as app:
        await app.press("[", "7")
        app.workbench.pace, seen = 6, set()
        await app.pilot.press("t")
        await app.until(lambda: seen.add(app.lines[8] * ("learning" in app.text)) or len(seen - {""}) > 1)


async def test_factors_are_described_with_a_user_and_you_on_them(open_app):
    async with open_app(size=(160, 48)) as app:
        await app.press("m", "enter", "5", "7", "a")
        for factor in fs.describe_factors(app.workbench.state.run.model, 3).itertuples():
            ends = f"{factor.low} [─┼UY*]+ {factor.high}"
            assert re.search(rf"f{factor.factor} +{factor.variance:.0%} +{ends} +{factor.correlation:.2f}", app.text)
        gauges = re.findall(r" ([─┼UY*]{25}) ", app.text)
        assert len({gauge.find("U") for gauge in gauges}) > 3 and len({gauge.find("Y") for gauge in gauges}) > 3


async def test_the_form_explains_itself_and_drops_another_models_metrics(open_app, shop):
    async with open_app(shop) as app:

        def about():
            return " ".join(" ".join(line[1:30] for line in app.lines).split())

        await app.press("j", "j", "j", "j")
        assert "Raise it against overfitting" in about()
        await app.press("end")
        assert "anyone's top 10; higher is better" in about()
        await app.press("home", "right")
        assert "Results" not in about() and "NDCG" not in about()


async def test_why_a_low_rating_raises_a_score(open_app):
    async with open_app() as app:
        await app.press("3", "right", "enter")
        assert "raises the score although it was rated" in app.text and "liked or not" in app.text


async def test_a_rating_off_the_scale_is_marked_and_can_be_removed(open_app, shop):
    Profile(str(shop)).update({1: 5, 2: 90})
    async with open_app(shop) as app:
        await app.press("m")
        assert "1 off the scale" in app.text and "For you" in app.text
        await app.press("right", "x")
        assert Profile(str(shop)).read() == {"1": 5}


async def test_a_model_gets_your_ratings_in_the_order_you_gave_them(open_app, shop, monkeypatch):
    asked, fold_in = [], fs.ImplicitALS.fold_in

    def spy(self, scorer, query, pool):
        asked.append(query.train.items.values.take(query.history.events.items).tolist())
        assert query.history.ordered
        return fold_in(self, scorer, query, pool)

    monkeypatch.setattr(fs.ImplicitALS, "fold_in", spy)
    Profile(str(shop)).update({9: 5, 3: 5, 6: 5})
    async with open_app(shop) as app:
        await app.press("m")
        assert asked[-1] == [9, 3, 6]
        await app.press("right", "end", "enter", "5")  # the oldest, rated again just as before
        assert asked[-1] == [3, 6, 9] and list(Profile(str(shop)).read()) == ["3", "6", "9"]


async def test_a_blend_says_what_it_learnt_and_why_is_split_by_signal(open_app, shop):
    run = fs.Runs().keep(fs.Run.of(fs.Training(fs.Blend(), fs.Split.of(fs.load(shop))).run()))
    name, share = next(iter(run.signal_shares.items()))
    async with open_app(shop) as app:
        await app.press("5")
        await app.press(*["down"] * (next(y for y, line in enumerate(app.lines) if " Blend " in line) - 3), "enter")
        assert f"Learnt: {name} {share:.0%}" in app.text
        await app.press("2")
        assert re.search(rf"{name} +█+ +{share:.0%}", app.text)
        await app.press("3", "right", "enter")
        name, part = next(iter(run.model.explain(1, run.recommend([1], 1)["item"][0]).signals.items()))
        assert re.search(rf"signal {name}.* \{part:+.3f}", app.text, re.IGNORECASE)
