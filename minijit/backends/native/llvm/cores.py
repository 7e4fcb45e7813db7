"""How many threads the pool has: what the user asks for, or else what the process may use."""

from __future__ import annotations

import math
import os
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

MOST_THREADS = 256
_USUAL_MOST_THREADS = 32


@cache
def thread_count() -> int:
    """`MINIJIT_NUM_THREADS`, or else the usable cores up to `OMP_NUM_THREADS`. It is read once."""
    if os.name != "posix":
        return 1
    if text := os.environ.get("MINIJIT_NUM_THREADS", "").strip():
        if chosen := _positive(text):
            return min(chosen, MOST_THREADS)
        warnings.warn(f"ignoring MINIJIT_NUM_THREADS={text}: not a positive integer", stacklevel=1)
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]  # it may list nested levels
    most = min(_positive(outermost) or _USUAL_MOST_THREADS, MOST_THREADS)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(most, cores or 1, *cgroup_quotas())


def _positive(text: str) -> int | None:
    return int(text) or None if text.strip().isdecimal() else None


def cgroup_quotas(root: Path = Path("/")) -> Iterator[int]:
    """The CPU quotas, in cores rounded up, of this process's control groups and their parents."""
    for folder in _cgroup_folders(root):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):  # v2, then v1
            with suppress(OSError, ValueError):  # no such controller, or "max"
                quota, period = map(int, " ".join((folder / n).read_text() for n in names).split())
                if quota > 0 and period > 0:
                    yield math.ceil(quota / period)


def _cgroup_folders(root: Path) -> Iterator[Path]:
    """The folders of this process's CPU control groups, and of their parents.

    In a container a group's path may be the host's. Its last parent is then the container's.
    """
    try:
        lines = os.fsdecode((root / "proc/self/cgroup").read_bytes()).splitlines()
    except OSError:
        return
    for line in lines:
        _, controllers, path = line.split(":", 2)
        if not controllers or "cpu" in controllers.split(","):
            mount = root / "sys/fs/cgroup" / ("cpu" if controllers else "")
            group = Path(path.lstrip("/"))
            yield from (mount / each for each in (group, *group.parents))
