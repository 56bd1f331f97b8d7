"""What differs between machines: the cores that a process may use, and the signs of a closed pipe."""

import errno
import math
import os
from functools import cache
from itertools import product

WINDOWS = os.name == "nt"


def is_closed_pipe(error: OSError) -> bool:
    """Whether a write to standard output failed because its reader went away."""
    return isinstance(error, BrokenPipeError) or (WINDOWS and error.errno == errno.EINVAL)


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, cpu_quota() or cores)


@cache
def cpu_quota(memberships: str = "/proc/self/cgroup", mount: str = "/sys/fs/cgroup") -> int | None:
    """The cores' worth of time that Linux allows, rounded up. A container sees all the cores of its host."""
    quotas = []
    for line in _text(memberships).splitlines():
        controllers, _, group = line.partition(":")[2].partition(":")
        if controllers and "cpu" not in controllers.split(","):
            continue
        files = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]  # cgroup v1, or v2
        # The groups above limit it too, and in a container its own may be mounted as the top one.
        parts = [part for part in group.split("/") if part]
        # In v1 the mount can name the controllers in another order, and `cpu` is a link to it.
        for top, depth in product({controllers, controllers and "cpu"}, range(len(parts) + 1)):
            folder = os.path.join(mount, top, *parts[:depth])
            match " ".join(_text(os.path.join(folder, name)) for name in files).split():
                case [quota, period] if quota.isdecimal() and period.isdecimal():  # else "max" or -1
                    quotas.append(math.ceil(int(quota) / int(period)))
    return min(quotas, default=None)


def _text(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""
