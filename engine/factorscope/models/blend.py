"""The model to use for lists."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from factorscope import defaults
from factorscope.arrays import Codes, Floats
from factorscope.errors import TooLargeError
from factorscope.holdout import Holdout
from factorscope.models.base import Model
from factorscope.models.bayes import BayesianMF
from factorscope.models.ease import EASE, EvenEASE
from factorscope.models.ials import ImplicitALS
from factorscope.models.learner import Parts, Step
from factorscope.models.strength import StrengthModel
from factorscope.pool import Pool
from factorscope.ratings import Ratings
from factorscope.recommend import Shelf
from factorscope.scorers.base import Scorer
from factorscope.scorers.blended import Blended
from factorscope.scorers.factors import Posterior
from factorscope.settings import factors_setting, seed_setting, setting

_CLEAR_GAIN = 1.02  # a smaller gain on validation rows is as likely to be noise
_LARGEST_INVERSE = 15_000  # EASE's time grows with the cube of this
_BROAD = 16  # factors
_GRID = {"mix": (0.6, 0.15, 0.35, 0.85), "novelty": (0.1, 0.0, 0.2), "liking": (0.5, 0.0, 0.25, 1.0)}  # the start first


@dataclass(kw_only=True, eq=False, repr=False)
class Blend(StrengthModel):
    """Will they watch it, times will they like it:

        score = watch × Φ((stars - liked) / σ)^liking
        watch = (mix·ImplicitALS + (1 - mix)·EASE) / popularity^novelty

    Implicit ALS is the mean of two: one of `factors` factors and one of 16. The stars and σ are `BayesianMF`'s,
    and are what `predict` gives. Where the catalogue is too large for EASE, `mix` is 1. Counts have no stars, so
    their score is the first factor alone.
    """

    id, title, summary, gives = "blend", "Blend", "The best lists: will watch, times will like", "score and stars"

    mix: float | None = setting("Implicit ALS's share; EASE has the rest", limits=(0.0, 1.0), search=(0.0, 1.0))
    novelty: float | None = setting("Discount on popular items", limits=(0.0, 1.0), search=(0.0, 0.4))
    liking: float | None = setting("Power of the chance of liking", limits=(0.0, 10.0), search=(0.0, 2.0))
    factors: int = factors_setting(128)
    alpha: float | None = setting("Implicit ALS's alpha", limits=(0.0, 1e4), search=(0.05, 20.0))
    reg: float | None = setting("Implicit ALS's reg", limits=(1e-6, 1e6), search=(1.0, 1000.0))
    ease_reg: float | None = setting("EASE's reg", limits=(0.01, 1e9), search=(5.0, 5000.0))
    seed: int = seed_setting()

    def require_memory(self, train: Ratings) -> None:
        for part in self._parts(train).values():
            part.require_memory(train)

    def _parts(self, train: Ratings) -> dict[str, Model]:
        shared: dict[str, Any] = {"damping": self.damping, "seed": self.seed}
        fine = ImplicitALS(factors=self.factors, epochs=10, alpha=self.alpha, reg=self.reg, **shared)
        # Fewer factors need less holding back.
        parts: dict[str, Model] = {
            "fine": fine,
            "broad": replace(fine, factors=_BROAD, reg=self.reg and self.reg / 2.5),
        }
        if ease_suits(train) if self.mix is None else self.mix < 1:
            parts["ease"] = EvenEASE(reg=self.ease_reg, **shared)
        if train.kind != "counts":
            parts["bayes"] = BayesianMF(factors=16, epochs=100, seed=self.seed)
        return parts

    def _choose(self, train: Ratings, pool: Pool) -> Generator[float, None, defaults.Settings]:
        """Each part chooses for itself; then they are fitted once more, to see how best to join them."""
        parts = self._parts(train)
        chosen = yield from defaults.relay(defaults.choose(parts["fine"], train, pool), lambda share: 0.3 * share)
        if "ease" in parts:
            found = yield from defaults.relay(
                defaults.choose(parts["ease"], train, pool), lambda share: 0.3 + 0.4 * share
            )
            chosen |= {"ease_reg": found["reg"]} if "reg" in found else {}
        else:
            chosen["mix"] = 1.0
        if "bayes" not in parts and self.liking is None:
            chosen["liking"] = 0.0
        unset = [name for name in _GRID if (self.given | chosen)[name] is None]
        chosen |= {name: _GRID[name][0] for name in unset}
        holdout = defaults.validation_slice(train, self.seed) if unset else None
        if holdout and len(holdout.judges()):
            for step in replace(self, **chosen).learn(holdout.train, pool):
                yield 0.7 + 0.25 * step.done / step.total
            best = step.scorer
            assert isinstance(best, Blended)
            for name in unset:
                best = _best_of([replace(best, **{name: value}) for value in _GRID[name]], holdout, pool)  # type: ignore[arg-type]
                chosen[name] = getattr(best, name)
                yield 1.0
        return chosen

    def learn(self, train: Ratings, pool: Pool) -> Iterator[Step]:
        assert self.mix is not None and self.novelty is not None and self.liking is not None
        parts, learnt = self._parts(train), {}
        for number, (name, part) in enumerate(parts.items()):
            for done, total, learnt[name] in part.learn(train, pool):
                yield Step(100 * number + 99 * done // total, 100 * len(parts))
        fine, broad, ease, bayes = map(learnt.get, ("fine", "broad", "ease", "bayes"))
        assert fine and broad and isinstance(bayes, Posterior | None)
        counts = (train.item_counts / train.item_counts.mean()).astype(np.float32)
        threshold = train.scale.liked - train.scale.step / 2
        yield Step(1, 1, Blended(fine, broad, ease, bayes, counts, self.mix, self.novelty, self.liking, threshold))

    def fold_in(self, train: Ratings, scorer: Scorer, items: Codes, values: Floats) -> Scorer:
        parts = self._parts(train).items()
        return replace(
            scorer, **{name: part.fold_in(train, getattr(scorer, name), items, values) for name, part in parts}
        )

    def split_score(self, train: Ratings, scorer: Scorer, user: int, items: Codes, values: Floats, item: int) -> Parts:
        """The watch score's exact parts, each scaled by the chance of liking, which is not split."""
        assert isinstance(scorer, Blended)
        effects, parts = np.zeros(len(items)), self._parts(train)
        for name, share in scorer.shares.items():
            effects += (
                share[item] * parts[name].split_score(train, getattr(scorer, name), user, items, values, item).effects
            )
        if (watch := float(effects.sum())) > 1e-9:
            effects *= scorer.table(np.array([user], np.int32))[0, item] / watch
        if scorer.bayes is None:
            return Parts(effects, exact=True)
        stars = float(scorer.bayes.table(np.array([user], np.int32))[0, item])
        of_stars = parts["bayes"].split_score(train, scorer.bayes, user, items, values, item)
        return Parts(effects, exact=False, blended=(watch, stars, of_stars))


def ease_suits(train: Ratings) -> bool:
    try:
        EASE().require_memory(train)
    except TooLargeError:
        return False
    return EASE.order(train) <= _LARGEST_INVERSE


def _best_of(candidates: list[Blended], holdout: Holdout, pool: Pool) -> Blended:
    shelf = Shelf.of(holdout.train)
    gains = [holdout.judge(one, shelf, defaults.DEPTH, pool, defaults.JUDGES).ndcg.mean() for one in candidates]
    gains[0] *= _CLEAR_GAIN
    return candidates[int(np.argmax(gains))]
