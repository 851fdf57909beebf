"""What two figures say about each other."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import Literal, NamedTuple

from trustbench.method.intervals import Estimate, ratio_interval
from trustbench.method.scale import Scale
from trustbench.method.ties import within_polling_gap

Significance = Literal["significant", "insignificant", "unknown"]


class Ratio(NamedTuple):
    value: float
    speedup: float
    significance: Significance
    reason: str | None
    low: float | None = None
    high: float | None = None


def ratio(scale: Scale, top: Estimate, base: Estimate, doubt: str | None = None) -> Ratio:
    """`doubt` is a reason why no interval or verdict may be given, whatever the figures."""
    speedup = scale.speedup(top.value, base.value)
    result = Ratio(top.value / base.value, speedup, "unknown", doubt or "too few devices")
    if doubt:
        return result
    if top.interval and base.interval:
        low, high = ratio_interval(top.value, top.interval, base.value, base.interval)
        result = result._replace(low=low, high=high, significance="significant", reason=None)
        if low <= 1 <= high:
            result = result._replace(significance="insignificant", reason="the interval includes 1")
    if within_polling_gap(top.polled_ms, base.polled_ms):
        reason = "within the drivers' 1 ms polling"
        result = result._replace(significance="insignificant", reason=reason)
    return result


def share_beaten(scale: Scale, value: float, peers: Sequence[float]) -> float:
    """`peers` are in ascending order. An equal counts half."""
    below, not_above = bisect_left(peers, value), bisect_right(peers, value)
    beaten = len(peers) - not_above if scale.better == "lower" else below
    return (beaten + (not_above - below) / 2) / len(peers)
