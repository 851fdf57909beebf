"""A team's incidents."""

from typing import Annotated

from fastapi import Query
from sqlalchemy.orm import Session

from trustbench.accounts.access import TeamAccess, TeamReadDep, TeamWriteDep
from trustbench.accounts.routing import private_router
from trustbench.fleets.incidents import lifecycle, records
from trustbench.fleets.incidents.lifecycle import Step
from trustbench.fleets.models import Incident
from trustbench.fleets.schemas import IncidentDetail, IncidentList
from trustbench.fleets.vocabulary import IncidentStatus
from trustbench.web.dependencies import SessionDep

router = private_router(prefix="/teams/{team}/incidents", tags=["fleets"])


@router.get("")
def list_incidents(
    access: TeamReadDep,
    session: SessionDep,
    status: Annotated[list[IncidentStatus] | None, Query()] = None,
    cursor: str | None = None,
    limit: Annotated[int, Query(ge=1, le=100)] = 20,
) -> IncidentList:
    """The newest first."""
    team_id = access.team.id
    older = [Incident.id < records.find(session, team_id, cursor).id] if cursor else []
    found = records.newest(session, team_id, status or (), *older, limit=limit + 1)
    return IncidentList(
        incidents=[records.listing(incident) for incident in found[:limit]],
        next_cursor=found[limit - 1].public_id if len(found) > limit else None,
    )


@router.get("/{id}")
def get_incident(id: str, access: TeamReadDep, session: SessionDep) -> IncidentDetail:
    return records.detail(session, records.find(session, access.team.id, id))


@router.post("/{id}/acknowledge")
def acknowledge_incident(id: str, access: TeamWriteDep, session: SessionDep) -> IncidentDetail:
    """Says that someone is looking. The incident still fails the gate."""
    return _decide(session, access, id, Step.ACKNOWLEDGE)


@router.post("/{id}/accept")
def accept_incident(id: str, access: TeamWriteDep, session: SessionDep) -> IncidentDetail:
    """Makes its figures the baseline, also for like hosts that take the change later."""
    return _decide(session, access, id, Step.ACCEPT)


@router.post("/{id}/undo-accept")
def undo_accept_incident(id: str, access: TeamWriteDep, session: SessionDep) -> IncidentDetail:
    """Opens the incident again, and holds its hosts to their earlier baselines."""
    return _decide(session, access, id, Step.UNDO_ACCEPT)


def _decide(session: Session, access: TeamAccess, id: str, step: Step) -> IncidentDetail:
    incident = records.find(session, access.team.id, id, lock=True)
    is_news = lifecycle.decide(session, incident, step, access.user, by=access.actor)
    repeat = "" if is_news else " (a repeat, which changed nothing)"
    access.log(f"{step.value.title}{records.headline_of(incident)}{repeat}", f"incidents/{id}")
    return records.detail(session, incident)
