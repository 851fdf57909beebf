"""Measures the service on synthetic databases of two sizes, and prints each target's verdict.

`make bench` runs it, and docs/measurements.md gives the method.
"""

import argparse
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from statistics import fmean

import sqlalchemy as sa
from sqlalchemy.orm import Session

from benchmarks import ingest, long_job, reads, synthetic_database, wire
from benchmarks.processor import Parts, family_of
from benchmarks.report import Report, say
from benchmarks.synthetic_database import RUNS_PER_HOST
from trustbench.accounts.models import Team
from trustbench.cli_database import engine_for
from trustbench.dumps.models import Dump
from trustbench.embedded.instance import Instance, running_instance
from trustbench.fleets.enrolment.admission import mark_pending
from trustbench.fleets.models import Analysis, FleetPending
from trustbench.runs.models import Run
from trustbench.runs.vocabulary import RunStatus, Tier

RUN_TABLES = ("runs", "documents", "summaries", "evidence", "verdicts")
API_PROCESSES = 2
"""One for each core."""
MOST_MB = 250


class Bench:
    """Each of the `STEPS` has a method, which adds its rows to the table."""

    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.scratch, self.burst = scratch, options.burst
        self.hosts = options.runs[0] // RUNS_PER_HOST
        self.folders = [(options.data or scratch).resolve() / str(runs) for runs in options.runs]
        for data, runs in zip(self.folders, options.runs, strict=True):
            with engine_for(data) as engine:
                say(f"Generating {runs:,} synthetic runs")
                synthetic_database.generate(engine, self.hosts, runs // options.runs[0])
        self.report = Report(options.runs)

    def measure_cache(self) -> None:
        with self._sites(cached=True) as sites:
            pages = (reads.LIVEZ, *reads.CACHED)
            costs = [reads.costs_ms([(site, page) for page in pages], 200) for site in sites]
        self.report.row("Processor time of `/livez`", [each[0] for each in costs], "{:.2f} ms")
        for number, page in enumerate(reads.CACHED, 1):
            ratios = [each[number] / each[0] for each in costs]
            self.report.at_most(f"{page}, unchanged, against `/livez`", ratios, "{:.1f} x", 3)

    def measure_pages(self) -> None:
        with self._sites(cached=False) as sites:
            for page in [name for name in sites[0].paths if name != reads.LIVEZ]:
                costs = reads.costs_ms([(site, page) for site in sites], 5)
                self.report.growth(f"{page}, no cache", costs, "{:.0f} ms", 1.3)
            peaks = [_peak_mb(site.parts)["api"] for site in sites]
        self.report.at_most("Memory, api, serving pages", peaks, "{:.0f} MB", MOST_MB)

    def measure_ingest(self) -> None:
        alone, bursts, peaks, pgbench = [], [], [], []
        for data in self.folders:
            _prepare_worker(data)
            files = ingest.result_files(self.burst, self.hosts)
            before = say(ingest.pgbench(self.scratch / "pgbench"))
            with _serving(data) as (instance, database):
                ingest.wait_for_none(database, sa.select(FleetPending.id))
                alone.append(say(ingest.send(instance, database, files[:1])))
                bursts.append(say(ingest.send(instance, database, files[1:])))
                peaks.append(_peak_mb(ingest.parts_of(instance)))
            pgbench.append(self._pgbench_around(before))
        self._report_ingest("Ingest", bursts, pgbench, targeted=True)
        for when, each in (("one run alone", alone), ("longest during ingest", bursts)):
            waits = [burst.longest.unranked for burst in each]
            self.report.at_most(f"Accepted to ranked, {when}", waits, "{:.1f} s", 5)
            waits = [burst.longest.unranked + burst.longest.untallied for burst in each]
            self.report.at_most(f"The same on a large platform, {when}", waits, "{:.1f} s", 5)
        for part in ("api", "worker", "beat"):
            self.report.at_most(f"Memory, {part}", [mb[part] for mb in peaks], "{:.0f} MB", MOST_MB)

    def measure_evidence(self) -> None:
        """On a new instance, so that the tables' growth is what these runs take."""
        before = say(ingest.pgbench(self.scratch / "pgbench"))
        sizes = sa.select(*map(sa.func.pg_total_relation_size, RUN_TABLES))
        with _serving(self.scratch / "new") as (instance, database):
            files = ingest.files_with_evidence(instance, self.burst, self.burst // RUNS_PER_HOST)
            instance.wait_until_idle()
            empty = sum(database.execute(sizes).one())
            burst = say(ingest.send(instance, database, files))
            kb = (sum(database.execute(sizes).one()) - empty) / len(files) / 1000
            tiers = database.execute(sa.select(Run.status, Run.tpm_tier).distinct()).all()
            if tiers != [(RunStatus.ACCEPTED, Tier.BOUND)]:
                raise RuntimeError(f"Some evidence did not hold: {tiers}")
        pgbench = self._pgbench_around(before)
        self._report_ingest("New instance, ingest with evidence", [burst], [pgbench])
        self.report.at_most("New instance, storage a run with evidence", [kb], "{:.1f} kB", 55)

    def measure_wire(self) -> None:
        saved, sent = wire.standard_run_bytes(self.scratch)
        self.report.row("A standard run, as a file", [saved / 1000], "{:.0f} kB")
        self.report.at_most("A standard run, on the wire", [sent / 1000], "{:.0f} kB", 100)

    def measure_jobs(self) -> None:
        for job, name in (("dump", "dump"), ("rebuild", "full rebuild")):
            costs = [say(long_job.cost_of(job, data)) for data in self.folders]
            self.report.at_most(f"Memory, {name}", [c.peak_mb for c in costs], "{:.0f} MB", MOST_MB)
        seconds = [cost.processor_seconds for cost in costs]
        self.report.row("Full rebuild, processor time outside PostgreSQL", seconds, "{:.0f} s")

    def _pgbench_around(self, before: ingest.Copies) -> ingest.Copies:
        """The mean of that and of another, because a shared machine's speed drifts."""
        after = say(ingest.pgbench(self.scratch / "pgbench"))
        return ingest.Copies(*map(fmean, zip(before, after, strict=True)))

    def _report_ingest(
        self,
        what: str,
        bursts: list[ingest.Burst],
        pgbench: list[ingest.Copies],
        *,
        targeted: bool = False,
    ) -> None:
        report, pairs = self.report, list(zip(bursts, pgbench, strict=True))
        report.row(what, [each.runs_per_second for each in bursts], "{:.0f} runs/s")
        report.row(f"{what}: pgbench", [each.runs_per_second for each in pgbench], "{:.0f} runs/s")
        for part in ("api", "worker", "postgres"):
            used = [each.processor_ms[part] for each in bursts]
            report.row(f"{what}, processor time a run: {part}", used, "{:.1f} ms")
        for by, ratios in (
            ("processor time", [p.processor_ms / sum(b.processor_ms.values()) for b, p in pairs]),
            ("the clock", [b.runs_per_second / p.runs_per_second for b, p in pairs]),
        ):
            if targeted:
                report.at_least(f"{what} against pgbench, by {by}", ratios, "{:.3f}", 0.1)
            else:
                report.row(f"{what} against pgbench, by {by}", ratios, "{:.3f}")

    @contextmanager
    def _sites(self, *, cached: bool) -> Iterator[list[reads.Site]]:
        with ExitStack() as stack:
            yield [stack.enter_context(reads.serving(data, cached=cached)) for data in self.folders]


STEPS = ("cache", "pages", "ingest", "evidence", "wire", "jobs")


@contextmanager
def _serving(data: Path) -> Iterator[tuple[Instance, sa.Connection]]:
    with (
        running_instance(data, None, references=False, api_processes=API_PROCESSES) as instance,
        engine_for(data) as engine,
        engine.connect().execution_options(isolation_level="AUTOCOMMIT") as database,
    ):
        instance.wait_until_idle()
        yield instance, database


def _prepare_worker(data: Path) -> None:
    """It is to analyse the fleet at once, and to find the day's dump made."""
    with engine_for(data) as engine, Session(engine) as session, session.begin():
        mark_pending(session, session.scalars(sa.select(Team.id)).one())
        session.execute(sa.update(Analysis).values(rest_until=sa.func.now()))
        now = datetime.now(UTC)
        if not session.scalar(sa.select(Dump).filter_by(day=now.date())):
            session.add(Dump(day=now.date(), created_at=now, runs=0, size=0, sha256=""))


def _peak_mb(parts: Parts) -> dict[str, float]:
    """Of each part's largest process."""
    return {name: max(map(long_job.peak_mb, family_of(pid))) for name, pid in parts.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    sizes = "from 600, and a multiple of that"
    parser.add_argument("--runs", type=int, nargs=2, default=[10_000, 1_000_000], help=sizes)
    parser.add_argument("--burst", type=int, default=3000, help="runs to submit at each size")
    parser.add_argument("--data", type=Path, help="keep the databases here, to use them again")
    parser.add_argument("--only", nargs="*", choices=STEPS, default=STEPS)
    options = parser.parse_args()
    os.environ["TRUSTBENCH_TRUSTED_PROXIES"] = "127.0.0.1"
    with tempfile.TemporaryDirectory(prefix="trustbench-bench-") as scratch:
        bench = Bench(options, Path(scratch))
        for step in options.only:
            getattr(bench, f"measure_{say(step)}")()


if __name__ == "__main__":
    main()
