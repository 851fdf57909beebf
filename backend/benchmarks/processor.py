"""Processor time, which says more than the wall clock on a machine that others use too."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

import psutil

Parts = Mapping[str, int]
"""The id of each part's first process, by the part's name."""


def family_of(pid: int) -> list[int]:
    return [pid, *(child.pid for child in psutil.Process(pid).children())]


@contextmanager
def spent_by(parts: Parts) -> Iterator[dict[str, float]]:
    """Once the block is over, the seconds that each part and its children have spent in it."""
    before = {name: _seconds(pid) for name, pid in parts.items()}
    spent: dict[str, float] = {}
    yield spent
    spent.update({name: _seconds(pid) - before[name] for name, pid in parts.items()})


def _seconds(pid: int) -> float:
    ended = psutil.Process(pid).cpu_times()
    total = ended.children_user + ended.children_system
    for each in family_of(pid):
        with suppress(OSError):
            # This is clock_getcpuclockid(3) on Linux. The figures in /proc come in steps of 10 ms.
            total += time.clock_gettime(~each << 3 | 2)
    return total
