"""Judges a TDX quote over a run's digest."""

import hashlib
import re
import ssl
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import dcap_qvl  # type: ignore[import-untyped]
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from trustbench.settings import Settings
from trustbench.trust.authorities.bundles import BundleError, certificates_in
from trustbench.trust.authorities.certificates import CertificateError
from trustbench.trust.authorities.download import DownloadError, UntrustedServerError
from trustbench.trust.tdx.models import CachedCollateral
from trustbench.trust.tdx.pccs import (
    Collateral,
    UnknownPlatformError,
    fetch_collateral,
    tls_trusting,
)

MAX_QUOTE_BYTES = 32 * 1024
REFRESH_AFTER = timedelta(days=1)

# These ask for hardening or BIOS settings. The others mean that a known fix is missing.
ACCEPTED_STATUSES = {
    "UpToDate",
    "SWHardeningNeeded",
    "ConfigurationNeeded",
    "ConfigurationAndSWHardeningNeeded",
}

_DEBUG_BIT = 1
# dcap-qvl's messages can repeat parts of a quote, so none is passed on.
_CAUSES = {
    "No matching TCB level": "comes from a platform that matches no TCB level",
    "Revoked": "comes from a revoked platform",
    "service TD": "comes from a trust domain that is bound to a service trust domain",
    "SERVTD_EXT": "comes from a trust domain that is bound to a service trust domain",
    "migration": "comes from a trust domain that its host can migrate",
    "root CA CRL": "does not chain to the root that this instance trusts",
    "certificate chain": "does not chain to the root that this instance trusts",
}
_BAD_COLLATERAL = re.compile("in quote_collateral|too short for|Fmspc mismatch|non-TDX TCB")


@dataclass(frozen=True)
class QuoteVerdict:
    trusted: bool
    reason: str
    """Fit to publish."""
    retry: bool = False
    """Collateral or the root could not be had, so this is no judgement yet."""
    ppid: bytes | None = None
    """Identifies the physical machine, which tenants share. Keep it private."""


class _RefusedError(Exception):
    """Its message completes "The TDX quote ..."."""


def check_quote(
    session: Session,
    quote: bytes,
    digest: bytes,
    *,
    settings: Settings,
    now: datetime | None = None,
) -> QuoteVerdict:
    """May wait for the network, so only workers call it."""
    try:
        tls = tls_trusting(settings.pccs_certificate) if settings.pccs_certificate else None
    except (BundleError, CertificateError, ssl.SSLError):
        reason = "This instance cannot read a certificate in TRUSTBENCH_PCCS_CERTIFICATE."
        return QuoteVerdict(False, reason, retry=True)
    try:
        fmspc, ca = _platform_of(quote, digest)
        if settings.pccs_url is None:
            raise _RefusedError("was not checked, because this instance has no PCCS")
        source = _Source(str(settings.pccs_url), _root(settings.tdx_root), fmspc, ca)
        report = _verify_with_cache(session, quote, source, tls, now or datetime.now(UTC))
        if report.status not in ACCEPTED_STATUSES:
            raise _RefusedError(f"comes from a platform whose TCB status is {report.status}")
    except _RefusedError as refusal:
        return QuoteVerdict(False, f"The TDX quote {refusal}.")
    except UnknownPlatformError:
        return QuoteVerdict(False, "The PCCS does not know the TDX quote's kind of platform.")
    except UntrustedServerError as error:
        advice = "The operator can name the PCCS's own with TRUSTBENCH_PCCS_CERTIFICATE."
        return QuoteVerdict(False, f"The PCCS {error}. {advice}", retry=True)
    except DownloadError as error:
        return QuoteVerdict(False, f"The PCCS {error}.", retry=True)
    except (OSError, BundleError):
        return QuoteVerdict(False, "This instance cannot read TRUSTBENCH_TDX_ROOT.", retry=True)
    reason = f"The TDX quote verifies, with TCB status {report.status}."
    return QuoteVerdict(True, reason, ppid=bytes(report.ppid))


def report_data_for(digest: bytes) -> bytes:
    """The signed payload names the host key, so its digest binds the quote to both."""
    return digest + bytes(32)


@dataclass(frozen=True)
class _Source:
    pccs: str
    root: bytes | None
    fmspc: str
    ca: str


def _platform_of(raw: bytes, digest: bytes) -> tuple[str, str]:
    """Makes every check that needs no collateral."""
    if len(raw) > MAX_QUOTE_BYTES:
        raise _RefusedError(f"is over {MAX_QUOTE_BYTES:,} bytes")
    try:
        quote = dcap_qvl.parse_quote(raw)
        report = quote.report
        if isinstance(report, dcap_qvl.SgxEnclaveReport):
            raise _RefusedError("comes from an SGX enclave, not from a trust domain")
        if report.td_attributes[0] & _DEBUG_BIT:
            raise _RefusedError("comes from a trust domain in debug mode")
        if bytes(report.report_data) != report_data_for(digest):
            raise _RefusedError("was made for another run")
        return quote.fmspc(), quote.ca()
    except ValueError:
        raise _RefusedError("is damaged, or lacks its PCK certificate") from None


def _root(path: Path | None) -> bytes | None:
    return certificates_in(path.read_bytes())[0].der if path else None


def _verify_with_cache(
    session: Session, quote: bytes, source: _Source, tls: ssl.SSLContext | None, now: datetime
) -> dcap_qvl.VerifiedReport:
    key = hashlib.sha256(repr(source).encode()).digest()
    cached = session.get(CachedCollateral, key, populate_existing=True)

    def refresh() -> dcap_qvl.VerifiedReport:
        fresh = fetch_collateral(source.pccs, tls, source.fmspc, source.ca, now)
        report = _verify(quote, fresh.content, source.root, now)
        _keep(session, key, fresh, now)
        return report

    if cached is None or now > cached.expires_at:
        return refresh()
    if now - cached.fetched_at >= REFRESH_AFTER:
        with suppress(DownloadError):
            return refresh()
    return _verify(quote, dcap_qvl.QuoteCollateralV3.from_json(cached.document), source.root, now)


def _verify(
    quote: bytes, collateral: dcap_qvl.QuoteCollateralV3, root: bytes | None, now: datetime
) -> dcap_qvl.VerifiedReport:
    try:
        if root is None:
            return dcap_qvl.verify(quote, collateral, int(now.timestamp()))
        return dcap_qvl.verify_with_root_ca(quote, collateral, root, int(now.timestamp()))
    except ValueError as error:
        if _BAD_COLLATERAL.search(str(error)):
            raise DownloadError("sent collateral that does not verify") from None
        causes = (cause for text, cause in _CAUSES.items() if text in str(error))
        raise _RefusedError(next(causes, "does not verify")) from None


def _keep(session: Session, key: bytes, collateral: Collateral, now: datetime) -> None:
    values = {
        "document": collateral.content.to_json(),
        "fetched_at": now,
        "expires_at": collateral.expires_at,
    }
    session.execute(
        insert(CachedCollateral)
        .values(key=key, **values)
        .on_conflict_do_update(index_elements=[CachedCollateral.key], set_=values)
    )
