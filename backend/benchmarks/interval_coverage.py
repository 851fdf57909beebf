"""Prints how often the 95% intervals hold the truth, in a seeded simulation."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trustbench.method.intervals import Estimate, ratio_interval

SEED = 1
TRIALS = 20_000
DEVICES = (6, 8, 10, 17, 30, 100)

Draw = Callable[[np.random.Generator, float, tuple[int, int]], NDArray[np.float64]]

# Each draws votes in milliseconds, from a population with the given median.
POPULATIONS: dict[str, Draw] = {
    "normal": lambda random, median, shape: random.normal(median, median / 10, shape),
    "skewed": lambda random, median, shape: median * random.lognormal(0, 0.6, shape),
    "quantised": lambda random, median, shape: random.normal(median, median / 8, shape).round(),
}


class Coverage(NamedTuple):
    platform: float
    ratio: float
    """Of two platforms with equally many devices."""
    uneven_ratio: float
    """Against a platform with 100 devices."""


def coverage(population: str, devices: int, trials: int = TRIALS) -> Coverage:
    random = np.random.default_rng(SEED)
    slow, fast = 12.0, 6.0

    def estimates(median: float, count: int) -> list[Estimate]:
        votes = POPULATIONS[population](random, median, (trials, count))
        return [Estimate.of(row) for row in votes.tolist()]

    def ratio_coverage(bases: list[Estimate]) -> float:
        intervals = [
            ratio_interval(top.value, top.interval, base.value, base.interval)
            for top, base in zip(tops, bases, strict=True)
            if top.interval and base.interval
        ]
        return _share_holding(slow / fast, intervals)

    tops = estimates(slow, devices)
    return Coverage(
        platform=_share_holding(slow, [top.interval for top in tops if top.interval]),
        ratio=ratio_coverage(estimates(fast, devices)),
        uneven_ratio=ratio_coverage(estimates(fast, 100)),
    )


def _share_holding(truth: float, intervals: list[tuple[float, float]]) -> float:
    return sum(low <= truth <= high for low, high in intervals) / len(intervals)


def main() -> None:
    print(f"Share of {TRIALS:,} trials in which the interval held the truth (seed {SEED})\n")
    print("| Population | Devices | Platform | Ratio | Ratio to 100 devices |")
    print("|---|---|---|---|---|")
    for population in POPULATIONS:
        for devices in DEVICES:
            shares = " | ".join(f"{share:.1%}" for share in coverage(population, devices))
            print(f"| {population} | {devices} | {shares} |")


if __name__ == "__main__":
    main()
