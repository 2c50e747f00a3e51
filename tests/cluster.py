"""A Dask cluster of real processes on loopback."""

import subprocess
import sys
import time
from contextlib import contextmanager
from typing import Any, NamedTuple

import distributed


class Running(NamedTuple):
    address: str
    workers: list[subprocess.Popen]
    client: Any


@contextmanager
def start_cluster(workers=2, memory_limit="0"):
    """The workers have no nanny, so one that is killed stays dead."""
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as local:
        options = ["--no-nanny", "--nthreads=1", "--host=127.0.0.1", "--no-dashboard", f"--memory-limit={memory_limit}"]
        command = [sys.executable, "-m", "distributed.cli.dask_worker", local.scheduler_address, *options]
        processes = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(workers)]
        try:
            with distributed.Client(local, set_as_default=False) as client:
                client.wait_for_workers(workers, timeout=300)
                yield Running(local.scheduler_address, processes, client)
        finally:
            for process in processes:
                process.kill()
                process.wait()


def left_on(client):
    """The names of our plugins and tasks on the scheduler, and those of our plugins and results on the workers."""
    on_scheduler = client.run_on_scheduler(
        lambda dask_scheduler: [*dask_scheduler.plugins, *dask_scheduler.worker_plugins, *dask_scheduler.tasks]
    )
    by_worker = client.run(lambda dask_worker: [*dask_worker.plugins, *dask_worker.data])
    on_workers = [name for names in by_worker.values() for name in names]
    return [[name for name in names if name.startswith("factorscope")] for names in (on_scheduler, on_workers)]


def eventually(condition):
    """Whether `condition()` comes true, given ample time."""
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()
