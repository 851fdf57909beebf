"""Runs a dump or a full rebuild in a process of its own, so that its peak memory can be read."""

import importlib
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import Literal, NamedTuple

from trustbench.cli_database import session_for
from trustbench.dumps.storage import make_dump
from trustbench.rankings.rollup import rebuild


class Cost(NamedTuple):
    seconds: float
    peak_mb: float
    count: float
    """Of runs dumped, or of devices rebuilt."""
    size: float
    """Of the dump, in bytes."""


def peak_mb(pid: int | str) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) * 1024 / 1e6


def cost_of(job: Literal["dump", "rebuild"], data: Path) -> Cost:
    report = subprocess.check_output([sys.executable, "-m", __name__, job, data], text=True)
    return Cost(*map(float, report.split()))


def main(job: str, data: str) -> None:
    if job == "dump":  # A worker makes dumps, with all that it has loaded.
        importlib.import_module("trustbench.worker")
    with session_for(Path(data)) as session:
        start = time.perf_counter()
        dump = make_dump(session, keep=1) if job == "dump" else None
        count, size = (dump.runs, dump.size) if dump else (rebuild(session), 0)
        session.commit()
        print(time.perf_counter() - start, peak_mb("self"), count, size)


if __name__ == "__main__":
    main(*sys.argv[1:])
