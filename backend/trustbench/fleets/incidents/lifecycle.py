"""The life of an incident. Its status changes here and nowhere else, and each step is announced.

          acknowledge                  accept
OPEN ─────────────────> ACKNOWLEDGED ─────────> ACCEPTED
 ^ ^  (both can be accepted or resolved)  │        │
 │ └────────── reopen ──── RESOLVED <─────┘        │
 └──────────────────── undo-accept ────────────────┘
"""

from datetime import UTC, datetime
from enum import Enum
from typing import NamedTuple

from sqlalchemy.orm import Session

from trustbench.accounts.models import Team, User
from trustbench.alerts import Event, notify
from trustbench.fleets.enrolment.admission import mark_pending
from trustbench.fleets.incidents import records
from trustbench.fleets.models import Incident
from trustbench.fleets.schemas import IncidentOut
from trustbench.fleets.vocabulary import UNSETTLED, IncidentStatus
from trustbench.fleets.wording import effect_in_full
from trustbench.method.wording import counted
from trustbench.problems import Problem

_EFFECTS_IN_ALERT = 10


class _Rule(NamedTuple):
    starts: tuple[IncidentStatus, ...]
    end: IncidentStatus
    event: str
    title: str


class Step(Enum):
    OPEN = _Rule((), IncidentStatus.OPEN, "incident.opened", "")
    ACKNOWLEDGE = _Rule(
        (IncidentStatus.OPEN,),
        IncidentStatus.ACKNOWLEDGED,
        "incident.acknowledged",
        "Acknowledged: ",
    )
    ACCEPT = _Rule(UNSETTLED, IncidentStatus.ACCEPTED, "incident.accepted", "Accepted: ")
    UNDO_ACCEPT = _Rule(
        (IncidentStatus.ACCEPTED,), IncidentStatus.OPEN, "incident.reopened", "No longer accepted: "
    )
    RESOLVE = _Rule(UNSETTLED, IncidentStatus.RESOLVED, "incident.resolved", "Resolved: ")
    REOPEN = _Rule(
        (IncidentStatus.RESOLVED,), IncidentStatus.OPEN, "incident.reopened", "Reopened: "
    )


def decide(session: Session, incident: Incident, step: Step, user: User | None, by: str) -> bool:
    """A member's step. Taking it twice is harmless, and only the first time returns true."""
    if incident.status is step.value.end:
        return False
    if incident.status not in step.value.starts:
        if incident.status in UNSETTLED:
            raise Problem(409, "not-accepted", "This incident has not been accepted.")
        raise Problem(409, "incident-closed", f"This incident is already {incident.status}.")
    move(incident, step)
    incident.handler = None if step is Step.UNDO_ACCEPT else user
    announce(session, incident, step, by)
    if step is not Step.ACKNOWLEDGE:
        mark_pending(session, incident.team_id)
    return True


def move(incident: Incident, step: Step) -> None:
    assert incident.status in step.value.starts, f"{step.name} cannot follow {incident.status}"
    incident.status, incident.updated_at = step.value.end, datetime.now(UTC)
    incident.closed_at = None if incident.status in UNSETTLED else incident.updated_at
    if step is Step.REOPEN:
        incident.handler = None


def announce(session: Session, incident: Incident, step: Step, by: str | None = None) -> None:
    described = records.listing(incident)
    event = Event(
        type=step.value.event,
        title=step.value.title + described.headline,
        text=_text(described, step, by),
        path=records.page_of(session.get_one(Team, incident.team_id).public_id, incident),
        data={"incident": described.model_dump(mode="json")},
    )
    notify(session, incident.team_id, event)


def _text(incident: IncidentOut, step: Step, by: str | None) -> str:
    match step:
        case Step.OPEN:
            shown = incident.effects[:_EFFECTS_IN_ALERT]
            return "\n".join(effect_in_full(each, incident.symptom) for each in shown)
        case Step.ACKNOWLEDGE:
            return f"{by} is looking into it. It still fails the gate."
        case Step.ACCEPT:
            return f"{by} made these figures the baseline. Anything worse is a new incident."
        case Step.UNDO_ACCEPT:
            return f"{by} withdrew the acceptance, so it fails the gate again."
        case Step.REOPEN:
            return "Hosts that had left or gone silent are back, and have not recovered."
        case Step.RESOLVE if not incident.hosts:
            return "Its hosts were deleted."
        case _:
            text = f"{counted(incident.recovered_hosts, 'host')} recovered."
            if away := incident.hosts - incident.recovered_hosts:
                text += f" {away:,} left or went silent. It reopens if one returns unrecovered."
            return text
