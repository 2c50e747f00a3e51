"""Running independent trainings here or on Dask distributed, with the same results."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, Protocol
from uuid import uuid4

from factorscope.compute.pool import default_threads
from factorscope.errors import ClusterError

_PATIENCE = 8  # seconds to wait for a scheduler, or for its first worker


class Runner(Protocol):
    def __call__(
        self, function: Callable[[Any, Any, int | None], Any], jobs: Sequence[Any]
    ) -> Iterator[tuple[int, Any]]:
        """Call `function(data, job, threads)` for each job, and yield its place and result as each one ends."""


@contextmanager
def runner(data: Any, cluster: str | None, threads: int | None = None) -> Iterator[Runner]:
    """`cluster` is None, "local", or a scheduler's address."""
    if cluster is None:
        yield lambda function, jobs: ((place, function(data, job, threads)) for place, job in enumerate(jobs))
        return
    try:
        import distributed
    except ImportError as error:
        advice = "In a checkout of factorscope, run: pip install '.[cluster]'"
        raise ClusterError(f"A cluster needs the cluster extra, which brings Dask. {advice}") from error

    with ExitStack() as stack:
        client, name = stack.enter_context(_connect(distributed, cluster, stack)), f"factorscope-{uuid4().hex}"
        # A plugin, unlike scattered data, reaches the workers that start later too, and each of them once.
        holder = type("Holder", (distributed.WorkerPlugin,), {})()
        vars(holder).update(data=data)
        try:
            client.register_plugin(holder, name)
        except ImportError as error:
            raise ClusterError(f"Install factorscope on the scheduler and every worker ({error}).") from error
        stack.callback(lambda: client.status == "running" and client.unregister_worker_plugin(name))

        def run(function: Callable[[Any, Any, int | None], Any], jobs: Sequence[Any]) -> Iterator[tuple[int, Any]]:
            places = {
                client.submit(_on_worker, name, function, [job], pure=False): place for place, job in enumerate(jobs)
            }
            try:
                for future in distributed.as_completed(places, loop=client.loop):
                    yield places[future], future.result()
            except (distributed.KilledWorker, distributed.CancelledError, OSError) as error:
                raise ClusterError(
                    f"The cluster failed ({error}). Check its workers' logs, then run this again."
                ) from error

        yield run


def _connect(distributed: Any, address: str, stack: ExitStack) -> Any:
    if address == "local":
        quiet = {
            "dashboard_address": "127.0.0.1:0",
            "scheduler_kwargs": {"dashboard": False},
            "silence_logs": logging.CRITICAL,
        }
        size = {"n_workers": max(default_threads(), 2), "threads_per_worker": 1, "memory_limit": None}
        local = stack.enter_context(distributed.LocalCluster(host="127.0.0.1", **size, **quiet))
        client = distributed.Client(local, set_as_default=False)
        # Dask opens status pages over HTTP even with no dashboard.
        client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.http_server.stop())
        client.run(lambda dask_worker: dask_worker.http_server.stop())
        return client
    try:
        client = distributed.Client(address, timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        advice = "Start one with `dask scheduler`, check the address (tcp://HOST:8786), or use --cluster local."
        raise ClusterError(f"No scheduler answers at {address}. {advice}") from error
    try:
        client.wait_for_workers(1, timeout=_PATIENCE)
    except TimeoutError as error:
        client.close()
        raise ClusterError(f"The scheduler has no workers. Start some with `dask worker {address}`.") from error
    return client


def _on_worker(name: str, function: Callable[[Any, Any, int | None], Any], job: list[Any]) -> Any:
    """One thread a job: Dask fills the cores with jobs."""
    from distributed import get_worker

    return function(vars(get_worker().plugins[name])["data"], job[0], 1)
