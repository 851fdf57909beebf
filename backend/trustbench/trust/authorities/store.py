"""The authorities that the operator trusts."""

from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from trustbench.trust.authorities.certificates import Certificate, Name, read_certificate
from trustbench.trust.authorities.models import Authority
from trustbench.trust.authorities.paths import Anchor


def add(session: Session, certificate: Certificate, vendor: str) -> bool:
    """False if it is there already."""
    row = insert(Authority).values(
        fingerprint=certificate.fingerprint,
        vendor=vendor,
        subject_key=certificate.subject.key,
        issuer_key=certificate.issuer.key,
        der=certificate.der,
    )
    return session.scalar(row.on_conflict_do_nothing().returning(Authority.vendor)) is not None


def anchors(session: Session, *conditions: sa.ColumnElement[bool]) -> list[Anchor]:
    rows = session.execute(sa.select(Authority.der, Authority.vendor).where(*conditions))
    return [Anchor(read_certificate(der), vendor) for der, vendor in rows]


def has_any(session: Session, vendor: str) -> bool:
    return bool(session.scalar(sa.select(sa.exists().where(Authority.vendor == vendor))))


def anchors_named(session: Session, name: Name) -> list[Anchor]:
    return anchors(session, Authority.subject_key == name.key)


def remove(session: Session, chosen: Sequence[Anchor]) -> list[Anchor]:
    """Also removes the authorities below them, which would otherwise go on vouching."""
    removed = []
    waiting = list(chosen)
    while waiting:
        anchor = waiting.pop()
        parent = anchor.certificate
        deletion = sa.delete(Authority).where(Authority.fingerprint == parent.fingerprint)
        if session.scalar(deletion.returning(Authority.vendor)):
            removed.append(anchor)
            below = anchors(session, Authority.issuer_key == parent.subject.key)
            waiting += [child for child in below if child.certificate.is_signed_by(parent)]
    return removed


def trusted_issuers(session: Session, below: Sequence[Anchor]) -> list[Anchor]:
    issuers = anchors(session, Authority.subject_key.in_({a.certificate.issuer.key for a in below}))
    return [
        issuer
        for issuer in issuers
        if any(anchor.certificate.is_signed_by(issuer.certificate) for anchor in below)
    ]
