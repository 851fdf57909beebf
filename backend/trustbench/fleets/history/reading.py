"""Reads new runs into their hosts' histories and states."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session, undefer

from trustbench.catalog import Series
from trustbench.fleets.history.setups import (
    Setup,
    Trouble,
    facts_of,
    pack,
    pack_troubles,
    save_setups,
    unpack,
)
from trustbench.fleets.models import Analysis, Baseline, FleetHost, FleetPending, FleetRun
from trustbench.fleets.vocabulary import Fact
from trustbench.method.figure import ranked_ms
from trustbench.platforms import Advisory, advisories_for
from trustbench.runs.facts import RunFacts
from trustbench.runs.models import Run, Summary
from trustbench.runs.vocabulary import MeasurementStatus

BATCH = 200
COLUMN_FACTS = (Fact.FIRMWARE, Fact.BIOS, Fact.KERNEL, Fact.AGENT)
"""Those that a host's row holds, under the same names."""

_ITS_RUNS = sa.select(FleetRun.at).where(
    FleetRun.fleet_host_id == FleetHost.id, FleetRun.at.is_not(None)
)
_NEWEST = _ITS_RUNS.order_by(FleetRun.at.desc()).limit(1).correlate(FleetHost).scalar_subquery()
_LAST_SENT = (
    _ITS_RUNS.order_by(FleetRun.run_id.desc()).limit(1).correlate(FleetHost).scalar_subquery()
)
# A clock that was set back hides new runs behind old ones. Then the newest is no evidence.
_DISORDER = timedelta(hours=1)
_FRESH_UNTIL = sa.case(
    (_LAST_SENT + _DISORDER < _NEWEST, _LAST_SENT), else_=_NEWEST + FleetHost.patience
)


def read_new_runs(session: Session, team_id: int) -> bool:
    """Reads one batch, and says whether more may wait."""
    unread = session.execute(
        sa.select(Run, Summary, FleetRun.fleet_host_id, FleetRun.values_ms)
        .join_from(Run, FleetRun)
        .join(Summary, Summary.run_id == Run.id)
        .join(FleetHost, FleetHost.id == FleetRun.fleet_host_id)
        .where(FleetHost.team_id == team_id, FleetRun.unread)
        .options(undefer(Run.facts))
        .limit(BATCH)
    ).all()
    if not unread:
        return False
    readings = [_read(row.Run, row.Summary) for row in unread]
    ids = save_setups(session, team_id, [each.setup for each in readings])
    rows = [
        {
            "run": row.Run.id,
            "unread": False,
            # The host's clock orders a spool that arrives late, but it may be far ahead.
            "at": min(row.Run.finished_at or row.Run.received_at, row.Run.received_at),
            "setup_id": ids[reading.setup.digest],
            "values_ms": reading.figures,
            "troubles": reading.troubles,
        }
        for row, reading in zip(unread, readings, strict=True)
    ]
    session.connection().execute(
        sa.update(FleetRun).where(FleetRun.run_id == sa.bindparam("run")), rows
    )
    refresh_hosts(session, {row.fleet_host_id for row in unread})
    # Where the rule for a figure has changed, levels made by the old one mean nothing.
    restated = {
        row.fleet_host_id
        for row, reading in zip(unread, readings, strict=True)
        if row.values_ms is not None and not _same_figures(row.values_ms, reading.figures)
    }
    if restated:
        theirs = sa.update(Baseline).where(Baseline.fleet_host_id.in_(restated))
        session.execute(theirs.values(levels=b""))
    return len(unread) == BATCH


def read_all_again(session: Session) -> None:
    """Has the workers make every fleet's setups and figures anew, from the runs as they stand."""
    session.execute(sa.update(FleetRun).where(~FleetRun.unread).values(unread=True))
    session.execute(sa.insert(FleetPending).from_select(["team_id"], sa.select(Analysis.team_id)))


def latest_runs(session: Session, fleet_host_ids: set[int]) -> dict[int, Run]:
    latest = (
        sa.select(FleetRun.run_id)
        .where(FleetRun.fleet_host_id == FleetHost.id, FleetRun.at.is_not(None))
        .order_by(FleetRun.at.desc(), FleetRun.run_id.desc())
        .limit(1)
        .correlate(FleetHost)
    )
    query = (
        sa.select(FleetHost.id, Run)
        .join(Run, Run.id == latest.scalar_subquery())
        .where(FleetHost.id.in_(fleet_host_ids))
        .order_by(FleetHost.id)
        .options(undefer(Run.facts))
    )
    return dict(session.execute(query).all())


def advisories_of(facts: RunFacts) -> Sequence[Advisory]:
    tpm = facts.tpm_facts()
    return advisories_for(tpm) if tpm else ()


def setup_of(run: Run, facts: RunFacts, series: list[str]) -> Setup:
    def omitted(*statuses: MeasurementStatus) -> list[str]:
        return sorted(key for key, each in facts.omitted.items() if each.status in statuses)

    # A run that was cut short skips the rest, which says nothing against the host.
    untried = (MeasurementStatus.SKIPPED, MeasurementStatus.UNSUPPORTED)
    return Setup(
        profile=run.profile,
        transport=run.transport,
        passthrough=run.passthrough,
        tpm_platform=run.tpm_platform_id,
        cpu_platform=run.cpu_platform_id,
        facts=facts_of(facts, run.firmware),
        series=series,
        failed=omitted(MeasurementStatus.FAILED),
        skipped=[] if facts.interrupted else omitted(*untried),
    )


def refresh_hosts(session: Session, ids: set[int]) -> None:
    rows = [{"host": host, **_state(run)} for host, run in latest_runs(session, ids).items()]
    if rows:
        update = sa.update(FleetHost).where(FleetHost.id == sa.bindparam("host"))
        session.connection().execute(update.values(fresh_until=_FRESH_UNTIL), rows)


class _Reading(NamedTuple):
    setup: Setup
    figures: bytes
    troubles: bytes


def _read(run: Run, summary: Summary) -> _Reading:
    facts, measured = RunFacts.model_validate(run.facts), summary.by_series()
    figures, troubles = [], []
    for key, each in measured.items():
        figures.append(figure := ranked_ms(Series.from_key(key), each))
        failures = facts.totals[key].failures if key in facts.totals else 0
        troubles.append(Trouble(tail=each.p95_ms / figure, failed=failures / (failures + each.n)))
    return _Reading(setup_of(run, facts, list(measured)), pack(figures), pack_troubles(troubles))


def _same_figures(one: bytes, other: bytes) -> bool:
    """Retention keeps fewer digits than the first reading saw."""
    return len(one) == len(other) and np.allclose(unpack(one), unpack(other), rtol=1e-4, atol=0)


def _state(run: Run) -> dict[str, Any]:
    facts = RunFacts.model_validate(run.facts)
    versions = facts_of(facts, run.firmware)
    return {
        "platform_id": run.tpm_platform_id or run.cpu_platform_id,
        "advisories": [each.id for each in advisories_of(facts) if each.verdict == "affected"],
        **{fact.value: versions.get(fact) for fact in COLUMN_FACTS},
    }
