"""What a two-tower model learns."""

from dataclasses import dataclass

from factorscope.dataset.encoding import Encoder
from factorscope.inference.scorers.base import stored_as
from factorscope.inference.scorers.factors import Factors
from factorscope.kernels.arrays import Floats


@stored_as("towers")
@dataclass(frozen=True, eq=False, kw_only=True)
class Towers(Factors):
    """The outputs of both towers, which have length 1, and the weights that make them for new users and items."""

    decays: list[float]  # of each pool of a history
    mixing: Floats  # a square matrix for each pool, one above the other
    item_encoder: Encoder
    item_feature_vectors: Floats
    user_encoder: Encoder
    user_feature_vectors: Floats  # the last one is shared by all users
    # An update goes on from these two.
    item_lengths: Floats  # of the item vectors before they were scaled to 1
    squared_gradients: list[Floats]  # Adagrad's sums for the items and their features, the user features, `mixing`
