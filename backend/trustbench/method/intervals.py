"""Medians, their intervals, and ratios of them."""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

CONFIDENCE = 0.95
# The range of five values holds their population's median only 93.75% of the time.
MIN_DEVICES = 6
# Polled timings often fall exactly on an interval's end, and rounding must not push them out.
_ROUNDING = 1e-12


class Estimate(NamedTuple):
    """The median of `size` positive values, its interval if it has one, and their spread."""

    size: int
    value: float
    low: float | None
    high: float | None
    min: float
    q1: float
    q3: float
    max: float
    polled_ms: float | None = None
    """The time of one operation, where a driver polls for it. See `Scale.polled`."""

    @staticmethod
    def of(values: Iterable[float]) -> "Estimate":
        return Estimate.of_sorted(sorted(values))

    @staticmethod
    def of_sorted(ordered: Sequence[float]) -> "Estimate":
        """The interval is a pair of order statistics, so it assumes no distribution."""
        depth = interval_depth(len(ordered))
        return Estimate(
            size=len(ordered),
            value=quantile(ordered, 0.5),
            low=ordered[depth - 1] if depth else None,
            high=ordered[-depth] if depth else None,
            min=ordered[0],
            q1=quantile(ordered, 0.25),
            q3=quantile(ordered, 0.75),
            max=ordered[-1],
        )

    @property
    def interval(self) -> tuple[float, float] | None:
        return None if self.low is None or self.high is None else (self.low, self.high)

    def scaled(self, factor: float) -> "Estimate":
        return Estimate(
            size=self.size,
            value=self.value * factor,
            low=None if self.low is None else self.low * factor,
            high=None if self.high is None else self.high * factor,
            min=self.min * factor,
            q1=self.q1 * factor,
            q3=self.q3 * factor,
            max=self.max * factor,
        )


def quantile(ordered: Sequence[float], share: float) -> float:
    """Interpolates linearly between the nearest two values."""
    position = share * (len(ordered) - 1)
    below, above = ordered[math.floor(position)], ordered[math.ceil(position)]
    return below + (above - below) * (position % 1)


@lru_cache(maxsize=4096)
def interval_depth(count: int) -> int:
    """The largest k for which the k-th smallest to the k-th largest value is a 95% interval.

    That is the largest k with P(Binomial(count, 1/2) < k) <= 2.5%, and 0 if there is none.
    """
    # Terms more than ten standard deviations below the mean add nothing.
    depth = max(0, int(count / 2 - 5 * math.sqrt(count)))
    log_all = math.lgamma(count + 1) - count * math.log(2)
    tail = 0.0
    while True:
        tail += math.exp(log_all - math.lgamma(depth + 1) - math.lgamma(count - depth + 1))
        if tail > (1 - CONFIDENCE) / 2:
            return depth
        depth += 1


def ratio_interval(
    top: float, top_interval: tuple[float, float], base: float, base_interval: tuple[float, float]
) -> tuple[float, float]:
    """A 95% interval for `top / base`, from the two values' own intervals.

    On the log scale, the margins that pull the same way add in quadrature: the method of variance
    estimates recovery (MOVER). benchmarks/interval_coverage.py measures how often it is right.
    """
    down = math.hypot(math.log(top / top_interval[0]), math.log(base_interval[1] / base))
    up = math.hypot(math.log(top_interval[1] / top), math.log(base / base_interval[0]))
    return top / base * math.exp(-down - _ROUNDING), top / base * math.exp(up + _ROUNDING)
