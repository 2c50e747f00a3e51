"""The memory and CPU limits that Linux control groups (v1 or v2) put on this process.

Containers and job schedulers such as Slurm set them, often on an ancestor of the process's own group.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_PROCESS = Path("/proc/self")


def free_memory() -> float:
    """Bytes left under the tightest memory limit; infinite if there is none. The page cache counts as free."""
    free = math.inf
    for version, group in _groups("memory"):
        files = ("memory.max", "memory.current") if version == 2 else ("memory.limit_in_bytes", "memory.usage_in_bytes")
        prefix = "" if version == 2 else "total_"
        with suppress(OSError, ValueError):  # this group has no limit
            limit, used = (int((group / name).read_text()) for name in files)
            stats = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
            page_cache = sum(int(stats.get(prefix + name, 0)) for name in ("active_file", "inactive_file"))
            free = min(free, max(limit - used + page_cache, 0))
    return free


def cpu_quota() -> float:
    """The number of cores that the tightest CPU quota pays for; infinite if there is none."""
    cores = math.inf
    for version, group in _groups("cpu"):
        files = ("cpu.max",) if version == 2 else ("cpu.cfs_quota_us", "cpu.cfs_period_us")
        with suppress(OSError, ValueError):  # this group has no quota
            quota, period = (int(word) for name in files for word in (group / name).read_text().split())
            if quota > 0:
                cores = min(cores, quota / period)
    return cores


def _groups(controller: str) -> Iterator[tuple[int, Path]]:
    """The cgroup version and the folder of this process's group, and of each ancestor that is mounted."""
    try:
        memberships, mounts = (
            (_PROCESS / name).read_text(errors="replace").splitlines() for name in ("cgroup", "mountinfo")
        )
    except OSError:  # not Linux
        return
    paths: dict[str, Path] = {}  # by controller; the one hierarchy of v2 is listed under ""
    for line in memberships:
        _, controllers, path = line.split(":", 2)
        paths |= dict.fromkeys(controllers.split(","), Path(path))
    for line in mounts:
        _, _, _, root, mount_point, *_, filesystem, _, options = line.split(" ")
        if filesystem == "cgroup2" or (filesystem == "cgroup" and controller in options.split(",")):
            version, own = (2, paths.get("")) if filesystem == "cgroup2" else (1, paths.get(controller))
            inside = own.relative_to(root) if own and own.is_relative_to(root) else Path()
            yield from ((version, mount_point / group) for group in (inside, *inside.parents))
