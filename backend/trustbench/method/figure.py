"""Which of a measurement's statistics stand for it."""

from typing import Protocol

from trustbench.catalog import Series, Suite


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
    return measured.p5_ms if series.metric.statistic == "p5" else measured.median_ms


def ops_per_s(series: Series, measured: Measured, app_bytes: int | None) -> float:
    """A sample of an upload is a round of several, which only the count of bytes sent tells."""
    if app_bytes and series.metric.suite == Suite.TLS and series.bytes_per_operation:
        return measured.throughput * (app_bytes / measured.n / series.bytes_per_operation)
    return measured.throughput


def shortest_ms(series: Series, latency: float, rate: float) -> float:
    """The least that a measurement claims one operation to take: by its samples, or by its rate."""
    return min(latency, series.callers * 1000 / rate)


def is_possible(series: Series, latency: float, rate: float) -> bool:
    return shortest_ms(series, latency, rate) >= series.floor_ms
