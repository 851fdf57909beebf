"""What the readers make of other tools' files. Values only: nothing here touches a database."""

import hashlib
import json
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal

from trustbench.platforms import Platform, TpmFacts, classify_tpm

Params = dict[str, int | str]
Capabilities = dict[str, int | str | list[str]]
Unit = Literal["ms", "kB/s"]
Statistic = Literal["median", "mean", "p5", "single", "approximate"]


@dataclass(frozen=True)
class Citation:
    """Where a figure comes from. `id` is stable and names the source in filters."""

    id: str
    title: str
    authors: str
    year: int | None
    url: str


@dataclass(frozen=True)
class ImportedSeries:
    """The successful samples of one series. The built-in table keeps only their summary."""

    metric: str
    params: Params
    n: int
    failures: int
    mean_ms: float
    p99_ms: float
    # At 0, 5, 10 and so on to 100 percent, interpolated linearly.
    quantiles_ms: tuple[float, ...]
    samples_ns: tuple[int, ...] | None = field(default=None, repr=False)

    @property
    def median_ms(self) -> float:
        return self.quantiles_ms[10]


@dataclass(frozen=True)
class ImportedRun:
    """A tpm2-algtest run with raw samples. It times the agent's commands, so it is pooled."""

    # The same for the same run, whatever its file is called and however it is packed.
    id: str
    # Equal for runs that hold copies of the same timings: they are one device.
    fingerprint: str
    # The folder or archive member that it was read from.
    source: str
    citation: Citation
    tpm: TpmFacts
    machine: str | None
    bios_version: str | None
    kernel: str | None
    # The tool writes local time without a zone, which is taken as UTC.
    started_at: datetime | None
    capabilities: Capabilities
    series: tuple[ImportedSeries, ...]

    @property
    def platform(self) -> Platform:
        return classify_tpm(replace(self.tpm, machine=self.machine)).platform


@dataclass(frozen=True)
class CitedFigure:
    """A figure without raw samples. It is shown beside a board and never pooled."""

    # Of the measurements alone, so that a renamed copy of a file adds nothing.
    id: str
    source: str
    citation: Citation
    platform: Platform
    # The device or set-up in the source's own terms, such as "Infineon SLB9670, SPI at 43 MHz".
    label: str
    metric: str
    params: Params
    value: float
    unit: Unit
    statistic: Statistic
    # How it was measured, and how that differs from the metric's definition.
    method: str
    firmware: str | None = None
    n: int | None = None
    failures: int | None = None
    mean_ms: float | None = None
    median_ms: float | None = None
    p95_ms: float | None = None
    p99_ms: float | None = None
    min_ms: float | None = None
    max_ms: float | None = None
    # Operations a second over all workers: with `params["concurrency"]`, a point on a curve.
    ops_per_s: float | None = None
    disputed: bool = False
    historical: bool = False


Reference = ImportedRun | CitedFigure


def content_id(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]
