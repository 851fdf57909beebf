"""What Intel and Google publish on their own sites, and the public bundle lacks."""

from dataclasses import dataclass

_GOOGLE_ROOT = "privateca-content-62d71773-0000-21da-852e-f4f5e80d7778.storage.googleapis.com"
_GOOGLE_ISSUER = "privateca-content-633beb94-0000-25c1-a9d7-001a114ba6e8.storage.googleapis.com"
_INTEL_OLDER = "https://trustedservices.intel.com/content/CRL/ekcert/"

INTEL_ISSUER_FOLDERS = ("https://tsci.intel.com/content/OnDieCA/certs/", _INTEL_OLDER)
"""Intel has an issuing authority for each product: from its 11th generation, and before."""


@dataclass(frozen=True)
class PinnedAuthority:
    url: str
    fingerprint: str
    """The SHA-256 of the certificate, so a site that is broken into can add no authority."""


# The fingerprints are those of the copies in keylime and google/go-tpm-tools.
PINNED_AUTHORITIES = (
    PinnedAuthority(
        f"{_INTEL_OLDER}EKRootPublicKey.cer",
        "2e1b3ba79af56d758be51697621bc4b9e8cee0983db3e749c55eb9b37c6d2ae0",
    ),
    PinnedAuthority(
        f"https://{_GOOGLE_ROOT}/032bf9d39db4fa06aade/ca.crt",
        "594759594b9b61524f6c8ef668f7177f7b9066bc0674f2f49fe9e052be78beb2",
    ),
    PinnedAuthority(
        f"https://{_GOOGLE_ISSUER}/c59a22589ab43a57e3a4/ca.crt",
        "c84de8116dfaf5a908f21e810487791f5437e206d00ad8025050cca6bd2ff627",
    ),
    PinnedAuthority(
        "https://pki.goog/cloud_integrity/tpm_ek_root_1.crt",
        "9bd5285f8fb18502a7947e621ffd470266f49fcd3b73e19a190f690ad32a7caf",
    ),
    PinnedAuthority(
        "https://pki.goog/cloud_integrity/tpm_ek_intermediate_2.crt",
        "5d8dbcf8c8053dd8ffad711b6219355032b7122c34cac0f90ccb49def69ec504",
    ),
    PinnedAuthority(
        "https://pki.goog/cloud_integrity/tpm_ek_intermediate_3.crt",
        "7132b6ea71101f6c51bb58f98c3798c19b65be510eca0344318900510b593178",
    ),
)
