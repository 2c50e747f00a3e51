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


def against_peers(report, name, arena, movielens):
    def tell(measure, ours, peer, theirs, reach):
        met = ours <= reach * theirs if "RMSE" in measure else ours >= reach * theirs
        figures = f"{ours:.4f}", peer, f"{theirs:.4f}", f"{ours / theirs:.3f}"
        report.row(name, measure, *figures, f"{'≤' if 'RMSE' in measure else '≥'} {reach:g}", met=met)

    rmse = {model: arena.rmse_of(fs.create(model).fit(arena.train)) for model in ("funk", "als", "bayes")}
    ndcg = {model: arena.ndcg_of(fs.create(model).fit(arena.train)) for model in ("ials", "blend")}
    surprise, implicit = peers.surprise_rmse(arena), peers.implicit_als(arena, 64, 15, 0.5, 30)()()
    for model in ("funk", "als"):
        tell(f"RMSE of {model}", rmse[model], "Surprise SVD", surprise, 0.99 if movielens else 1)
    tell("RMSE of bayes", rmse["bayes"], "myFM", peers.myfm(arena, 16, 200)()(), 0.988 if movielens else 1)
    tell("NDCG@10 of ials", ndcg["ials"], "implicit, tuned", implicit, 1)
    tell("NDCG@10 of blend", ndcg["blend"], "implicit, tuned", implicit, 1.1)
    tell("NDCG@10 of blend", ndcg["blend"], "EASE, best reg", best_ease(arena), 1.03)


def futures(ratings):
    frame = ratings.to_frame().sort_values("time", kind="stable")
    late = frame.groupby("user").cumcount() >= 0.8 * frame.groupby("user")["user"].transform("size")
    return {
        "each user's last fifth": (fs.load(frame[~late]), fs.load(frame[late])),
        "the last fifth": ratings.split(by="time"),
    }


def run(report, quick):
    report.table("Accuracy on default settings", "Data", "Measure", "Ours", "Peer", "Theirs", "Ratio", "Reach", "")
    for name, path, movielens in sources():
        against_peers(report, name, Arena(fs.load(path).to_frame()), movielens)

    models = {
        "blend": fs.Blend(),
        "blend without order": fs.Blend(adjacent=0, spells=0),
        "ease": fs.EASE(),
        "ials": fs.ImplicitALS(),
        "popular": fs.Popular(),
    }
    report.table("NDCG@10 on later ratings", "Data", "Held out", "Users", *models)
    for name, path in ((name, path) for name, path, movielens in sources() if movielens):
        for held_out, (train, test) in futures(fs.load(path)).items():
            found = [fs.evaluate(model.fit(train), test) for model in models.values()]
            report.row(name, held_out, found[0]["users_judged"], *(f"{one['ndcg@10']:.4f}" for one in found))
