"""Whether the hosts of an incident are as well as they were. Only a measurement says so."""

import numpy as np

from trustbench.fleets.detection.baselines import readings
from trustbench.fleets.detection.history import RUNS_AFTER, History, groups
from trustbench.fleets.detection.lapses import MATERIAL, SMALL, least_margin
from trustbench.fleets.detection.robust import Floats, Ints, Mask, clipped_mean, count, median
from trustbench.fleets.detection.shifts import LARGE
from trustbench.fleets.vocabulary import Symptom


def recovered(
    history: History,
    symptom: Symptom,
    *,
    rows: Ints,
    columns: Ints,
    before: Floats,
    after: Floats,
    usual: Floats,
    versions: Ints,
    step: float,
) -> Mask:
    """`rows` are the hosts' latest runs, and `columns` the incident's series, the headline's first.

    One host may not show a small step, so such hosts are also judged together, with those that
    now have the same `versions` of the incident's causes.
    """
    now = median(readings(history, symptom, rows, -RUNS_AFTER, history.segments, columns, usual))
    allowed = SMALL if symptom is Symptom.SLOWER else MATERIAL[symptom] / 2
    least = least_margin(history, symptom, columns, before)
    remaining = now - before
    well = (remaining < np.fmax(allowed, least)) | np.isnan(after - before)
    back: Mask = np.asarray(well.all(axis=1) & (count(now.T) > 0))
    if symptom is Symptom.SLOWER:
        faint = np.flatnonzero((after - before < np.fmax(LARGE, least))[:, 0])
        for alike in groups(np.column_stack([versions[faint], np.zeros_like(faint)])):
            back[faint[alike]] &= clipped_mean(remaining[faint[alike], 0])[0] < step / 2
    return back
