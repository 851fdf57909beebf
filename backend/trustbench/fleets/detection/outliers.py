"""Hosts that are slow for what they are."""

from typing import NamedTuple

import numpy as np

from trustbench.fleets.detection.history import History, groups
from trustbench.fleets.detection.polling import least_step
from trustbench.fleets.detection.robust import MAD_TO_SIGMA, Ints, count, median
from trustbench.fleets.detection.shifts import LARGE, lasting_runs

MIN_PEERS = 5
_SPREADS = 5


class Outlier(NamedTuple):
    row: int
    column: int
    level: float
    typical: float
    peers: int


def outliers_in(history: History, rows: Ints, kind: Ints) -> list[Outlier]:
    """Compares the tracks that end in `rows` with those of the same `kind`, one for each row."""
    columns = np.arange(len(history.subject))
    found = []
    for alike in groups(kind):
        recent = history.window(rows[alike], -lasting_runs(history), history.tracks, columns)
        levels, best = median(recent), recent.min(axis=0)
        typical, peers = median(levels), count(levels)
        spread = MAD_TO_SIGMA * median(np.abs(levels - typical))
        behind = best - typical > np.maximum(LARGE, _SPREADS * spread)
        behind &= (best - typical > least_step(history, columns, typical)) & (peers >= MIN_PEERS)
        for host in np.flatnonzero(behind.any(axis=1)):
            worst = int(np.argmax(np.where(behind[host], levels[host] - typical, 0)))
            outlier = Outlier(
                row=int(rows[alike[host]]),
                column=worst,
                level=float(levels[host, worst]),
                typical=float(typical[worst]),
                peers=int(peers[worst]) - 1,
            )
            found.append(outlier)
    return found
