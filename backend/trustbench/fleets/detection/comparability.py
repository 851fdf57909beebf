"""Whether a host's latest runs can be set beside its earlier ones at all."""

import numpy as np

from trustbench.fleets.detection.baselines import BASELINE_RUNS, Levels
from trustbench.fleets.detection.history import CPU, TPM, History
from trustbench.fleets.detection.lapses import MATERIAL, least_margin
from trustbench.fleets.detection.robust import Mask
from trustbench.fleets.vocabulary import Symptom


def measures_less(history: History) -> Mask:
    """For each host: its latest run lacks most of what its first runs all measured."""
    rows = history.current
    first = history.tracks.start[rows]
    usual = np.ones((len(rows), len(history.subject)), dtype=bool)
    for later in range(BASELINE_RUNS):
        usual &= ~np.isnan(history.values[np.minimum(first + later, rows)])
    kept = usual & ~np.isnan(history.values[rows])
    return _in_any_subject(history, usual, kept, share=0.5)


def shares_nothing(history: History, new: Levels, old: Levels) -> Mask:
    """For each pair of a host's tracks: the new one has no series of a subject of the old."""
    usual = ~np.isnan(old[Symptom.SLOWER])
    return _in_any_subject(history, usual, usual & ~np.isnan(new[Symptom.SLOWER]), share=0)


def looks_worse(history: History, new: Levels, old: Levels) -> Mask:
    """For each pair of a host's tracks. The pool may be the reason, so this is no incident."""
    columns = np.arange(len(history.subject))
    worse = np.zeros(len(new[Symptom.SLOWER]), dtype=bool)
    for symptom in Symptom:
        margin = np.fmax(MATERIAL[symptom], least_margin(history, symptom, columns, old[symptom]))
        worse |= (new[symptom] - old[symptom] >= margin).any(axis=1)
    return worse


def _in_any_subject(history: History, usual: Mask, kept: Mask, share: float) -> Mask:
    lacking = np.zeros(len(usual), dtype=bool)
    for subject in (TPM, CPU):
        had, has = (each[:, history.subject == subject].sum(axis=1) for each in (usual, kept))
        lacking |= (had > 0) & ((has == 0) | (has < share * had))
    return lacking
