"""The words that the rules are stated in."""

from enum import StrEnum
from typing import Literal, NamedTuple

View = Literal["trusted", "community", "all"]
Measure = Literal["latency", "throughput"]
Better = Literal["lower", "higher"]
Params = dict[str, int | str]

LATEST = "*"
"""The firmware of a whole platform's standing, where each device counts on its latest."""


class Tier(StrEnum):
    """How much of a run is proven."""

    REFERENCE = "reference"
    SIGNED = "signed"
    BOUND = "bound"
    VERIFIED = "verified"


class Cap(StrEnum):
    """Why votes may share an allowance."""

    SENDER = "sender"
    CLOUD_TPM = "cloud-tpm"
    TDX_MACHINE = "tdx-machine"


class Transport(StrEnum):
    DEVICE = "device"
    RESOURCE_MANAGER = "resource-manager"
    TBS = "tbs"
    SOCKET = "socket"


class Profile(StrEnum):
    QUICK = "quick"
    STANDARD = "standard"
    FULL = "full"


class Cell(NamedTuple):
    """A setting on any firmware."""

    series: str
    pool: str
    platform_id: str


class Setting(NamedTuple):
    """The circumstances of a measurement that a board can tell apart."""

    series: str
    pool: str
    platform_id: str
    firmware: str
    """Empty where the subject is the CPU."""

    @property
    def cell(self) -> Cell:
        return Cell(self.series, self.pool, self.platform_id)


class Provenance(NamedTuple):
    """Where a figure comes from. No vote blends two, so that a filter on any part is exact."""

    tier: Tier
    trusted: bool
    traits: tuple[tuple[str, str], ...] = ()
    """Whatever else boards filter devices by, as names and values."""
