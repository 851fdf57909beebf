"""Statistics of samples: pure functions."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trustbench.runs import limits

NS_PER_MS = 1e6
NS_PER_SECOND = 1e9

_SAMPLE_BITS = limits.SAMPLE_NS.bit_length()
_PERCENTS = np.array([*range(0, 101, 5), 99])


@dataclass(slots=True)
class Statistics:
    n: int
    mean_ms: float
    p99_ms: float
    quantiles_ms: Sequence[float]
    """The 0th, 5th, ... 100th percentiles."""
    throughput: float

    @property
    def p5_ms(self) -> float:
        return self.percentile_ms(5)

    @property
    def median_ms(self) -> float:
        return self.percentile_ms(50)

    @property
    def total_ms(self) -> float:
        return self.mean_ms * self.n

    def percentile_ms(self, percent: int) -> float:
        """For a multiple of five."""
        return self.quantiles_ms[percent // 5]


class Samples(NamedTuple):
    ns: Sequence[int]
    elapsed_ns: int | None = None
    """The time in which the work was done, where that is not the sum of the samples."""


def describe(measurements: Sequence[Samples]) -> list[Statistics]:
    """Percentiles interpolate linearly, as `numpy.percentile` does by default.

    Calling that for each measurement costs ten times as much as one pass over them all. They lie
    end to end rather than in padded rows, so one long measurement cannot multiply the memory.
    """
    if not measurements:
        return []
    counts = np.array([len(each.ns) for each in measurements])
    # With its measurement's number above each sample's bits, one sort orders them all.
    ordered = np.repeat(np.arange(len(counts)) << _SAMPLE_BITS, counts)
    ordered += end_to_end(each.ns for each in measurements)
    ordered.sort()
    ordered &= (1 << _SAMPLE_BITS) - 1
    starts = counts.cumsum() - counts

    whole, hundredths = np.divmod(np.outer(counts - 1, _PERCENTS), 100)
    below = starts[:, None] + whole
    low, high = ordered[below], ordered[below + (hundredths > 0)]
    percentiles = ((low + (high - low) * hundredths / 100) / NS_PER_MS).tolist()
    totals = np.add.reduceat(ordered, starts).tolist()

    return [
        Statistics(
            n=len(samples.ns),
            mean_ms=total / len(samples.ns) / NS_PER_MS,
            p99_ms=row[-1],
            quantiles_ms=row[:-1],
            throughput=len(samples.ns) * NS_PER_SECOND / (samples.elapsed_ns or total),
        )
        for samples, row, total in zip(measurements, percentiles, totals, strict=True)
    ]


def paired_multiple(samples: Sequence[int], baseline: Sequence[int]) -> float:
    """The median of each round's own ratio, which cancels drift in the machine's speed."""
    ratios = np.sort(np.divide(samples, baseline))
    return float(ratios[(len(ratios) - 1) // 2] + ratios[len(ratios) // 2]) / 2


def end_to_end(lists: Iterable[Sequence[int]]) -> NDArray[np.int64]:
    """For samples that are machine integers already, this is ten times as fast as `concatenate`."""
    return np.frombuffer(b"".join([array("q", each) for each in lists]), np.int64)
