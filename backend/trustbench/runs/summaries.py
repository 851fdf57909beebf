"""A run's statistics as fixed-width records.

A row for each series takes twice the space, and sixty index entries for each run.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trustbench.runs.statistics import Statistics


class SeriesSummary(NamedTuple):
    """Of one measurement that has samples."""

    n: int
    min_ms: float
    p5_ms: float
    median_ms: float
    p95_ms: float
    p99_ms: float
    max_ms: float
    mean_ms: float
    throughput: float
    """Operations a second: their number over the time in which they were done."""
    quantiles_ms: NDArray[np.float32]
    """The 0th, 5th, ... 100th percentiles, for charts."""


_QUANTILES = 21
_EXACT_PERCENTILES = {"min_ms": 0, "p5_ms": 5, "median_ms": 50, "p95_ms": 95, "max_ms": 100}
# A stored format. It is big-endian because a migration can write that in SQL.
RECORD = np.dtype(
    [
        ("n", ">i4"),
        *((name, ">f8") for name in SeriesSummary._fields[1:-1]),
        ("quantiles_ms", ">f4", _QUANTILES),
    ]
)


def pack(measurements: Sequence[Statistics]) -> bytes:
    quantiles = np.array([each.quantiles_ms for each in measurements]).reshape(-1, _QUANTILES)
    records = np.empty(len(measurements), RECORD)
    records["quantiles_ms"] = quantiles
    for name, percent in _EXACT_PERCENTILES.items():
        records[name] = quantiles[:, percent // 5]
    for name in ("n", "p99_ms", "mean_ms", "throughput"):
        records[name] = [getattr(each, name) for each in measurements]
    return records.tobytes()


def unpack(packed: bytes) -> list[SeriesSummary]:
    return list(map(SeriesSummary._make, np.frombuffer(packed, RECORD).tolist()))


def of_statistics(by_key: Mapping[str, Statistics]) -> dict[str, SeriesSummary]:
    return dict(zip(by_key, unpack(pack(list(by_key.values()))), strict=True))


def short_decimals(quantiles: ArrayLike) -> list[float]:
    """Widened directly, a stored 6.1 would read 6.099999904632568."""
    return [float(str(value)) for value in np.asarray(quantiles, np.float32)]
