"""What each host is held to: the levels of its first runs, for each symptom."""

from dataclasses import dataclass

import numpy as np

from trustbench.fleets.detection.history import (
    ABSENT,
    ALL_FAILED,
    CPU,
    RUNS_KEPT,
    TAIL_STEPS,
    TPM,
    History,
    Stretches,
)
from trustbench.fleets.detection.robust import Floats, Ints, Mask, median
from trustbench.fleets.vocabulary import Symptom

BASELINE_RUNS = 3
_TRACKS_AT_ONCE = 250

Levels = dict[Symptom, Floats]
"""A row for each track and a column for each series, as `readings` gives them. NaN is unknown."""


@dataclass(frozen=True)
class Formed:
    levels: Levels
    firm: Mask
    """The cells that later runs can no longer change."""


def no_levels(tracks: int, series: int) -> Levels:
    return {symptom: np.full((tracks, series), np.nan, dtype=np.float32) for symptom in Symptom}


def readings(
    history: History,
    symptom: Symptom,
    rows: Ints,
    runs: int,
    within: Stretches,
    columns: Ints,
    usual: Floats,
) -> Floats:
    """As `History.window`, where more is worse. `usual` is the baseline's ranked figure.

    A reading is the logarithm of the figure, that of the 95th percentile, or a share of failures.
    """
    figures = history.window(rows, runs, within, columns)
    if symptom is Symptom.SLOWER:
        return figures
    if symptom is Symptom.STALLING:
        tails = history.window(rows, runs, within, columns, of=history.troubles.tails) / TAIL_STEPS
        # A tail that rose with its figure is a slowdown, and is not reported twice.
        return tails + np.minimum(figures, usual)
    failures = history.window(rows, runs, within, columns, of=history.troubles.failures)
    shares = np.minimum(failures / ALL_FAILED, 1)
    # A series that was not tried says nothing, nor does one that this host never could measure.
    untried = np.isnan(figures) & ((failures == 0) | ((failures == ABSENT) & np.isnan(usual)))
    shares[untried] = np.nan
    return shares


def form(history: History, latest: Ints) -> Formed:
    """For the tracks that end in `latest`: each series' first runs, up to the first change."""
    series = len(history.subject)
    formed = Formed(no_levels(len(latest), series), np.zeros((len(latest), series), dtype=bool))
    for start in range(0, len(latest), _TRACKS_AT_ONCE):
        some = slice(start, start + _TRACKS_AT_ONCE)
        starts = history.tracks.start[latest[some]]
        measured = ~np.isnan(history.window(starts, RUNS_KEPT, history.tracks, np.arange(series)))
        tracks, columns = np.nonzero(measured.any(axis=0))
        rows = starts[tracks] + measured.argmax(axis=0)[tracks, columns]
        first = rows, BASELINE_RUNS, history.segments, columns[:, None]
        usual = median(history.window(*first))
        cells = start + tracks, columns
        formed.levels[Symptom.SLOWER][cells] = usual[:, 0]
        tails = readings(history, Symptom.STALLING, *first, usual)
        formed.levels[Symptom.STALLING][cells] = median(tails)[:, 0]
        failures = readings(history, Symptom.FAILING, *first, usual)
        formed.levels[Symptom.FAILING][cells] = np.nan_to_num(np.fmin.reduce(failures)[:, 0])
        end = history.segments.end[rows]
        formed.firm[cells] = (end - rows >= BASELINE_RUNS) | (end < history.tracks.end[rows])
    return formed


def forgive_quirks(history: History, latest: Ints, levels: Levels) -> None:
    """A series that never worked is the host's quirk, unless most of its subject is as bad."""
    failing = levels[Symptom.FAILING]
    failed = history.troubles.failures[history.troubles.places[latest]] == ALL_FAILED
    failing[np.isnan(failing)] = np.where(failed, 1, np.nan)[np.isnan(failing)]
    for subject in (TPM, CPU):
        theirs = ~np.isnan(failing) & (history.subject == subject)
        broken = 2 * (theirs & (failing >= 0.5)).sum(axis=1) > theirs.sum(axis=1)
        failing[broken[:, None] & theirs] = 0
