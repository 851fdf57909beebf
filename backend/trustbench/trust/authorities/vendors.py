"""Which TPM manufacturer an authority speaks for. Vendors go by their TCG ID, such as IFX."""

import re
from collections.abc import Sequence

from trustbench.trust.authorities.certificates import Certificate

_PLUTON = re.compile(r"\bpluton\b", re.IGNORECASE)
# The first match wins. A Pluton TPM reports MSFT even where AMD's factory certified it.
_NAMES = {
    "MSFT": "pluton|microsoft",
    "AMD": "advanced micro devices|amd",
    "AMZN": "amazon",
    "ATML": "atmel",
    "GOOG": "google",
    "IFX": "infineon",
    "INTC": "intel",
    "NSG": "nsing",
    "NTC": "nuvoton",
    "NTZ": "nationz|nations technologies",
    "QCOM": "qualcomm|^qc$",  # its folder in TrustedTpm.cab
    "STM": "stmicro(electronics)?|globalsign trusted platform module",
    "VMW": "vmware",
}
# IBM is what swtpm reports.
_VIRTUAL = {"AMZN", "GOOG", "IBM", "MSFT", "VMW"}

UNNAMED_IN_CERTIFICATES = {"GOOG"}
"""Google's EK/AK CA writes no subject alternative name, so its authority alone names the maker."""


def vendor_named_in(text: str) -> str | None:
    for vendor, names in _NAMES.items():
        if text == vendor or re.search(rf"\b({names})\b", text, re.IGNORECASE):
            return vendor
    return None


def mints_per_vm(vendor: str, chain: Sequence[Certificate]) -> bool:
    """Whether anyone can get another certified EK by starting another virtual machine."""
    is_pluton = any(_PLUTON.search(issuer.subject.text) for issuer in chain[1:])
    return vendor in _VIRTUAL and not is_pluton
