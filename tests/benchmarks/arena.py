"""One split, in our format and in the peers', and one yardstick for both."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import scipy.sparse as sp

import factorscope as fs

THREADS = 2


class Arena:
    """The rows permuted with seed 0; the first 80% train."""

    def __init__(self, frame):
        frame = frame.iloc[np.random.default_rng(0).permutation(len(frame))]
        cut = int(0.8 * len(frame))
        self.train = fs.load(frame[:cut], kind="ratings").validated_by("random")
        self.test = fs.load(frame[cut:], kind="ratings")
        self.values = self.test.cells.values
        self.users = self.train.users.find(self.test.users.values)[self.test.cells.users]
        self.items = self.train.items.find(self.test.items.values)[self.test.cells.items]
        self.warm = (self.users >= 0) & (self.items >= 0)

    def fresh(self):
        """The training rows as `load` gives them: nothing sorted, counted or cached."""
        return replace(self.train)

    @cached_property
    def matrix(self):
        cells = self.train.cells
        return sp.csr_matrix((cells.values, (cells.users, cells.items)), self.train.shape)

    def rmse(self, predictions):
        clipped = np.clip(predictions, self.train.scale.low, self.train.scale.high)
        return float(np.sqrt(np.mean((clipped - self.values) ** 2)))

    def rmse_of_factors(self, mean, user_bias, item_bias, P, Q):
        u, i = self.users, self.items
        dots = sum(P[u, k] * Q[i, k] for k in range(P.shape[1]))
        return self.rmse(mean + user_bias[u] * (u >= 0) + item_bias[i] * (i >= 0) + dots * self.warm)

    def rmse_of(self, model):
        return fs.evaluate(model, self.test)["rmse"]

    @cached_property
    def liked(self):
        """Each evaluation user's liked test items; at most 40,000 users."""
        rows = (self.values >= self.train.scale.liked) & (self.users >= 0)
        liked = {}
        for user, item in zip(self.users[rows].tolist(), self.items[rows].tolist(), strict=True):
            liked.setdefault(user, []).append(item)
        return {user: liked[user] for user in sorted(liked)[:: len(liked) // 40_000 + 1]}

    def ndcg(self, lists):
        """`lists` has ten items for each user of `liked`, in order."""
        gains = 1 / np.log2(np.arange(10) + 2)
        pairs = zip(lists, self.liked.values(), strict=True)
        return float(np.mean([gains[np.isin(top, liked)].sum() / gains[: len(liked)].sum() for top, liked in pairs]))

    def ndcg_of_scores(self, score):
        users, lists = np.array(list(self.liked)), []
        for block in np.array_split(users, len(users) // 500 + 1):
            table = np.array(score(block))
            table[self.matrix[block].nonzero()] = -np.inf
            top = np.argpartition(-table, 10)[:, :10]
            lists.extend(np.take_along_axis(top, np.argsort(-np.take_along_axis(table, top, 1)), 1))
        return self.ndcg(lists)

    def ndcg_of_factors(self, P, Q):
        return self.ndcg_of_scores(lambda users: P[users] @ Q.T)

    def ndcg_of(self, model):
        lists = model.recommend(self.train.users.values[list(self.liked)])
        return self.ndcg(self.train.items.find(lists["item"]).reshape(-1, 10))
