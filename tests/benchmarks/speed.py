"""Our kernels against the fastest peers, on the same work."""

import os
import subprocess
import sys
from functools import partial

import factorscope as fs
from tests.benchmarks import peers
from tests.benchmarks.arena import THREADS, Arena
from tests.benchmarks.report import Report, race
from tests.benchmarks.synthetic import MOVIELENS_LIKE, generate

# The model, its settings, and each peer with the ratio to reach.
WORK = [
    ("funk", {"epochs": 20, "lr": 0.01, "reg": 0.05}, [("Cornac", peers.cornac_sgd, 3)]),
    ("als", {"epochs": 10, "reg": 0.1}, [("cmfrec", peers.cmfrec_als, 3)]),
    (
        "ials",
        {"epochs": 10, "alpha": 0.5, "reg": 30},
        [("implicit", peers.implicit_als, 3), ("irspack", peers.irspack_als, 2)],
    ),
    ("bpr", {"epochs": 20, "lr": 0.05, "reg": 0.01}, [("implicit", peers.implicit_bpr, 5)]),
]
COLUMNS = "Work", "Peer", "Ours", "Theirs", "Ratio", "Reach", "Our accuracy", "Theirs", ""
LEVEL = 0.005  # accuracy within this share counts as equal


def arena_of(rows):
    """`rows` counts the training rows."""
    return Arena(generate(rows * 5 // 4, *MOVIELENS_LIKE[rows]))


def ours(arena, model, settings):
    train, score = arena.fresh(), arena.rmse_of if fs.MODELS[model].gives == "stars" else arena.ndcg_of

    def fit():
        fitted = fs.create(model, settings).fit(train, threads=THREADS)
        return lambda: score(fitted)

    return fit


def tell(report, work, peer, seconds, scores, reach, stars):
    ratio, (mine, theirs) = seconds[1] / seconds[0], scores
    as_good = mine <= theirs * (1 + LEVEL) if stars else mine >= theirs * (1 - LEVEL)
    times, accuracy = (f"{s:.3f} s" for s in seconds), f"{'RMSE' if stars else 'NDCG'} {mine:.4f}"
    report.row(
        work, peer, *times, f"{ratio:.1f}×", f"{reach}×", accuracy, f"{theirs:.4f}", met=ratio >= reach and as_good
    )


def fits(report, arena, work, factors, rounds, reach=None, note=""):
    for model, settings, others in work:
        settings = settings | {"factors": factors}
        fs.create(model, settings | {"epochs": 6}).fit(arena.train.take(slice(0, 20_000)))  # compile
        runners = [partial(ours, arena, model, settings), *(partial(peer, arena, **settings) for _, peer, _ in others)]
        (mine, *theirs), (my_score, *their_scores) = race(*runners, rounds=rounds)
        accuracy, stars = my_score(), fs.MODELS[model].gives == "stars"
        for (peer, _, target), seconds, score in zip(others, theirs, their_scores, strict=True):
            tell(
                report,
                f"{model}, {factors} factors{note}",
                peer,
                (mine, seconds),
                (accuracy, score()),
                reach or target,
                stars,
            )


def top_ten(report, arena, rounds, reach=3):
    model = fs.ImplicitALS(factors=64, epochs=10, alpha=0.5, reg=30).fit(arena.train)
    model.recommend(arena.train.users.values[:1])

    def recommend():
        model.recommend(threads=THREADS)
        return lambda: arena.ndcg_of(model)

    peer = partial(peers.implicit_top_ten, arena, *model.fitted.scorer.vectors)
    seconds, scores = race(lambda: recommend, peer, rounds=rounds)
    tell(report, "top ten for every user", "implicit", seconds, [score() for score in scores], reach, stars=False)


def run(report, quick):
    """Rounds are fewer where a peer takes a minute or more."""
    for rows, rounds in [(1_000_000, 5), (10_000_000, 3)][: 2 - quick]:
        arena = arena_of(rows)
        report.table(f"Speed at {rows:,} ratings", *COLUMNS)
        fits(report, arena, WORK[:-1], 64, rounds)
        fits(report, arena, WORK[-1:], 64, rounds if rows < 10_000_000 else 1)
        top_ten(report, arena, rounds)


def bayes_work(sweeps):
    """200 sweeps where myFM can do them in a few minutes, and fewer elsewhere."""
    return [("bayes", {"epochs": sweeps}, [("myFM", peers.myfm, 5)])]


def bayes(report, quick):
    report.table("Speed of Bayesian MF", *COLUMNS)
    for rows, sweeps, rounds in [(100_000, 200, 3), (1_000_000, 200, 1), (10_000_000, 15, 1)][: 3 - 2 * quick]:
        fits(report, arena_of(rows), bayes_work(sweeps), 16, rounds, note=f", {rows:,} ratings, {sweeps} sweeps")


def other_sizes(report, quick):
    arena = arena_of(1_000_000)
    report.table("Speed with other numbers of factors, at 1,000,000 ratings", *COLUMNS)
    for factors in (16, 128):
        fits(report, arena, WORK, factors, 3, reach=1)
    fits(report, arena, bayes_work(15), 128, 1, reach=1, note=", 15 sweeps")


def without_avx512(report, quick):
    """numba reads the processor's name when it is imported, so this needs a process of its own."""
    env = os.environ | {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}
    script = "from tests.benchmarks import speed; speed.as_haswell()"
    report.take_over(subprocess.check_output([sys.executable, "-c", script], env=env, text=True))


def as_haswell():
    report, arena = Report(), arena_of(1_000_000)
    report.table("Speed with NUMBA_CPU_NAME=haswell, at 1,000,000 ratings", *COLUMNS)
    fits(report, arena, WORK, 64, 3, reach=1)
    fits(report, arena, bayes_work(30), 16, 1, reach=1, note=", 30 sweeps")
    top_ten(report, arena, 3, reach=1)
