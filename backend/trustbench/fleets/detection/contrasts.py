"""Sets each changed host's step beside those of unchanged hosts at the same time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from trustbench.fleets.detection.history import CPU, ROWS_AT_ONCE, TPM, History, groups
from trustbench.fleets.detection.robust import Floats, Ints, Mask, clipped_mean, count

SLOWER = float(np.log(1.05))
CONTROLS = 200
MIN_CONTROLS = 3
# However calm the controls look, one run in 25 may be a spike or follow a lucky one.
MIN_CHANCE = 0.04


@dataclass(frozen=True)
class Allowance:
    """What was accepted of a change: a step for each series, at the first runs after it."""

    rows: Ints
    steps: Floats


class Controls(NamedTuple):
    """What unchanged peers did, with a column for each series."""

    drift: Floats
    """Their step, or NaN where there were too few."""
    variance: Floats
    chance: Floats
    """How often a run without a change counts as slower."""


@dataclass(frozen=True)
class Contrasts:
    """A row for each run that is the first after a change, and a column for each series."""

    rows: Ints
    excess: Floats
    """The step, beyond the drift and any allowance."""
    allowances: Sequence[Allowance]
    subject: Ints
    batch: Ints
    """For each subject, a row of `controls`. Those who share it share the error of its drift."""
    controls: Controls

    def drift(self, members: Ints, columns: Ints | int) -> Floats:
        return self._cells(self.controls.drift, members, columns)

    def chance(self, members: Ints, columns: Ints | int) -> Floats:
        return self._cells(self.controls.chance, members, columns)

    def _cells(self, table: Floats, members: Ints, columns: Ints | int) -> Floats:
        cells: Floats = table[self.batch[members, self.subject[columns]], columns]
        return cells


def levels_allowing(
    history: History, rows: Ints, columns: Ints, allowances: Sequence[Allowance]
) -> tuple[Floats, Floats]:
    """As `History.levels_around`, with what was accepted counted as the level before."""
    before, after = history.levels_around(rows, columns)
    for allowance in allowances:
        before[np.isin(rows, allowance.rows)] += allowance.steps[columns]
    return before, after


def contrast(history: History, allowances: Sequence[Allowance] = ()) -> Contrasts:
    changed = history.changed.any(axis=1)
    rows, series = np.flatnonzero(changed), len(history.subject)
    excess = np.empty((len(rows), series), dtype=history.values.dtype)
    for start in range(0, len(rows), ROWS_AT_ONCE):
        some = slice(start, start + ROWS_AT_ONCE)
        before, after = levels_allowing(history, rows[some], np.arange(series), allowances)
        excess[some] = after - before
    for allowance in allowances:
        # The accepted step is an estimate, and enough hosts would show any error in it.
        excess[np.searchsorted(rows, allowance.rows)] -= SLOWER * (allowance.steps > 0)
    slots = (history.time[rows] // (history.interval / 2)).astype(int)
    batch = np.zeros((len(rows), 2), dtype=np.int32)
    batches: list[tuple[Ints, Controls]] = []

    for subject in np.intersect1d([TPM, CPU], history.subject):
        columns = np.flatnonzero(history.subject == subject)
        # A change may alter the platform itself. The peers are those that the host left behind.
        peers = history.peers[rows - 1, subject]
        for alike in groups(peers):
            same = history.peers[:, subject] == peers[alike[0]]
            steady = np.flatnonzero(same & history.continues & ~changed)
            steady = steady[np.argsort(history.time[steady], kind="stable")]
            for together in groups(slots[alike]):
                members = alike[together]
                found = _controls(history, rows[members], steady, columns)
                excess[np.ix_(members, columns)] -= np.nan_to_num(found.drift)
                batch[members, subject] = len(batches)
                batches.append((columns, found))

    controls = Controls(*np.full((len(Controls._fields), len(batches), series), np.nan))
    for number, (theirs, found) in enumerate(batches):
        for table, values in zip(controls, found, strict=True):
            table[number, theirs] = values
    return Contrasts(rows, excess, allowances, history.subject, batch, controls)


def _controls(history: History, changed: Ints, steady: Ints, columns: Ints) -> Controls:
    """Drift comes from other hosts at that time. Chance also draws on other times, which is what
    gives a small fleet enough to go on."""
    if not len(steady):
        unknown = np.full(len(columns), np.nan)
        return Controls(drift=unknown, variance=unknown, chance=np.full(len(columns), 0.5))
    moment = np.median(history.time[changed])
    middle = int(np.searchsorted(history.time[steady], moment))
    around = steady[max(middle - CONTROLS, 0) : middle + CONTROLS]
    nearest = around[np.argsort(np.abs(history.time[around] - moment), kind="stable")[:CONTROLS]]
    before, after = history.levels_around(nearest, columns)
    steps = after - before

    meanwhile = np.abs(history.time[nearest] - moment) <= history.interval / 2
    meanwhile &= ~np.isin(history.host[nearest], history.host[changed])
    concurrent = np.where(meanwhile[:, None], steps, np.nan)
    drift, variance = clipped_mean(concurrent)
    drift[count(concurrent) < MIN_CONTROLS] = np.nan

    slower: Mask = steps - np.nan_to_num(drift) * meanwhile[:, None] > SLOWER
    seen = slower.sum(axis=0) + 1
    # One standard error above the rate seen, so that few controls make for a cautious test.
    chance = (seen + np.sqrt(seen)) / (count(steps) + 4)
    return Controls(
        drift=drift,
        variance=np.where(np.isnan(drift), np.nan, variance),
        chance=np.clip(chance, MIN_CHANCE, 0.9),
    )
