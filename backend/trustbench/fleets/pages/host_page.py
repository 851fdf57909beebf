"""One host: its facts, its incidents and its history."""

from collections import defaultdict

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.catalog import Series
from trustbench.fleets.detection.change_points import change_points
from trustbench.fleets.enrolment import hosts
from trustbench.fleets.history.levels import KEY_SERIES
from trustbench.fleets.history.reading import advisories_of, latest_runs
from trustbench.fleets.history.setups import Setup, facts_of, load_setups, unpack
from trustbench.fleets.incidents import records
from trustbench.fleets.models import FleetHost, FleetRun, Incident, IncidentHost
from trustbench.fleets.schemas import (
    FactChange,
    FleetHostDetail,
    HistoryRun,
    HistorySeries,
    HostHistory,
)
from trustbench.fleets.vocabulary import Fact
from trustbench.fleets.wording import milliseconds, percent, series_fields
from trustbench.method.pool import Pool
from trustbench.runs.facts import RunFacts
from trustbench.runs.models import Run
from trustbench.runs.schemas import AdvisoryOut

_INCIDENTS_SHOWN = 20


def detail(session: Session, host: FleetHost) -> FleetHostDetail:
    run = latest_runs(session, {host.id}).get(host.id)
    facts = RunFacts.model_validate(run.facts) if run else None
    its = Incident.id.in_(sa.select(IncidentHost.incident_id).filter_by(fleet_host_id=host.id))
    found = records.newest(session, host.team_id, (), its, limit=_INCIDENTS_SHOWN)
    return FleetHostDetail(
        **dict(hosts.listing(host)),
        facts=facts_of(facts, run.firmware) if run and facts else {},
        advisory_details=[
            AdvisoryOut.model_validate(advisory, from_attributes=True)
            for advisory in (advisories_of(facts) if facts else ())
        ],
        incidents=[records.listing(incident) for incident in found],
    )


def history(session: Session, host: FleetHost, series: Series | None, limit: int) -> HostHistory:
    rows = session.execute(
        sa.select(FleetRun.at, FleetRun.setup_id, FleetRun.values_ms, Run.public_id, Run.visibility)
        .join(Run)
        .where(FleetRun.fleet_host_id == host.id, FleetRun.at.is_not(None))
        .order_by(FleetRun.at.desc(), FleetRun.run_id.desc())
        .limit(limit)
    ).all()[::-1]
    setups = load_setups(session, {row.setup_id for row in rows})
    keys = {key for setup in setups.values() for key in setup.series}
    available = sorted(map(Series.from_key, keys), key=lambda each: each.position)
    series = series or next((each for each in KEY_SERIES + available if each.key in keys), None)

    runs: list[HistoryRun] = []
    by_pool: dict[Pool, list[HistoryRun]] = defaultdict(list)
    facts: dict[Fact, str] = {}
    for row in rows:
        setup = setups[row.setup_id]
        run = HistoryRun(
            id=row.public_id,
            at=row.at,
            profile=setup.profile,
            transport=setup.transport,
            visibility=row.visibility,
            value_ms=_figure(setup, row.values_ms, series),
            changes=[
                FactChange(fact=fact, label=fact.label, before=facts[fact], after=value)
                for fact, value in setup.facts.items()
                if facts.get(fact, value) != value
            ],
            shift_percent=None,
        )
        runs.append(run)
        if run.value_ms and series:
            by_pool[setup.pool_of(series.subject)].append(run)
        facts |= setup.facts
    for alike in by_pool.values():
        _annotate(alike)
    return HostHistory(
        series=HistorySeries(**series_fields(series)) if series else None,
        available=[HistorySeries(**series_fields(each)) for each in available],
        runs=runs,
    )


def _figure(setup: Setup, packed: bytes, series: Series | None) -> float | None:
    if series is None or series.key not in setup.series:
        return None
    return milliseconds(np.log(float(unpack(packed)[setup.series.index(series.key)])))


def _annotate(alike: list[HistoryRun]) -> None:
    levels = np.log(np.array([run.value_ms for run in alike], dtype=float))
    for position, step in change_points(levels).items():
        alike[position].shift_percent = percent(step)
