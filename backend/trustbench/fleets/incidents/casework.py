"""Keeps incidents in step with what detection finds: opens, updates and resolves them."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session, selectinload

from trustbench.accounts.models import Team
from trustbench.alerts import Event, notify
from trustbench.fleets.detection.findings import Change, Finding
from trustbench.fleets.detection.recovery import recovered
from trustbench.fleets.detection.robust import Mask
from trustbench.fleets.detection.shifts import Shifts
from trustbench.fleets.history.timeline import FACTS, Timeline, Track
from trustbench.fleets.incidents import naming, records
from trustbench.fleets.models import Incident, IncidentHost
from trustbench.fleets.vocabulary import UNSETTLED, IncidentStatus
from trustbench.fleets.wording import describe_effect

_EFFECTS_IN_ALERT = 10


@dataclass(eq=False)
class _Case:
    incident: Incident
    members: dict[Track, IncidentHost]


def settled_rows(session: Session, team_id: int, timeline: Timeline) -> Mask:
    """An accepted change is not settled: its incident goes on taking the hosts that it reaches."""
    over = (Incident.status == IncidentStatus.RESOLVED) | (
        (Incident.status == IncidentStatus.ACCEPTED) & (Incident.causes == [])
    )
    runs = sa.select(sa.func.unnest(IncidentHost.run_ids)).join(Incident)
    ids = session.scalars(runs.where(Incident.team_id == team_id, over)).all()
    return np.isin(timeline.run_ids, ids)


def record(session: Session, team_id: int, timeline: Timeline, findings: list[Finding]) -> None:
    unmatched = _current_cases(session, team_id)
    cases, opened = list(unmatched), []
    for finding in findings:
        case = next((each for each in unmatched if _matches(each, timeline, finding)), None)
        if case:
            unmatched.remove(case)
        else:
            case = _open(session, team_id)
            opened.append(case)
        _update(session, case, timeline, finding)

    for case in cases + opened:
        incident = case.incident
        over = incident.status in UNSETTLED and _has_recovered(case, timeline)
        if over:
            incident.status = IncidentStatus.RESOLVED
            incident.closed_at = incident.updated_at = datetime.now(UTC)
        # Nobody needs waking for one that was over before it was found.
        if over != (case in opened):
            _alert(session, incident)


def _current_cases(session: Session, team_id: int) -> list[_Case]:
    current = (Incident.team_id == team_id) & (Incident.status != IncidentStatus.RESOLVED)
    found = sa.select(Incident).where(current).order_by(Incident.id).with_for_update(key_share=True)
    locked = session.scalars(found.options(selectinload(Incident.handler))).all()
    members: dict[int, dict[Track, IncidentHost]] = defaultdict(dict)
    for member in session.scalars(sa.select(IncidentHost).join(Incident).where(current)):
        members[member.incident_id][Track(member.fleet_host_id, member.pool)] = member
    return [_Case(incident, members[incident.id]) for incident in locked]


def _matches(case: _Case, timeline: Timeline, finding: Finding) -> bool:
    """By a cause that they share or, where either has none, by a host's first slow run."""
    causes = _causes(case.incident, timeline)
    if causes and finding.causes:
        return any(cause in causes for cause in finding.causes)
    onsets = [run for member in case.members.values() for run in member.run_ids]
    # The run at which a shift seems to start can move by one as later runs arrive.
    rows = np.flatnonzero(np.isin(timeline.run_ids, onsets))
    track = timeline.history.track
    return any(
        ((np.abs(finding.rows - row) <= 1) & (track[finding.rows] == track[row])).any()
        for row in rows
    )


def _open(session: Session, team_id: int) -> _Case:
    now = datetime.now(UTC)
    times = dict.fromkeys(("started_at", "opened_at", "updated_at"), now)
    incident = Incident(
        team_id=team_id, status=IncidentStatus.OPEN, causes=[], effects=[], handler=None, **times
    )
    session.add(incident)
    session.flush()
    return _Case(incident, {})


def _update(session: Session, case: _Case, timeline: Timeline, finding: Finding) -> None:
    incident = case.incident
    causes = _causes(incident, timeline)
    if causes and not finding.causes:
        return
    found = naming.members(timeline, finding)
    if causes and causes[0] not in finding.causes:
        # Later hosts have cleared the first suspect, and so the hosts that took only that change.
        for track in case.members.keys() - found.keys():
            session.delete(case.members.pop(track))
    for track, member in found.items():
        known = case.members.setdefault(track, member)
        if known is member:
            member.incident_id = incident.id
            session.add(member)
        else:
            known.series, known.previous = member.series, member.previous
            known.before_ms, known.after_ms = member.before_ms, member.after_ms
            known.run_ids = sorted({*known.run_ids, *member.run_ids})

    # As its first hosts' runs leave the history, a finding knows less than the incident does.
    if 2 * len(found) >= len(case.members):
        incident.causes = [
            each.model_dump(mode="json") for each in naming.causes(timeline, finding)
        ]
        incident.effects = [each.model_dump() for each in naming.effects(timeline, finding)]
    incident.hosts = len({track.host for track in case.members})
    incident.started_at = min(member.started_at for member in case.members.values())
    if session.is_modified(incident):
        incident.updated_at = datetime.now(UTC)


def _has_recovered(case: _Case, timeline: Timeline) -> bool:
    """Marks each host. One that was retired no longer keeps the incident open."""
    incident = case.incident
    watched = {
        timeline.latest_rows[track]: member
        for track, member in case.members.items()
        if track in timeline.latest_rows and member.series in timeline.columns
    }
    members = list(watched.values())
    if not members:
        return True
    slowed = Shifts(
        np.array(list(watched)),
        np.array([timeline.columns[member.series] for member in members]),
        np.log([member.before_ms for member in members]),
        np.log([member.after_ms for member in members]),
    )
    previous = np.array([timeline.number_of(member.previous) for member in members])
    step = float(np.log1p(records.effects_of(incident)[0].percent / 100))
    back = recovered(timeline.history, _causes(incident, timeline), step, slowed, previous)
    for member, is_back in zip(members, back.tolist(), strict=True):
        member.recovered = is_back
    incident.recovered_hosts = len({each.fleet_host_id for each in members if each.recovered})
    return bool(back.all())


def _causes(incident: Incident, timeline: Timeline) -> list[Change]:
    return [
        Change(FACTS.index(cause.fact), timeline.number_of(cause.after))
        for cause in records.causes_of(incident)
    ]


def _alert(session: Session, incident: Incident) -> None:
    described = records.listing(incident)
    resolved = incident.status is IncidentStatus.RESOLVED
    lines = [
        f"{describe_effect(each)}: {each.before_ms:,.4g} ms to {each.after_ms:,.4g} ms"
        for each in described.effects[:_EFFECTS_IN_ALERT]
    ]
    event = Event(
        type="incident.resolved" if resolved else "incident.opened",
        title=f"Resolved: {described.headline}" if resolved else described.headline,
        text="Its hosts have recovered or left the fleet." if resolved else "\n".join(lines),
        path=records.page_of(session.get_one(Team, incident.team_id).public_id, incident),
        data={"incident": described.model_dump(mode="json")},
    )
    notify(session, incident.team_id, event)
