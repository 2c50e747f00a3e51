"""`Blend`: which signals it has, and the order in which they and the ranker are fitted."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from factorscope.compute.pool import Pool
from factorscope.dataset.ratings import Ratings
from factorscope.errors import SettingError
from factorscope.inference.explanation import Attribution
from factorscope.inference.query import Query
from factorscope.inference.scorers.base import Padded, Scorer
from factorscope.inference.scorers.factors import Factors
from factorscope.models.base.autotune import relay, with_starting_settings
from factorscope.models.base.implicit import ImplicitModel
from factorscope.models.base.settings import Value, factors_setting, seed_setting, setting
from factorscope.models.base.trainer import Step
from factorscope.models.bayes import BayesianMF
from factorscope.models.blend import signals, validation
from factorscope.models.blend.format_1 import ProductBlend
from factorscope.models.blend.histories import user_context
from factorscope.models.blend.ranker import Examples, Ranker
from factorscope.models.blend.retrieval import FULL_SCAN, values_at
from factorscope.models.blend.scorer import RankedBlend
from factorscope.models.blend.signals import Columns, ModelSignal, Signal, broadened
from factorscope.models.content import Content
from factorscope.models.ease import EASE
from factorscope.models.ials import ImplicitALS
from factorscope.models.tower import TwoTower

SIGNALS = ("popular", "trend", "repeats", "adjacent", "spells", "ease", "ials", "broad", "tower", "content", "liking")
_TOWER_USERS = 2_000  # with fewer, the two-tower model takes a third of the time and adds nothing on later events
_SWEEPS, _VALIDATION_SWEEPS = 200, 25  # Bayesian MF's. The ranker hardly depends on how exact the ratings are.


def _weight_setting(of: str) -> Any:
    return setting(f"Times the learnt weight of {of}", limits=(0.0, 100.0), search=(0.0, 2.0))


@dataclass(kw_only=True, eq=False, repr=False)
class Blend(ImplicitModel):
    """A two-stage model. Cheap signals propose candidates, and an additive ranker orders them:

        score = Σ weight_s × f_s(signal s for this user and item)

    Each f_s is learnt on a validation split of the kind that is asked for, with the signals computed as they stood
    before it. So the same model follows trends for later events, and fills holes for a random split.
    `signal_shares` says what it learnt. Each weight is 1 where the signal suits the data and the split, and 0 leaves
    the signal out. `predict` gives the ratings of the `BayesianMF` behind `liking`.
    """

    id, title, summary = "blend", "Blend", "The best lists: many signals, ranked for the question asked"
    gives = "score and stars"

    popular: float | None = _weight_setting("all-time popularity")
    trend: float | None = _weight_setting("recent popularity and the item's age")
    repeats: float | None = _weight_setting("the user's own repeats and their rhythm")
    adjacent: float | None = _weight_setting("items taken one after the other")
    spells: float | None = _weight_setting("items taken in the same period")
    ease: float | None = _weight_setting("EASE")
    ials: float | None = _weight_setting("implicit ALS")
    broad: float | None = _weight_setting("implicit ALS with 16 factors")
    tower: float | None = _weight_setting("the two-tower model")
    content: float | None = _weight_setting("the content model")
    liking: float | None = _weight_setting("the chance of liking")
    factors: int = factors_setting(64)
    alpha: float | None = setting("Implicit ALS's alpha", limits=(0.0, 1e4), search=(0.05, 20.0))
    reg: float | None = setting("Implicit ALS's reg", limits=(1e-6, 1e6), search=(1.0, 1000.0))
    ease_reg: float | None = setting("EASE's reg", limits=(0.01, 1e9), search=(5.0, 5000.0))
    seed: int = seed_setting()

    def check(self, train: Ratings) -> None:
        super().check(train)
        needs = _unmet_needs(train)
        for name, need in needs.items():
            if getattr(self, name):
                raise SettingError(f"{name} needs {need}, and this data has none. Leave it unset.")

    def require_memory(self, train: Ratings) -> None:
        for signal in self._settled(train)._signals(train, in_order=False).values():
            if isinstance(signal, ModelSignal | signals.ItemToItem):
                signal.model.require_memory(train)

    def inactive_settings(self, train: Ratings) -> list[str]:
        """The signals that the data cannot feed, or that do not help with its kind of split."""
        question, future, needs = validation.question(train), validation.asks_the_future(train), _unmet_needs(train)
        helps = {
            "trend": future and train.spans_time,
            "spells": not future and len(train.cells) >= 20 * train.shape[0],  # otherwise most spells are whole users
            "tower": train.shape[0] >= _TOWER_USERS if question == "time" else question in ("last", "new-items"),
            "content": question == "new-items" or train.shape[1] <= FULL_SCAN,  # it has to score every item
        }
        return [name for name in SIGNALS if name in needs or not helps.get(name, True)]

    def derived(self, train: Ratings) -> dict[str, Value]:
        """Nothing is searched for: the ranker makes up for a part that is not at its best."""
        idle, ials = self.inactive_settings(train), with_starting_settings(self._ials, train)
        ease = with_starting_settings(EASE(), train)
        assert ials.alpha is not None and ials.reg is not None and ease.reg is not None
        parts = {"alpha": ials.alpha, "reg": ials.reg, "ease_reg": ease.reg}
        return super().derived(train) | {name: float(name not in idle) for name in SIGNALS} | parts

    def learn(self, train: Ratings, pool: Pool) -> Iterator[Step]:
        if not (weights := {name: weight for name in SIGNALS if (weight := getattr(self, name))}):
            raise SettingError("Every weight is 0. Leave some unset, or give one a value above 0.")
        in_order = validation.asks_the_future(train) and train.has_order
        timed, rough = in_order and train.spans_time, self._signals(train, in_order, _VALIDATION_SWEEPS)
        ranked, windows = {name: rough[name] for name in weights}, list(validation.windows(train, self.seed))
        stages, found = len(windows) + 1.2, []
        for stage, holdout in enumerate(windows):
            past = holdout.train.observed
            learnt = yield from _as_steps(_learn_each(ranked, past, pool), stage / stages, (stage + 1) / stages)
            if holdout.question == "new-items":
                learnt = _placed(ranked, learnt, holdout.train, pool)
            context = user_context(Query(past, past), timed)
            found.append(validation.examples(holdout, signals.Layout.of(ranked, learnt), context, pool))
        learning = _learn_each(self._signals(train, in_order, _SWEEPS), train, pool)
        learnt = yield from _as_steps(learning, len(windows) / stages, 1 - 0.2 / stages)
        layout, context = signals.Layout.of(ranked, learnt), user_context(Query(train, train), timed)
        found = [some for some in found if len(some.hits)] or [validation.unlabelled(train, layout, context)]
        examples = Examples.joined(found)
        fitting = Ranker.untrained(examples, layout.priors, layout.gates).fitted(examples, pool)
        ranker = yield from _as_steps(fitting, 1 - 0.2 / stages, 0.999)
        ranker = ranker.scaled([weights[name] for name in layout.owners])
        shares = _by_signal(layout.owners, ranker.variance_parts(examples))
        total = sum(max(share, 0) for share in shares.values())
        shares = {name: max(share, 0) / total if total else 1 / len(shares) for name, share in shares.items()}
        yield Step(1, 1, RankedBlend(learnt, shares, layout.proposers, in_order, context, ranker))

    def fold_in(self, scorer: Scorer, query: Query, pool: Pool) -> Scorer:
        if isinstance(scorer, ProductBlend):
            return scorer.fold_in(self._ials, query, pool)
        assert isinstance(scorer, RankedBlend)
        each = self._signals(query.train, scorer.in_order)
        folded = {name: each[name].fold_in(own, _known(query, own), pool) for name, own in scorer.signals.items()}
        return replace(scorer, signals=folded, context=user_context(query, scorer.context.shape[1] > 1))

    def place_items(self, train: Ratings, scorer: Scorer, pool: Pool) -> Scorer | None:
        if not isinstance(scorer, RankedBlend):
            return None
        placed = _placed(self._signals(train, scorer.in_order), scorer.signals, train, pool)
        return widened if (widened := replace(scorer, signals=placed)).width > scorer.width else None

    def score_new_users(self, scorer: Scorer, query: Query, pool: Pool) -> Scorer:
        """As for any model, but a blend that follows trends puts an item's recent events in place of its count."""
        usual = super().score_new_users(scorer, query, pool)
        if not (isinstance(scorer, RankedBlend) and "trend" in scorer.signals):
            return usual
        assert isinstance(usual, Factors)
        trend = Padded(scorer.signals["trend"][0], usual.width).table(np.zeros(1, np.int32))[0]
        return replace(usual, item_bias=trend, Q=usual.Q * (trend / usual.item_bias.clip(min=1))[:, None])

    def attribute(self, scorer: Scorer, query: Query, user: int, item: int) -> Attribution:
        """The signals add up to the score. An event's effect is what the score loses without its part of each."""
        if isinstance(scorer, ProductBlend):
            return scorer.attribute(self._ials, query, user, item)
        own = scorer if user >= 0 else self.fold_in(scorer, query, Pool(1))
        assert isinstance(scorer, RankedBlend) and isinstance(own, RankedBlend)
        each, row, items = self._signals(query.train, own.in_order), np.array([max(user, 0)], np.int32), query.row()[0]
        values, context = values_at(own.columns, row, np.array([[item]], np.int32)), own.context[row]
        without, personal = values.repeat(len(items), axis=2), np.zeros(len(values), bool)
        owners = [name for name in own.shares for _ in own.signals[name]]
        for name in own.shares:
            if item < (columns := scorer.signals[name])[0].width:
                effects = each[name].effects(columns, _known(query, columns), user, item)
                for column, part in enumerate(effects, owners.index(name)):
                    if part is not None:
                        without[column, 0, items < columns[0].width] -= part
                        personal[column] = True
        parts = own.ranker.contributions(values, context).ravel()
        drops = parts.sum() - own.ranker.scores(without, context)[0]
        return Attribution(drops, False, item_bias=float(parts[~personal].sum()), signals=_by_signal(owners, parts))

    @property
    def _ials(self) -> ImplicitALS:
        shared: dict[str, Any] = {name: getattr(self, name) for name in ("factors", "alpha", "reg", "damping", "seed")}
        return ImplicitALS(epochs=8, **shared)

    def _tower(self, train: Ratings, in_order: bool) -> TwoTower:
        """It is the strongest signal for the very next item. For other questions a small one adds as much."""
        tower = TwoTower(order="sequence" if in_order else "set", damping=self.damping, seed=self.seed)
        if validation.question(train) != "last":
            tower = replace(tower, factors=64, epochs=int(np.clip(round((3e6 / len(train.events)) ** 0.5), 1, 3)))
        return with_starting_settings(tower, train)

    def _settled(self, train: Ratings) -> Blend:
        unset: dict[str, Any] = {name: one for name, one in self.derived(train).items() if self.given[name] is None}
        return replace(self, **unset)

    def _signals(self, train: Ratings, in_order: bool, sweeps: int = _SWEEPS) -> dict[str, Signal]:
        """Those with a weight, and two that serve even without: `ials` makes the map, and `liking` the ratings.

        `sweeps` holds for up to 100,000 ratings. The more ratings, the less one sweep differs from the next.
        """
        epochs = int(np.clip(sweeps * (1e5 / len(train.cells)) ** 0.6, sweeps / 7, sweeps))
        few_factors: dict[str, Any] = broadened(self._ials, 32).given
        every: dict[str, Signal] = {
            "popular": signals.Popularity(),
            "trend": signals.Trend(),
            "repeats": signals.Repeats(timed=train.spans_time),
            "adjacent": signals.Adjacent(in_order),
            "spells": signals.Rescoring(signals.SpellALS(**few_factors)),
            "ease": signals.ItemToItem(EASE(reg=self.ease_reg, damping=self.damping), in_order),
            "ials": ModelSignal(self._ials),
            "broad": signals.Rescoring(broadened(self._ials, 16)),
            "tower": ModelSignal(self._tower(train, in_order)),
            "content": ModelSignal(Content(damping=self.damping, seed=self.seed)),
            "liking": signals.Liking(BayesianMF(epochs=epochs, seed=self.seed)),
        }
        always = ("ials",) if train.kind == "counts" else ("ials", "liking")
        return {name: signal for name, signal in every.items() if getattr(self, name) or name in always}


def _unmet_needs(train: Ratings) -> dict[str, str]:
    """The signals that this data cannot feed, and what each lacks."""
    needs = {
        "trend": ("times", train.events.times is not None),
        "repeats": ("repeats", train.repeats),
        "adjacent": ("times", train.has_order),
        "spells": ("times", train.has_order),
        "content": ("item features", Content.suits(train)),
        "liking": ("stars", train.kind != "counts"),
    }
    return {name: need for name, (need, is_met) in needs.items() if not is_met}


def _learn_each(each: dict[str, Signal], train: Ratings, pool: Pool) -> Generator[float, None, dict[str, Columns]]:
    learnt: dict[str, Columns] = {}

    def share(step: Step) -> float:
        return (len(learnt) + step.done / step.total) / len(each)

    for name, signal in each.items():
        learnt[name] = yield from relay(signal.learn(train, pool), share)
    return learnt


def _placed(each: dict[str, Signal], learnt: dict[str, Columns], train: Ratings, pool: Pool) -> dict[str, Columns]:
    return {name: each[name].place_items(columns, train, pool) for name, columns in learnt.items()}


def _as_steps[Result](work: Generator[float, None, Result], start: float, stop: float) -> Generator[Step, None, Result]:
    return relay(work, lambda share: Step(int(1000 * (start + share * (stop - start))), 1000))


def _known(query: Query, columns: Columns) -> Query:
    """`query` without its events on new items, for a signal that could not place those."""
    return query if columns[0].width == len(query.train.items) else query.only_items_of(query.train.observed)


def _by_signal(owners: list[str], parts: Any) -> dict[str, float]:
    return {name: float(parts[np.equal(owners, name)].sum()) for name in dict.fromkeys(owners)}
