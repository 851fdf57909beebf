"""Infers how coarsely a TPM's clock advances.

The specification counts in milliseconds, but leaves the precision to the maker. A clock that
advances in steps leaves all its readings on a grid, whose spacing need not be a whole number.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from math import ceil, floor

COARSEST_MS = 1200
"""One second, on a clock that its owner has trimmed as fast as it goes."""
# Whole numbers nearly always fit a finer grid, and the witness's slack covers one.
_FINEST_MS = 6
# Where this share of the intervals is alike, quotes take about that long whatever the step.
_STEADY_SHARE = 0.85
# Longer spans tell little, and fit very many grids.
_LONGEST_SPAN_MS = 60_000


def coarse_step(clocks_ms: Sequence[int]) -> float:
    """The largest step that two or more rising readings allow, or 0 if they show a fine clock."""
    intervals = [after - before for before, after in pairwise(clocks_ms)]
    if not any(intervals):
        return COARSEST_MS
    if 0 in intervals:
        # The clock stood through a quote, so its smallest advance may be a single step.
        step = min(COARSEST_MS, min(each for each in intervals if each) + 1)
        return step if step > _FINEST_MS else 0
    return _widest_grid({*intervals, *(clock - clocks_ms[0] for clock in clocks_ms[1:])})


def steady_error(intervals: Sequence[int]) -> float | None:
    """How many steps an even pace can be from the usual interval, where nearly all are alike.

    A fine clock that times a steady chip leaves a grid too, with one step for each quote.
    """
    counts = Counter(intervals)
    alike = max(counts[each] + counts[each + 1] for each in counts)
    if 0 in counts or alike < _STEADY_SHARE * len(intervals):
        return None
    return (len(intervals) - alike + 1) / len(intervals)


def _widest_grid(spans: set[int]) -> float:
    """Each span is within a millisecond of a whole number of steps."""
    ranges: list[tuple[float, float]] = [(_FINEST_MS, COARSEST_MS)]
    for span in sorted(each for each in spans if each <= _LONGEST_SPAN_MS):
        narrowed = (
            (max(low, (span - 1) / steps), min(high, (span + 1) / steps))
            for low, high in ranges
            for steps in range(max(1, ceil((span - 1) / high)), floor((span + 1) / low) + 1)
        )
        ranges = [(low, high) for low, high in narrowed if low < high]
    return max((high for _, high in ranges), default=0)
