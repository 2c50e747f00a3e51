"""A connection to a Dask cluster that leaves nothing behind, and does not wait for workers that are gone."""

import asyncio
import logging
import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any, NamedTuple
from uuid import uuid4

import distributed
from distributed.core import Status

from factorscope.compute.folders import delete_folder
from factorscope.compute.pool import default_threads
from factorscope.errors import ClusterError

CONNECT_SECONDS = 8.0  # to wait for a scheduler, or for its first worker
RESTART_SECONDS = 20.0  # to wait for a worker when the last one has gone or is paused


class Worker(NamedTuple):
    address: str
    threads: int
    memory_limit: int  # in bytes; 0 if it has none


class Cluster:
    def __init__(self, client: distributed.Client) -> None:
        self._client = client

    def workers(self) -> list[Worker]:
        """The workers that are there now. If there is none, this waits a while for one and then raises."""
        with _reporting_failure():
            while not (found := self._client.run_on_scheduler(_list_workers)):
                self._wait_for_worker()
        return sorted(found)

    def share(self, data: Any) -> Callable[[], Any]:
        """Send `data` to each present and future worker once. Returns a function that gives it back in a job."""
        return partial(_shared_data, self._lease(_SharedData(data)))

    def delete_on_disconnect(self, folder: Path) -> None:
        """Have the workers delete `folder` when this connection ends, even if this process is killed."""
        self._lease(_TemporaryFolder(folder))

    def as_completed[Result](
        self, jobs: Sequence[Callable[[], Result]], preferred: Sequence[Worker] = ()
    ) -> Iterator[tuple[int, Result]]:
        """Run the jobs, and yield the index and the result of each as it ends.

        A job goes to the worker at its own index in `preferred`, if any. If its worker dies, it runs again on another.
        """
        indices: dict[Any, int] = {}
        outcomes: SimpleQueue[Any] = SimpleQueue()

        def collect() -> None:
            """Dask's waits never end once the last worker has gone, so they get a thread of their own."""
            try:
                for future in distributed.as_completed(indices, loop=self._client.loop):
                    outcomes.put((indices[future], future.result()))
            except BaseException as error:
                outcomes.put(error)

        with _reporting_failure():
            for index, job in enumerate(jobs):
                where: Any = {"workers": [preferred[index].address], "allow_other_workers": True} if preferred else {}
                indices[self._client.submit(job, key=f"factorscope-{uuid4().hex}", **where)] = index
            Thread(target=collect, daemon=True).start()
            for _ in jobs:
                if isinstance(outcome := self._next(outcomes), BaseException):
                    raise outcome
                yield outcome

    def _next(self, outcomes: SimpleQueue[Any]) -> Any:
        seconds_paused = 0
        while seconds_paused < RESTART_SECONDS:
            with suppress(Empty):
                return outcomes.get(timeout=1)
            self.workers()  # raises if none is left
            seconds_paused = seconds_paused + 1 if self._client.run_on_scheduler(_is_paused) else 0
        raise ClusterError(
            "Dask has paused the workers, as it does near their memory limit. "
            "Start them with a higher --memory-limit, or use fewer factors."
        )

    def _wait_for_worker(self) -> None:
        try:
            self._client.wait_for_workers(1, timeout=RESTART_SECONDS)
        except TimeoutError as error:
            raise ClusterError(
                f"The cluster has lost all its workers, and none came back in {RESTART_SECONDS:g} seconds. "
                "Check the workers' logs, start them again, then run this again."
            ) from error

    def _lease(self, plugin: distributed.WorkerPlugin) -> str:
        lease = _Lease(self._client.id, pickle.dumps(plugin))
        with _reporting_failure():
            self._client.register_plugin(lease, lease.name)
        return lease.name


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    """Connect to the scheduler at `address`, or start a worker for each core if it is "local"."""
    with ExitStack() as cleanup:
        client = _start_local(cleanup) if address == "local" else _join(address, cleanup)
        yield Cluster(client)


def _start_local(cleanup: ExitStack) -> distributed.Client:
    local = distributed.LocalCluster(
        host="127.0.0.1",
        n_workers=max(default_threads(), 2),
        threads_per_worker=1,
        memory_limit=None,
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL,
    )
    client: distributed.Client = distributed.Client(cleanup.enter_context(local), set_as_default=False)
    cleanup.callback(client.close)
    # Dask serves status pages over HTTP even with no dashboard.
    client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.http_server.stop())
    client.run(lambda dask_worker: dask_worker.http_server.stop())
    return client


def _join(address: str, cleanup: ExitStack) -> distributed.Client:
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        advice = "Start one with `dask scheduler`, check the address (tcp://HOST:8786), or use --cluster local."
        raise ClusterError(f"No scheduler answers at {address}. {advice}") from error
    cleanup.callback(client.close)
    try:
        client.wait_for_workers(1, timeout=CONNECT_SECONDS)
    except TimeoutError as error:
        raise ClusterError(f"The scheduler has no workers. Start some with `dask worker {address}`.") from error
    return client


@contextmanager
def _reporting_failure() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        advice = "Install this version of factorscope on the scheduler and every worker"
        raise ClusterError(f"{advice} ({error}).") from error
    except (distributed.KilledWorker, distributed.CancelledError, OSError) as error:
        raise ClusterError(f"The cluster failed ({error}). Check its workers' logs, then run this again.") from error


class _Lease(distributed.SchedulerPlugin):
    """Keeps a plugin on every worker for as long as one client is connected.

    A worker plugin reaches the workers that start later too, but by itself it outlives its client. The scheduler
    learns of every disconnection, a killed client's included, so it is the one to remove the plugin.
    """

    def __init__(self, client: str, worker_plugin: bytes) -> None:
        self.name, self.client, self.worker_plugin = f"factorscope-{uuid4().hex}", client, worker_plugin

    async def start(self, scheduler: distributed.Scheduler) -> None:
        try:
            with suppress(OSError):  # a worker died just now
                await scheduler.register_worker_plugin(None, self.worker_plugin, self.name, idempotent=False)
            if self.client not in scheduler.clients:
                raise ConnectionAbortedError("The client went while its plugin was being sent.")
        except Exception:
            await self._end(scheduler)
            raise

    def remove_client(self, scheduler: distributed.Scheduler, client: str) -> None:
        if client == self.client:
            scheduler.remove_plugin(self.name)
            self.ending = asyncio.create_task(self._end(scheduler))

    async def _end(self, scheduler: distributed.Scheduler) -> None:
        with suppress(OSError):
            await scheduler.unregister_worker_plugin(None, self.name)


class _SharedData(distributed.WorkerPlugin):
    def __init__(self, data: Any) -> None:
        self.data = data


class _TemporaryFolder(distributed.WorkerPlugin):
    def __init__(self, path: Path) -> None:
        self.path = path

    async def teardown(self, worker: distributed.Worker) -> None:
        if worker.status != Status.closing:  # otherwise only this worker is leaving, and the job goes on
            await asyncio.to_thread(delete_folder, self.path)


def _shared_data(name: str) -> Any:
    return vars(distributed.get_worker().plugins[name])["data"]


def _is_paused(dask_scheduler: distributed.Scheduler) -> bool:
    """Whether a worker is paused and none is working. A paused worker starts no job until it has freed memory."""
    workers = dask_scheduler.workers.values()
    return any(one.status == Status.paused for one in workers) and not any(one.executing for one in workers)


def _list_workers(dask_scheduler: distributed.Scheduler) -> list[Worker]:
    return [Worker(one.address, one.nthreads, one.memory_limit or 0) for one in dask_scheduler.workers.values()]
