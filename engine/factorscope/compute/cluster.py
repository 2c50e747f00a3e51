"""Running independent jobs in this process or on a Dask cluster, with the same results."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any, Protocol

from factorscope.errors import ClusterError
lazy from factorscope.compute import dask_cluster
lazy from factorscope.compute.dask_cluster import Cluster


class Runner(Protocol):
    def __call__(
        self, function: Callable[[Any, Any, int | None], Any], jobs: Sequence[Any]
    ) -> Iterator[tuple[int, Any]]:
        """Call `function(data, job, threads)` for each job, and yield its index and result as each one ends."""


@contextmanager
def runner(data: Any, cluster: str | None, threads: int | None = None) -> Iterator[Runner]:
    """A function that runs jobs on `data`. `cluster` is None for this process, "local", or a scheduler's address."""
    if cluster is None:
        yield lambda function, jobs: ((index, function(data, job, threads)) for index, job in enumerate(jobs))
        return
    with connect(cluster) as workers:
        shared = workers.share(data)
        yield lambda function, jobs: workers.as_completed([partial(_run, function, shared, job) for job in jobs])


def connect(address: str) -> AbstractContextManager[Cluster]:
    """Connect to the scheduler at `address`, or start workers on this machine if it is "local"."""
    try:
        import distributed  # noqa: F401
    except ImportError as error:
        advice = "In a checkout of factorscope, run: pip install '.[cluster]'"
        raise ClusterError(f"A cluster needs the cluster extra, which brings Dask. {advice}") from error
    return dask_cluster.connect(address)


def _run(function: Callable[[Any, Any, int | None], Any], shared: Callable[[], Any], job: Any) -> Any:
    """A job gets one thread, since Dask fills the cores with jobs."""
    return function(shared(), job, 1)
