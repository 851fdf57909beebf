"""Whether a roll-out may go on."""

from datetime import UTC, datetime, timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.accounts.models import Team
from trustbench.fleets.detection.detect import Coverage
from trustbench.fleets.enrolment.census import census
from trustbench.fleets.incidents import records
from trustbench.fleets.models import Analysis, FleetPending, Incident
from trustbench.fleets.schemas import Gate, GateIncident
from trustbench.fleets.vocabulary import UNSETTLED, Fact, GateVerdict, IncidentStatus
from trustbench.fleets.wording import counted

DEFAULT_HOSTS = 5
# A large fleet always has some run that is not yet analysed, and must still get an answer.
_UNREAD_SHARE = 0.01
_UNREAD_AGE = timedelta(minutes=5)


def judge(
    session: Session, team: Team, change: tuple[Fact, str] | None, min_hosts: int | None, site: str
) -> Gate:
    # Read first: an analysis that ends meanwhile then shows in what is read after it.
    unread = sa.select(sa.func.count(), sa.func.min(FleetPending.created_at))
    backlog, oldest = session.execute(unread.where(FleetPending.team_id == team.id)).one()
    analysis = session.get(Analysis, team.id)
    counts = census(session, team.id).counts
    reporting = counts.active - counts.awaiting_first_run - counts.silent

    if change is None:
        coverage, subject = Coverage(max(reporting, 0), False), "recently"
        blamed = list(records.newest(session, team.id, UNSETTLED))
    else:
        fact, value = change
        known = analysis.coverage.get(f"{fact}={value}") if analysis else None
        coverage = Coverage(**known) if known else Coverage(0, False)
        subject = f"before and after the change to {fact.label} {value}"
        names_it = Incident.causes.contains([{"fact": fact, "after": value}])
        blamed = list(records.newest(session, team.id, (), names_it, limit=1))

    def answer(verdict: GateVerdict, reason: str) -> Gate:
        listed = [
            GateIncident(
                id=each.public_id,
                headline=records.headline_of(each),
                url=site + records.page_of(team.public_id, each),
            )
            for each in blamed
        ]
        hosts = max(coverage.hosts, blamed[0].hosts) if change and blamed else coverage.hosts
        return Gate(verdict=verdict, reason=reason, hosts=hosts, incidents=listed)

    needed = min_hosts or max(min(DEFAULT_HOSTS, counts.active), 1)
    measured = f"{counted(coverage.hosts, 'host')} measured {subject}"
    status = blamed[0].status if blamed else None
    if status in UNSETTLED:
        return answer(GateVerdict.FAIL, f"{counted(len(blamed), 'incident')} open.")
    if status is IncidentStatus.ACCEPTED:
        return answer(GateVerdict.PASS, "Its slowdown was accepted as the new baseline.")
    if status is IncidentStatus.RESOLVED and coverage.hosts < needed:
        return answer(GateVerdict.FAIL, "This change slowed the last hosts that took it.")
    if backlog > counts.active * _UNREAD_SHARE or (
        oldest and datetime.now(UTC) - oldest > _UNREAD_AGE
    ):
        return answer(GateVerdict.WAIT, "The latest runs have not been analysed yet.")
    if coverage.hosts < needed:
        return answer(GateVerdict.WAIT, f"{measured}, of {needed:,} needed.")
    if coverage.doubtful:
        return answer(GateVerdict.WAIT, f"{measured}. They look slower, but it may be chance.")
    return answer(GateVerdict.PASS, f"{measured}, and no slowdown found.")
