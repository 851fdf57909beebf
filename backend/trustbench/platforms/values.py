"""The facts that a machine reports, and the platform that they amount to."""

import re
from dataclasses import dataclass
from typing import Literal

PlatformKind = Literal["tpm", "cpu"]
PlatformClass = Literal["discrete", "firmware", "virtual", "software", "unknown"]

MAX_ID_LENGTH = 80
INFERRED_SUFFIX = "-inferred"


@dataclass(frozen=True)
class CpuFacts:
    """`host.cpu` of a result file, with `guest`, `cloud` and `instance_type` from `host`."""

    vendor: str | None = None
    family: int | None = None
    model: int | None = None
    guest: bool | None = None
    cloud: str | None = None
    instance_type: str | None = None


@dataclass(frozen=True)
class TpmFacts:
    """`tpm` of a result file, with the last four fields from `host`."""

    manufacturer: str | None = None
    vendor_string_hex: str | None = None
    firmware: str | None = None
    transport: str | None = None
    guest: bool | None = None
    me_version: str | None = None
    cpu: CpuFacts | None = None
    # The product's name, which counts only where there is no `cpu`.
    machine: str | None = None

    @property
    def vendor_id(self) -> str:
        """The manufacturer without padding, or nothing where it is no TPM vendor ID."""
        stripped = (self.manufacturer or "").strip("\0 ")
        return stripped.upper() if re.fullmatch(r"[A-Za-z0-9]{1,4}", stripped) else ""

    @property
    def vendor_string(self) -> str:
        """The printable part of the vendor string. Real ones hold binary too."""
        try:
            raw = bytes.fromhex(self.vendor_string_hex or "")
        except ValueError:
            return ""
        return bytes(byte for byte in raw if 0x20 <= byte < 0x7F).decode().strip()


@dataclass(frozen=True)
class Platform:
    """What gets ranked. `generation` is None where it is unknown or the family has only one."""

    id: str
    name: str
    kind: PlatformKind
    class_: PlatformClass
    vendor: str
    family: str
    generation: str | None = None


@dataclass(frozen=True)
class ClassifiedTpm:
    platform: Platform
    # The version as its vendor writes it, or None where the facts hold none.
    firmware_label: str | None
    # Hardware seen from inside a virtual machine: passed through, or spoofed.
    passthrough: bool


def is_inferred(platform_id: str) -> bool:
    """Whether its generation was worked out from a machine's name. Its own name says so too."""
    return platform_id.startswith("amd-ftpm") and platform_id.endswith(INFERRED_SUFFIX)


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:MAX_ID_LENGTH].strip("-")
