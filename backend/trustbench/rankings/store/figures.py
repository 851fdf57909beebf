"""Reads what runs say for the rankings. Every ranked figure comes through this query."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.catalog import Series, Subject
from trustbench.database import BINARY
from trustbench.method import figure
from trustbench.method.pool import Pool
from trustbench.method.score import score_votes
from trustbench.method.selection import in_view
from trustbench.method.tally import Standing, Votes, tally
from trustbench.method.vocabulary import Profile, Provenance
from trustbench.method.votes import RECENT_RUNS, Figures, cast, is_trusted
from trustbench.rankings.store.caps import cap_of_run
from trustbench.runs import summaries
from trustbench.runs.models import Device, Run, Summary, eligible
from trustbench.runs.vocabulary import Source

SOURCE_NAMES = {Source.AGENT: "agent", Source.IMPORT: "tpm2-algtest"}
_UNDATED = datetime(1970, 1, 1, tzinfo=UTC)


class _Measured(NamedTuple):
    """The few fields of a summary that are needed. The rest would take long to unpack."""

    n: int
    p5_ms: float
    median_ms: float
    throughput: float


def of_devices(session: Session, device_ids: Sequence[int]) -> Iterator[tuple[int, Figures]]:
    """Each device's id with the figures of those runs that are recent enough to count."""
    return _read(session, Run.device_id.in_(device_ids))


def run_standings(session: Session, run: Run) -> list[Standing]:
    """A run's figures, as if it were the only one of its platforms."""
    votes = cast(own for _, own in _read(session, Run.public_id == run.public_id))
    return in_view(tally(map(Votes.of, (*votes, *score_votes(votes))), firmwares=False))


def _read(session: Session, which: sa.ColumnElement[bool]) -> Iterator[tuple[int, Figures]]:
    for run in session.connection().execute(_recent_runs(which), execution_options=BINARY):
        records = np.frombuffer(run.records, summaries.RECORD)[list(_Measured._fields)].tolist()
        sent = {key: totals.get("app_bytes") for key, totals in (run.totals or {}).items()}
        for subject, platform_id, firmware, tier, cap in (
            (Subject.TPM, run.tpm_platform_id, run.firmware or "", run.tpm_tier, run.tpm_cap),
            (Subject.CPU, run.cpu_platform_id, "", run.cpu_tier, run.cpu_cap),
        ):
            if platform_id is None:
                continue
            latencies, throughputs = {}, {}
            for position, series in _ranked(run.series, subject):
                key, measured = series.key, _Measured._make(records[position])
                latencies[key] = figure.latency_ms(series, measured)
                throughputs[key] = figure.ops_per_s(series, measured, sent.get(key))
            trusted = is_trusted(tier, approved=run.approved)
            figures = Figures(
                pool=Pool.of(subject, run.profile, run.transport, run.passthrough).key,
                platform_id=platform_id,
                firmware=firmware,
                finished_at=run.finished_at,
                run_id=run.public_id,
                provenance=Provenance(tier, trusted, SOURCE_NAMES[run.source], run.os),
                latencies=latencies,
                throughputs=throughputs,
                cap=cap,
            )
            yield run.device_id, figures


@lru_cache(maxsize=64)
def _ranked(keys: str, subject: Subject) -> list[tuple[int, Series]]:
    """Those of a run's series that rank this subject, each with its position."""
    return [
        (position, series)
        for position, series in enumerate(map(Series.from_key, keys.split()))
        if series.subject is subject and series.metric.ranked
    ]


def _recent_runs(which: sa.ColumnElement[bool]) -> sa.Executable:
    """The last few runs of each kind, so that a device's long history never reaches this process.

    Finer kinds than `cast` needs only keep a few runs more.
    """
    finished_at = sa.func.coalesce(Run.finished_at, _UNDATED)
    kind = (
        *(Run.device_id, Run.profile == Profile.QUICK, Run.transport, Run.passthrough),
        *(Run.tpm_platform_id, Run.cpu_platform_id, Run.firmware, Run.tpm_tier, Run.cpu_tier),
        *(Run.os, Summary.series),
    )
    age = sa.func.row_number().over(
        partition_by=kind, order_by=[finished_at.desc(), Run.public_id.collate("C").desc()]
    )
    aged = sa.select(Run.id, age.label("age")).join(Summary).where(which, eligible()).subquery()
    return (
        sa.select(
            *(Run.device_id, Run.public_id, Run.source, Device.approved, Run.profile),
            *(Run.transport, Run.passthrough, Run.firmware, Run.tpm_tier, Run.cpu_tier),
            *(Run.tpm_platform_id, Run.cpu_platform_id, Summary.records),
            sa.func.array_to_string(Summary.series, " ").label("series"),
            Run.facts["totals"].label("totals"),
            sa.func.coalesce(Run.os, "").label("os"),
            finished_at.label("finished_at"),
            cap_of_run(Subject.TPM).label("tpm_cap"),
            cap_of_run(Subject.CPU).label("cpu_cap"),
        )
        .join_from(aged, Run, Run.id == aged.c.id)
        .join(Summary)
        .join(Device, Device.id == Run.device_id)
        .where(which, aged.c.age <= RECENT_RUNS)
    )
