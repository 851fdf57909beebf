"""The fixed words of fleets, in tables and in the API alike."""

from enum import StrEnum


class HostState(StrEnum):
    ACTIVE = "active"
    RETIRED = "retired"
    """Left out of the overview and of detection. Enrolling again brings it back."""
    REVOKED = "revoked"
    """Its key is refused until a member restores it."""


class Fact(StrEnum):
    """What can change on a host and be blamed, the likeliest culprit first."""

    FIRMWARE = "firmware"
    BIOS = "bios"
    KERNEL = "kernel"
    MICROCODE = "microcode"
    ME = "me"
    PSP = "psp"
    GOVERNOR = "governor"
    DRIVER = "driver"
    INSTANCE_TYPE = "instance-type"
    CPU = "cpu"
    AGENT = "agent"

    @property
    def label(self) -> str:
        return _LABELS[self]


_LABELS = {
    Fact.FIRMWARE: "TPM firmware",
    Fact.BIOS: "BIOS",
    Fact.KERNEL: "Kernel",
    Fact.MICROCODE: "Microcode",
    Fact.ME: "Intel ME",
    Fact.PSP: "AMD PSP",
    Fact.GOVERNOR: "CPU governor",
    Fact.DRIVER: "TPM driver",
    Fact.INSTANCE_TYPE: "Instance type",
    Fact.CPU: "Processor",
    Fact.AGENT: "Agent",
}


class IncidentStatus(StrEnum):
    OPEN = "open"
    ACKNOWLEDGED = "acknowledged"
    ACCEPTED = "accepted"
    """The slower figures are the new baseline."""
    RESOLVED = "resolved"


UNSETTLED = (IncidentStatus.OPEN, IncidentStatus.ACKNOWLEDGED)


class Symptom(StrEnum):
    """How a series got worse."""

    SLOWER = "slower"
    STALLING = "stalling"
    """Its 95th percentile rose, and its ranked figure does not explain that."""
    FAILING = "failing"
    """Attempts fail, or it can no longer be measured."""


class HostHealth(StrEnum):
    """What is known of an active host. Only `well` is evidence for a gate."""

    WELL = "well"
    AFFECTED = "affected"
    DOUBTFUL = "doubtful"
    UNCOMPARED = "uncompared"
    UNANALYSED = "unanalysed"
    ERRATIC = "erratic"
    UNMEASURED = "unmeasured"
    SILENT = "silent"
    STALE = "stale"
    CLONED = "cloned"
    AWAITING = "awaiting-first-run"

    @property
    def why(self) -> str:
        """Reads well after a host's name or a number of hosts."""
        return _WHY[self]


_WHY = {
    HostHealth.WELL: "measured lately and found well",
    HostHealth.AFFECTED: "in an open incident",
    HostHealth.DOUBTFUL: "worse than the baseline, though not yet for long",
    HostHealth.UNCOMPARED: "slower on a new profile or transport",
    HostHealth.UNANALYSED: "waiting for analysis",
    HostHealth.ERRATIC: "worse in the latest run, perhaps by chance",
    HostHealth.UNMEASURED: "missing most of the usual series",
    HostHealth.SILENT: "silent",
    HostHealth.STALE: "delivering old runs, from a spool or a wrong clock",
    HostHealth.CLONED: "sharing a key with another machine",
    HostHealth.AWAITING: "awaiting a first run",
}

UNSEEN = (
    HostHealth.UNMEASURED,
    HostHealth.SILENT,
    HostHealth.STALE,
    HostHealth.CLONED,
    HostHealth.AWAITING,
)
"""Nothing recent speaks for or against such a host."""


class GateVerdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    WAIT = "wait"
    """There is not enough data yet."""


class TokenKind(StrEnum):
    ENROLMENT = "enrolment"
    CLAIM = "claim"
