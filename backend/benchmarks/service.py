"""Measures the service on synthetic databases of two sizes, and prints each target's verdict.

`make bench` runs it, and docs/performance.md gives the method.
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, TypeVar

import sqlalchemy as sa
from sqlalchemy.orm import Session

from benchmarks import ingest, long_job, reads, synthetic_database
from benchmarks.synthetic_database import RUNS_PER_HOST
from trustbench.accounts.models import Team
from trustbench.cli_database import engine_for
from trustbench.dumps.models import Dump
from trustbench.embedded.instance import Instance, running_instance
from trustbench.fleets.enrolment.admission import mark_pending
from trustbench.fleets.models import Analysis, FleetPending
from trustbench.runs.models import Pending
from trustbench.trust.models import Evidence, Verdict

RUN_TABLES = ("runs", "documents", "summaries", "evidence", "verdicts")
STORED_RUNS = 1000
API_PROCESSES = 2
"""One for each core."""

_T = TypeVar("_T")


class Figures(NamedTuple):
    """Of one size of database."""

    alone: ingest.Burst
    burst: ingest.Burst
    parts_mb: dict[str, float]
    rebuild: long_job.Cost
    dump: long_job.Cost


@contextmanager
def serving(data: Path) -> Iterator[tuple[Instance, sa.Connection]]:
    with (
        running_instance(data, None, references=False, api_processes=API_PROCESSES) as instance,
        engine_for(data) as engine,
        engine.connect().execution_options(isolation_level="AUTOCOMMIT") as database,
    ):
        instance.wait_until_idle()
        yield instance, database


def measure_storage(data: Path) -> tuple[dict[str, float], float]:
    """Kilobytes a run by table, indexes included, and then pgbench's runs a second."""
    files = ingest.result_files(STORED_RUNS, STORED_RUNS // RUNS_PER_HOST, evidence=True)
    sizes = sa.select(*map(sa.func.pg_total_relation_size, RUN_TABLES))
    with serving(data) as (instance, database):
        empty = database.execute(sizes).one()
        ingest.send(instance, database, files)
        _wait_for_none(database, sa.select(Evidence.run_id).except_(sa.select(Verdict.run_id)))
        filled = database.execute(sizes).one()
    grown = zip(RUN_TABLES, empty, filled, strict=True)
    with engine_for(data) as engine:
        pgbench = ingest.pgbench_runs_per_second(engine.url)
    return {table: (after - before) / len(files) / 1000 for table, before, after in grown}, pgbench


def measure_size(data: Path, runs: int, burst_runs: int) -> Figures:
    with engine_for(data) as engine, Session(engine) as session:
        _say(f"Generating {runs:,} synthetic runs")
        synthetic_database.generate(engine, runs)
        rebuild = _say(long_job.cost_of("rebuild", data))
        session.execute(sa.delete(Pending))
        # The worker is to analyse the fleet at once, and to find the day's dump made.
        mark_pending(session, session.scalars(sa.select(Team.id)).one())
        session.execute(sa.update(Analysis).values(rest_until=sa.func.now()))
        session.execute(sa.delete(Dump))
        now = datetime.now(UTC)
        session.add(Dump(day=now.date(), created_at=now, runs=0, size=0, sha256=""))
        session.commit()
        synthetic_database.vacuum(engine)
    files = ingest.result_files(burst_runs, runs // RUNS_PER_HOST)
    with serving(data) as (instance, database):
        _wait_for_none(database, sa.select(FleetPending.id))
        alone = _say(ingest.send(instance, database, files[:1]))
        burst = _say(ingest.send(instance, database, files[1:]))
        parts_mb = _say(peak_mb_by_part(instance))
    return Figures(alone, burst, parts_mb, rebuild, _say(long_job.cost_of("dump", data)))


def measure_pages(folders: list[Path], both: list[Figures]) -> dict[str, list[float]]:
    """Also raises each size's peak memory to what serving them took, where that is more."""
    with ExitStack() as stack:
        served = [stack.enter_context(serving(data)) for data in folders]
        times = reads.p95_by_page([(each.port, database.engine) for each, database in served])
        for (instance, _), figures in zip(served, both, strict=True):
            for part, mb in peak_mb_by_part(instance).items():
                figures.parts_mb[part] = max(figures.parts_mb[part], mb)
    return times


def peak_mb_by_part(instance: Instance) -> dict[str, float]:
    """Of each part's largest process."""
    return {
        part: max(long_job.peak_mb(process.pid) for process in processes)
        for part, processes in ingest.processes_by_part(instance).items()
    }


def table(
    sizes: list[int],
    both: list[Figures],
    pages: dict[str, list[float]],
    stored: dict[str, float],
    pgbench: float,
) -> str:
    lines = [f"| What | {sizes[0]:,} runs | {sizes[1]:,} runs | Target | Verdict |"]
    lines.append("|---|---|---|---|---|")

    def row(what: str, values: list[float], form: str, target: str = "", met: bool = False) -> None:
        cells = [""] * (2 - len(values)) + [form.format(value) for value in values]
        verdict = target and ("met" if met else "**missed**")
        lines.append(f"| {' | '.join([what, *cells, target, verdict])} |")

    def under(what: str, values: list[float], form: str, limit: float) -> None:
        row(what, values, form, f"under {form.format(limit)}", max(values) < limit)

    rates = [each.burst.runs_per_second for each in both]
    row("Ingest", rates, "{:.0f} runs/s", "at least 100 runs/s", min(rates) >= 100)
    under("Ingest, p95", [each.burst.p95_ms for each in both], "{:.0f} ms", 150)
    row(f"Ingest, ratio to pgbench's {pgbench:.0f} runs/s", [r / pgbench for r in rates], "{:.2f}")
    for part in ("api", "worker"):
        used = [each.burst.processor_ms[part] for each in both]
        row(f"Ingest, processor time a run: {part}", used, "{:.1f} ms")
    for when, bursts in (
        ("one run alone", [each.alone for each in both]),
        ("longest during ingest", [each.burst for each in both]),
    ):
        waits = [burst.longest_unranked_seconds for burst in bursts]
        under(f"Accepted to ranked, {when}", waits, "{:.1f} s", 5)
    for page, times in pages.items():
        small, large = times
        if page in reads.TARGETED:
            under(f"{page}, p95", times, "{:.0f} ms", 50)
            row(
                f"{page}, growth",
                [large / small],
                "{:.2f} x",
                "at most 1.5 x",
                large <= 1.5 * small,
            )
        else:
            row(f"{page}, p95", times, "{:,.0f} ms")
    for part in both[0].parts_mb:
        under(f"Memory, {part}", [each.parts_mb[part] for each in both], "{:.0f} MB", 250)
    under("Memory, dump", [each.dump.peak_mb for each in both], "{:.0f} MB", 250)
    under("Memory, full rebuild", [each.rebuild.peak_mb for each in both], "{:.0f} MB", 250)
    row("Dump, runs in it", [each.dump.count for each in both], "{:,.0f}")
    row("Dump, time a run", [e.dump.seconds / e.dump.count * 1000 for e in both], "{:.0f} ms")
    row("Dump, size a run", [e.dump.size / e.dump.count / 1000 for e in both], "{:.0f} kB")
    row("Full rebuild, time", [each.rebuild.seconds for each in both], "{:.0f} s")
    total = sum(stored.values())
    what = f"Storage a run with evidence, over {STORED_RUNS:,} runs"
    row(what, [total], "{:.1f} kB", "at most 55 kB", total <= 55)
    for name, kb in stored.items():
        row(f"Storage, of which {name}", [kb], "{:.1f} kB")
    return "\n".join(lines)


def _wait_for_none(database: sa.Connection, work: sa.Select | sa.CompoundSelect) -> None:
    deadline = time.monotonic() + ingest.PATIENCE_SECONDS
    while database.scalar(work.limit(1)):
        if time.monotonic() > deadline:
            raise TimeoutError("the worker did not catch up")
        time.sleep(0.2)


def _say(progress: _T) -> _T:
    print(time.strftime("%X"), progress, file=sys.stderr)
    return progress


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, nargs=2, default=[10_000, 100_000], help="from 600")
    parser.add_argument("--burst", type=int, default=1000, help="runs to submit at each size")
    parser.add_argument("--data", type=Path, help="keep the databases here, to use them again")
    options = parser.parse_args()
    os.environ["TRUSTBENCH_TRUSTED_PROXIES"] = "127.0.0.1"
    with tempfile.TemporaryDirectory(prefix="trustbench-bench-") as scratch:
        stored, pgbench = _say(measure_storage(Path(scratch) / "empty"))
        kept = (options.data or Path(scratch)).resolve()
        both = [measure_size(kept / str(runs), runs, options.burst) for runs in options.runs]
        pages = _say(measure_pages([kept / str(runs) for runs in options.runs], both))
    print(table(options.runs, both, pages, stored, pgbench))


if __name__ == "__main__":
    main()
