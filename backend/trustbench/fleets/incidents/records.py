"""Reading incidents, and what people do with them."""

from collections.abc import Collection, Sequence

import sqlalchemy as sa
from sqlalchemy.orm import Session, joinedload

from trustbench.fleets.models import FleetHost, Incident, IncidentHost
from trustbench.fleets.schemas import (
    AffectedHost,
    FactChange,
    IncidentDetail,
    IncidentOut,
    SeriesEffect,
)
from trustbench.fleets.vocabulary import UNSETTLED, HostState, IncidentStatus
from trustbench.fleets.wording import headline
from trustbench.problems import Problem

AFFECTED_SHOWN = 200
_SEVERITY = sa.func.coalesce(
    IncidentHost.failed_percent, IncidentHost.after_ms / sa.func.nullif(IncidentHost.before_ms, 0)
)


def find(session: Session, team_id: int, public_id: str, *, lock: bool = False) -> Incident:
    query = _of_team(team_id).where(Incident.public_id == public_id)
    incident = session.scalar(query.with_for_update(of=Incident) if lock else query)
    if incident is None:
        raise Problem(404, "unknown-incident", "The team has no such incident.")
    return incident


def newest(
    session: Session,
    team_id: int,
    statuses: Collection[IncidentStatus] = (),
    *conditions: sa.ColumnElement[bool],
    limit: int | None = None,
) -> Sequence[Incident]:
    query = _of_team(team_id).where(*conditions).order_by(Incident.id.desc()).limit(limit)
    return session.scalars(query.where(Incident.status.in_(statuses)) if statuses else query).all()


def still_affected(team_id: int) -> sa.Select[IncidentHost]:
    """The active hosts that have not recovered, in each incident that is not settled."""
    return (
        sa.select(IncidentHost)
        .join(Incident)
        .join(FleetHost, FleetHost.id == IncidentHost.fleet_host_id)
        .where(Incident.team_id == team_id, Incident.status.in_(UNSETTLED))
        .where(~IncidentHost.recovered, FleetHost.state == HostState.ACTIVE)
    )


def causes_of(incident: Incident) -> list[FactChange]:
    return [FactChange.model_validate(cause) for cause in incident.causes]


def effects_of(incident: Incident) -> list[SeriesEffect]:
    return [SeriesEffect.model_validate(effect) for effect in incident.effects]


def headline_of(incident: Incident) -> str:
    return headline(causes_of(incident), effects_of(incident), incident.hosts, incident.symptom)


def page_of(team: str, incident: Incident) -> str:
    return f"/teams/{team}/incidents/{incident.public_id}"


def listing(incident: Incident) -> IncidentOut:
    causes, effects, handler = causes_of(incident), effects_of(incident), incident.handler
    return IncidentOut(
        id=incident.public_id,
        status=incident.status,
        headline=headline(causes, effects, incident.hosts, incident.symptom),
        symptom=incident.symptom,
        causes=causes,
        hosts=incident.hosts,
        recovered_hosts=incident.recovered_hosts,
        effects=effects,
        started_at=incident.started_at,
        opened_at=incident.opened_at,
        updated_at=incident.updated_at,
        closed_at=incident.closed_at,
        handled_by=(handler.name or handler.email) if handler else None,
    )


def detail(session: Session, incident: Incident) -> IncidentDetail:
    rows = session.execute(
        sa.select(IncidentHost, FleetHost)
        .join(FleetHost)
        .where(IncidentHost.incident_id == incident.id)
        .order_by(IncidentHost.recovered, _SEVERITY.desc(), FleetHost.id)
        .limit(AFFECTED_SHOWN)
    )
    affected = [
        AffectedHost(
            id=host.public_id,
            name=host.name,
            labels=host.labels,
            started_at=member.started_at,
            series=member.series,
            before_ms=member.before_ms,
            after_ms=member.after_ms,
            failed_percent=member.failed_percent,
            recovered=member.recovered,
            state=host.state,
        )
        for member, host in rows
    ]
    return IncidentDetail(**dict(listing(incident)), affected=affected)


def _of_team(team_id: int) -> sa.Select[Incident]:
    return sa.select(Incident).filter_by(team_id=team_id).options(joinedload(Incident.handler))
