"""Reads what runs say for the rankings. Every ranked figure comes through this query."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import cache, lru_cache
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from trustbench.catalog import Series, Subject
from trustbench.database import BINARY, one_of
from trustbench.method import figure
from trustbench.method.pool import Pool
from trustbench.method.score import score_votes
from trustbench.method.selection import in_view
from trustbench.method.tally import Standing, Votes, tally
from trustbench.method.vocabulary import Profile, Provenance
from trustbench.method.votes import RECENT_RUNS, Figures, cast
from trustbench.rankings.store.caps import cap_of_run, is_trusted_run
from trustbench.rankings.store.makers import ranked_firmware, ranked_platform
from trustbench.rankings.store.traits import TRAITS
from trustbench.runs import summaries
from trustbench.runs.models import Device, Run, Summary, eligible
from trustbench.runs.vocabulary import Source

SERIES_READ = 20_000
"""Of one device at most, or a host that varies every run would cost more with each."""
# A custom grid is the first to be left out, so that it cannot push out a profile's run.
_WIDE_RUN = 256
_FINISHED_AT = sa.func.coalesce(Run.finished_at, datetime(1970, 1, 1, tzinfo=UTC))


_Row = sa.Row[*tuple[Any, ...]]


class _Ranked(NamedTuple):
    """Those of a run's series that rank one subject."""

    positions: list[int]
    keys: list[str]
    table: figure.Table


def of_devices(session: Session, device_ids: Sequence[int]) -> Iterator[tuple[int, Figures]]:
    """Each device's id with the figures that vote, of those runs that are recent enough."""
    return _read(session, one_of(Run.device_id, device_ids), voting=True)


def run_standings(session: Session, run: Run) -> list[Standing]:
    """A run's figures, as if it were the only one of its platforms. Some may cast no vote."""
    votes = cast(own for _, own in _read(session, Run.public_id == run.public_id, voting=False))
    return in_view(tally(map(Votes.of, (*votes, *score_votes(votes))), firmwares=False))


def _read(
    session: Session, which: sa.ColumnElement[bool], *, voting: bool
) -> Iterator[tuple[int, Figures]]:
    query = _only_recent(_columns(voting), which)
    alike: dict[tuple[str, bool], list[_Row]] = defaultdict(list)
    for run in session.connection().execute(query, execution_options=BINARY):
        # The operator chose what to import, so those series need not be a profile's.
        alike[run.series, not voting or run.source == Source.IMPORT].append(run)
    for (keys, any_series), runs in alike.items():
        records = np.frombuffer(b"".join([run.records for run in runs]), summaries.RECORD)
        by_run = records.reshape(len(runs), len(records) // len(runs))
        for subject in Subject:
            ranked = _ranked(keys, subject, any_series)
            measured = _measured(runs, by_run, ranked, only_possible=voting)
            for run, (latencies, throughputs) in zip(runs, measured, strict=True):
                if figures := _figures(run, subject, latencies, throughputs):
                    yield run.device_id, figures


def _measured(
    runs: Sequence[_Row], records: NDArray[np.void], ranked: _Ranked, *, only_possible: bool
) -> Iterator[tuple[dict[str, float], dict[str, float]]]:
    """Each run's latencies and throughputs."""
    own, sent = records.take(ranked.positions, axis=1), np.zeros((len(runs), len(ranked.keys)))
    for row, run in zip(sent, runs, strict=True):
        if totals := run.totals:
            row[:] = [key in totals and (totals[key].get("app_bytes") or 0) for key in ranked.keys]
    latencies, rates = ranked.table.latencies_ms(own), ranked.table.ops_per_s(own, sent)
    kept = ranked.table.are_possible(latencies, rates) | (not only_possible)
    for times, speeds, wanted in zip(
        latencies.tolist(), rates.tolist(), kept.tolist(), strict=True
    ):
        yield (
            dict(compress(zip(ranked.keys, times, strict=True), wanted)),
            dict(compress(zip(ranked.keys, speeds, strict=True), wanted)),
        )


def _figures(
    run: _Row, subject: Subject, latencies: dict[str, float], throughputs: dict[str, float]
) -> Figures | None:
    """None for a run that has no such part."""
    columns = run._mapping
    if (platform_id := columns[f"{subject}_platform"]) is None:
        return None
    traits = sorted((t.name, value) for t in TRAITS if (value := columns[f"trait_{t.name}"]))
    tier, trusted = columns[f"{subject}_tier"], columns[f"{subject}_trusted"]
    return Figures(
        pool=Pool.of(subject, run.profile, run.transport, run.passthrough).key,
        platform_id=platform_id,
        firmware=(run.firmware or "") if subject is Subject.TPM else "",
        finished_at=run.finished_at,
        run_id=run.public_id,
        provenance=Provenance(tier, trusted, tuple(traits)),
        latencies=latencies,
        throughputs=throughputs,
        cap=columns[f"{subject}_cap"],
    )


@lru_cache(maxsize=64)
def _ranked(keys: str, subject: Subject, any_series: bool) -> _Ranked:
    by_position = {
        position: series
        for position, series in enumerate(map(Series.from_key, keys.split()))
        if series.subject is subject and series.metric.ranked and (any_series or series.profiled)
    }
    own = list(by_position.values())
    return _Ranked(list(by_position), [series.key for series in own], figure.Table(own))


@cache
def _columns(voting: bool) -> sa.Select[*tuple[Any, ...]]:
    """Those that figures are made of."""
    own = {Subject.TPM: Run.tpm_platform_id, Subject.CPU: Run.cpu_platform_id}
    return (
        sa.select(
            *(Run.device_id, Run.public_id, Run.source, Run.profile, Run.transport),
            *(Run.passthrough, Run.tpm_tier, Run.cpu_tier, Summary.records),
            (ranked_firmware() if voting else Run.firmware).label("firmware"),
            sa.func.array_to_string(Summary.series, " ").label("series"),
            Run.facts["totals"].label("totals"),
            _FINISHED_AT.label("finished_at"),
            *(trait.of_run.label(f"trait_{trait.name}") for trait in TRAITS),
            *((ranked_platform(s) if voting else own[s]).label(f"{s}_platform") for s in Subject),
            *(is_trusted_run(subject).label(f"{subject}_trusted") for subject in Subject),
            *(cap_of_run(subject).label(f"{subject}_cap") for subject in Subject),
        )
        .join_from(Run, Summary)
        .join(Device, Device.id == Run.device_id)
    )


def _only_recent(
    query: sa.Select[*tuple[Any, ...]], which: sa.ColumnElement[bool]
) -> sa.Executable:
    """The last few runs of each kind, so that a device's long history never reaches this process.

    Finer kinds than `cast` needs only keep a few runs more.
    """
    kind = (
        *(Run.device_id, Run.profile == Profile.QUICK, Run.transport, Run.passthrough),
        *(Run.tpm_platform_id, Run.cpu_platform_id, Run.firmware, Run.tpm_tier, Run.cpu_tier),
        *(trait.of_run for trait in TRAITS),
        # Sorting by the array itself would unpack it again for each comparison.
        sa.func.hash_array_extended(Summary.series, sa.literal_column("0")),
    )
    age = sa.func.row_number().over(
        partition_by=kind, order_by=[_FINISHED_AT.desc(), Run.public_id.collate("C").desc()]
    )
    width = sa.func.octet_length(Summary.records) // summaries.RECORD.itemsize
    aged = (
        sa.select(Run.id, Run.device_id, age.label("age"), width.label("width"))
        .add_columns(_FINISHED_AT.label("finished_at"))
        .join(Summary)
        .where(which, eligible())
        .subquery()
    )
    so_far = sa.func.sum(aged.c.width).over(
        partition_by=aged.c.device_id,
        order_by=[aged.c.width > _WIDE_RUN, aged.c.finished_at.desc(), aged.c.id.desc()],
    )
    recent = (
        sa.select(aged.c.id, so_far.label("so_far")).where(aged.c.age <= RECENT_RUNS).subquery()
    )
    return query.join(recent, Run.id == recent.c.id).where(which, recent.c.so_far <= SERIES_READ)
