"""The fixed words that describe a run, in tables and in the API alike."""

from enum import StrEnum

from trustbench.method.vocabulary import Cap, Profile, Tier, Transport

__all__ = [
    "Cap",
    "MeasurementStatus",
    "Profile",
    "RunStatus",
    "Source",
    "Tier",
    "Transport",
    "Visibility",
]


class Source(StrEnum):
    AGENT = "agent"
    IMPORT = "import"


class Visibility(StrEnum):
    PUBLIC = "public"
    PRIVATE = "private"


class RunStatus(StrEnum):
    ACCEPTED = "accepted"
    QUARANTINED = "quarantined"
    HIDDEN = "hidden"


class MeasurementStatus(StrEnum):
    OK = "ok"
    SKIPPED = "skipped"
    UNSUPPORTED = "unsupported"
    FAILED = "failed"
