"""A stall is one TPM command that takes far longer than the others of its series.

The agent's twin is `agent/src/stalls.rs`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median_low

from trustbench.catalog import Series, Suite
from trustbench.method.constants import CONSTANTS

STALL_FACTOR: float = CONSTANTS["stall_factor"]
STALL_EXCESS_MS: float = CONSTANTS["stall_excess_ms"]
_NS_PER_MS = 1e6


@dataclass(frozen=True)
class SeriesStalls:
    series: Series
    count: int
    longest_ms: float
    usual_ms: float


@dataclass(frozen=True)
class Stalls:
    series: list[SeriesStalls]
    """Those that stalled, the longest stall first."""

    @property
    def count(self) -> int:
        return sum(each.count for each in self.series)

    @property
    def longest_ms(self) -> float | None:
        return self.series[0].longest_ms if self.series else None


def find_stalls(samples_ns: Mapping[Series, Sequence[int]]) -> Stalls:
    found = []
    for series, samples in samples_ns.items():
        if not samples or not shows_stalls(series):
            continue
        # The lower median, so that one stall among two samples does not pass for usual.
        usual_ms = median_low(samples) / _NS_PER_MS
        count = sum(is_stall(sample / _NS_PER_MS, usual_ms) for sample in samples)
        if count:
            found.append(SeriesStalls(series, count, max(samples) / _NS_PER_MS, usual_ms))
    return Stalls(sorted(found, key=lambda each: -each.longest_ms))


def shows_stalls(series: Series) -> bool:
    """Whether each sample is a single TPM command that ought to take a steady time."""
    return series.metric.suite is Suite.TPM and not series.metric.erratic


def is_stall(sample_ms: float, usual_ms: float) -> bool:
    return sample_ms > max(usual_ms * STALL_FACTOR, usual_ms + STALL_EXCESS_MS)
