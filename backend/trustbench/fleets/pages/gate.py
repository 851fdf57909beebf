"""Whether a roll-out may go on. This gathers the evidence, and `evidence.judge` weighs it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.accounts.models import Team
from trustbench.fleets.enrolment import hosts
from trustbench.fleets.history.progress import Progress, progress_of
from trustbench.fleets.incidents import evidence, records
from trustbench.fleets.incidents.evidence import Evidence, Judgement, Platform, wait
from trustbench.fleets.models import HEALTH, FleetHost, Incident, IncidentHost
from trustbench.fleets.schemas import ChangeVerdict, Gate, GateHost, GateIncident, GateQuestion
from trustbench.fleets.vocabulary import (
    UNSEEN,
    UNSETTLED,
    Fact,
    GateVerdict,
    HostHealth,
    HostState,
    IncidentStatus,
)
from trustbench.method.wording import counted

HOSTS_SHOWN = 20
_WORST_FIRST = (GateVerdict.FAIL, GateVerdict.WAIT, GateVerdict.PASS)

_OUT_OF_SIGHT = (HostHealth.SILENT, HostHealth.STALE, HostHealth.CLONED)

_Condition = sa.ColumnElement[bool]


@dataclass(frozen=True)
class _Asking:
    session: Session
    team_id: int
    question: GateQuestion
    progress: Progress

    @property
    def selection(self) -> _Condition:
        chosen = hosts.selected(self.team_id, self.question)
        return sa.and_(FleetHost.state == HostState.ACTIVE, *chosen)

    def judge(self, found: Evidence, incidents: int, needed: int | None = None) -> Judgement:
        return evidence.judge(
            found,
            incidents=incidents,
            behind=self.progress.is_behind(found.selected),
            needed=self.question.min_hosts or needed,
            max_unseen=self.question.max_unseen,
        )

    def incidents_of(self, *members: _Condition) -> list[Incident]:
        """The unsettled ones that have such a host among those selected."""
        theirs = records.still_affected(self.team_id).where(self.selection, *members)
        ids = theirs.with_only_columns(IncidentHost.incident_id).correlate(None)
        return list(records.newest(self.session, self.team_id, (), Incident.id.in_(ids)))


class _Answer(NamedTuple):
    judgement: Judgement
    hosts: int
    selected: int
    incidents: list[Incident]
    unvouched: _Condition


@dataclass
class _Count:
    evidence: Evidence
    vanished: int = 0
    """Hosts that went out of sight since the roll-out began, still on another version."""
    lagging: int = 0
    """Hosts that have only ever had the change, and are slower than identical ones."""


def ask(
    session: Session, team: Team, question: GateQuestion, unknown: Sequence[str], site: str
) -> Gate:
    asking = _Asking(session, team.id, question, progress_of(session, team.id))
    changes = {
        pair: _of_change(asking, *pair) for pair in zip(question.change, question.to, strict=True)
    }
    answers = list(changes.values()) or [_of_fleet(asking)]
    worst = min(answers, key=lambda each: _WORST_FIRST.index(each.judgement.verdict))
    verdict, reason = worst.judgement
    if len(changes) > 1:
        reason = " ".join(
            f"{fact.label} {to}: {each.judgement.reason}"
            for (fact, to), each in changes.items()
            if each.judgement.verdict is verdict
        )
    if unknown:
        reason = f"Not understood: {', '.join(unknown)}. Without that: {reason}"
        verdict = GateVerdict.WAIT if verdict is GateVerdict.PASS else verdict

    doubted = sa.select(FleetHost, sa.func.count().over().label("total"))
    doubted = doubted.where(asking.selection, sa.or_(*(each.unvouched for each in answers)))
    unvouched = session.execute(
        doubted.order_by(HEALTH.in_(UNSEEN), FleetHost.id).limit(HOSTS_SHOWN)
    ).all()
    incidents = {each.id: each for answer in answers for each in answer.incidents}
    return Gate(
        verdict=verdict,
        reason=reason,
        hosts=worst.hosts,
        incidents=[
            GateIncident(
                id=each.public_id,
                headline=records.headline_of(each),
                url=site + records.page_of(team.public_id, each),
            )
            for each in incidents.values()
        ],
        selected=worst.selected,
        unvouched_hosts=unvouched[0].total if unvouched else 0,
        unvouched=[_describe(row.FleetHost, f"{site}/teams/{team.public_id}") for row in unvouched],
        changes=[
            ChangeVerdict(fact=fact, to=to, hosts=each.hosts, **each.judgement._asdict())
            for (fact, to), each in changes.items()
        ],
        unknown_parameters=list(unknown),
    )


def _of_fleet(asking: _Asking) -> _Answer:
    query = sa.select(FleetHost.platform_id, HEALTH.label("health"), sa.func.count())
    health: dict[str | None, Counter[HostHealth]] = defaultdict(Counter)
    for platform, each, n in asking.session.execute(
        query.where(asking.selection).group_by(FleetHost.platform_id, "health")
    ):
        health[platform][each] = n
    found, incidents = Evidence.of_fleet(health), asking.incidents_of()
    reporting = found.selected - found.health[HostHealth.SILENT] - found.health[HostHealth.AWAITING]
    judgement = asking.judge(found, len(incidents))
    return _Answer(judgement, reporting, found.selected, incidents, HEALTH != HostHealth.WELL)


def _of_change(asking: _Asking, fact: Fact, to: str) -> _Answer:
    has_it = FleetHost.versions[fact.value].astext.is_not_distinct_from(to)
    changed_at = FleetHost.changed_at[fact.value].as_float()
    count = _count(asking, has_it, changed_at, f"before and after the change to {fact.label} {to}")
    found = count.evidence

    names_it = Incident.causes.contains([{"fact": fact, "after": to}])
    named = records.newest(asking.session, asking.team_id, (), names_it)
    unexplained = asking.incidents_of(has_it, Incident.causes == [])
    against = [each for each in named if each.status in UNSETTLED] + unexplained
    # Where two changes came in one run and later hosts told them apart, the other is cleared.
    together = sa.func.abs(sa.extract("epoch", IncidentHost.started_at) - changed_at) < 1
    beside = [] if against else asking.incidents_of(has_it, together.is_not(True))

    last = named[0] if named else None
    accepted = any(each.status is IncidentStatus.ACCEPTED for each in named)
    # Whoever accepted its slowdown had seen enough hosts.
    judgement = asking.judge(found, len(against), needed=1 if accepted else None)
    if (
        not against
        and last
        and last.status is IncidentStatus.RESOLVED
        and not _redeemed(asking, last, found)
    ):
        judgement = Judgement(GateVerdict.FAIL, "This change slowed the last hosts that took it.")
    elif beside:
        judgement = wait(
            f"Hosts that took it are in {counted(len(beside), 'incident')} with another cause."
        )
    elif judgement.verdict is GateVerdict.PASS:
        judgement = _doubt(asking, count, f"{fact}={to}") or judgement
        if accepted and judgement.verdict is GateVerdict.PASS:
            judgement = judgement._replace(
                reason=f"Its slowdown was accepted as the new baseline. {judgement.reason}"
            )

    unvouched = (
        (has_it & (HEALTH != HostHealth.WELL))
        | HEALTH.in_(_OUT_OF_SIGHT)
        | (has_it & changed_at.is_(None) & hosts.FLAGS["outlier"])
    )
    measured = max(found.vouched, last.hosts) if last else found.vouched
    return _Answer(
        judgement, measured, found.selected, against or beside or list(named[:1]), unvouched
    )


def _count(
    asking: _Asking, has_it: _Condition, changed_at: sa.ColumnElement[float], subject: str
) -> _Count:
    began = sa.select(sa.func.to_timestamp(sa.func.min(changed_at))).where(asking.selection, has_it)
    due = sa.func.least(FleetHost.silent_at, FleetHost.fresh_until)
    traits = (
        sa.select(
            FleetHost.platform_id,
            HEALTH.label("health"),
            has_it.label("has_it"),
            changed_at.is_not(None).label("compared"),
            hosts.FLAGS["outlier"].label("lags"),
            (due > began.correlate(None).scalar_subquery()).label("due_since"),
        )
        .where(asking.selection)
        .subquery()
    )
    platforms: dict[str | None, Platform] = defaultdict(Platform)
    count = _Count(Evidence(platforms, subject=subject))
    for row in asking.session.execute(
        sa.select(traits, sa.func.count().label("hosts")).group_by(*traits.c)
    ):
        platform = platforms[row.platform_id]
        platform.hosts += row.hosts
        if row.has_it:
            platform.judged[row.health] += row.hosts
            platform.vouched += row.hosts * (row.health is HostHealth.WELL and row.compared)
            count.lagging += row.hosts * (row.lags and not row.compared)
        elif row.health in _OUT_OF_SIGHT:
            count.evidence.others_unseen[row.health] += row.hosts
            count.vanished += row.hosts * bool(row.due_since)
    return count


def _redeemed(asking: _Asking, incident: Incident, found: Evidence) -> bool:
    """Whether a change that was rolled back has since been found well where it did harm."""
    harmed = [
        found.platforms[name]
        for name, steps in incident.extent.items()
        if steps and name in found.platforms
    ]
    enough = found.vouched >= (asking.question.min_hosts or found.default_hosts)
    return enough and all(platform.vouched for platform in harmed)


def _doubt(asking: _Asking, count: _Count, change: str) -> Judgement | None:
    found, analysis = count.evidence, asking.progress.analysis
    measured = f"{counted(found.vouched, 'host')} measured {found.subject}"
    if analysis and change in analysis.doubts:
        return wait(f"{measured}. They look slower, but it may be chance.")
    # A large fleet's allowance for offline hosts must not hide a wave that never came back.
    if 2 * count.vanished > found.vouched and asking.question.max_unseen is None:
        return wait(
            f"{measured}, and {count.vanished:,} went out of sight since the roll-out began."
        )
    if count.lagging:
        return wait(
            f"{counted(count.lagging, 'host')} came with this change, slower than identical ones."
        )
    return None


def _describe(host: FleetHost, team_url: str) -> GateHost:
    why = "slower than identical machines" if host.health is HostHealth.WELL else host.health.why
    url = f"{team_url}/hosts/{host.public_id}"
    return GateHost(id=host.public_id, name=host.name, health=host.health, why=why, url=url)
