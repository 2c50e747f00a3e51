"""The towers outside a training step: what each reads of a feature table, and the user tower for whole histories."""

import numpy as np
lazy from scipy import sparse

from factorscope.compute.csr import CSR
from factorscope.compute.pool import Pool, row_chunks
from factorscope.dataset.encoding import Encoder
from factorscope.dataset.features import Features
from factorscope.inference.scorers.towers import Towers
from factorscope.kernels.arrays import Floats
from factorscope.models.tower.histories import Histories
from factorscope.models.tower.network import product, to_unit


def item_rows(encoder: Encoder, features: Features | None, items: int) -> CSR:
    """For each item, a column of its own and then those of its features."""
    if not (features and encoder.width):
        return CSR.identity(items)
    own = CSR.identity(items).to_scipy(items)
    return CSR.from_scipy(sparse.hstack([own, encoder.transform(features)], format="csr"))


def user_rows(encoder: Encoder, features: Features | None, users: int) -> CSR | None:
    """Each user's features, and a last one that all users have. None for a model that has no user features."""
    if not encoder.width:
        return None
    known = encoder.transform(features) if features else sparse.csr_array((users, encoder.width))
    return CSR.from_scipy(sparse.hstack([known, np.ones((users, 1))]))


def user_sums(
    learnt: Towers, histories: Histories, profiles: CSR | None, users: slice, without_last: bool = False
) -> Floats:
    """Some users' vectors before they are scaled to length 1."""
    pools = histories.pools(histories.indptr[:-1][users], histories.indptr[1:][users] - without_last)
    pooled = product(pools._replace(indices=histories.items[pools.indices]), learnt.Q)
    sums: Floats = pooled.reshape(-1, len(learnt.mixing)) @ learnt.mixing
    return sums if profiles is None else sums + product(profiles, learnt.user_feature_vectors, users)


def encode_users(learnt: Towers, histories: Histories, profiles: CSR | None, out: Floats, pool: Pool) -> None:
    """Write each user's vector to `out`."""

    def encode(users: slice) -> None:
        out[users] = user_sums(learnt, histories, profiles, users)
        to_unit(out[users])

    pool.map(encode, row_chunks(histories.indptr))
