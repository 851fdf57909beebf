"""Usage, in backend/: python -m benchmarks.daily_dump [RUNS]

Dumps standard runs, adds a twentieth as many, and dumps again on the next day.
"""

import json
import sys
import time
from datetime import UTC, datetime

import sqlalchemy as sa
from sqlalchemy.orm import Session

from benchmarks.synthetic_runs import host_name, synthetic_payload
from tests.support.parts import data_folder
from tests.support.runs import sign
from trustbench.database import create_engine
from trustbench.dumps.storage import make_dump
from trustbench.embedded.postgres import running_postgres
from trustbench.intake.submission import Delivery, submit
from trustbench.limits.limiter import Limiter
from trustbench.migrate import migrate

_STORED = sa.text("SELECT pg_total_relation_size('dump_lines')")


def main(runs: int) -> None:
    with data_folder() as data, running_postgres(data) as url:
        migrate(engine := create_engine(url))
        limiter = Limiter(engine, enabled=False)
        with Session(engine) as session:
            days = (range(runs), range(runs, runs + runs // 20), range(0))
            for day, numbers in enumerate(days, 1):
                for number in numbers:
                    file = sign(synthetic_payload(host_name(number), 0, number), host_name(number))
                    submit(session, json.dumps(file).encode(), Delivery("192.0.2.1"), limiter)
                session.commit()
                start, used = time.monotonic(), time.process_time()
                dump = make_dump(session, keep=3, now=datetime(2026, 1, day, tzinfo=UTC))
                session.commit()
                print(
                    f"Day {day}: {len(numbers):,} new runs of {dump.runs:,}, "
                    f"{time.process_time() - used:.2f} s of this process's time, "
                    f"{time.monotonic() - start:.1f} s in all. The file has "
                    f"{dump.size / 1e6:.1f} MB, and all dumps take "
                    f"{session.scalar(_STORED) / 1e6:.1f} MB."
                )
        engine.dispose()


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000)
