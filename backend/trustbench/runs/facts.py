"""All that a run says apart from its samples, whether an agent signed it or it was imported."""

from typing import Annotated

from pydantic import Field

from trustbench.platforms import CpuFacts, TpmFacts
from trustbench.runs.fields import Count, Flag, Moment, Name, NamedValues, Names, Sentence
from trustbench.runs.statistics import Statistics
from trustbench.runs.vocabulary import MeasurementStatus, Profile, Transport
from trustbench.web.schema import Schema


class CpuInfo(Schema):
    vendor: Name
    family: Count
    model: Count
    brand: Name
    stepping: Count | None = None
    microcode: Name | None = None
    threads: Count | None = None
    governor: Name | None = None


class MainboardInfo(Schema):
    vendor: Name | None = None
    product: Name | None = None
    name: Name | None = None
    bios_vendor: Name | None = None
    bios_version: Name | None = None
    bios_date: Name | None = None


class HostInfo(Schema):
    guest: Flag | None = None
    cpu: CpuInfo | None = None
    os: Name | None = None
    arch: Name | None = None
    kernel: Name | None = None
    hypervisor: Name | None = None
    paravisor: Name | None = None
    cloud: Name | None = None
    instance_type: Name | None = None
    board: MainboardInfo | None = None
    me_version: Name | None = None
    psp_version: Name | None = None
    power: Name | None = None
    load: Annotated[float, Field(strict=True, ge=0, allow_inf_nan=False)] | None = None
    mitigations: NamedValues | None = None
    hwrng: Name | None = None
    vbs: Flag | None = None


class TpmCapabilities(Schema):
    revision: Name | None = None
    year: Count | None = None
    pcr_banks: Names | None = None
    algorithms: Names | None = None
    curves: Names | None = None
    cipher_modes: Names | None = None
    counters: Count | None = None
    session_slots: Count | None = None
    object_slots: Count | None = None
    input_buffer_bytes: Count | None = None


class TpmInfo(Schema):
    manufacturer: Name | None = None
    vendor_string_hex: Name | None = None
    firmware: Name | None = None
    transport: Transport
    driver: Name | None = None
    capabilities: TpmCapabilities | None = None


class AgentInfo(Schema):
    version: Name | None = None
    libraries: NamedValues | None = None


class RunWarning(Schema):
    """Something that may have moved the results."""

    code: Name
    message: Sentence
    remedy: Sentence | None = None


class RunCitation(Schema):
    id: str
    title: str
    authors: str
    year: int | None
    url: str


class Totals(Schema):
    """What a measurement counted beside its samples."""

    failures: Count = 0
    retries: Count = 0
    cpu_ns: Count | None = None
    app_bytes: Count | None = None
    wire_bytes: Count | None = None
    swap_ns: Count | None = None


class Omission(Schema):
    """Why a series has no samples."""

    status: MeasurementStatus
    reason: str | None = None
    failures: int = 0


class RunFacts(Schema):
    profile: Profile
    label: str | None = None
    started_at: Moment | None = None
    finished_at: Moment | None = None
    interrupted: bool = False
    agent: AgentInfo | None = None
    citation: RunCitation | None = None
    host: HostInfo
    tpm: TpmInfo | None = None
    warnings: list[RunWarning] = Field(default_factory=list)
    has_samples: bool = True
    totals: dict[str, Totals] = Field(default_factory=dict)
    """By series key, where any differs from its default."""
    omitted: dict[str, Omission] = Field(default_factory=dict)
    """By series key."""
    custom: dict[str, Statistics] = Field(default_factory=dict)
    """By series key, those not measured as the profile defines them. Boards and fleets read
    a run's summary, so these are kept out of it."""
    paired_multiples: dict[str, float] = Field(default_factory=dict)
    """By series key, for those whose samples alternate with their baseline's."""

    def cpu_facts(self) -> CpuFacts | None:
        host, cpu = self.host, self.host.cpu
        if cpu is None:
            return None
        return CpuFacts(
            vendor=cpu.vendor,
            family=cpu.family,
            model=cpu.model,
            guest=host.guest,
            cloud=host.cloud,
            instance_type=host.instance_type,
        )

    def tpm_facts(self) -> TpmFacts | None:
        if self.tpm is None:
            return None
        return TpmFacts(
            manufacturer=self.tpm.manufacturer,
            vendor_string_hex=self.tpm.vendor_string_hex,
            firmware=self.tpm.firmware,
            transport=self.tpm.transport.value,
            guest=self.host.guest,
            me_version=self.host.me_version,
            cpu=self.cpu_facts(),
            machine=self.host.board.product if self.host.board else None,
        )
