"""Processor and memory limits, including those of a container or a batch job."""

import math
import os
from pathlib import Path

_FILESYSTEM_ROOT = Path("/")


def count_processors() -> int:
    """The number of processors that this process may use."""
    quotas = read_cgroup_limits("cpu.max") + read_cgroup_limits("cpu.cfs_quota_us", "cpu.cfs_period_us")
    return min([os.process_cpu_count() or 1, *(math.ceil(quota / period) for quota, period in quotas)])


def read_cgroup_limits(*names: str) -> list[list[int]]:
    """The numbers in the named files of each enclosing Linux control group. "max" and -1 mean no limit."""
    groups = _FILESYSTEM_ROOT / "proc/self/cgroup"
    limits = []
    for line in groups.read_text().splitlines() if os.access(groups, os.R_OK) else []:
        _, controllers, path = line.split(":", 2)
        for group in (innermost := Path(path.lstrip("/")), *innermost.parents):
            files = [_FILESYSTEM_ROOT / "sys/fs/cgroup" / controllers / group / name for name in names]
            fields = [
                field for file in files if os.access(file, os.R_OK) for field in file.read_text().split()
            ]
            if fields and fields[0].isdigit():
                limits.append([int(field) for field in fields])
    return limits
