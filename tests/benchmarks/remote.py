"""The app as a remote user meets it: through a pseudo-terminal."""

import os
import select
import statistics
import sys
import tempfile
import time

import psutil

from tests.benchmarks.files import csv_of, peak_memory
from tests.terminal import Terminal

EMPTY_APP = """
from textual.app import App
from textual.widgets import Label
class Empty(App):
    def compose(self): yield Label("1 Data")
Empty().run()
"""


def new_user(*args, **options):
    """In 24-bit colour, which costs the most bytes."""
    home = tempfile.mkdtemp(dir=os.environ["FACTORSCOPE_HOME"])
    return Terminal(*args, env={"FACTORSCOPE_HOME": home, "COLORTERM": "truecolor"}, **options)


def seconds_until(terminal, wanted, start):
    """By the raw bytes: the emulator is slower than the app."""
    data = b""
    while wanted not in data:
        assert select.select([terminal.master], [], [], 120)[0]
        data += os.read(terminal.master, 2**16)
    seconds = time.perf_counter() - start
    terminal.feed(data)
    return seconds


def first_paint(**options):
    start = time.perf_counter()
    with new_user(**options) as terminal:
        return seconds_until(terminal, b"Data", start)


def key_time(terminal):
    """The median time from a digit to its pane."""
    times = []
    for key, shown in [("1", b"sparsity"), ("2", b"min_ratings")] * 10:
        terminal.listen(0.25)
        start = time.perf_counter()
        terminal.send(key)
        times.append(seconds_until(terminal, shown, start))
    return statistics.median(times)


def run(report, quick):
    report.table("The app, at 80×24", "Work", "Measured", "Figure", "Reach", "")
    rounds = [(first_paint(), first_paint(command=[sys.executable, "-c", EMPTY_APP])) for _ in range(7)]
    ours, empty = map(statistics.median, zip(*rounds, strict=True))
    report.row(
        "first paint",
        f"{ours:.2f} s; an empty app {empty:.2f} s",
        f"{ours / empty:.2f}×",
        "≤ 2×",
        met=ours <= 2 * empty,
    )

    with new_user() as terminal:
        terminal.until("Coverage")
        terminal.settle()
        process = psutil.Process(terminal.process.pid)
        process.cpu_percent()
        sent, cpu = len(terminal.listen(10)), process.cpu_percent()
        report.row(
            "idle for 10 s", f"{sent} bytes sent", f"{cpu:.1f}% of a core", "no bytes, ≤ 2%", met=not sent and cpu <= 2
        )
        idle = key_time(terminal)
        for keys, shown in (("jj\r", "Passes over"), ("20000\rjj\r0.1\rppt", "of 20000")):
            terminal.send(keys)
            terminal.until(shown)
        rates = []
        for pane in "24":
            terminal.send(pane)
            terminal.listen(1)  # the change of pane itself
            rates.append(max(len(terminal.listen(1)) for _ in range(4)) / 1000)
        report.row(
            "live training at full speed",
            f"the busiest second: Train {rates[0]:.1f} kB, Map {rates[1]:.1f} kB",
            f"{max(rates):.1f} kB/s",
            "≤ 30",
            met=max(rates) <= 30,
        )
    if quick:
        return

    with new_user(csv_of("MovieLens-like", 10_000_000)) as terminal:
        terminal.until("Funk SVD: ")
        busy = key_time(terminal)
        assert "more to come" in terminal.text
        report.row(
            "a key while 10,000,000 train",
            f"{busy * 1000:.0f} ms; on the idle demo {idle * 1000:.0f} ms",
            f"{busy / idle:.2f}×",
            "≤ 2×",
            met=busy <= 2 * idle,
        )
        start = time.perf_counter()
        terminal.send("q")
        terminal.end()
        ending = time.perf_counter() - start
        report.row(
            "`q` while 10,000,000 train", "to the end of the process", f"{ending:.2f} s", "about 1 s", met=ending <= 1.5
        )

    path, start = csv_of("MovieLens-like", 32_000_000), time.perf_counter()
    with new_user(path) as terminal:
        terminal.until("more to come")
        opened = time.perf_counter() - start
        terminal.send("5")
        terminal.until(lambda: "Popular" in terminal.text, patience=3_600)
        for keys, shown in (
            ("3jj", "user 3, by Implicit"),
            ("4", "Map of 400"),
            ("l", "Nearest"),
            ("nnn", "Map of 8"),
            ("6", "most popular"),
            ("\r", "loved it"),
            ("5", "For you"),
        ):
            terminal.send(keys)
            terminal.until(shown)
        peak, measured = (
            peak_memory(terminal.process.pid),
            f"open in {opened:.0f} s, trained and browsed in {time.perf_counter() - start:.0f} s",
        )
        report.row("32,000,000 ratings", measured, f"{peak / 1e9:.2f} GB", "≤ 3 GB", met=peak <= 3e9)
