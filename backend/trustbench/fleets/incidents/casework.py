"""One look at a fleet's incidents: what is accepted, what is new, and what is over."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import selectinload

from trustbench.fleets.detection.contrasts import Allowance
from trustbench.fleets.detection.detect import detect, explain
from trustbench.fleets.detection.findings import Change
from trustbench.fleets.detection.lapses import Lapses, lapses_in
from trustbench.fleets.detection.robust import Mask
from trustbench.fleets.enrolment.hosts import FLAGS
from trustbench.fleets.incidents import acceptance, filing, lifecycle
from trustbench.fleets.incidents.cases import Case, Look
from trustbench.fleets.incidents.lifecycle import Step
from trustbench.fleets.models import FleetHost, Incident, IncidentHost
from trustbench.fleets.vocabulary import UNSETTLED, HostState, IncidentStatus, Symptom


@dataclass(frozen=True)
class Review:
    lapses: Lapses
    doubts: set[Change]
    affected: set[int]
    """The hosts that keep an incident open."""
    accepted: set[int]
    """The hosts that are still at a level that was accepted."""


def review(look: Look) -> Review:
    history, attendance = look.timeline.history, _Attendance.of(look)
    cases: list[Case] = []
    allowances: list[Allowance] = []
    accepted: set[int] = set()
    for incident in _current_incidents(look):
        case = Case.load(look, incident)
        if incident.status is IncidentStatus.ACCEPTED:
            allowances += acceptance.apply(case)
            accepted.update(track.host for track in case.unrecovered)
        elif incident.status in UNSETTLED or _reopens(case, attendance):
            cases.append(case)
        # Lets go of the members of settled incidents, which add up over the years.
        look.session.flush()

    detection = detect(history, _settled_rows(look), allowances)
    for finding in detection.findings:
        filing.file(look, cases, finding, allowances)
    for case in cases:
        case.mark_recovered()
        # What a change explains is not reported again. Only what goes beyond it is.
        if case.causes and case.incident.symptom is Symptom.SLOWER:
            case.raise_baselines()
    lapses = lapses_in(history, look.baselines.current, look.baselines.usual)
    for finding in explain(history, detection, lapses):
        filing.file(look, cases, finding, allowances)

    affected: set[int] = set()
    for case in cases:
        affected |= (holding := attendance.holding_open(case))
        _conclude(case, is_over=not holding)
    return Review(lapses, detection.doubts, affected, accepted)


@dataclass(frozen=True)
class _Attendance:
    active: set[int]
    silent: set[int]

    @staticmethod
    def of(look: Look) -> "_Attendance":
        query = sa.select(FleetHost.id, FLAGS["silent"].label("silent"))
        rows = look.session.execute(
            query.filter_by(team_id=look.team_id, state=HostState.ACTIVE)
        ).all()
        return _Attendance({row.id for row in rows}, {row.id for row in rows if row.silent})

    def holding_open(self, case: Case) -> set[int]:
        """A few silent hosts do not outweigh the many that were seen to recover."""
        unrecovered = {track.host for track in case.unrecovered}
        waited_for = unrecovered & self.active
        seen_well = len({track.host for track in case.members} - unrecovered)
        return set() if waited_for <= self.silent and len(waited_for) < seen_well else waited_for


def _current_incidents(look: Look) -> Sequence[Incident]:
    """Locked, so that a member's decision comes wholly before this look or after it."""
    unrecovered = (
        sa.select(IncidentHost.incident_id)
        .join(FleetHost)
        .where(IncidentHost.incident_id == Incident.id, ~IncidentHost.recovered)
        .where(FleetHost.state == HostState.ACTIVE)
    )
    query = sa.select(Incident).filter_by(team_id=look.team_id).order_by(Incident.id)
    query = query.where((Incident.status != IncidentStatus.RESOLVED) | unrecovered.exists())
    locked = query.with_for_update(key_share=True, of=Incident)
    return look.session.scalars(locked.options(selectinload(Incident.handler))).all()


def _reopens(case: Case, attendance: _Attendance) -> bool:
    case.mark_recovered()
    case.count_hosts()
    if not attendance.holding_open(case):
        return False
    lifecycle.move(case.incident, Step.REOPEN)
    lifecycle.announce(case.look.session, case.incident, Step.REOPEN)
    return True


def _settled_rows(look: Look) -> Mask:
    """The first bad runs of incidents that are accepted or resolved, which are not found again."""
    runs = sa.select(sa.func.unnest(IncidentHost.run_ids)).join(Incident)
    runs = runs.where(Incident.team_id == look.team_id, Incident.status.not_in(UNSETTLED))
    ids = look.session.scalars(runs.where(Incident.symptom == Symptom.SLOWER)).all()
    return np.isin(look.timeline.run_ids, ids)


def _conclude(case: Case, *, is_over: bool) -> None:
    case.measure_extent()
    case.count_hosts()
    if is_over:
        lifecycle.move(case.incident, Step.RESOLVE)
    # Nobody needs waking for one that was over before it was found.
    if is_over != case.is_new:
        lifecycle.announce(case.look.session, case.incident, Step.RESOLVE if is_over else Step.OPEN)
