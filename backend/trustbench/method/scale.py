"""A series together with the unit in which it is shown."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, Protocol, TypedDict, TypeVar

import numpy as np
from numpy.typing import NDArray

from trustbench.catalog import Series, Subject, Suite, metrics
from trustbench.method import score
from trustbench.method.intervals import Estimate
from trustbench.method.tally import Standing
from trustbench.method.vocabulary import Better, Measure, Params

_Figures = TypeVar("_Figures", float, NDArray[np.float64])

_BYTES_IN = {"kB/s": 1000, "MiB/s": 2**20}
_POLLED_CLASSES = ("discrete", "firmware")

HEADLINE_SERIES = (
    score.NAME,
    *(
        Series.of(metric).key
        for metric in ("tpm.sign.ecdsa-p256", "dcap.verify", "tls.single", "task.unlock-systemd")
    ),
)
"""The score, and one series for each suite."""
TELLING_METRICS = ("tpm.sign.ecdsa-p256", "tpm.quote.rsa-2048", "dcap.verify", "dcap.generate")
"""Where one figure has to give an idea of a platform, it is one of these."""


class Cited(Protocol):
    """A figure as someone else published it."""

    @property
    def series(self) -> str: ...
    @property
    def value(self) -> float: ...
    @property
    def unit(self) -> str: ...
    @property
    def mean_ms(self) -> float | None: ...
    @property
    def ops_per_s(self) -> float | None: ...


class SeriesFields(TypedDict):
    """How an answer names a series and its unit."""

    metric: str
    params: Params
    title: str
    suite: str
    measure: Measure | Literal["score"]
    unit: str
    better: Better


@dataclass(frozen=True)
class Scale:
    series: Series | None
    """None for the score."""
    measure: Measure | Literal["score"]
    unit: str
    per_operation: float = 1
    """How many of `unit` one operation a second makes, where the measure is throughput."""

    @staticmethod
    @lru_cache(maxsize=4096)
    def of(key: str, measure: Measure | None = None) -> "Scale":
        """Without a measure, the catalogue's. The score has only its own."""
        if key == score.NAME:
            return Scale(None, "score", "points")
        series = Series.from_key(key)
        if measure == "latency" or (measure is None and series.metric.unit == "ms"):
            return Scale(series, "latency", "ms")
        if series.bytes_per_operation is None:
            return Scale(series, "throughput", "ops/s")
        unit = "MiB/s" if series.metric.suite == Suite.TLS else "kB/s"
        return Scale(series, "throughput", unit, series.bytes_per_operation / _BYTES_IN[unit])

    @property
    def key(self) -> str:
        return self.series.key if self.series else score.NAME

    @property
    def subject(self) -> Subject:
        return self.series.subject if self.series else Subject.TPM

    @property
    def better(self) -> Better:
        return "lower" if self.measure == "latency" else "higher"

    @property
    def fields(self) -> SeriesFields:
        return SeriesFields(
            metric=self.series.name if self.series else score.NAME,
            params=self.series.params if self.series else {},
            title=self.series.metric.title if self.series else score.TITLE,
            suite=self.series.metric.suite if self.series else Suite.TPM,
            measure=self.measure,
            unit=self.unit,
            better=self.better,
        )

    def estimate(self, standing: Standing) -> Estimate:
        if self.measure == "throughput" and standing.throughput:
            return standing.throughput.scaled(self.per_operation)
        return standing.value

    def polled(self, estimate: Estimate, platform_class: str) -> Estimate:
        """Marks a hardware TPM's estimate, so that ties and ratios allow for polling."""
        if self.subject != Subject.TPM or platform_class not in _POLLED_CLASSES or not self.series:
            return estimate
        if self.measure == "latency":
            return estimate._replace(polled_ms=estimate.value)
        return estimate._replace(polled_ms=1000 * self.per_operation / estimate.value)

    def as_time(self, figure: _Figures) -> _Figures:
        """So that more is always worse. It is its own inverse."""
        return figure if self.better == "lower" else 1000 / figure

    def best_first(self, value: float) -> float:
        """A key to sort by."""
        return value if self.better == "lower" else -value

    def speedup(self, value: float, base: float) -> float:
        return base / value if self.better == "lower" else value / base

    def cited_value(self, figure: Cited) -> float:
        if figure.unit == self.unit:
            return figure.value
        rate = cited_ops_per_s(figure)
        return 1000 / rate if self.measure == "latency" else rate * self.per_operation


def cited_ops_per_s(figure: Cited) -> float:
    """As published, or else as the published rate in bytes or time per operation implies."""
    series = Series.from_key(figure.series)
    if figure.ops_per_s:
        return figure.ops_per_s
    if figure.unit in _BYTES_IN and series.bytes_per_operation:
        return figure.value * _BYTES_IN[figure.unit] / series.bytes_per_operation
    return series.callers * 1000 / (figure.mean_ms or figure.value)


@lru_cache(maxsize=4096)
def series_order(key: str) -> tuple[int, tuple[str, ...]]:
    """Sorts the score first, then as the catalogue does, then by parameters."""
    if key == score.NAME:
        return -1, ()
    series = Series.from_key(key)
    params = tuple(str(value).zfill(20) for value in series.params.values())
    return list(metrics()).index(series.name), params


def amount(value: float, unit: str) -> str:
    """A figure in words, such as `250 µs`."""
    if unit == "ms" and value < 0.9995:
        value, unit = value * 1000, "µs"
    elif unit == "ms" and value >= 999.5:
        value, unit = value / 1000, "s"
    return f"{value:,.{0 if value >= 99.95 else 1 if value >= 9.995 else 2}f} {unit}"
