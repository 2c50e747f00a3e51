"""Timing, and the table that a benchmark prints."""

import os
import statistics
import time

from threadpoolctl import threadpool_limits

SEEDS = int(os.environ.get("SEEDS", "3"))  # over which an accuracy and its spread are taken


def race(*runners, rounds=5):
    """The median seconds and the last result of each runner, over alternating rounds.

    A runner is called untimed and returns the function to time, so that no round inherits a cache.
    """
    seconds, results = [[] for _ in runners], [None] * len(runners)
    for _ in range(rounds):
        for place, prepare in enumerate(runners):
            run = prepare()
            time.sleep(0.1)  # a peer's threads spin for a while after its work
            with threadpool_limits(1, "blas"):  # as the peers advise: they bring threads of their own
                start = time.perf_counter()
                results[place] = run()
                seconds[place].append(time.perf_counter() - start)
    return [statistics.median(some) for some in seconds], results


class Report:
    """Prints Markdown tables a row at a time, and counts the targets."""

    def __init__(self):
        self.met, self.missed = 0, []

    def table(self, title, *columns):
        print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)

    def row(self, *cells, met=None):
        if met is not None:
            self.met += bool(met)
            self.missed += [] if met else [", ".join(map(str, cells[:2]))]
            cells = (*cells, "met" if met else "MISSED")
        print(f"| {' | '.join(map(str, cells))} |", flush=True)

    def take_over(self, printed):
        """Count and print the rows that another process has made."""
        for line in printed.splitlines():
            *cells, verdict = line.strip("| ").split(" | ")
            self.row(*cells, met=verdict == "met") if verdict in ("met", "MISSED") else print(line)

    def close(self):
        print(f"\n{self.met} targets met, {len(self.missed)} missed.", *self.missed, sep="\n- ")
