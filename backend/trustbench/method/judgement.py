"""What two figures say about each other, and what its peers say about a run."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import Literal, NamedTuple

from trustbench.method.intervals import MIN_DEVICES, Estimate, ratio_interval
from trustbench.method.scale import Scale
from trustbench.method.ties import indistinguishable, within_polling_gap

Significance = Literal["significant", "insignificant", "unknown"]
Verdict = Literal["typical", "faster", "slower", "unknown"]

# A run is unusual only beyond all but this share of its peers.
_TAIL = 0.1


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


def verdict(scale: Scale, platform_class: str, own: Estimate, peers: Sequence[float]) -> Verdict:
    if len(peers) < MIN_DEVICES:
        return "unknown"
    share = share_beaten(scale, own.value, peers)
    both = (scale.polled(each, platform_class) for each in (own, Estimate.of_sorted(peers)))
    if _TAIL < share < 1 - _TAIL or indistinguishable(*both):
        return "typical"
    return "faster" if share > 0.5 else "slower"
