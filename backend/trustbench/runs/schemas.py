"""What the run routes answer."""

from datetime import datetime
from typing import Self

from pydantic import Field

from trustbench.catalog import Subject, Suite
from trustbench.platforms import PlatformClass, Verdict
from trustbench.runs.facts import AgentInfo, HostInfo, RunCitation, RunWarning, TpmInfo
from trustbench.runs.models import PlatformRow
from trustbench.runs.vocabulary import (
    MeasurementStatus,
    Profile,
    RunStatus,
    Source,
    Tier,
    Transport,
)
from trustbench.web.schema import Schema


class PlatformOut(Schema):
    id: str
    name: str
    platform_class: PlatformClass = Field(alias="class")
    kind: Subject
    vendor: str
    family: str
    """What its generations add up to, such as `AMD fTPM`. A processor's is its vendor or cloud."""
    generation: str | None

    @classmethod
    def from_row(cls, row: PlatformRow) -> Self:
        return cls.model_validate(row, from_attributes=True)


class Reason(Schema):
    """Why a run is quarantined."""

    code: str
    reason: str


class RunListing(Schema):
    id: str
    source: Source
    tier: Tier
    """That of its TPM where it has one."""
    platform: PlatformOut
    """Its TPM where it has one, and otherwise its processor."""
    tpm_platform: PlatformOut | None
    cpu_platform: PlatformOut | None
    firmware: str | None
    """The TPM's, as its vendor writes it."""
    transport: Transport | None
    passthrough: bool
    """A hardware TPM seen from inside a virtual machine."""
    profile: Profile
    os: str | None
    started_at: datetime | None
    finished_at: datetime | None
    received_at: datetime


class RunList(Schema):
    runs: list[RunListing]
    next_cursor: str | None
    """Pass it as `cursor` for the next page. Null on the last."""


class RunSeries(Schema):
    series: str
    """The metric with all its parameters, such as `tpm.hash.sha256?bytes=256`."""
    metric: str
    params: dict[str, int | str]


class RunMeasurement(RunSeries):
    custom: bool
    """Not measured as the run's profile defines it, and so on no board."""
    n: int
    median_ms: float
    mean_ms: float
    p5_ms: float
    p95_ms: float
    p99_ms: float
    min_ms: float
    max_ms: float
    quantiles_ms: list[float]
    """The 0th, 5th, ... 100th percentiles."""
    failures: int
    retries: int
    ops_per_s: float
    """Operations over elapsed time, by all workers together."""
    mib_per_s: float | None
    cpu_ms_per_mib: float | None
    wire_ratio: float | None
    """Bytes written to sockets for each byte of payload."""
    baseline_multiple: float | None
    """How many times as slow as the metric's baseline in this run, at the same parameters."""
    overhead_percent: float | None
    """The same as extra time in percent. For `tls.nested` it is the median over paired rounds."""
    throughput_lost_percent: float | None
    """For nested TLS, the same as a share of single TLS's throughput."""


class SkippedMeasurement(RunSeries):
    status: MeasurementStatus
    reason: str | None
    failures: int


class SeriesStallsOut(RunSeries):
    count: int
    longest_ms: float
    usual_ms: float


class RunStalls(Schema):
    """TPM commands that took far longer than the others of their series."""

    count: int
    longest_ms: float | None
    series: list[SeriesStallsOut]
    """Those that stalled, the longest stall first."""


class AdvisoryOut(Schema):
    id: str
    title: str
    impact: str
    source_url: str
    verdict: Verdict
    fixed_version: str | None


class RunDetail(RunListing):
    label: str | None
    """What its maker called it."""
    status: RunStatus
    """A quarantined run can be read at its own address, but counts nowhere."""
    reasons: list[Reason]
    tiers: dict[Suite, Tier]
    """For each suite that has a result, the lowest tier among its measurements."""
    interrupted: bool
    has_samples: bool
    """False for a reference of which only the statistics are held."""
    citation: RunCitation | None
    agent: AgentInfo | None
    host: HostInfo
    tpm: TpmInfo | None
    advisories: list[AdvisoryOut]
    warnings: list[RunWarning]
    stalls: RunStalls | None
    """Null where no TPM command was timed, or only statistics cannot tell."""
    measurements: list[RunMeasurement]
    """Those with status `ok`, in the catalogue's order."""
    skipped: list[SkippedMeasurement]
    """Those that were skipped, are unsupported or failed."""


class SeriesSamples(RunSeries):
    samples_ns: list[int]
    """In time order."""


class RunSamples(Schema):
    id: str
    measurements: list[SeriesSamples]
