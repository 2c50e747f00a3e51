import math

import pytest

from factorscope.compute import cgroups, memory, pool


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Lays out /proc/self and a cgroup mount as Linux does."""

    def lay_out(membership, filesystem, files, root="/"):
        mounts = f"1 0 8:1 / / rw - ext4 /dev/sda1 rw\n2 1 0:9 {root} {tmp_path}/fs rw shared:4 - {filesystem}\n"
        for name, text in ({f"fs/{name}": text for name, text in files.items()} | {"cgroup": membership}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        (tmp_path / "mountinfo").write_text(mounts)

    monkeypatch.setattr(cgroups, "_PROCESS", tmp_path)
    return lay_out


def test_v2_limits_on_an_ancestor(machine):
    job = {"memory.max": 1000, "memory.current": 700, "memory.stat": "anon 400\nactive_file 100\ninactive_file 200"}
    step = {"memory.max": "max", "memory.current": 10, "memory.stat": "anon 10", "cpu.max": "max 100000"}
    files = {f"job/{name}": text for name, text in job.items()} | {f"job/step/{n}": text for n, text in step.items()}
    machine("0::/job/step", "cgroup2 cgroup2 rw", files | {"job/cpu.max": "50000 100000"})
    assert memory.available() == 600
    assert cgroups.cpu_quota() == 0.5
    assert pool.default_threads.__wrapped__() == 1


@pytest.mark.parametrize(("root", "folder"), [("/", "slurm/job/"), ("/slurm/job", "")], ids=["host", "container"])
def test_v1_limits(machine, root, folder):
    files = {
        "memory.limit_in_bytes": 1000,
        "memory.usage_in_bytes": 700,
        "memory.stat": "inactive_file 1\ntotal_inactive_file 200",
        "cpu.cfs_quota_us": 250000,
        "cpu.cfs_period_us": 100000,
        "step/memory.limit_in_bytes": 2**63 - 4096,
        "step/memory.usage_in_bytes": 10,
        "step/memory.stat": "total_inactive_file 0",
        "step/cpu.cfs_quota_us": -1,
        "step/cpu.cfs_period_us": 100000,
    }
    files = {folder + name: text for name, text in files.items()}
    machine("4:cpu,memory:/slurm/job/step\n0::/", "cgroup cgroup rw,cpu,memory", files, root)
    assert memory.available() == 500
    assert cgroups.cpu_quota() == 2.5


def test_without_cgroups_there_is_no_limit(machine):
    assert cgroups.free_memory() == cgroups.cpu_quota() == math.inf
    assert memory.available() > 0
