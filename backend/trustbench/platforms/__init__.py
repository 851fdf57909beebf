"""What a TPM or a processor is, and what is known to be wrong with it: pure functions."""

from trustbench.platforms.advisories import Advisory, Verdict, advisories_for
from trustbench.platforms.cpu import classify_cpu
from trustbench.platforms.tpm import claimed_hardware, classify_tpm, tpm_named_in
from trustbench.platforms.values import (
    MAX_ID_LENGTH,
    ClassifiedTpm,
    CpuFacts,
    Platform,
    PlatformClass,
    PlatformKind,
    TpmFacts,
    is_inferred,
)

__all__ = [
    "MAX_ID_LENGTH",
    "Advisory",
    "ClassifiedTpm",
    "CpuFacts",
    "Platform",
    "PlatformClass",
    "PlatformKind",
    "TpmFacts",
    "Verdict",
    "advisories_for",
    "claimed_hardware",
    "classify_cpu",
    "classify_tpm",
    "is_inferred",
    "tpm_named_in",
]
