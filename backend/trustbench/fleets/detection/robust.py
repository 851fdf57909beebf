"""Statistics along the first axis that skip NaN, which stands for "not measured"."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bytes = NDArray[np.uint8]
Mask = NDArray[np.bool_]

MAD_TO_SIGMA = 1.4826
_UNCLIPPED_SHARE = 0.9
_SHORT = 6


def count(values: Floats) -> Ints:
    present: Ints = (~np.isnan(values)).sum(axis=0)
    return present


def median(values: Floats) -> Floats:
    """Many times faster than numpy's nanmedian on short windows, and silent on empty ones."""
    if len(values) > _SHORT:
        ordered, n = np.sort(values, axis=0), count(values)
        return (_pick(ordered, (n - 1) // 2) + _pick(ordered, n // 2)) / 2
    # An insertion sort of whole slices. `fmin` drops NaN and `maximum` keeps it, so it ends last.
    ranks = list(values)
    for end in range(1, len(ranks)):
        for at in range(end, 0, -1):
            low, high = ranks[at - 1 : at + 1]
            ranks[at - 1 : at + 1] = np.fmin(low, high), np.maximum(low, high)
    middle: Floats = ranks[0]
    for last in range(1, len(ranks)):
        halfway = (ranks[last // 2] + ranks[(last + 1) // 2]) / 2
        middle = np.where(np.isnan(ranks[last]), middle, halfway)
    return middle


def lower_quartile(values: Floats) -> Floats:
    return _pick(np.sort(values, axis=0), (count(values) - 1) // 4)


def mean(values: Floats) -> Floats:
    n = count(values)
    return np.where(n > 0, np.nansum(values, axis=0) / np.maximum(n, 1), np.nan)


def clipped_mean(values: Floats) -> tuple[Floats, Floats]:
    """The mean and its variance, after pulling in the tenth that lies furthest from the median.

    A median would not do: where timings come in whole milliseconds, a small slowdown moves some
    hosts by a whole step and the rest not at all.
    """
    centre, n = median(values), count(values)
    distances = np.sort(np.abs(values - centre), axis=0)
    reach = _pick(distances, ((n - 1) * _UNCLIPPED_SHARE).astype(int))
    clipped = np.clip(values, centre - reach, centre + reach)
    average = mean(clipped)
    # Clipping hides spread. Dividing by the share left alone restores it (Tukey and McLaughlin).
    kept = np.maximum((distances <= reach).sum(axis=0), 2)
    return average, np.nansum((clipped - average) ** 2, axis=0) / (kept * (kept - 1))


def _pick(ordered: Floats, position: Ints) -> Floats:
    picked: Floats = np.take_along_axis(ordered, np.maximum(position, 0)[None], axis=0)[0]
    return picked
