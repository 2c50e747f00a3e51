"""Our default settings against the peers, on public data."""

import numpy as np

import factorscope as fs
from tests.benchmarks import peers
from tests.benchmarks.arena import Arena
from tests.benchmarks.report import SEEDS
from tests.real_data import film_ratings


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


def against_peers(report, name, arena, movielens):
    def tell(measure, ours, peer, theirs, reach):
        met = ours <= reach * theirs if "RMSE" in measure else ours >= reach * theirs
        figures = f"{ours:.4f}", peer, f"{theirs:.4f}", f"{ours / theirs:.3f}"
        report.row(name, measure, *figures, f"{'≤' if 'RMSE' in measure else '≥'} {reach:g}", met=met)

    rmse = {model: arena.rmse_of(fs.create(model).fit(arena.train)) for model in ("funk", "als", "bayes")}
    ials = arena.ndcg_of(fs.ImplicitALS().fit(arena.train))
    blends = [arena.ndcg_of(fs.Blend(seed=seed).fit(arena.train)) for seed in range(SEEDS)]
    surprise, implicit = peers.surprise_rmse(arena), peers.implicit_als(arena, 64, 15, 0.5, 30)()()
    for model in ("funk", "als"):
        tell(f"RMSE of {model}", rmse[model], "Surprise SVD", surprise, 0.99 if movielens else 1)
    tell("RMSE of bayes", rmse["bayes"], "myFM", peers.myfm(arena, 16, 200)()(), 0.988 if movielens else 1)
    tell("NDCG@10 of ials", ials, "implicit, one fixed setting", implicit, 1)
    spread = f"{SEEDS} seeds: {min(blends):.4f} to {max(blends):.4f}"
    tell(f"NDCG@10 of blend ({spread})", np.mean(blends), "EASE, tuned on the test rows", best_ease(arena), 1.03)


def run(report, quick):
    report.table("Accuracy on a random split", "Data", "Measure", "Ours", "Peer", "Theirs", "Ratio", "Reach", "")
    for name, path in film_ratings().items():
        against_peers(report, name, Arena(fs.load(path).to_frame()), movielens=name.startswith("ml-"))
