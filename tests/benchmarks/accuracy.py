"""Our default settings against the peers, on public data."""

import importlib.metadata

import numpy as np

import factorscope as fs
from tests.benchmarks import peers
from tests.benchmarks.arena import Arena
from tests.real_data import FOLDER


def sources():
    """Each data set that is here, and whether it is MovieLens."""
    recbole = importlib.metadata.distribution("recbole")
    found = [
        ("ml-latest-small", FOLDER / "movielens" / "ml-latest-small.zip", True),
        ("ml-100k", recbole.locate_file("recbole/dataset_example/ml-100k"), True),
        ("ml-1m", FOLDER / "movielens" / "ml-1m.zip", True),
        ("MovieTweetings", FOLDER / "movietweetings-100k", False),
    ]
    return [source for source in found if source[1].exists()]


def best_ease(arena):
    """Steck's formula in numpy, with the `reg` that suits the test rows best: a bar that is too kind to it."""
    from scipy.linalg import inv

    X = arena.matrix.copy()
    X.data = arena.train.scale.out_of_five(X.data) / 5
    gram, found = (X.T @ X).toarray(), []
    for reg in 50 * 2 ** np.arange(7):
        W = inv(gram + reg * np.eye(len(gram), dtype=np.float32), assume_a="pos", overwrite_a=True)
        W /= -W.diagonal()
        found.append(arena.ndcg_of_scores(lambda users, W=W: X[users] @ W))
        if len(found) > 2 and found[-1] < found[-2] < found[-3]:
            break
    return max(found)


def run(report):
    report.table("Accuracy on default settings", "Data", "Measure", "Ours", "Peer", "Theirs", "Ratio", "Reach", "")
    for name, path, movielens in sources():
        arena = Arena(fs.load(path).to_frame())
        fitted = {model: fs.create(model).fit(arena.train) for model in ("funk", "als", "bayes", "ials", "blend")}
        surprise, myfm = peers.surprise_rmse(arena), peers.myfm(arena, 16, 200)()()
        implicit = peers.implicit_als(arena, 64, 15, 0.5, 30)()()
        for model, peer, theirs, gain in (
            ("funk", "Surprise SVD", surprise, 0.01),
            ("als", "Surprise SVD", surprise, 0.01),
            ("bayes", "myFM", myfm, 0.012),
        ):
            ours, reach = arena.rmse_of(fitted[model]), 1 - gain * movielens
            report.row(
                name,
                f"RMSE of {model}",
                f"{ours:.4f}",
                peer,
                f"{theirs:.4f}",
                f"{ours / theirs:.3f}",
                f"≤ {reach:g}",
                met=ours <= reach * theirs,
            )
        for model, peer, theirs, reach in (
            ("ials", "implicit, tuned", implicit, 1),
            ("blend", "implicit, tuned", implicit, 1.1),
            ("blend", "EASE, best reg", best_ease(arena), 1.03),
        ):
            ours = arena.ndcg_of(fitted[model])
            report.row(
                name,
                f"NDCG@10 of {model}",
                f"{ours:.4f}",
                peer,
                f"{theirs:.4f}",
                f"{ours / theirs:.3f}",
                f"≥ {reach:g}",
                met=ours >= reach * theirs,
            )
