"""Turns single hosts' shifts into findings: by the change behind them, or else by their time."""

from dataclasses import dataclass, replace

import numpy as np

from trustbench.fleets.detection.cohorts import Cohort
from trustbench.fleets.detection.contrasts import Contrasts
from trustbench.fleets.detection.findings import Change, Finding, Shifts, effect_of
from trustbench.fleets.detection.history import UNKNOWN, History, groups
from trustbench.fleets.detection.lapses import GROUP_RUNS
from trustbench.fleets.detection.robust import Floats, Ints, Mask
from trustbench.fleets.detection.shifts import lasting_runs
from trustbench.fleets.vocabulary import Symptom

# A spike next to a step moves the run at which it seems to start. The likeliest offset is last.
_NEARBY = (-2, 2, -1, 1, 0)
SAME_EVENT_INTERVALS = 2
_MINORITY_HOSTS, _MINORITY_SHARE = 3, 0.1


def nearby(history: History, rows: Ints, marked: Mask) -> Ints:
    """For each row, the closest marked row of its track within two runs, or `UNKNOWN`."""
    found = np.full(len(rows), UNKNOWN)
    for offset in _NEARBY:
        near = np.clip(rows + offset, history.tracks.start[rows], history.tracks.end[rows] - 1)
        found = np.where(marked[near], near, found)
    return found


def attribute(
    history: History,
    contrasts: Contrasts,
    cohorts: list[Cohort],
    free: Mask,
    shifts: Shifts,
    lapsed: Symptom | None = None,
) -> tuple[list[Finding], Shifts]:
    """Blames a change if at least half of its hosts shifted. Also returns the other shifts.

    `lapsed` says that the shifts are lapses from baselines, and in what.
    """
    if not len(contrasts.rows) or not len(shifts.rows):
        return [], shifts
    changes = np.zeros(len(history.track), dtype=bool)
    changes[contrasts.rows[free]] = True
    change_rows = nearby(history, shifts.rows, changes)
    member = np.searchsorted(contrasts.rows, change_rows)
    is_fault = lapsed in (Symptom.STALLING, Symptom.FAILING)
    if not is_fault:
        # Where unchanged hosts shifted too, the change is a bystander.
        own = contrasts.excess[member, shifts.columns] > (shifts.after - shifts.before) / 2
        # A lapse that began after the change's first run is another matter than its step.
        own &= (change_rows >= shifts.rows) | (lapsed is None)
    else:
        own = change_rows == shifts.rows
    member[(change_rows == UNKNOWN) | ~own] = UNKNOWN
    runs = GROUP_RUNS[lapsed] if lapsed else lasting_runs(history)
    seasoned = free & (contrasts.rows + runs <= history.tracks.end[contrasts.rows])

    # Faults are rare, so a minority tells where next to no host had one without a change.
    elsewhere = len(np.unique(history.track[shifts.rows[member == UNKNOWN]]))
    minority = max(_MINORITY_HOSTS, 2 * elsewhere) if is_fault else np.inf

    findings, left = [], np.ones(len(member), dtype=bool)
    while len(shifted := np.setdiff1d(member[left], [UNKNOWN])):
        support = {}
        for cohort in cohorts:
            hits = np.intersect1d(cohort.members, shifted)
            misses = len(np.setdiff1d(cohort.among(seasoned), shifted))
            if len(hits) >= min(max(misses, 1), max(minority, _MINORITY_SHARE * misses)):
                support[cohort] = len(hits) - misses, tuple(hits)
        if not support:
            break
        best = max(support.values(), key=lambda each: each[0])
        causes = list(dict.fromkeys(each.change for each in support if support[each] == best))
        taken = left & np.isin(member, best[1])
        theirs = replace(shifts.only(taken), rows=change_rows[taken])
        drift = contrasts.drift(member[taken], theirs.columns)
        if is_fault:
            drift = np.full_like(drift, np.nan)
        findings.append(_finding(history, causes, theirs, drift, lapsed))
        left &= ~taken
    return findings, shifts.only(left)


def unexplained(history: History, shifts: Shifts, lapsed: Symptom | None = None) -> list[Finding]:
    """Hosts that slowed in a common series at about the same time make one finding."""
    onsets = groups(np.column_stack([history.track[shifts.rows], _episode(shifts)]))
    events: list[_Event] = []
    for onset in sorted(onsets, key=lambda each: history.time[shifts.rows[each]].min()):
        time, columns = history.time[shifts.rows[onset]].min(), set(shifts.columns[onset].tolist())
        recent = time - SAME_EVENT_INTERVALS * history.interval
        event = next((e for e in events if e.latest >= recent and e.columns & columns), None)
        if event is None:
            events.append(event := _Event(time, set(), []))
        event.latest = time
        event.columns |= columns
        event.onsets.append(onset)

    findings = []
    for event in events:
        theirs = shifts.only(np.concatenate(event.onsets))
        rows = [np.full(len(each), int(np.median(shifts.rows[each]))) for each in event.onsets]
        theirs = replace(theirs, rows=np.concatenate(rows))
        no_drift = np.full_like(theirs.after, np.nan)
        findings.append(_finding(history, [], theirs, no_drift, lapsed))
    return findings


@dataclass
class _Event:
    latest: float
    columns: set[int]
    onsets: list[Ints]


def _episode(shifts: Shifts) -> Ints:
    """Numbers the shifts so that those within two runs of each other count as one."""
    rows = np.unique(shifts.rows)
    numbers: Ints = np.cumsum(np.diff(rows, prepend=rows[:1]) > max(_NEARBY))
    return numbers[np.searchsorted(rows, shifts.rows)]


def _finding(
    history: History, causes: list[Change], shifts: Shifts, drift: Floats, lapsed: Symptom | None
) -> Finding:
    effects = []
    for same in groups(shifts.columns):
        once = same[np.unique(history.track[shifts.rows[same]], return_index=True)[1]]
        column = int(shifts.columns[same[0]])
        effects.append(effect_of(column, shifts.before[once], shifts.after[once], drift[once]))
    finding = Finding.of(causes, shifts.rows, effects)
    return replace(finding, symptom=lapsed, lapses=shifts) if lapsed else finding
