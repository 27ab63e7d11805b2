"""The limits of a job, a container and a device."""

import os
import types

import jax
import pytest

import jsig
from jsig.engine import resource_limits
from jsig.engine.devices import Placement
from jsig.engine.settings import Settings

GIGABYTE = 2**30


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    """A machine of 64 GB and 16 cores, with no job."""
    monkeypatch.setattr(resource_limits, "_ROOT", tmp_path)
    monkeypatch.setattr(os, "sysconf", {"SC_PHYS_PAGES": 64, "SC_PAGE_SIZE": GIGABYTE}.get)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16), raising=False)
    monkeypatch.setattr("resource.getrlimit", lambda _: (-1, -1))
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)
    return tmp_path


@pytest.mark.parametrize(
    ("groups", "files", "gigabytes", "cores"),
    [
        ("0::/", {"memory.max": "max", "cpu.max": "max 100000"}, 64, 16),
        ("0::/", {"memory.max": GIGABYTE, "cpu.max": "150000 100000"}, 1, 2),
        ("0::/job/step", {"job/memory.max": 2 * GIGABYTE, "job/step/memory.max": "max"}, 2, 16),
        (
            "5:memory:/slurm/job/step\n4:cpu,cpuacct:/slurm/job",
            {
                "memory/memory.limit_in_bytes": 2**63 - 4096,
                "memory/slurm/job/memory.limit_in_bytes": 3 * GIGABYTE,
                "cpu,cpuacct/slurm/job/cpu.cfs_quota_us": 400000,
                "cpu,cpuacct/slurm/job/cpu.cfs_period_us": 100000,
            },
            3,
            4,
        ),
    ],
)
def test_control_groups(root, groups, files, gigabytes, cores):
    below = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in {"proc/self/cgroup": groups, **below}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{text}\n")
    assert (resource_limits.host_bytes(), resource_limits.host_cores()) == (
        gigabytes * GIGABYTE,
        cores,
    )


@pytest.mark.parametrize(
    ("job", "gigabytes", "cores"),
    [
        ({"MEM_PER_NODE": 2048}, 2, 16),
        ({"MEM_PER_CPU": 1024, "CPUS_ON_NODE": 3}, 3, 3),
        ({"MEM_PER_NODE": 0, "CPUS_PER_TASK": 2}, 64, 2),
    ],
)
def test_slurm(monkeypatch, job, gigabytes, cores):
    for name, value in job.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    assert (resource_limits.host_bytes(), resource_limits.host_cores()) == (
        gigabytes * GIGABYTE,
        cores,
    )


@pytest.mark.parametrize(
    ("stats", "budget"), [(None, 4e9), ({"bytes_in_use": 0}, 4e9), ({"bytes_limit": 80e9}, 40e9)]
)
def test_a_gpu_that_does_not_tell_its_size_gets_a_small_budget(stats, budget):
    gpu = types.SimpleNamespace(
        platform="gpu", process_index=jax.process_index(), memory_stats=lambda: stats
    )
    assert Placement((gpu,)).memory(Settings())[0] == budget


@pytest.mark.parametrize("plan", [jsig.kfold, jsig.holdout])
def test_a_plan_past_the_limit_on_fits_is_refused(plan):
    with pytest.raises(ValueError, match="past the limit of 100,000"):
        plan(repeats=10**9)
