"""The platform of the TPM suite, from what the TPM and its host say about themselves.

None of it is proof: an emulator can report any identity.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Literal

from pydantic import Field

from trustbench.platforms.cpu import amd_generation_in, generation_of, vendor_name
from trustbench.platforms.intel import engine_of
from trustbench.platforms.tables import Row, read_table
from trustbench.platforms.values import (
    INFERRED_SUFFIX,
    ClassifiedTpm,
    Platform,
    PlatformClass,
    TpmFacts,
    slug,
)
from trustbench.platforms.versions import format_version, matches, parse_version

HARDWARE: tuple[PlatformClass, ...] = ("discrete", "firmware")


class _Model(Row):
    id: str
    name: str
    class_: PlatformClass = Field(alias="class")
    family: str
    generation: str | None = None
    vendor_string: tuple[str, ...] = ()
    firmware: tuple[str, ...] = ()
    guest: Literal["yes", "unless-denied"] | None = None
    split_by: Literal["amd-generation", "intel-engine"] | None = None
    called: tuple[str, ...] = ()

    def platform(self, vendor: str) -> Platform:
        return Platform(
            self.id, self.name, "tpm", self.class_, vendor, self.family, self.generation
        )

    def fits(self, facts: TpmFacts) -> bool:
        if facts.transport == "socket" and self.class_ != "software":
            return False
        if self.guest == "yes" and not facts.guest:
            return False
        if self.guest == "unless-denied" and facts.guest is False:
            return False
        if self.vendor_string and not facts.vendor_string.startswith(self.vendor_string):
            return False
        return not self.firmware or bool(matches(parse_version(facts.firmware), self.firmware))


class _Vendor(Row):
    ids: tuple[str, ...]
    name: str
    source: str
    models: tuple[_Model, ...]


def classify_tpm(facts: TpmFacts) -> ClassifiedTpm:
    platform = _platform(facts)
    return ClassifiedTpm(
        platform=platform,
        firmware_label=_firmware_label(facts),
        passthrough=bool(facts.guest) and platform.class_ in HARDWARE,
    )


def claimed_hardware(facts: TpmFacts) -> str | None:
    """The maker of the chip that this would be, were it reached as a device on bare metal."""
    platform = _platform(replace(facts, transport="device", guest=False))
    return platform.vendor if platform.class_ in HARDWARE else None


def tpm_named_in(text: str) -> Platform | None:
    """The one model that a text such as a file name mentions, if there is exactly one."""
    letters = slug(text).replace("-", "")
    named = {
        model.platform(vendor.name)
        for vendor in _vendors().values()
        for model in vendor.models
        if any(name in letters for name in model.called)
    }
    return named.pop() if len(named) == 1 else None


def listed_models() -> list[Platform]:
    """Those that are platforms as they stand, without a processor or an engine."""
    return [
        model.platform(vendor.name)
        for vendor in _vendors().values()
        for model in vendor.models
        if not model.split_by
    ]


def _platform(facts: TpmFacts) -> Platform:
    vendor = _vendors().get(facts.vendor_id)
    model = next((m for m in vendor.models if m.fits(facts)), None) if vendor else None
    if vendor is None or model is None:
        return _unrecognised(facts, vendor.name if vendor else "Unknown")
    platform = model.platform(vendor.name)
    return _SPLITS[model.split_by](platform, facts) if model.split_by else platform


def _unrecognised(facts: TpmFacts, vendor: str) -> Platform:
    claim = f" reporting as {facts.vendor_id}" if facts.vendor_id else ""
    if facts.transport == "socket":
        name = f"Software TPM{claim}"
        return Platform(slug(name), name, "tpm", "software", "Unknown", "Software TPM")
    name = f"Unknown TPM{claim}"
    return Platform(slug(name), name, "tpm", "unknown", vendor, "Unknown TPM")


def _by_amd_generation(family: Platform, facts: TpmFacts) -> Platform:
    """The fTPM's major version does not give the processor: 3.x spans Zen to Zen 3."""
    firmware = parse_version(facts.firmware)
    if firmware:
        series = f"{firmware[0]}.x"
        family = replace(family, id=f"{family.id}-{firmware[0]}", name=f"{family.name} {series}")
    if facts.cpu is None:
        zen = amd_generation_in(facts.machine or "")
    else:
        zen = generation_of(facts.cpu) if vendor_name(facts.cpu) == "AMD" else None
    if zen is None:
        return replace(family, name=f"{family.name} (processor unknown)")
    id_, name = f"{family.id}-{zen.id}", f"{family.name}, {zen.name}"
    if facts.cpu is None:
        # A platform of its own keeps a guess out of the figures of known processors, and its name
        # carries the mark to every page and export.
        id_, name = id_ + INFERRED_SUFFIX, f"{name} (inferred)"
    return replace(family, id=id_, name=name, generation=zen.name)


def _by_intel_engine(family: Platform, facts: TpmFacts) -> Platform:
    if engine := engine_of(facts):
        name = f"{family.name} {engine.name}"
        return replace(family, id=f"{family.id}-{engine.id}", name=name, generation=engine.name)
    # The second number counts: 500.10 signs eight times as fast as 500.14.
    number = format_version(parse_version(facts.firmware)[:2])
    name = f"{family.name} {number}".strip()
    return replace(family, id=slug(f"{family.id} {number}"), name=f"{name} (engine unknown)")


_SPLITS: dict[str, Callable[[Platform, TpmFacts], Platform]] = {
    "amd-generation": _by_amd_generation,
    "intel-engine": _by_intel_engine,
}


def _firmware_label(facts: TpmFacts) -> str | None:
    version = parse_version(facts.firmware)
    if facts.vendor_id == "IFX" and len(version) == 4:
        # Infineon's build number is the middle two bytes of the second firmware word.
        word = version[2] << 16 | version[3]
        version = (*version[:2], word >> 8, word & 0xFF)
    return format_version(version) or None


@cache
def _vendors() -> dict[str, _Vendor]:
    return {id_: row for row in read_table("tpms", "vendor", _Vendor) for id_ in row.ids}
