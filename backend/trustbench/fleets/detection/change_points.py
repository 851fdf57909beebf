"""Steps in one host's series. Across a fleet some are chance, so they only annotate a chart."""

import math
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from trustbench.fleets.detection.contrasts import SLOWER
from trustbench.fleets.detection.robust import MAD_TO_SIGMA, Floats

_MIN_RUNS = 5
_SIGNIFICANCE = 0.001
_MIN_NOISE = 0.005
# Up to this size, the normal curve is too poor a guide to a rank sum's far tail.
_EXACT_RUNS = 8


def change_points(values: Floats) -> dict[int, float]:
    """The step at each position where the logarithms move to a new level, up or down."""
    if len(values) < 2 * _MIN_RUNS:
        return {}
    smooth = np.median(sliding_window_view(np.pad(values, 2, mode="reflect"), 5), axis=1)
    noise = max(MAD_TO_SIGMA * float(np.median(np.abs(np.diff(values)))) / np.sqrt(2), _MIN_NOISE)
    bounds = _partition((smooth - smooth[0]) / noise, penalty=3 * math.log(len(values)))

    steps = {}
    for (start, at), (_, end) in pairwise(pairwise(bounds)):
        before, after = values[start:at], values[at:end]
        step = float(np.median(after) - np.median(before))
        if abs(step) >= SLOWER and rank_sum_chance(before, after) < _SIGNIFICANCE:
            steps[at] = step
    return steps


def rank_sum_chance(first: Floats, second: Floats) -> float:
    """The two-sided p-value of the Mann-Whitney test."""
    few, many = sorted((len(first), len(second)))
    lead = abs(float(np.sign(first[:, None] - second).sum())) / 2
    ties = np.unique(np.concatenate([first, second]), return_counts=True)[1]
    if few <= _EXACT_RUNS and ties.max() == 1:
        # The orders with each rank sum are the coefficients of a Gaussian binomial.
        orders = np.zeros(round(few * many / 2 - lead) + 1)
        orders[0] = 1
        for i in range(1, few + 1):
            orders[many + i :] -= orders[: -many - i].copy()
            for start in range(i):
                orders[start::i] = orders[start::i].cumsum()
        return min(2 * float(orders.sum()) / math.comb(few + many, few), 1)
    n = few + many
    variance = few * many / 12 * (n + 1 - float((ties**3 - ties).sum()) / (n * (n - 1)))
    return min(math.erfc((lead - 0.5) / math.sqrt(2 * variance)), 1) if variance > 0 else 1


def _partition(values: Floats, penalty: float) -> list[int]:
    """The bounds of the level stretches that leave the least squared error, at a price for each."""
    sums = np.append(0, values.cumsum())
    cost, last_start = np.full(len(sums), np.inf), np.zeros(len(sums), dtype=int)
    cost[0] = 0
    for end in range(_MIN_RUNS, len(sums)):
        starts = np.arange(end - _MIN_RUNS + 1)
        # The sum of squares is the same for every partition, so only the means' part counts.
        totals = cost[starts] - (sums[end] - sums[starts]) ** 2 / (end - starts) + penalty
        last_start[end], cost[end] = totals.argmin(), totals.min()
    bounds = [len(values)]
    while bounds[-1]:
        bounds.append(int(last_start[bounds[-1]]))
    return bounds[::-1]
