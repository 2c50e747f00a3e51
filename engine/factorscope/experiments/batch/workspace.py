"""Where a batch job works: a scratch folder that all machines mount, and the workers that take its blocks."""

import os
import pickle
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any
from uuid import uuid4

from filelock import FileLock

from factorscope.compute.folders import delete_folder
from factorscope.compute.pool import Pool
from factorscope.errors import ClusterError, StoreError

if TYPE_CHECKING:
    from factorscope.compute.dask_cluster import Cluster

Progress = Callable[[str, float | None], object]

TABLES = ("lists", "users", "items")
SUMMARY = "batch.json"


@dataclass(frozen=True)
class Scratch:
    """Files that are written once, and that appear whole even if two workers run the same job."""

    folder: Path

    @contextmanager
    def writing(self, name: str, durable: bool = False) -> Iterator[IO[bytes]]:
        unfinished = self.folder / uuid4().hex
        with unfinished.open("wb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        unfinished.replace(self.folder / name)

    def save(self, name: str, value: Any) -> None:
        with self.writing(name) as file:
            pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)

    def load(self, name: str) -> Any:
        with (self.folder / name).open("rb") as file:
            return pickle.load(file)

    def delete(self, prefix: str) -> None:
        for path in self.folder.glob(f"{prefix}*"):
            path.unlink()


@dataclass(frozen=True)
class Workspace:
    cluster: Cluster
    scratch: Scratch
    progress: Progress

    def spread[Task, Result](
        self, function: Callable[[Scratch, Sequence[Task], Pool], Result], tasks: Sequence[Task]
    ) -> list[Result]:
        """Give each worker a share of `tasks`, and return the result of `function(scratch, share, pool)` for each.

        With one job for each worker, what all tasks need is loaded once. While the workers stay the same, so do
        their shares, and each finds its own blocks in its page cache.
        """
        workers = self.cluster.workers()[: len(tasks)]
        jobs = [
            partial(_run, function, self.scratch, tasks[first :: len(workers)], worker.threads)
            for first, worker in enumerate(workers)
        ]
        results = dict(self.cluster.as_completed(jobs, workers))
        return [results[index] for index in range(len(jobs))]

    def map[Task, Result](self, function: Callable[[Scratch, Task], Result], tasks: Sequence[Task]) -> list[Result]:
        """`function(scratch, task)` for each task, in order."""
        return in_task_order(self.spread(partial(_map, function), tasks))


def in_task_order[Result](shares: list[list[Result]]) -> list[Result]:
    """The results of `spread`, where each job returns one for each of its tasks."""
    return [shares[index % len(shares)][index // len(shares)] for index in range(sum(map(len, shares)))]


def _run[Result](function: Callable[..., Result], scratch: Scratch, share: Sequence[Any], threads: int) -> Result:
    if not os.access(scratch.folder, os.W_OK):
        raise ClusterError(
            f"A worker cannot write in {scratch.folder.parent}. Give an output folder on a file system that every "
            "worker mounts under the same path, and run the workers as the same user as this command."
        )
    with _reporting_failure(scratch.folder.parent), Pool(threads) as pool:
        return function(scratch, share, pool)


def _map[Task, Result](
    function: Callable[[Scratch, Task], Result], scratch: Scratch, share: Sequence[Task], pool: Pool
) -> list[Result]:
    return pool.map(partial(function, scratch), share)


@contextmanager
def opened(cluster: Cluster, output: Path, progress: Progress | None) -> Iterator[Workspace]:
    """A workspace on the file system of `output`, with empty tables in `result/`. It is deleted at the end."""
    with _reporting_failure(output):
        output.parent.mkdir(parents=True, exist_ok=True)
        _delete_abandoned(output.parent)
        folder = Path(tempfile.mkdtemp(".partial", ".factorscope-batch-", output.parent))
    try:
        with _reporting_failure(output), FileLock(folder / "lock"):
            cluster.delete_on_disconnect(folder)
            (folder / "result").mkdir(0o700)
            for table in TABLES:
                (folder / "result" / table).mkdir()
            yield Workspace(cluster, Scratch(folder), progress or (lambda _doing, _share: None))
    finally:
        delete_folder(folder)


def publish(scratch: Scratch, summary: str, output: Path, replace: bool) -> None:
    """Add the summary to the finished tables, and move them into place."""
    with scratch.writing(f"result/{SUMMARY}", durable=True) as file:
        file.write(summary.encode())
    check_output(output, replace)
    earlier = scratch.folder / "earlier"
    try:
        if output.exists():
            output.rename(earlier)
        (scratch.folder / "result").rename(output)
    finally:
        if earlier.exists() and not output.exists():
            earlier.rename(output)


def check_output(output: Path, replace: bool) -> None:
    """Refuse an output folder that cannot be replaced in one step, or not without loss."""
    if not output.exists():
        return
    if not output.is_dir() or output.is_mount():
        raise StoreError(f"{output} is a file or a mount point. Give the name of a new folder.")
    if not (names := {path.name for path in output.iterdir()}):
        return
    if names != {*TABLES, SUMMARY}:
        raise StoreError(f"{output} holds files that no batch job wrote. Give the name of a new folder.")
    if not replace:
        raise StoreError(f"{output} holds an earlier result. Pick another name, or overwrite it with --replace.")


def _delete_abandoned(parent: Path) -> None:
    """Scratch folders whose client and workers were all killed. A living client holds the lock."""
    for lock in parent.glob(".factorscope-batch-*.partial*/lock"):
        with suppress(OSError), FileLock(lock, timeout=0):
            delete_folder(lock.parent)


@contextmanager
def _reporting_failure(output: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or error
        raise StoreError(f"Could not write to {output}: {cause}. Check the folder and its free space.") from error
