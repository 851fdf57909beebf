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


# What retention leaves: the named figures to seven digits, and a byte for each quantile between.
_THIN = np.dtype(
    [
        ("n", ">i4"),
        *((name, ">f4") for name in SeriesSummary._fields[1:-1]),
        ("between", "u1", _QUANTILES - 4),
    ]
)
_BYTE = 255


def pack(measurements: Sequence[Statistics]) -> bytes:
    quantiles = np.array([each.quantiles_ms for each in measurements]).reshape(-1, _QUANTILES)
    records = np.empty(len(measurements), RECORD)
    records["quantiles_ms"] = quantiles
    for name, percent in _EXACT_PERCENTILES.items():
        records[name] = quantiles[:, percent // 5]
    for name in ("n", "p99_ms", "mean_ms", "throughput"):
        records[name] = [getattr(each, name) for each in measurements]
    return records.tobytes()


def unpack(packed: bytes, *, thinned: bool = False) -> list[SeriesSummary]:
    records = _from_thin(packed) if thinned else np.frombuffer(packed, RECORD)
    return list(map(SeriesSummary._make, records.tolist()))


def thin(packed: bytes) -> bytes:
    """About a third of the size. Only `unpack` reads it, so it is for runs that stay private."""
    whole = np.frombuffer(packed, RECORD)
    records = np.empty(len(whole), _THIN)
    for name in SeriesSummary._fields[:-1]:
        records[name] = whole[name]
    low, span = _inner_range(whole)
    places = (np.log(whole["quantiles_ms"][:, 2:-2]) - low) / np.maximum(span, 1e-9)
    records["between"] = np.rint(np.clip(places, 0, 1) * _BYTE)
    return records.tobytes()


def _from_thin(packed: bytes) -> NDArray[np.void]:
    records = np.frombuffer(packed, _THIN)
    whole = np.empty(len(records), RECORD)
    whole["n"] = records["n"]
    for name in SeriesSummary._fields[1:-1]:
        whole[name] = short_decimals(records[name])
    low, span = _inner_range(whole)
    whole["quantiles_ms"][:, 2:-2] = np.exp(low + span * records["between"] / _BYTE)
    for name, percent in _EXACT_PERCENTILES.items():
        whole["quantiles_ms"][:, percent // 5] = whole[name]
    whole["quantiles_ms"].sort(axis=1)
    return whole


def _inner_range(records: NDArray[np.void]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The logarithm of the 5th percentile, and how far that of the 95th lies above it."""
    low = np.log(records["p5_ms"][:, None])
    return low, np.log(records["p95_ms"][:, None]) - low


def of_statistics(by_key: Mapping[str, Statistics]) -> dict[str, SeriesSummary]:
    return dict(zip(by_key, unpack(pack(list(by_key.values()))), strict=True))


def short_decimals(quantiles: ArrayLike) -> list[float]:
    """Widened directly, a stored 6.1 would read 6.099999904632568."""
    return [float(str(value)) for value in np.asarray(quantiles, np.float32)]
