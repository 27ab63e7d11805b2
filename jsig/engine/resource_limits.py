"""The memory and cores that this process may use. In a job or a container, not the machine's."""

import functools
import math
import os
from pathlib import Path, PurePosixPath

_ROOT = Path("/")
_MEGABYTE = 2**20


def host_bytes() -> float:
    if not hasattr(os, "sysconf"):
        return math.inf
    import resource

    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    # SLURM may enforce its limit by polling, with no control group.
    by_core = _slurm("MEM_PER_CPU") * (_slurm("CPUS_ON_NODE") or _slurm("CPUS_PER_TASK") or 1)
    job = (_slurm("MEM_PER_NODE") or by_core) * _MEGABYTE
    addresses = resource.getrlimit(resource.RLIMIT_AS)[0]
    return min(own for own in (physical, job, addresses, _group_limits(_ROOT)[0]) if own > 0)


def host_cores() -> int:
    visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    job = _slurm("CPUS_PER_TASK") or _slurm("CPUS_ON_NODE") or math.inf
    return math.ceil(min(visible or 1, job, _group_limits(_ROOT)[1]))


def _slurm(name: str) -> int:
    """0 where it sets no limit."""
    text = os.environ.get(f"SLURM_{name}", "")
    return int(text) if text.isdecimal() else 0


@functools.cache
def _group_limits(root: Path) -> tuple[float, float]:
    """Bytes and cores, by control groups of version 1 or 2."""
    memory, cores = [math.inf], [math.inf]
    for folder in _groups(root):
        memory += _numbers(folder / "memory.max") + _numbers(folder / "memory.limit_in_bytes")
        share = _numbers(folder / "cpu.max") or (
            _numbers(folder / "cpu.cfs_quota_us") + _numbers(folder / "cpu.cfs_period_us")
        )
        if len(share) == 2:
            cores.append(share[0] / share[1])
    return min(memory), min(cores)


def _groups(root: Path) -> set[Path]:
    """The process's groups and all above them, since a limit on any of them holds."""
    folders = {top := root / "sys/fs/cgroup"}
    for line in _text(root / "proc/self/cgroup").splitlines():
        _, controllers, name = line.split(":", 2)
        group = PurePosixPath(name.lstrip("/"))
        folders.update(top / controllers / own for own in (group, *group.parents))
    return folders


def _numbers(path: Path) -> list[int]:
    """No limit is written as max or -1."""
    return [int(word) for word in _text(path).split() if word.isdecimal()]


def _text(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
