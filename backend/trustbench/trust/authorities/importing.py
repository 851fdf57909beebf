"""Turns the operator's files into authorities."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy.orm import Session

from trustbench.trust.authorities import store
from trustbench.trust.authorities.bundles import (
    SUFFIXES,
    BundleError,
    certificates_in,
    files_under,
    members,
    read_file,
)
from trustbench.trust.authorities.certificates import (
    Certificate,
    CertificateError,
    read_certificate,
)
from trustbench.trust.authorities.models import Authority
from trustbench.trust.authorities.vendors import vendor_named_in


@dataclass(frozen=True)
class _Candidate:
    place: str
    certificate: Certificate
    label: str | None


@dataclass
class Import:
    """Read any number of files, then save."""

    problems: list[str] = field(default_factory=list)
    added: Counter[str] = field(default_factory=Counter)
    """By vendor."""
    known: int = 0
    _candidates: list[_Candidate] = field(default_factory=list)

    def read_path(self, path: Path) -> None:
        files = files_under(path)
        if not files:
            self.problems.append(f"{path}: no file in this folder ends in {', '.join(SUFFIXES)}")
        for file in files:
            try:
                self.read(str(file), read_file(file))
            except BundleError as error:
                self.problems.append(f"{file}: {error}")

    def read(self, name: str, data: bytes) -> None:
        try:
            for place, content, folder_vendor in members(name, data):
                self._read_member(place, content, folder_vendor)
        except BundleError as error:
            self.problems.append(f"{name}: {error}")

    def read_pinned(self, name: str, data: bytes, fingerprint: str) -> None:
        """Takes only the certificate with this fingerprint."""
        served = Import()
        served.read(name, data)
        pinned = [c for c in served._candidates if c.certificate.fingerprint == fingerprint]
        self._candidates += pinned
        if not pinned:
            self.problems.append(f"{name}: it is not the certificate with SHA-256 {fingerprint}")

    def save(self, session: Session, fallback_vendor: str | None = None) -> None:
        waiting = self._candidates
        # An intermediate may come before the issuer that tells its vendor.
        while len(left := [c for c in waiting if not self._save(session, c)]) < len(waiting):
            waiting = left
        for candidate in waiting:
            if fallback_vendor:
                self._add(session, candidate, fallback_vendor)
            elif session.get(Authority, candidate.certificate.fingerprint):
                self.known += 1
            else:
                self.problems.append(
                    f"{candidate.place}: cannot tell the vendor of "
                    f'"{candidate.certificate.subject.text}": give --vendor'
                )

    def _read_member(self, name: str, data: bytes, folder_vendor: str | None) -> None:
        try:
            entries = certificates_in(data)
        except BundleError as error:
            self.problems.append(f"{name}: {error}")
            return
        for number, entry in enumerate(entries, 1):
            place = f"{name}, certificate {number}" if len(entries) > 1 else name
            try:
                certificate = read_certificate(entry.der)
                if not certificate.may_issue:
                    raise CertificateError("is not an authority's: it may not sign certificates")
            except CertificateError as error:
                self.problems.append(f"{place}: the certificate {error}")
            else:
                label = entry.label or folder_vendor
                self._candidates.append(_Candidate(place, certificate, label))

    def _save(self, session: Session, candidate: _Candidate) -> bool:
        certificate = candidate.certificate
        vendor = (
            vendor_named_in(certificate.subject.text)
            or candidate.label
            or _vendor_of_issuer(session, certificate)
        )
        if vendor:
            self._add(session, candidate, vendor)
        return vendor is not None

    def _add(self, session: Session, candidate: _Candidate, vendor: str) -> None:
        if store.add(session, candidate.certificate, vendor):
            self.added[vendor] += 1
            return
        stored = session.get_one(Authority, candidate.certificate.fingerprint)
        if stored.vendor == vendor:
            self.known += 1
        else:
            self.problems.append(
                f"{candidate.place}: already trusted for {stored.vendor}. For {vendor}, "
                f"first run `trustbench trust remove {stored.fingerprint[:16]}`"
            )


def _vendor_of_issuer(session: Session, certificate: Certificate) -> str | None:
    for issuer in store.anchors_named(session, certificate.issuer):
        if issuer.certificate != certificate and certificate.is_signed_by(issuer.certificate):
            return issuer.vendor
    return vendor_named_in(certificate.issuer.text)
