"""Usage, in backend/: python -m benchmarks.overload [NAME...]

Puts a new instance under each load, and prints what other people saw meanwhile.
"""

import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from benchmarks.synthetic_runs import synthetic_payload
from tests.faults import overload, test_import_bombs
from tests.support.memory import CAP_BYTES
from tests.support.parts import data_folder
from tests.support.shared_data import DATA
from trustbench.database import create_engine
from trustbench.embedded.postgres import running_postgres
from trustbench.migrate import migrate

RANKED_WITHIN_SECONDS = 5

Load = Callable[[overload.Instance], Counter[Any]]


def large_fleet(instance: overload.Instance) -> Counter[Any]:
    series = synthetic_payload("any", 0, 0)["measurements"]
    outcome: Counter[Any] = overload.fleet(instance, hosts=5_000, series=series)
    return outcome


def imported(instance: overload.Instance, *paths: Path) -> Counter[Any]:
    url = instance.engine.url.render_as_string(hide_password=False)
    command = [sys.executable, "-m", "trustbench", "import", *map(str, paths)]
    done = subprocess.run(
        command, env={"TRUSTBENCH_DATABASE_URL": url}, capture_output=True, check=False
    )
    return Counter([f"exit {done.returncode}"])


def import_bombs(instance: overload.Instance) -> Counter[Any]:
    bombs = test_import_bombs
    with tempfile.TemporaryDirectory() as folder:
        for make in bombs.nested_zips, bombs.expanding_text, bombs.wide_sheets:
            (Path(folder) / make.__name__).write_bytes(make())
        return imported(instance, Path(folder))


def all_of_tpmscan(instance: overload.Instance) -> Counter[Any]:
    return imported(instance, DATA / "tpmscan" / "all-runs.tar.gz")


LOADS: list[Load] = [
    overload.many_series,
    overload.many_firmwares,
    overload.padded_runs,
    overload.largest_runs,
    overload.busy_team,
    overload.unfinished_uploads,
    overload.idle_connections,
    overload.locked_table,
    import_bombs,
    all_of_tpmscan,
    large_fleet,
]


def measure(load: Load, data: Path, engine: sa.Engine) -> bool:
    size = partial(_scalar, engine, "SELECT pg_database_size(current_database())")
    with overload.limited_instance(engine, data / "logs") as instance:
        before, start = size(), time.monotonic()
        with overload.bystanders(instance) as seen:
            outcome = load(instance)
        peaks, ranked = instance.peak_bytes(), max(seen.seconds_to_rank)
    # Nothing can be stored while its table is locked.
    is_prompt = ranked < RANKED_WITHIN_SECONDS or load is overload.locked_table
    met = is_prompt and max(peaks.values()) < CAP_BYTES
    cells = [
        load.__name__,
        ", ".join(f"{answer}: {times:,}" for answer, times in outcome.most_common()),
        f"{time.monotonic() - start:.0f} s",
        f"{(size() - before) / 1e6:.0f} MB",
        *(f"{peaks[name] / 1e6:.0f} MB" for name in ("api", "worker")),
        f"{ranked:.1f} s",
        f"{max(seen.seconds_for_board):.1f} s",
        "met" if met else "**missed**",
    ]
    print(f"| {' | '.join(cells)} |", flush=True)
    return met


def _scalar(engine: sa.Engine, query: str) -> int:
    with engine.connect() as connection:
        return int(connection.scalar(sa.text(query)))


def main(names: list[str]) -> int:
    print("| Load | Answers | Time | Stored | API | Worker | Ranked in | Board in | Verdict |")
    print("|---|---|---|---|---|---|---|---|---|")
    results = []
    for load in (each for each in LOADS if not names or each.__name__ in names):
        with data_folder() as data, running_postgres(data) as url:
            engine = create_engine(url)
            migrate(engine)
            results.append(measure(load, data, engine))
            engine.dispose()
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
