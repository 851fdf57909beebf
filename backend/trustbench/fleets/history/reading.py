"""Reads new runs into their hosts' histories and states."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session, undefer

from trustbench.catalog import Series
from trustbench.fleets.history.setups import Setup, facts_of, figure_ms, pack, save_setups
from trustbench.fleets.models import FleetHost, FleetRun
from trustbench.fleets.vocabulary import Fact
from trustbench.platforms import Advisory, advisories_for
from trustbench.runs.facts import RunFacts
from trustbench.runs.models import Run, Summary

BATCH = 500
COLUMN_FACTS = (Fact.FIRMWARE, Fact.BIOS, Fact.KERNEL, Fact.AGENT)
"""Those that a host's row holds, under the same names."""


def read_new_runs(session: Session, team_id: int) -> bool:
    """Reads one batch, and says whether more may wait."""
    unread = session.execute(
        sa.select(Run, Summary, FleetHost.id)
        .join_from(Run, FleetRun)
        .join(Summary, Summary.run_id == Run.id)
        .join(FleetHost, FleetHost.id == FleetRun.fleet_host_id)
        .where(FleetHost.team_id == team_id, FleetRun.setup_id.is_(None))
        .options(undefer(Run.facts))
        .limit(BATCH)
    ).all()
    if not unread:
        return False
    runs = [run for run, *_ in unread]
    figures = {run.id: _figures(summary) for run, summary, _ in unread}
    setups = {run.id: setup_of(run, list(figures[run.id])) for run in runs}
    ids = save_setups(session, team_id, setups.values())
    rows = [
        {
            "run": run.id,
            # The host's clock orders a spool that arrives late, but it may be far ahead.
            "at": min(run.finished_at or run.received_at, run.received_at),
            "setup_id": ids[setups[run.id].digest],
            "values_ms": pack(list(figures[run.id].values())),
        }
        for run in runs
    ]
    session.connection().execute(
        sa.update(FleetRun).where(FleetRun.run_id == sa.bindparam("run")), rows
    )
    refresh_hosts(session, {host for *_, host in unread})
    return len(unread) == BATCH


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


def _figures(summary: Summary) -> dict[str, float]:
    return {
        key: figure_ms(Series.from_key(key), each.median_ms, each.p5_ms, each.throughput)
        for key, each in summary.by_series().items()
    }


def setup_of(run: Run, series: list[str]) -> Setup:
    return Setup(
        profile=run.profile,
        transport=run.transport,
        passthrough=run.passthrough,
        tpm_platform=run.tpm_platform_id,
        cpu_platform=run.cpu_platform_id,
        facts=facts_of(RunFacts.model_validate(run.facts), run.firmware),
        series=series,
    )


def refresh_hosts(session: Session, ids: set[int]) -> None:
    rows = [{"host": host, **_state(run)} for host, run in latest_runs(session, ids).items()]
    if rows:
        update = sa.update(FleetHost).where(FleetHost.id == sa.bindparam("host"))
        session.connection().execute(update, rows)


def _state(run: Run) -> dict[str, Any]:
    facts = RunFacts.model_validate(run.facts)
    versions = facts_of(facts, run.firmware)
    return {
        "platform_id": run.tpm_platform_id or run.cpu_platform_id,
        "advisories": [each.id for each in advisories_of(facts) if each.verdict == "affected"],
        **{fact.value: versions.get(fact) for fact in COLUMN_FACTS},
    }
