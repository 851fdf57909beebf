"""A fleet's recent runs as arrays."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trustbench.fleets.detection.robust import Bytes, Floats, Ints, Mask, median

RUNS_KEPT = 30
RUNS_BEFORE = 5
RUNS_AFTER = 3
UNKNOWN = -1
TPM, CPU = 0, 1
TAIL_STEPS = 20
"""Of a tail's byte, for each unit of its logarithm."""
ALL_FAILED = 200
ABSENT = 255
"""In place of a share of failures: the agent found no way to try the series."""
# Bounds the memory of windows, which hold several runs for each row.
ROWS_AT_ONCE = 1000
_LARGE_CELLS = 4_000_000
_FIRST_TROUBLES, _LAST_TROUBLES = 3, 7


@dataclass(frozen=True)
class Troubles:
    """A byte for each series of some runs: in a large fleet, a track's first few and last few."""

    places: Ints
    """For each row of the history, its row here or `UNKNOWN`."""
    tails: Bytes
    """The logarithm of the 95th percentile over the figure, in `TAIL_STEPS`."""
    failures: Bytes
    """The share of attempts that failed, out of `ALL_FAILED`, or `ABSENT`."""

    @staticmethod
    def none_yet(track: Ints, series: int) -> "Troubles":
        tracks, rows = (
            Stretches.starting_at(np.diff(track, prepend=UNKNOWN) != 0),
            np.arange(len(track)),
        )
        kept = (rows - tracks.start < _FIRST_TROUBLES) | (tracks.end - rows <= _LAST_TROUBLES)
        kept |= not is_large(len(track), series)
        places = np.where(kept, np.cumsum(kept, dtype=np.int32) - 1, UNKNOWN)
        shape = kept.sum(), series
        return Troubles(places, np.zeros(shape, dtype=np.uint8), np.zeros(shape, dtype=np.uint8))


@dataclass(frozen=True)
class History:
    """A row for each run, sorted by track and then by time.

    A track is one host's runs of one pool. A segment is a stretch of a track in which no
    fact changed.
    """

    track: Ints
    host: Ints
    time: Floats
    """In seconds."""
    peers: Ints
    """Two columns, `TPM` and `CPU`. Rows with one number share platform and pool."""
    facts: Ints
    """A column for each fact, and a number for each of its values, or `UNKNOWN`."""
    values: Floats
    """A column for each series: the logarithm of its milliseconds less its origin, or NaN."""
    origins: Floats
    """A row for each track. Near these, half the usual bits are enough for a value."""
    subject: Ints
    """`TPM` or `CPU` for each series."""
    troubles: Troubles

    @cached_property
    def continues(self) -> Mask:
        """Whether the row before is of the same track."""
        same: Mask = np.diff(self.track, prepend=UNKNOWN) == 0
        return same

    @cached_property
    def changed(self) -> Mask:
        """Which facts differ from the run before. One that was not read has not changed."""
        previous = np.roll(self.facts, 1, axis=0)
        known = (previous != UNKNOWN) & (self.facts != UNKNOWN)
        differs: Mask = (previous != self.facts) & known & self.continues[:, None]
        return differs

    @cached_property
    def tracks(self) -> "Stretches":
        return Stretches.starting_at(~self.continues)

    @cached_property
    def track_numbers(self) -> Ints:
        """For each row, its row of `origins`."""
        return np.cumsum(~self.continues, dtype=np.int32) - 1

    @cached_property
    def segments(self) -> "Stretches":
        return Stretches.starting_at(~self.continues | self.changed.any(axis=1))

    @cached_property
    def latest(self) -> Ints:
        """The last row of each track."""
        return np.unique(self.tracks.end) - 1

    @cached_property
    def current(self) -> Ints:
        """Each host's latest run, whatever its pool."""
        rows = self.latest[np.argsort(-self.time[self.latest], kind="stable")]
        current: Ints = rows[np.unique(self.host[rows], return_index=True)[1]]
        return current

    @cached_property
    def interval(self) -> float:
        """The usual time between two runs of a host."""
        gaps = np.diff(self.time, prepend=0)[self.continues]
        return max(float(np.median(gaps)), 1.0) if len(gaps) else 1.0

    def window(
        self, rows: Ints, runs: int, within: "Stretches", columns: Ints, of: Bytes | None = None
    ) -> Floats:
        """Values from each row onwards, or backwards if `runs` is negative: runs x rows x series.

        `columns` is a list of series for all rows, or a column that gives each row its own.
        `of` is an array of `troubles`, to read in place of the values.
        """
        wanted = rows + np.arange(0, runs, np.sign(runs))[:, None]
        inside = (wanted >= within.start[rows]) & (wanted < within.end[rows])
        wanted = np.where(inside, wanted, rows)
        if of is not None:
            wanted = self.troubles.places[wanted]
            inside &= wanted != UNKNOWN
        values: Floats = _cells(self.values if of is None else of, wanted, columns).astype(
            np.float32
        )
        if of is None:
            values += _cells(self.origins, self.track_numbers[rows], columns)
        values[~inside] = np.nan
        return values

    def levels_around(self, rows: Ints, columns: Ints) -> tuple[Floats, Floats]:
        """The levels before each row and from it on, reaching across no other change."""
        before, after = np.empty((2, len(rows), len(columns)), dtype=np.float32)
        for start in range(0, len(rows), ROWS_AT_ONCE):
            some = slice(start, start + ROWS_AT_ONCE)
            before[some] = median(self.window(rows[some] - 1, -RUNS_BEFORE, self.segments, columns))
            after[some] = median(self.window(rows[some], RUNS_AFTER, self.segments, columns))
        return before, after

    def level_up_to(self, rows: Ints, columns: Ints) -> Floats:
        return median(self.window(rows, -RUNS_AFTER, self.segments, columns))


@dataclass(frozen=True)
class Stretches:
    """For each row, the first row of its stretch and the one past its last."""

    start: Ints
    end: Ints

    @staticmethod
    def starting_at(first: Mask) -> "Stretches":
        bounds, number = (
            np.append(np.flatnonzero(first), len(first)).astype(np.int32),
            np.cumsum(first),
        )
        return Stretches(bounds[number - 1], bounds[number])


def is_large(runs: int, series: int) -> bool:
    """Such a history would be most of a worker's memory, and is held more tightly."""
    return runs * series > _LARGE_CELLS


def value_type(runs: int, series: int) -> type[np.floating[Any]]:
    """With half the bits, a step of 30% is still good to 0.02%."""
    return np.float16 if is_large(runs, series) else np.float32


def groups(keys: Ints) -> list[Ints]:
    """The positions of each distinct key, or of each distinct row of keys."""
    if not len(keys):
        return []
    table = keys.reshape(len(keys), -1)
    order = np.lexsort(table.T)
    return np.split(order, np.flatnonzero(np.diff(table[order], axis=0).any(axis=1)) + 1)


def _cells(table: NDArray[Any], rows: Ints, columns: Ints) -> NDArray[Any]:
    """Whole rows are several times faster to fetch than their cells one by one."""
    if columns.ndim == 1 and 4 * len(columns) > table.shape[1]:
        return table.take(rows, axis=0).take(columns, axis=-1)
    cells: NDArray[Any] = table[rows[..., None], columns]
    return cells
