"""Other libraries on the same work. Each function returns the call to time; that returns a call that scores."""

import os
import warnings

import numpy as np
import scipy.sparse as sp

from tests.benchmarks.arena import THREADS

os.environ["TQDM_DISABLE"] = "1"
warnings.filterwarnings("ignore", "OpenBLAS is configured")  # `race` limits it while the clock runs


def cornac_sgd(arena, factors, epochs, lr, reg):
    from cornac.models.mf.backend_cpu import fit_sgd

    train, rng = arena.train, np.random.default_rng(0)
    rows = train.cells.users.astype(np.int64), train.cells.items.astype(np.int64), train.cells.values
    P, Q = (rng.normal(0, 0.01, (n, factors)).astype(np.float32) for n in train.shape)
    biases, mean = [np.zeros(n, np.float32) for n in train.shape], float(train.cells.values.mean())

    def fit():
        fit_sgd(*rows, P, Q, *biases, lr, reg, mean, epochs, THREADS, True, False, False)
        return lambda: arena.rmse_of_factors(mean, *biases, P, Q)

    return fit


def cmfrec_als(arena, factors, epochs, reg):
    from cmfrec import CMF

    matrix = arena.matrix.tocoo()
    options = {"use_float": True, "use_cg": True, "finalize_chol": False, "precompute_for_predictions": False}

    def fit():
        model = CMF(k=factors, lambda_=reg, scale_lam=True, niter=epochs, nthreads=THREADS, **options).fit(matrix)
        return lambda: arena.rmse_of_factors(model.glob_mean_, model.user_bias_, model.item_bias_, model.A_, model.B_)

    return fit


def implicit_model(arena, factors, epochs, reg):
    from implicit.cpu.als import AlternatingLeastSquares

    return AlternatingLeastSquares(factors, reg, iterations=epochs, num_threads=THREADS, random_state=0)


def confidence(arena, alpha):
    matrix = arena.matrix.copy()
    matrix.data = 1 + np.float32(alpha) * arena.train.scale.out_of_five(matrix.data)
    return matrix


def implicit_als(arena, factors, epochs, alpha, reg):
    model, matrix = implicit_model(arena, factors, epochs, reg), confidence(arena, alpha)

    def fit():
        model.fit(matrix, show_progress=False)
        return lambda: arena.ndcg_of_factors(model.user_factors, model.item_factors)

    return fit


def irspack_als(arena, factors, epochs, alpha, reg):
    from irspack import IALSRecommender

    matrix = confidence(arena, alpha)
    matrix.data -= 1
    options = {"alpha0": 1.0, "nu": 0.0, "loss_type": "ORIGINAL", "n_threads": THREADS}
    model = IALSRecommender(matrix, factors, reg=reg, train_epochs=epochs, **options)

    def fit():
        model.start_learning()
        for _ in range(epochs):
            model.run_epoch()
        return lambda: arena.ndcg_of_factors(model.get_user_embedding(), model.get_item_embedding())

    return fit


def implicit_top_ten(arena, P, Q):
    model = implicit_model(arena, P.shape[1], 0, 0)
    model.user_factors, model.item_factors = np.ascontiguousarray(P), np.ascontiguousarray(Q)
    users, matrix = np.arange(len(P)), arena.matrix

    def recommend():
        lists, _ = model.recommend(users, matrix, N=10)
        return lambda: arena.ndcg(lists[list(arena.liked)])

    return recommend


def implicit_bpr(arena, factors, epochs, lr, reg):
    from implicit.cpu.bpr import BayesianPersonalizedRanking

    model = BayesianPersonalizedRanking(factors, lr, reg, iterations=epochs, num_threads=THREADS, random_state=0)
    matrix = arena.matrix

    def fit():
        model.fit(matrix, show_progress=False)
        return lambda: arena.ndcg_of_factors(model.user_factors, model.item_factors)

    return fit


def myfm(arena, factors, epochs):
    from myfm import MyFMRegressor

    train = arena.train

    def one_hot(users, items):
        sides = zip((users, items), train.shape, strict=True)
        return sp.hstack([sp.eye(n + 1, n, format="csr")[codes] for codes, n in sides], format="csr")

    X, model = one_hot(train.cells.users, train.cells.items), MyFMRegressor(rank=factors, random_seed=0)

    def fit():
        quiet = {"callback": lambda *_: (False, None), "n_kept_samples": epochs - min(15, epochs // 5)}
        model.fit(X, train.cells.values, n_iter=epochs, group_shapes=list(train.shape), **quiet)
        return lambda: arena.rmse(model.predict(one_hot(arena.users, arena.items)))

    return fit


def surprise_rmse(arena):
    """Its default SVD."""
    import pandas as pd
    from surprise import SVD, Dataset, Reader

    train = arena.train
    frame = pd.DataFrame({"user": train.cells.users, "item": train.cells.items, "rating": train.cells.values})
    data = Dataset.load_from_df(frame, Reader(rating_scale=(train.scale.low, train.scale.high)))
    model = SVD(random_state=0).fit(data.build_full_trainset())
    return arena.rmse([model.predict(u, i).est for u, i in zip(arena.users, arena.items, strict=True)])
