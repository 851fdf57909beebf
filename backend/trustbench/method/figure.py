"""Which of a measurement's statistics stand for it."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from trustbench.catalog import Series, Suite

_Floats = NDArray[np.float64]


class Measured(Protocol):
    """The statistics of one series in one run."""

    @property
    def n(self) -> int: ...
    @property
    def p5_ms(self) -> float: ...
    @property
    def median_ms(self) -> float: ...
    @property
    def throughput(self) -> float:
        """Samples a second."""


def ranked_ms(series: Series, measured: Measured) -> float:
    """The figure that is ranked, as the time for one operation, so that more is always worse."""
    if series.metric.unit == "ops/s":
        return 1000 / measured.throughput
    return latency_ms(series, measured)


def latency_ms(series: Series, measured: Measured) -> float:
    """How long a caller waits. With several callers, that is more than the time per operation."""
    return measured.p5_ms if _is_by_p5(series) else measured.median_ms


def ops_per_s(series: Series, measured: Measured, app_bytes: int | None) -> float:
    """A sample of an upload is a round of several, which only the count of bytes sent tells."""
    if app_bytes and (upload := _upload_bytes(series)):
        return measured.throughput * (app_bytes / measured.n / upload)
    return measured.throughput


def shortest_ms(series: Series, latency: float, rate: float) -> float:
    """The least that a measurement claims one operation to take: by its samples, or by its rate."""
    return min(latency, series.callers * 1000 / rate)


def is_possible(series: Series, latency: float, rate: float) -> bool:
    return shortest_ms(series, latency, rate) >= series.floor_ms


class Table:
    """The rules above for whole arrays, with a row for each run and a column for each series.

    Votes are cast from hundreds of measurements a device, which is too many to take one by one.
    """

    def __init__(self, series: Sequence[Series]) -> None:
        self._by_p5 = np.array([_is_by_p5(each) for each in series], bool)
        self._uploads = np.array([_upload_bytes(each) or np.nan for each in series], float)
        self._callers = np.array([each.callers for each in series], float)
        self._floors = np.array([each.floor_ms for each in series], float)

    def latencies_ms(self, measured: NDArray[np.void]) -> _Floats:
        return np.where(self._by_p5, measured["p5_ms"], measured["median_ms"])

    def ops_per_s(self, measured: NDArray[np.void], app_bytes: _Floats) -> _Floats:
        """`app_bytes` is 0 where none were counted."""
        rounds = app_bytes / measured["n"] / self._uploads
        rates: _Floats = measured["throughput"] * np.where(rounds > 0, rounds, 1)
        return rates

    def are_possible(self, latencies: _Floats, rates: _Floats) -> NDArray[np.bool_]:
        shortest: _Floats = np.minimum(latencies, self._callers * 1000 / rates)
        return shortest >= self._floors


def _is_by_p5(series: Series) -> bool:
    return series.metric.statistic == "p5"


def _upload_bytes(series: Series) -> int | None:
    return series.bytes_per_operation if series.metric.suite == Suite.TLS else None
