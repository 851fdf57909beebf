"""What an accepted incident allows: its hosts' levels, and the same step on their platforms."""

import numpy as np

from trustbench.fleets.detection.contrasts import Allowance
from trustbench.fleets.detection.history import groups
from trustbench.fleets.detection.robust import Floats, Ints
from trustbench.fleets.history.timeline import numbered
from trustbench.fleets.incidents import naming
from trustbench.fleets.incidents.cases import Case
from trustbench.fleets.vocabulary import Symptom


def apply(case: Case) -> list[Allowance]:
    """Takes in the hosts that its change has reached since, and raises all their baselines."""
    timeline, incident = case.look.timeline, case.incident
    if not incident.extent:
        case.measure_extent()
    history, allowances = timeline.history, []
    took_it = np.zeros(len(history.track), dtype=bool)
    for cause in case.causes:
        took_it |= history.changed[:, cause.fact] & (history.facts[:, cause.fact] == cause.value)
    rows = np.flatnonzero(took_it)
    platforms = numbered([setup.platform for setup in timeline.setups])
    for alike in groups(platforms[timeline.setup_numbers[rows - 1]]):
        if extent := incident.extent.get(timeline.setup(rows[alike[0]] - 1).platform or ""):
            steps = np.array([extent.get(key, 0) for key in timeline.columns], dtype=np.float32)
            _take_in(case, rows[alike], steps)
            allowances.append(Allowance(rows[alike], steps))
    # A host that is well again has no more use for its allowance.
    case.mark_recovered()
    case.raise_baselines()
    case.count_hosts()
    return allowances if incident.symptom is Symptom.SLOWER else []


def _take_in(case: Case, rows: Ints, steps: Floats) -> None:
    look, symptom = case.look, case.incident.symptom
    columns = case.columns[steps[case.columns] > 0]
    for row in rows.tolist() if len(columns) else ():
        track, moment = look.timeline.track(row), look.timeline.moment(row)
        if member := case.members.get(track):
            if moment > member.started_at and look.timeline.run_ids[row] not in member.run_ids:
                member.started_at, member.recovered = moment, False
            continue
        before = look.baselines.levels[symptom][look.baselines.tracks[track], columns]
        after = before + steps[columns]
        if np.isnan(before).all():
            continue
        member = case.add(track, row)
        case.note_steps(member, columns, before, after)
        shown = int(np.argmin(np.isnan(before)))
        naming.show(look, member, symptom, columns[shown], before[shown], after[shown])
