"""Why a chain ends before it reaches an authority, and what would mend that."""

from dataclasses import dataclass
from enum import Enum, auto

from sqlalchemy.orm import Session

from trustbench.settings import Settings
from trustbench.trust.authorities import store
from trustbench.trust.authorities.certificates import Certificate
from trustbench.trust.authorities.online import folders_like
from trustbench.trust.authorities.vendor_sites import INTEL_ISSUER_FOLDERS


class Cause(Enum):
    CHAIN_IN_CHIP = auto()
    """Intel's newer chips hold the first issuers themselves, and those were not shown."""
    NO_AUTHORITY = auto()
    ISSUER_AT_INTEL = auto()
    ISSUER_AT_AMD = auto()
    UNKNOWN_ISSUER = auto()


_FOR_OWNERS = {
    Cause.CHAIN_IN_CHIP: (
        "The TPM did not show the intermediate certificates that Intel stores in it. "
        "A BIOS update may restore them."
    ),
    Cause.NO_AUTHORITY: (
        "This instance trusts no authority for this TPM's maker, so none of its TPMs is verified. "
        "Its operator can add authorities with `trustbench trust fetch --vendor-sites` or "
        "`trustbench trust import`, and this run is then checked again."
    ),
    Cause.ISSUER_AT_INTEL: (
        "Intel publishes this chip's issuing authority online, and this instance does not look "
        "there. Its operator can allow that with TRUSTBENCH_INTEL_ISSUER_URLS."
    ),
    Cause.ISSUER_AT_AMD: (
        "AMD publishes this chip's issuing authority online, and this instance does not look "
        "there. Its operator can allow that with TRUSTBENCH_AMD_EK_URL."
    ),
    Cause.UNKNOWN_ISSUER: (
        "This instance lacks one of the certificate's issuers. Its operator can learn which, and "
        "where to get it, with `trustbench trust check --run` and this run's id."
    ),
}
AMD_FOLDER = "https://ftpm.amd.com/pki/aia/"


@dataclass(frozen=True)
class Gap:
    below: Certificate
    """The last certificate reached, whose issuer is missing. A submitter may have written it."""
    cause: Cause

    @property
    def for_owner(self) -> str:
        """Fit to publish."""
        return _FOR_OWNERS[self.cause]


def explain(session: Session, below: Certificate, vendor: str, settings: Settings) -> Gap:
    def is_under(*folders: str) -> bool:
        return any(folders_like(url, folders) for url in below.issuer_urls)

    if vendor == "INTC" and not below.is_ca and "CSME" in below.issuer.text:
        cause = Cause.CHAIN_IN_CHIP
    elif not store.has_any(session, vendor):
        cause = Cause.NO_AUTHORITY
    elif vendor == "INTC" and is_under(*INTEL_ISSUER_FOLDERS) and not settings.intel_issuer_urls:
        cause = Cause.ISSUER_AT_INTEL
    elif vendor == "AMD" and is_under(AMD_FOLDER) and not settings.amd_ek_url:
        cause = Cause.ISSUER_AT_AMD
    else:
        cause = Cause.UNKNOWN_ISSUER
    return Gap(below, cause)
