"""Large, lasting shifts on single hosts."""

import math
from functools import reduce

import numpy as np

from trustbench.fleets.detection.cohorts import FALSE_INCIDENTS
from trustbench.fleets.detection.findings import Shifts
from trustbench.fleets.detection.history import RUNS_BEFORE, RUNS_KEPT, History, groups
from trustbench.fleets.detection.polling import least_step
from trustbench.fleets.detection.robust import MAD_TO_SIGMA, Floats, Ints, count, median

LARGE = float(np.log(1.2))
SPIKE_RATE = 0.025
_MIN_RUNS_BEFORE = 2
NOISE_WIDTHS = 3
_NOISE_SAMPLE = 2000
_ROWS_AT_ONCE = 5000


def lasting_runs(history: History) -> int:
    """So many spikes in a row are not expected anywhere in a fleet of this size."""
    chances = max(len(history.latest) * len(history.subject), 1) * RUNS_KEPT
    return max(3, math.ceil(math.log(FALSE_INCIDENTS / chances, SPIKE_RATE)))


def shifts_in(history: History) -> Shifts:
    runs = lasting_runs(history)
    rows, columns = _rises(history.values, runs)
    whole = history.continues[rows] & (rows + runs <= history.tracks.end[rows])
    rows, columns = rows[whole], columns[whole]

    earlier = history.window(rows - 1, -RUNS_BEFORE, history.tracks, columns[:, None])[..., 0]
    later = history.window(rows, runs, history.tracks, columns[:, None])[..., 0]
    found, lowest = Shifts(rows, columns, median(earlier), median(later)), later.min(axis=0)
    lasting = (
        (count(earlier) >= _MIN_RUNS_BEFORE)
        & (found.after - found.before >= LARGE)
        & (lowest - found.before > LARGE * 0.75)
        & (lowest - found.before > least_step(history, columns, found.before))
    )
    found, lowest = found.only(lasting), lowest[lasting]
    return found.only(lowest - found.before > NOISE_WIDTHS * _noise(history, found))


def _rises(values: Floats, runs: int) -> tuple[Ints, Ints]:
    """The rows and columns where so many values in a row are well above the one before."""
    found = [np.empty((0, 2), dtype=int)]
    for start in range(0, len(values), _ROWS_AT_ONCE):
        some = values[start : start + _ROWS_AT_ONCE + runs].astype(np.float32)
        if len(some) > runs:
            lowest = reduce(np.minimum, (some[1 + n :][: len(some) - runs] for n in range(runs)))
            found.append(np.argwhere(lowest - some[:-runs] > LARGE / 2) + np.array([start + 1, 0]))
    rows, columns = np.concatenate(found).T
    return rows, columns


def _noise(history: History, shifts: Shifts) -> Floats:
    """The host's own scatter from run to run or that of its peers, whichever is larger."""
    first = history.tracks.start[shifts.rows]
    own = history.window(first, RUNS_KEPT, history.tracks, shifts.columns[:, None])[..., 0]
    jumps = median(np.abs(np.diff(own, axis=0)))
    subjects = history.subject[shifts.columns]
    peers = history.peers[shifts.rows, subjects]
    for alike in groups(np.column_stack([subjects, peers])):
        theirs = history.peers[:, subjects[alike[0]]] == peers[alike[0]]
        rows = np.flatnonzero(theirs & history.continues)
        rows = rows[:: len(rows) // _NOISE_SAMPLE + 1]
        usual = median(np.abs(history.values[rows] - history.values[rows - 1]))
        jumps[alike] = np.fmax(jumps[alike], usual[shifts.columns[alike]])
    noise: Floats = jumps * MAD_TO_SIGMA / np.sqrt(2)
    return noise
