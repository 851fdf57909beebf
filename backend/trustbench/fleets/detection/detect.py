"""The whole of detection, as the worker and the benchmark run it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trustbench.fleets.detection.attribution import attribute, nearby, unexplained
from trustbench.fleets.detection.cohorts import Cohort, blame, cohorts_in, slowdowns
from trustbench.fleets.detection.contrasts import Allowance, Contrasts, contrast
from trustbench.fleets.detection.findings import Change, Finding, merged
from trustbench.fleets.detection.history import UNKNOWN, History
from trustbench.fleets.detection.lapses import Lapses
from trustbench.fleets.detection.robust import Mask
from trustbench.fleets.detection.shifts import LARGE, shifts_in


@dataclass(frozen=True)
class Detection:
    findings: list[Finding]
    doubts: set[Change]
    """Changes whose hosts look slower, though chance is not yet ruled out."""
    contrasts: Contrasts
    cohorts: list[Cohort]


def detect(
    history: History, settled: Mask | None = None, allowances: Sequence[Allowance] = ()
) -> Detection:
    """Finds steps. `settled` marks the first slow runs of incidents that are over."""
    settled = np.zeros(len(history.track), dtype=bool) if settled is None else settled
    contrasts = contrast(history, allowances)
    cohorts = cohorts_in(history, contrasts)
    findings = blame(history, contrasts, cohorts, ~settled[contrasts.rows])

    shifts = shifts_in(history)
    allowed = settled.copy()
    for allowance in allowances:
        allowed[allowance.rows] = True
    shifts = shifts.only(nearby(history, shifts.rows, allowed) == UNKNOWN)
    for finding in findings:
        known = nearby(history, shifts.rows, _mark(history, [finding])) != UNKNOWN
        known &= np.isin(shifts.columns, [effect.column for effect in finding.effects])
        shifts = shifts.only(
            ~np.isin(history.track[shifts.rows], history.track[shifts.rows[known]])
        )

    free = ~(settled | _mark(history, findings))[contrasts.rows]
    attributed, shifts = attribute(history, contrasts, cohorts, free, shifts)
    findings = merged(findings + attributed)
    free &= ~_mark(history, attributed)[contrasts.rows]
    doubts = _doubts(history, contrasts, cohorts, free)
    return Detection(findings + unexplained(history, shifts), doubts, contrasts, cohorts)


def explain(history: History, detection: Detection, lapses: Lapses) -> list[Finding]:
    """Turns lapses from baselines into findings, with a cause where a change came with them."""
    findings = []
    every = np.ones(len(detection.contrasts.rows), dtype=bool)
    for symptom, shifts in lapses.confirmed.items():
        caused, left = attribute(
            history, detection.contrasts, detection.cohorts, every, shifts, symptom
        )
        findings += caused + unexplained(history, left, symptom)
    return findings


def _mark(history: History, findings: list[Finding]) -> Mask:
    marked = np.zeros(len(history.track), dtype=bool)
    for finding in findings:
        marked[finding.rows] = True
    return marked


def _doubts(
    history: History, contrasts: Contrasts, cohorts: list[Cohort], free: Mask
) -> set[Change]:
    seen: set[Change] = set()
    doubts: set[Change] = set()
    for cohort in cohorts:
        # A change's first cohort is the whole of it. A part must look much slower to count.
        least = LARGE if cohort.change in seen else 0
        seen.add(cohort.change)
        members = cohort.among(free)
        rows = contrasts.rows[members]
        if len(rows) == 1 and history.segments.end[rows[0]] < history.tracks.end[rows[0]]:
            # It has moved on, so no later run could clear it of a spike.
            continue
        found = slowdowns(history, contrasts, members, threshold=0)
        if any(effect.step >= least for _, effect in found):
            doubts.add(cohort.change)
    return doubts
