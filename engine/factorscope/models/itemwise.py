"""What the models that weigh items against items have in common."""

from dataclasses import dataclass, replace

import numpy as np

from factorscope.arrays import Codes, Floats, Rows
from factorscope.models.learner import Parts
from factorscope.models.strength import StrengthModel
from factorscope.ratings import Ratings
from factorscope.scorers.base import Scorer
from factorscope.scorers.weights import Weights
from factorscope.settings import seed_setting


@dataclass(kw_only=True, eq=False, repr=False)
class ItemwiseModel(StrengthModel):
    gives = "score"

    seed: int = seed_setting("Picks the validation rows on which unset settings are chosen")

    def inputs(self, train: Ratings, values: Floats) -> Floats:
        """x: a rating as a share of five, or a count against the usual one."""
        unit = self.mean_strength(train) if train.kind == "counts" else 5
        return self.strengths(train, values) / np.float32(unit)

    def input_rows(self, train: Ratings, rows: Rows) -> Rows:
        return rows.mapped(lambda values: self.inputs(train, values))

    def fold_in(self, train: Ratings, scorer: Scorer, items: Codes, values: Floats) -> Scorer:
        assert isinstance(scorer, Weights)
        return replace(scorer, histories=Rows.single(items, self.inputs(train, values)))

    def split_score(self, train: Ratings, scorer: Scorer, user: int, items: Codes, values: Floats, item: int) -> Parts:
        assert isinstance(scorer, Weights)
        return Parts(self.inputs(train, values) * scorer.into(item)[items], exact=True)
