"""Gives each finding to the incident that it belongs to, or to a new one."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np

from trustbench.fleets.detection.attribution import SAME_EVENT_INTERVALS
from trustbench.fleets.detection.contrasts import Allowance, levels_allowing
from trustbench.fleets.detection.findings import Finding
from trustbench.fleets.detection.history import RUNS_BEFORE
from trustbench.fleets.detection.lapses import SMALL
from trustbench.fleets.detection.robust import Ints, median
from trustbench.fleets.detection.shifts import LARGE
from trustbench.fleets.history.timeline import Track
from trustbench.fleets.incidents import naming, records
from trustbench.fleets.incidents.cases import Case, Look, Steps
from trustbench.fleets.models import Incident
from trustbench.fleets.vocabulary import IncidentStatus, Symptom


def file(look: Look, cases: list[Case], finding: Finding, allowances: Sequence[Allowance]) -> None:
    """`cases` are the unsettled ones, and gain any that is opened."""
    tracks = [look.timeline.track(row) for row in finding.rows.tolist()]
    alike = [case for case in cases if case.incident.symptom is finding.symptom]
    homes = [case for case in alike if _matches(case, finding, tracks)]
    # A stall or failure whose change has left the history still belongs to its incident.
    keepers = homes + [
        c
        for c in alike
        if not finding.causes and c.causes and finding.symptom is not Symptom.SLOWER
    ]
    keeper_of = {
        track: case
        for case in keepers[::-1]
        for track in case.members
        if case in homes or not case.members[track].recovered
    }
    if homes:
        home = max(homes, key=lambda case: len(case.members.keys() & tracks))
    elif set(tracks) <= keeper_of.keys():
        return
    else:
        cases.append(home := _open(look, finding.symptom))
    if home.causes and not finding.causes:
        return

    overturned = bool(home.causes) and home.causes[0] not in finding.causes
    if overturned and finding.lapses is None:
        # Later hosts have cleared the first suspect, and so the hosts that took only that change.
        look.session.flush()
        for track in home.members.keys() - tracks:
            look.session.delete(home.members.pop(track))
    steps = _steps(look, finding, allowances)
    sizes = np.array([effect.step for effect in finding.effects])
    # Each host is shown with the first series in which it slowed as the others did.
    known = ~np.isnan(steps.after - steps.before)
    shown = np.argmax(known.astype(int) + (steps.after - steps.before > sizes / 2), axis=1)
    for at, (track, row) in enumerate(zip(tracks, finding.rows.tolist(), strict=True)):
        if not known[at].any():
            continue
        case = home if track in home.members else keeper_of.get(track, home)
        member = case.members.get(track) or case.add(track, row)
        run_id = int(look.timeline.run_ids[row])
        if finding.lapses is not None or run_id not in member.run_ids:
            member.recovered = False
        # The start of a lapse that outlasts the history moves on with each run.
        if run_id not in member.run_ids and (
            finding.causes or finding.lapses is None or not member.run_ids
        ):
            member.run_ids = [*member.run_ids, run_id]
        case.note_steps(member, steps.columns, steps.before[at], steps.after[at])
        before, after = steps.before[at, shown[at]], steps.after[at, shown[at]]
        naming.show(look, member, finding.symptom, steps.columns[shown[at]], before, after)
    _describe(home, finding, len(set(tracks)))


def _matches(case: Case, finding: Finding, tracks: list[Track]) -> bool:
    """By a cause that they share. Where either has none, by their hosts or by their time."""
    causes, history = case.causes, case.look.timeline.history
    if causes and finding.causes:
        return any(cause in causes for cause in finding.causes)
    if not causes and not finding.causes:
        if not set(case.unrecovered).isdisjoint(tracks):
            return True
        starts = [member.started_at.timestamp() for member in case.members.values()]
        gap = np.abs(np.subtract(starts, history.time[finding.rows].min())).min(initial=np.inf)
        shared = np.isin([effect.column for effect in finding.effects], case.columns).any()
        return bool(shared and gap <= SAME_EVENT_INTERVALS * history.interval)
    if causes and finding.lapses is not None:
        return False
    # The run at which a shift seems to start can move by one as later runs arrive.
    onsets: Ints = case.onsets
    near = np.clip(
        onsets + np.array([[-1], [0], [1]]),
        history.tracks.start[onsets],
        history.tracks.end[onsets] - 1,
    )
    return bool(np.isin(finding.rows, near).any())


def _open(look: Look, symptom: Symptom) -> Case:
    now = datetime.now(UTC)
    incident = Incident(
        team_id=look.team_id,
        status=IncidentStatus.OPEN,
        symptom=symptom,
        causes=[],
        effects=[],
        extent={},
        handler=None,
        started_at=now,
        opened_at=now,
        updated_at=now,
    )
    look.session.add(incident)
    look.session.flush()
    return Case(look, incident, is_new=True)


def _steps(look: Look, finding: Finding, allowances: Sequence[Allowance]) -> Steps:
    """A row for each of the finding's rows."""
    columns = np.array([effect.column for effect in finding.effects])
    if lapses := finding.lapses:
        before, after = np.full((2, len(finding.rows), len(columns)), np.nan, dtype=np.float32)
        order = np.argsort(columns)
        cells = (
            np.searchsorted(finding.rows, lapses.rows),
            order[np.searchsorted(columns[order], lapses.columns)],
        )
        before[cells], after[cells] = lapses.before, lapses.after
        return Steps(columns, before, after)
    history = look.timeline.history
    allowed = np.concatenate([[], *(each.rows for each in allowances)])
    before, after = levels_allowing(history, finding.rows, columns, allowances)
    # Between two changes there may be one run, and a spike there would pass for the host's level.
    earlier = median(history.window(finding.rows - 1, -RUNS_BEFORE, history.tracks, columns))
    tracks = [look.baselines.tracks[look.timeline.track(row)] for row in finding.rows.tolist()]
    held_to = look.baselines.levels[Symptom.SLOWER][tracks][:, columns]
    usual = np.fmax(earlier, held_to)
    is_spike = (before - usual > LARGE) & ~np.isin(finding.rows, allowed)[:, None]
    return Steps(columns, np.where(is_spike, usual, before), after)


def _describe(case: Case, finding: Finding, hosts: int) -> None:
    """As its first hosts' runs leave the history, a finding knows less than the incident does."""
    incident, look = case.incident, case.look
    old, new = records.effects_of(incident), naming.effects(look, finding)
    leads = 2 * hosts >= len(case.members) and (
        finding.lapses is None or not (case.causes and finding.symptom is Symptom.SLOWER)
    )
    if leads or not old:
        causes = naming.causes(look.timeline, finding)
        incident.causes = [each.model_dump(mode="json") for each in causes]
        # A small effect that is no longer found was chance.
        large = [each for each in old if math.log1p(each.percent / 100) >= SMALL]
        ordered = new + (large if finding.lapses is None else old)
    else:
        ordered = old + new
    by_series: dict[str, dict[str, object]] = {}
    for effect in ordered:
        by_series.setdefault(effect.series, effect.model_dump())
    incident.effects = list(by_series.values())
