"""Sets each host's latest runs beside its baseline.

The other tests look for steps. This one asks where a host stands, however it came there, so it
also sees a slow decline, a second slowdown, stalls and failures.
"""

import math
from dataclasses import dataclass

import numpy as np

from trustbench.fleets.detection.baselines import Levels, readings
from trustbench.fleets.detection.cohorts import FALSE_INCIDENTS
from trustbench.fleets.detection.findings import Shifts
from trustbench.fleets.detection.history import CPU, RUNS_KEPT, TPM, History, groups
from trustbench.fleets.detection.polling import least_step
from trustbench.fleets.detection.robust import (
    MAD_TO_SIGMA,
    Floats,
    Ints,
    Mask,
    count,
    lower_quartile,
    median,
)
from trustbench.fleets.detection.shifts import LARGE, NOISE_WIDTHS, SPIKE_RATE, lasting_runs
from trustbench.fleets.vocabulary import Symptom

MATERIAL = {Symptom.SLOWER: LARGE, Symptom.STALLING: math.log(2), Symptom.FAILING: 0.1}
SMALL = math.log(1.1)
"""A slowdown that is material where several hosts show it and their peers do not."""

_SEVERAL_HOSTS, _SEVERAL_SHARE = 3, 0.05
# A busy processor's scheduler adds as much to any operation now and then.
_LEAST_STALL_MS = 10
# Each run of a streak must show this much of the margin, and their median all of it.
_NEARLY = 0.75
# So many runs confirm a lapse that a group shares. One host alone needs `lasting_runs`.
GROUP_RUNS = {Symptom.SLOWER: 3, Symptom.STALLING: 3, Symptom.FAILING: 2}
_ERRATIC_SHARE = 0.25
_SAMPLED_HOSTS = 200
_HOSTS_AT_ONCE = 500


@dataclass(frozen=True)
class Lapses:
    confirmed: dict[Symptom, Shifts]
    """`before` is the baseline, and `after` the latest level."""
    doubtful: Mask
    """For each host: it lapsed, or it is one of more that are behind than chance allows."""
    erratic: Mask
    """For each host: its latest run is behind in many series, which may be chance."""


@dataclass(frozen=True)
class _Standing:
    """A row for each host and a column for each series of one subject."""

    level: Floats
    margin: Floats
    streak: Ints
    """How many of the latest runs are behind."""
    chance: Floats
    """For each series, how often a healthy run is."""


def lapses_in(history: History, held_to: Levels, usual: Floats) -> Lapses:
    """The levels have a row for each of `history.current`. `usual` leaves out what was accepted."""
    rows = history.current
    doubtful, erratic = np.zeros((2, len(rows)), dtype=bool)
    found: dict[Symptom, list[Shifts]] = {symptom: [] for symptom in Symptom}
    setups = len(groups(np.column_stack([history.peers[rows], history.facts[rows]])))
    threshold = math.log(max(2 * setups * len(history.subject), 1) / FALSE_INCIDENTS)

    for subject in np.intersect1d([TPM, CPU], history.subject):
        columns = np.flatnonzero(history.subject == subject)
        # Machines of one processor may still age differently, so peers share their TPM too.
        for peers in groups(history.peers[rows]):
            cells = np.ix_(peers, columns)
            alike = groups(history.facts[rows[peers]])
            for symptom in Symptom:
                limit = held_to[symptom][cells]
                now = _standing(history, symptom, rows[peers], columns, limit, usual[cells])
                shared = _shared(now, np.arange(len(peers)), threshold)
                for some in alike:
                    shared[some] |= _shared(now, some, threshold)
                lapsed = now.streak >= lasting_runs(history)
                lapsed |= shared & (now.streak >= GROUP_RUNS[symptom])
                doubtful[peers] |= (shared | lapsed).any(axis=1)
                behind = (now.streak > 0).sum(axis=1)
                erratic[peers] |= behind >= np.maximum(_ERRATIC_SHARE * count(now.level.T), 1)

                hosts, series = np.nonzero(lapsed)
                lapse = Shifts(
                    rows[peers[hosts]], columns[series], limit[lapsed], now.level[lapsed]
                )
                theirs = usual[cells][lapsed]
                found[symptom].append(_dated(history, symptom, lapse, now.margin[lapsed], theirs))
    confirmed = {symptom: Shifts.joined(each) for symptom, each in found.items() if each}
    return Lapses(confirmed, doubtful, erratic)


def least_margin(history: History, symptom: Symptom, columns: Ints, level: Floats) -> Floats:
    """What a reading may exceed a level by for reasons that say nothing about the host."""
    if symptom is Symptom.SLOWER:
        return least_step(history, columns, level)
    if symptom is Symptom.STALLING:
        stall: Floats = np.log1p(_LEAST_STALL_MS * np.exp(-level))
        return stall
    return np.zeros_like(level)


def _standing(
    history: History, symptom: Symptom, rows: Ints, columns: Ints, limit: Floats, usual: Floats
) -> _Standing:
    def latest(some: slice, runs: int) -> Floats:
        return readings(history, symptom, rows[some], -runs, history.tracks, columns, usual[some])

    chunks = [slice(at, at + _HOSTS_AT_ONCE) for at in range(0, len(rows), _HOSTS_AT_ONCE)]
    sample = latest(slice(None, None, len(rows) // _SAMPLED_HOSTS + 1), RUNS_KEPT)
    falls = np.diff(sample, axis=0).reshape(-1, len(columns))
    margin = np.full_like(limit, MATERIAL[symptom])
    least = least_margin(history, symptom, columns, limit)
    floor = least
    if symptom is not Symptom.FAILING:
        floor = np.fmax(least, NOISE_WIDTHS * _scatter(falls))
    if symptom is Symptom.SLOWER:
        excess = np.concatenate([median(latest(some, 3)) for some in chunks]) - limit
        margin[:] = _slower_margins(excess, least, floor)
    margin = np.fmax(margin, floor)

    level, streak = np.empty_like(limit), np.empty(limit.shape, dtype=np.int8)
    for some in chunks:
        window = latest(some, lasting_runs(history))
        above = window - limit[some]
        well = (above < _NEARLY * margin[some]) | (above <= least[some])
        # A run that lacks the series neither breaks a streak nor adds to it.
        behind = ~np.logical_or.accumulate(well, axis=0) & ~np.isnan(above)
        level[some] = np.where(
            behind.any(axis=0), median(np.where(behind, window, np.nan)), window[0]
        )
        streak[some] = behind.sum(axis=0) * (level[some] - limit[some] >= margin[some])
    # Spikes come down again and a regression does not, so only falls are counted.
    spikes = (falls > _NEARLY * median(margin)).sum(axis=0) / np.maximum(count(falls), 1)
    return _Standing(level, margin, streak, np.clip(spikes, SPIKE_RATE, 0.5))


def _scatter(falls: Floats) -> Floats:
    """From run to run. Among very few jumps, the median may be the lapse itself."""
    scatter: Floats = median(np.abs(falls)) * MAD_TO_SIGMA / math.sqrt(2)
    return np.where(count(falls) >= 5, scatter, 0)


def _slower_margins(excess: Floats, polling: Floats, floor: Floats) -> Floats:
    """Drift that peers share excuses a host, until it is large itself."""
    drift = np.fmax(lower_quartile(excess), 0)
    # Polling may have rounded the peers' drift down and this host's up.
    excused = drift + np.nan_to_num(polling)
    alone = np.where(drift >= LARGE, _NEARLY * LARGE, LARGE + np.minimum(excused, LARGE / 2))
    apart = (excess >= np.fmax(SMALL + excused, floor)).sum(axis=0)
    several = apart >= np.maximum(_SEVERAL_HOSTS, _SEVERAL_SHARE * count(excess))
    return np.where(several, np.minimum(alone, SMALL + excused), alone)


def _shared(now: _Standing, hosts: Ints, threshold: float) -> Mask:
    """Where more of these hosts are behind than chance allows, by Chernoff's bound."""
    streak, n = now.streak[hosts], np.maximum(count(now.level[hosts]), 1)
    shared = np.zeros(streak.shape, dtype=bool)
    for runs in range(1, min(int(streak.max()), max(GROUP_RUNS.values())) + 1):
        chance = now.chance**runs
        share = np.clip((streak >= runs).sum(axis=0) / n, chance, 1 - 1e-9)
        surprise = share * np.log(share / chance) + (1 - share) * np.log((1 - share) / (1 - chance))
        shared |= (streak >= runs) & (n * surprise > threshold)
    return shared


def _dated(
    history: History, symptom: Symptom, lapses: Shifts, margin: Floats, usual: Floats
) -> Shifts:
    """Moves each lapse from its host's latest run to the first of its streak."""
    back = np.zeros(len(lapses.rows), dtype=int)
    for start in range(0, len(back), 10 * _HOSTS_AT_ONCE):
        some = slice(start, start + 10 * _HOSTS_AT_ONCE)
        rows, columns = lapses.rows[some], lapses.columns[some, None]
        window = readings(
            history, symptom, rows, -RUNS_KEPT, history.tracks, columns, usual[some, None]
        )[..., 0]
        above = window - lapses.before[some]
        behind = ~np.logical_or.accumulate(above < _NEARLY * margin[some]) & ~np.isnan(above)
        back[some] = (behind * np.arange(RUNS_KEPT)[:, None]).max(axis=0)
    return Shifts(lapses.rows - back, lapses.columns, lapses.before, lapses.after)
