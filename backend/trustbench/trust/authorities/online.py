"""Certificates that Intel and AMD serve online, asked for only where the operator says."""

import base64
import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from urllib.parse import quote, unquote

from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from trustbench.settings import Settings
from trustbench.trust.authorities.bundles import BundleError, certificates_in
from trustbench.trust.authorities.certificates import (
    Certificate,
    CertificateError,
    PublicKey,
    read_certificate,
)
from trustbench.trust.authorities.download import DownloadError, NotFoundError, download
from trustbench.trust.authorities.models import ServedCertificate

MAX_ANSWER_BYTES = 64 * 1024
MAX_ISSUER_REQUESTS = 3
TIMEOUT_SECONDS = 10
ABSENCE_KEPT = timedelta(days=1)

# No slash, escape or leading dot, so that nothing can climb out of the configured folder.
_FILE_NAME = re.compile(r"\w[\w.-]{0,199}", re.ASCII)


@dataclass
class VendorService:
    """One check's use of one vendor's service. Its methods raise `DownloadError` in an outage."""

    session: Session
    vendor: str
    ek_folder: str | None
    issuer_folders: Sequence[str]
    now: datetime
    issuer_requests: int = 0

    def ek_certificate(self, key: PublicKey) -> Certificate | None:
        name = _intel_name(key) if self.vendor == "INTC" else _amd_name(key)
        return self._get(self.ek_folder + name) if self.ek_folder else None

    def issuers_of(self, certificate: Certificate) -> list[Certificate]:
        for url in self._addresses_for(certificate):
            if self.issuer_requests < MAX_ISSUER_REQUESTS:
                self.issuer_requests += 1
                if issuer := self._get(url):
                    return [issuer]
        return []

    def _addresses_for(self, certificate: Certificate) -> Iterator[str]:
        """A submitter wrote its addresses, so only a file name is ever taken from one."""
        for url in certificate.issuer_urls:
            folder, _, name = url.rpartition("/")
            if not _FILE_NAME.fullmatch(name):
                continue
            # AMD's certificates say http for what its service also has under https.
            if self.ek_folder and _without_scheme(f"{folder}/") == _without_scheme(self.ek_folder):
                yield self.ek_folder + name
            # A mirror may keep Intel's files under a path of its own.
            for allowed in folders_like(url, self.issuer_folders) or self.issuer_folders:
                yield allowed + name

    def _get(self, url: str) -> Certificate | None:
        url_hash = hashlib.sha256(url.encode()).digest()
        kept = self.session.get(ServedCertificate, url_hash, populate_existing=True)
        if kept and (kept.der or self.now - kept.asked_at < ABSENCE_KEPT):
            return read_certificate(kept.der) if kept.der else None
        try:
            answer = download(url, max_bytes=MAX_ANSWER_BYTES, seconds=TIMEOUT_SECONDS)
            certificate = _certificate_in(answer.body)
        except NotFoundError:
            certificate = None
        values = {"der": certificate.der if certificate else None, "asked_at": self.now}
        self.session.execute(
            insert(ServedCertificate)
            .values(url_hash=url_hash, **values)
            .on_conflict_do_update(index_elements=[ServedCertificate.url_hash], set_=values)
        )
        return certificate


def service_for(
    session: Session, vendor: str, settings: Settings, now: datetime
) -> VendorService | None:
    ek_url = {"INTC": settings.intel_ek_url, "AMD": settings.amd_ek_url}.get(vendor)
    issuers = [_folder(url) for url in settings.intel_issuer_urls if vendor == "INTC"]
    if not ek_url and not issuers:
        return None
    return VendorService(session, vendor, _folder(ek_url) if ek_url else None, issuers, now)


def folders_like(url: str, folders: Sequence[str]) -> list[str]:
    """Those with the path of this file's folder. Intel has moved its files between hosts."""
    path = _path_of(url.rpartition("/")[0] + "/")
    return [folder for folder in folders if _path_of(folder) == path]


def _folder(url: object) -> str:
    return str(url).rstrip("/") + "/"


def _path_of(url: str) -> str:
    return _without_scheme(url).partition("/")[2]


def _without_scheme(url: str) -> str:
    return re.sub("^https?://", "", url)


def _certificate_in(body: bytes) -> Certificate:
    """Intel answers for an EK with JSON that holds URL-safe base64. The rest is DER or PEM."""
    try:
        if body.lstrip().startswith(b"{"):
            body = base64.urlsafe_b64decode(unquote(json.loads(body)["certificate"]) + "==")
        return read_certificate(certificates_in(body)[0].der)
    except (BundleError, CertificateError, ValueError, KeyError, TypeError, RecursionError):
        raise DownloadError("answered with something other than a certificate") from None


def _intel_name(key: PublicKey) -> str:
    """As tpm2-tss and go-attestation make it."""
    exponent = _exponent(key)[1:]
    digest = hashlib.sha256(_public_value(key) + exponent).digest()
    return quote(base64.urlsafe_b64encode(digest))


def _amd_name(key: PublicKey) -> str:
    """As tpm2-tss and go-attestation make it."""
    kind = bytes.fromhex("00002222" if isinstance(key, rsa.RSAPublicKey) else "00004444")
    return hashlib.sha256(kind + _exponent(key) + _public_value(key)).hexdigest()[:32].upper()


def _exponent(key: PublicKey) -> bytes:
    return key.public_numbers().e.to_bytes(4) if isinstance(key, rsa.RSAPublicKey) else b""


def _public_value(key: PublicKey) -> bytes:
    """The modulus, or the point's two coordinates."""
    if isinstance(key, rsa.RSAPublicKey):
        return key.public_numbers().n.to_bytes((key.key_size + 7) // 8)
    return key.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)[1:]
