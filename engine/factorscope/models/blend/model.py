"""`Blend`: which parts it has, and the order in which they are chosen and fitted."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from factorscope.compute.pool import Pool
from factorscope.dataset.ratings import Ratings
from factorscope.errors import SettingError
from factorscope.inference.explanation import Attribution, Explanation, Liking
from factorscope.inference.fitted import Fitted
from factorscope.inference.query import Query
from factorscope.inference.scorers.base import Scorer
from factorscope.inference.scorers.factors import Posterior
from factorscope.models.base import autotune
from factorscope.models.base.implicit import ImplicitModel
from factorscope.models.base.model import Model
from factorscope.models.base.settings import factors_setting, seed_setting, setting
from factorscope.models.base.trainer import Step
from factorscope.models.bayes import BayesianMF
from factorscope.models.blend.parts import SPELLS, Adjacent, EvenEASE, Share, Spells, broadened
from factorscope.models.blend.scorer import WATCH, Blended
from factorscope.models.blend.weighing import weigh
from factorscope.models.ease import EASE
from factorscope.models.ials import ImplicitALS

_LARGEST_INVERSE = 15_000  # EASE's time grows with the cube of this
_WEIGHTS = {"ials": 0.06, "broad": 0.15, "ease": 0.45, "adjacent": 0.5, "spells": 0.16, "popular": 0.25}
_START = _WEIGHTS | {"novelty": 0.15, "liking": 0.55}


def _weight_setting(of: str) -> Any:
    return setting(f"Weight of {of}", limits=(0.0, 100.0), search=(0.0, 2.0))


@dataclass(kw_only=True, eq=False, repr=False)
class Blend(ImplicitModel):
    """Will they watch it, times will they like it:

        score = watch × Φ((stars - liked) / σ)^liking
        watch = (ials·ImplicitALS + broad·Broad + ease·EASE + adjacent·Adjacent + spells·Spells + popular·Share) × boost
        boost = popularity^-novelty × exp(-0.28·liking·b_i)

    Broad is the mean of two more implicit ALS, of 16 and of 32 factors. `Adjacent` and `Spells` learn from
    the order in which each user rated, and so need times. Share is the item's percentage of all ratings, which
    carries the lists where the data is too thin for the rest. The stars, σ and the item's bias b_i are
    `BayesianMF`'s, and the stars are what `predict` gives. Counts have no stars, so their score is `watch` alone.
    A part that does not suit the data, such as EASE for a very large catalogue, gets the weight 0.
    """

    id, title, summary, gives = "blend", "Blend", "The best lists: will watch, times will like", "score and stars"

    ials: float | None = _weight_setting("implicit ALS")
    broad: float | None = _weight_setting("broad tastes: implicit ALS with few factors")
    ease: float | None = _weight_setting("EASE")
    adjacent: float | None = _weight_setting("items rated one after the other")
    spells: float | None = _weight_setting("items rated in the same spell")
    popular: float | None = _weight_setting("what everyone rates")
    novelty: float | None = setting("Discount on popular items", limits=(-0.5, 1.0), search=(0.0, 0.4))
    liking: float | None = setting("Power of the chance of liking", limits=(0.0, 10.0), search=(0.0, 2.0))
    factors: int = factors_setting(128)
    alpha: float | None = setting("Implicit ALS's alpha", limits=(0.0, 1e4), search=(0.05, 20.0))
    reg: float | None = setting("Implicit ALS's reg", limits=(1e-6, 1e6), search=(1.0, 1000.0))
    ease_reg: float | None = setting("EASE's reg", limits=(0.01, 1e9), search=(5.0, 5000.0))
    seed: int = seed_setting()

    def check(self, train: Ratings) -> None:
        super().check(train)
        for name, need in _unmet_needs(train).items():
            if getattr(self, name):
                raise SettingError(f"{name} needs {need}, and this data has none. Leave it unset.")
        settled = self.given | self.derived(train)
        if self.ease_reg is not None and self.ease is None and settled["ease"] == 0:
            raise SettingError("ease_reg needs EASE, which is left out on so large a catalogue. Leave it unset.")
        if all(settled[name] == 0 for name in WATCH):
            raise SettingError(f"Every weight is 0. Give one of {', '.join(WATCH)} a weight above 0.")

    def require_memory(self, train: Ratings) -> None:
        for part in replace(self, **self.derived(train))._parts(train).values():
            part.require_memory(train)

    def idle(self, train: Ratings) -> list[str]:
        idle = list(_unmet_needs(train))
        if not _ease_suits(train):
            idle += ["ease", "ease_reg"]
        if len(train.cells) < SPELLS[0] * len(train.users):  # most spells would be whole users
            idle.append("spells")
        if len(train.cells) >= 50_000 and np.median(train.user_counts) >= 20:  # the other parts have enough to go on
            idle.append("popular")
        return idle

    def derived(self, train: Ratings) -> autotune.Settings:
        found = super().derived(train) | {name: 0.0 for name in self.idle(train) if name in _START}
        return {name: value for name, value in found.items() if getattr(self, name) is None}

    def _parts(self, train: Ratings, sweeps: int = 400) -> dict[str, Model]:
        """`sweeps` are Bayesian MF's on up to 100,000 ratings. The more ratings, the less one differs from the next."""
        shared: dict[str, Any] = {"damping": self.damping, "seed": self.seed}
        ials = ImplicitALS(factors=self.factors, epochs=10, alpha=self.alpha, reg=self.reg, **shared)
        parts: dict[str, Model] = {"ials": ials}  # even with no weight: it makes the map
        weighed: dict[str, list[Model]] = {
            "broad": [broadened(ials, 16), broadened(ials, 32)],
            "ease": [EvenEASE(reg=self.ease_reg, **shared)],
            "adjacent": [Adjacent(**shared)],
            "spells": [Spells(**shared)],
            "popular": [Share()],
        }
        for name, models in weighed.items():
            if getattr(self, name) != 0:
                parts |= zip(WATCH[name], models, strict=True)
        if train.kind != "counts":
            epochs = int(np.clip(sweeps * (1e5 / len(train.cells)) ** 0.6, 30, sweeps))
            parts["bayes"] = BayesianMF(epochs=epochs, seed=self.seed)
        return parts

    def _choose(self, train: Ratings, pool: Pool) -> Generator[float, None, autotune.Settings]:
        """Implicit ALS and EASE choose for themselves; then all parts are fitted, to see how best to join them."""
        train = train.observed
        chosen = self.derived(train)
        parts = replace(self, **chosen)._parts(train)
        chosen |= yield from autotune.relay(autotune.choose(parts["ials"], train, pool), lambda share: 0.3 * share)
        if "ease" in parts and self.ease_reg is None:
            choosing = autotune.choose(parts["ease"], train, pool)
            chosen["ease_reg"] = (yield from autotune.relay(choosing, lambda share: 0.3 + 0.3 * share))["reg"]
        unset = [name for name in _START if (self.given | chosen)[name] is None]
        chosen |= {name: _START[name] for name in unset}
        holdout = autotune.validation_holdout(train, self.seed) if unset else None
        if holdout and len(holdout.evaluation_users()):
            rough = replace(self, **chosen)  # the weights hardly depend on how exact the stars are
            for step in rough._learn(rough._parts(holdout.train, sweeps=60), holdout.train.observed, pool):
                yield 0.6 + 0.35 * step.done / step.total
            assert isinstance(step.scorer, Blended)
            chosen |= weigh(Fitted(holdout.train, rough, step.scorer), unset, holdout, pool)
        return chosen

    def learn(self, train: Ratings, pool: Pool) -> Iterator[Step]:
        return self._learn(self._parts(train), train, pool)

    def _learn(self, parts: dict[str, Model], train: Ratings, pool: Pool) -> Iterator[Step]:
        learnt = {}
        for number, (name, part) in enumerate(parts.items()):
            learnt[name] = yield from part.learn_as_part(number, len(parts), train, pool)
        bayes = learnt.pop("bayes", None)
        assert isinstance(bayes, Posterior | None)
        counts = (train.item_counts / train.item_counts.mean()).astype(np.float32)
        threshold = train.scale.liked - train.scale.step / 2
        yield Step(1, 1, Blended(learnt, bayes, counts, threshold, **{name: getattr(self, name) for name in _START}))

    def fold_in(self, scorer: Scorer, query: Query, pool: Pool) -> Scorer:
        assert isinstance(scorer, Blended)
        parts = self._parts(query.train)
        folded = {name: parts[name].fold_in(learnt, query, pool) for name, learnt in scorer.parts.items()}
        bayes = scorer.bayes and parts["bayes"].fold_in(scorer.bayes, query, pool)
        assert isinstance(bayes, Posterior | None)
        return replace(scorer, parts=folded, bayes=bayes)

    def attribute(self, scorer: Scorer, query: Query, user: int, item: int) -> Attribution:
        """The watch score's exact parts, each scaled by the chance of liking, which is not split."""
        assert isinstance(scorer, Blended)
        parts, asked = self._parts(query.train), (query, user, item)
        effects, for_anyone = np.zeros(len(query.row()[0])), 0.0
        for name, weight in scorer.weights.items():
            split = parts[name].attribute(scorer.parts[name], *asked)
            effects += weight * scorer.boost[item] * split.effects
            for_anyone += float(weight * scorer.boost[item] * split.item_bias)
        if scorer.bayes is None:
            return Attribution(effects, exact=True, item_bias=for_anyone)
        pair, watch = (
            (np.array([max(user, 0)], np.int32), np.array([item], np.int32)),
            float(effects.sum()) + for_anyone,
        )
        with Pool(1) as pool:
            own = scorer if user >= 0 else self.fold_in(scorer, query, pool)
            assert isinstance(own, Blended)
            chance, stars = float(own.chances(*pair, pool)[0]), float(own.ratings(*pair, pool)[0])
        power = scorer.liking if watch > 0 else 0.0
        liking = Liking(
            watch, chance, power, Explanation.of(stars, parts["bayes"].attribute(scorer.bayes, *asked), query)
        )
        return Attribution(effects * chance**power, exact=False, item_bias=for_anyone * chance**power, liking=liking)


def _unmet_needs(train: Ratings) -> dict[str, str]:
    """The settings that can do nothing on this data, and what each lacks."""
    needs = {"liking": "stars"} if train.kind == "counts" else {}
    return needs | ({"adjacent": "times", "spells": "times"} if train.events.times is None else {})


def _ease_suits(train: Ratings) -> bool:
    return EASE.order(train) <= _LARGEST_INVERSE
