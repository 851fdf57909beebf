"""Runs a dump or a full rebuild in a process of its own, so that its peak memory can be read."""

import importlib
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from trustbench.cli_database import session_for
from trustbench.dumps.storage import make_dump
from trustbench.rankings.rollup import rebuild


class Cost(NamedTuple):
    processor_seconds: float
    peak_mb: float


def peak_mb(pid: int | str) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) * 1024 / 1e6


def cost_of(job: str, data: Path) -> Cost:
    report = subprocess.check_output([sys.executable, "-m", __name__, job, data], text=True)
    return Cost(*map(float, report.split()))


def main(job: str, data: str) -> None:
    if job == "dump":  # A worker makes dumps, with all that it has loaded.
        importlib.import_module("trustbench.worker")
    with session_for(Path(data)) as session:
        start = time.process_time()
        if job == "dump":
            make_dump(session, keep=1)
        else:
            rebuild(session)
        session.commit()
        print(time.process_time() - start, peak_mb("self"))


if __name__ == "__main__":
    main(*sys.argv[1:])
