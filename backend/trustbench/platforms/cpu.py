"""The platform of the DCAP and TLS suites: a cloud instance type, or a processor generation."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from trustbench.platforms.tables import Row, read_table
from trustbench.platforms.values import CpuFacts, Platform, PlatformClass, slug

_CLOUDS = {"aws": "AWS", "azure": "Azure", "google": "Google Cloud"}
_INSTANCE_TYPE = re.compile(r"[a-z0-9][a-z0-9._-]{0,47}")
_UNLISTED_VENDOR = re.compile(r"[A-Za-z0-9][A-Za-z0-9 ]{0,15}")


@dataclass(frozen=True)
class Generation:
    id: str
    name: str


class _Models(Row):
    id: str
    name: str
    family: int
    models: tuple[int | tuple[int, int], ...]

    def covers(self, family: int | None, model: int | None) -> bool:
        spans = (entry if isinstance(entry, tuple) else (entry, entry) for entry in self.models)
        return (
            family == self.family and model is not None and any(a <= model <= b for a, b in spans)
        )


class _Vendor(Row):
    name: str
    reported_as: tuple[str, ...]
    source: str
    generations: tuple[_Models, ...]


class _Machine(Row):
    model: str
    generation: str


def classify_cpu(facts: CpuFacts) -> Platform:
    class_: PlatformClass = "virtual" if facts.guest else "unknown"
    prefix = "vm" if facts.guest else "cpu"
    cloud = _CLOUDS.get((facts.cloud or "").lower())
    instance_type = (facts.instance_type or "").strip().lower()
    if cloud and _INSTANCE_TYPE.fullmatch(instance_type):
        name = f"{cloud} {instance_type}"
        return Platform(slug(f"{prefix} {name}"), name, "cpu", class_, cloud, cloud, instance_type)

    vendor = vendor_name(facts)
    generation = generation_of(facts)
    if generation:
        key, name = f"{vendor} {generation.id}", f"{vendor} {generation.name}"
    elif _is_cpuid(facts.family) and _is_cpuid(facts.model):
        key = name = f"{vendor} family {facts.family} model {facts.model}"
    else:
        key = name = f"{vendor} processor"
    return Platform(
        id=slug(f"{prefix} {key}"),
        name=f"{name} (virtual machine)" if facts.guest else name,
        kind="cpu",
        class_=class_,
        vendor=vendor,
        family=vendor,
        generation=generation.name if generation else None,
    )


def vendor_name(facts: CpuFacts) -> str:
    if vendor := _vendor(facts):
        return vendor.name
    reported = (facts.vendor or "").strip()
    # Marked, so that a made-up vendor string cannot pass for a listed vendor.
    return f"Unlisted {reported.upper()}" if _UNLISTED_VENDOR.fullmatch(reported) else "Unknown"


def generation_of(facts: CpuFacts) -> Generation | None:
    vendor = _vendor(facts)
    for row in vendor.generations if vendor else ():
        if row.covers(facts.family, facts.model):
            return Generation(row.id, row.name)
    return None


def amd_generation_in(machine: str) -> Generation | None:
    """The one generation that a machine of this name is sold with, if it is listed."""
    ids = [row.generation for row in _machines() if row.model.lower() in machine.lower()]
    rows = _vendors()["authenticamd"].generations
    return next((Generation(row.id, row.name) for row in rows if row.id in ids), None)


def listed_processors() -> Iterator[Platform]:
    """Each generation of the table, on bare metal and in a virtual machine."""
    for vendor in dict.fromkeys(_vendors().values()):
        for row in vendor.generations:
            first = row.models[0]
            model = first[0] if isinstance(first, tuple) else first
            for guest in (False, True):
                yield classify_cpu(CpuFacts(vendor.reported_as[0], row.family, model, guest))


def _vendor(facts: CpuFacts) -> _Vendor | None:
    return _vendors().get((facts.vendor or "").strip().lower())


@cache
def _vendors() -> dict[str, _Vendor]:
    rows = read_table("cpus", "vendor", _Vendor)
    return {reported.lower(): row for row in rows for reported in row.reported_as}


@cache
def _machines() -> tuple[_Machine, ...]:
    return read_table("machines", "machine", _Machine)


def _is_cpuid(number: int | None) -> bool:
    return number is not None and 0 <= number <= 0xFFFF
