"""Every feature through each interface, at three sizes and in three shapes, with its peak memory."""

import asyncio
import json
import os
import subprocess
import sys
import time

import factorscope as fs
from tests.benchmarks import files

# Settings are given, and epochs are few, so that every model can be timed at every size.
SETTINGS = {
    "funk": {"epochs": 10, "reg": 0.05},
    "als": {"epochs": 10, "reg": 0.1},
    "ials": {"factors": 64, "epochs": 10, "alpha": 0.5, "reg": 30},
    "svd": {"factors": 16},
    "bpr": {"epochs": 10, "reg": 0.01},
    "knn": {"neighbours": 50, "shrink": 10},
    "ease": {"reg": 500},
    "bayes": {"factors": 16, "epochs": 20},
    "blend": {},
    "bias": {},
}


def run(report, quick):
    sizes = (100_000, 1_000_000, 10_000_000)[: 3 - quick]
    measure(files.csv_of("MovieLens-like", 100_000))  # compile
    for shape in files.SHAPES:
        columns = [measure(files.csv_of(shape, rows)) for rows in sizes]
        report.table(f"Every feature: {shape}", "Feature", *(f"{rows:,}" for rows in sizes))
        for feature in columns[0]:
            report.row(feature, *(column[feature] for column in columns))


def measure(path):
    """In a process of its own, so that the memory is this data's alone."""
    return json.loads(subprocess.check_output([sys.executable, "-m", __name__, path]))


class Stopwatch(dict):
    def __call__(self, feature, action, *args, **options):
        files.reset_peak()
        start = time.perf_counter()
        try:
            result = action(*args, **options)
        except fs.TooLargeError:
            self[feature] = "refused"
            return None
        self.note(feature, time.perf_counter() - start, files.peak_memory())
        return result

    def note(self, feature, seconds, peak):
        self[feature] = f"{f'{seconds * 1000:.0f} ms' if seconds < 1 else f'{seconds:.1f} s'}, {peak / 1e9:.1f} GB"


def api(path, timed):
    for name, settings in SETTINGS.items():  # imports and cached kernels are the commands' cost, not the API's
        fs.Training(fs.create(name, settings), fs.Split.of(fs.load(files.generate(1_500, 40, 90)))).run()
    ratings = timed("API load", fs.load, path)
    timed("API stats", fs.stats, ratings)
    split = timed("API split", fs.Split.of, ratings)
    train = split.train
    user, items = train.users.values[0], train.items.values
    for name, settings in SETTINGS.items():
        idle = dict.fromkeys(fs.create(name).idle(train))
        model = timed(f"API fit {name}", fs.create(name, settings | idle).fit, train)
        if name == "blend":
            timed("API top ten by blend for 1,000", model.recommend, train.users.values[:1000])
        del model
    settings = timed("API choose and fit als", lambda: fs.ALS().fit(train).settings)
    timed("API fit als, as chosen", lambda: fs.ALS(**settings).fit(train).settings)
    model = fs.create("ials", SETTINGS["ials"]).fit(train)
    timed("API evaluate", fs.evaluate, model, split.test)
    timed("API top ten for all", lambda: len(model.recommend()))
    timed("API top ten for one", model.recommend, user)
    timed("API fold-in", model.recommend_for, dict.fromkeys(items[:20], 4))
    timed("API similar", model.similar, items[0])
    timed("API explain", model.explain, user, items[0])
    timed("API map of all items", lambda: len(fs.project(model, None).to_frame()))
    timed("API compare bias, mean, popular", fs.compare, ratings, ["bias"])
    timed("API save", model.save, saved := os.environ["FACTORSCOPE_HOME"] + "/model")
    timed("API reopen", fs.load_model, saved)
    return user, items[0]


def cli(path, user, item, timed):
    given = [part for name, value in SETTINGS["ials"].items() for part in ("--set", f"{name}={value}")]
    with open(mine := os.environ["FACTORSCOPE_HOME"] + "/mine.csv", "w") as file:  # noqa: PTH123
        file.write(f"item,rating\n{item},4\n")
    commands = {
        "stats": ("stats", path),
        "train ials": ("train", path, "--model", "ials", "--name", "r", "--replace", *given),
        "compare bias, mean, popular": ("compare", path, "--models", "bias"),
        "recommend --user": ("recommend", "r", "--user", user),
        "recommend --ratings": ("recommend", "r", "--ratings", mine),
        "recommend --all": ("recommend", "r", "--all", "--json"),
        "similar": ("similar", "r", "--item", item),
        "explain": ("explain", "r", "--user", user, "--item", item),
        "map": ("map", "r"),
    }
    for feature, args in commands.items():
        timed.note(f"CLI {feature}", *files.command(*args))


async def app(path, timed):
    """From a key to the last redraw that it causes, on the run that the CLI has made."""
    from factorscope_tui.app import Factorscope
    from factorscope_tui.source import Source
    from factorscope_tui.workbench import actions

    actions.AT_START["ratings"] = ("mean",)
    shell = Factorscope(Source(str(path)))

    async def step(feature, *keys):
        files.reset_peak()
        start, bench = time.perf_counter(), shell.workbench
        for key in keys:
            shell.simulate_key(key)
        await asyncio.sleep(0.003)
        while (
            not bench.state.data
            or any(queue.jobs for queue in bench.queues)
            or bench.questions.busy
            or shell.frames.pending
            or not shell._message_queue.empty()
        ):
            await asyncio.sleep(0.002)
        timed.note(f"app {feature}", time.perf_counter() - start, files.peak_memory())
        await asyncio.sleep(0.1)

    async with shell.run_test(size=(150, 48)):
        await step("open")
        shell.workbench.view(next(run for run in shell.workbench.state.runs if run.name == "r"))
        steps = {
            "Data": "1",
            "Train": "2",
            "Users, reading the run": "3",
            "next user": "j",
            "Compare": "5",
            "Me": "6",
            "Map": "4",
            "map of all items": "nnn",
            "walk on it": "l",
            "zoom it": "+",
        }
        for feature, keys in steps.items():
            await step(feature, *(key.replace("+", "plus") for key in keys))
    assert not shell.workbench.failures


if __name__ == "__main__":
    stopwatch = Stopwatch()
    cli(sys.argv[1], *api(sys.argv[1], stopwatch), stopwatch)
    asyncio.run(app(sys.argv[1], stopwatch))
    print(json.dumps(stopwatch))
