"""Judges an endorsement key by its certificate."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from itertools import chain, islice

from sqlalchemy.orm import Session

from trustbench.settings import Settings
from trustbench.trust.authorities.certificates import (
    Certificate,
    CertificateError,
    PublicKey,
    read_certificate,
    split_der,
)
from trustbench.trust.authorities.download import DownloadError
from trustbench.trust.authorities.gaps import Gap, explain
from trustbench.trust.authorities.online import VendorService, service_for
from trustbench.trust.authorities.paths import Search, find_chain
from trustbench.trust.authorities.store import anchors_named
from trustbench.trust.authorities.vendors import UNNAMED_IN_CERTIFICATES, mints_per_vm

MAX_INTERMEDIATES = 16

_EK_PURPOSE = "2.23.133.8.1"
_EK_USAGES = {"key_encipherment", "key_agreement"}
_SERVED_ONLINE = {"INTC": "TRUSTBENCH_INTEL_EK_URL", "AMD": "TRUSTBENCH_AMD_EK_URL"}


@dataclass(frozen=True)
class EkVerdict:
    trusted: bool
    reason: str
    """Fit to publish: it holds nothing that a submitter wrote or that identifies a chip."""
    retry: bool = False
    """The vendor's service failed, so this is no judgement yet."""
    per_vm: bool = False
    """The issuer certifies a new EK for every virtual machine."""
    remedy: str | None = None
    """What would change the verdict, where something would. Fit to publish."""
    gap: Gap | None = None
    """Where the chain broke off. Only for the operator."""


def check_ek(
    session: Session,
    certificate: bytes | None,
    intermediates: Sequence[bytes],
    ek_public_key: PublicKey,
    manufacturer: str,
    *,
    settings: Settings,
    now: datetime | None = None,
) -> EkVerdict:
    """Takes certificates as they lie in NV. May wait for the network, so only workers call it."""
    now = now or datetime.now(UTC)
    service = service_for(session, manufacturer, settings, now)
    try:
        if certificate:
            leaf = read_certificate(certificate)
        elif service and (served := service.ek_certificate(ek_public_key)):
            leaf = served
        else:
            return _without_certificate(manufacturer, service)
        _check_leaf(leaf, ek_public_key, manufacturer, now)
        search = _search(session, leaf, intermediates, manufacturer, service, now)
    except CertificateError as error:
        return EkVerdict(False, f"The EK certificate {error}.")
    except DownloadError as error:
        return EkVerdict(False, f"The vendor's certificate service {error}.", retry=True)
    if search.obstacle and not search.chain:
        return EkVerdict(False, f"The EK certificate is not trusted: {search.obstacle}.")
    if not search.chain:
        gap = explain(session, search.furthest or leaf, manufacturer, settings)
        reason = "The EK certificate does not chain to an authority that this instance trusts."
        return EkVerdict(False, reason, remedy=gap.for_owner, gap=gap)
    return EkVerdict(
        True,
        f"The EK certificate chains to an authority trusted for {manufacturer}.",
        per_vm=mints_per_vm(manufacturer, search.chain),
    )


def _without_certificate(manufacturer: str, service: VendorService | None) -> EkVerdict:
    if service and service.ek_folder:
        return EkVerdict(False, "The TPM holds no EK certificate, and its vendor serves none.")
    remedy = None
    if setting := _SERVED_ONLINE.get(manufacturer):
        remedy = (
            "Its maker serves such certificates online, and this instance does not ask there. "
            f"Its operator can allow that with {setting}."
        )
    return EkVerdict(False, "The TPM holds no EK certificate.", remedy=remedy)


def _check_leaf(leaf: Certificate, key: PublicKey, manufacturer: str, now: datetime) -> None:
    if leaf.public_key != key:
        raise CertificateError("is for another key than this TPM's EK")
    # Vendors also certify keys that only sign. Those may live outside the endorsement hierarchy.
    if (
        leaf.is_ca
        or (leaf.purposes is not None and _EK_PURPOSE not in leaf.purposes)
        or (leaf.key_usage is not None and not leaf.key_usage & _EK_USAGES)
    ):
        raise CertificateError("was issued for another purpose")
    # Without the maker's name, only the key usage tells an EK's certificate from another key's.
    if leaf.manufacturer is None and not (
        manufacturer in UNNAMED_IN_CERTIFICATES and leaf.key_usage
    ):
        raise CertificateError("names no TPM manufacturer")
    if leaf.manufacturer not in (None, manufacturer):
        raise CertificateError("names another manufacturer than the run does")
    if leaf.has_unknown_critical:
        raise CertificateError("has an unknown critical extension")
    if leaf.not_before > now:
        raise CertificateError("is not valid yet")


def _search(
    session: Session,
    leaf: Certificate,
    intermediates: Sequence[bytes],
    vendor: str,
    service: VendorService | None,
    now: datetime,
) -> Search:
    submitted = []
    for der in islice(chain.from_iterable(map(_pieces, intermediates)), MAX_INTERMEDIATES):
        with suppress(CertificateError):
            submitted.append(read_certificate(der))
    anchors = partial(anchors_named, session)
    search = find_chain(leaf, vendor, anchors, lambda _: submitted, now)
    if service and not search.chain:
        search = find_chain(leaf, vendor, anchors, lambda c: submitted + service.issuers_of(c), now)
    return search


def _pieces(data: bytes) -> Iterator[bytes]:
    """Damage after the certificates that a chain needs does no harm."""
    with suppress(CertificateError):
        yield from split_der(data)
