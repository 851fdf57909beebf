"""Analyses one team in a process like a worker's, and prints the time and memory that it took.

`fleet_pages` runs this, with the team's number and TRUSTBENCH_DATABASE_URL.
"""

import re
import sys
import time
from pathlib import Path

from sqlalchemy.orm import Session

from trustbench.database import create_engine
from trustbench.fleets.enrolment.admission import mark_pending
from trustbench.fleets.tasks import analyse
from trustbench.settings import Settings
from trustbench.worker import create_celery

LOOKS = 3


def peak_megabytes() -> float:
    [kibibytes] = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kibibytes) * 1024 / 1e6


def main() -> None:
    settings, team_id = Settings(), int(sys.argv[1])
    create_celery(settings)
    print(f"Worker at rest: {peak_megabytes():.0f} MB")
    with Session(create_engine(settings.require_database_url())) as session:
        for look in range(1, LOOKS + 1):
            mark_pending(session, team_id)
            start = time.process_time()
            analyse(session, team_id)
            seconds = time.process_time() - start
            print(f"Analysis {look}: {seconds:.1f} s of processor, peak {peak_megabytes():.0f} MB")


if __name__ == "__main__":
    main()
