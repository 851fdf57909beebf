"""Enrolment tokens, and claim codes: tokens that are good for one host and easy to type."""

import secrets
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.accounts import teams
from trustbench.accounts.credentials import digest, new_secret
from trustbench.fleets.models import EnrolmentToken
from trustbench.fleets.vocabulary import TokenKind
from trustbench.problems import Problem

MAX_TOKENS = 200
CLAIM_LIFETIME = timedelta(minutes=15)
_KEPT_AFTER_EXPIRY = timedelta(days=30)
_CODE_ALPHABET = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789"


def create_token(
    session: Session, team_id: int, name: str, lifetime: timedelta
) -> tuple[EnrolmentToken, str]:
    secret = new_secret("tbe_")
    return _add(session, team_id, TokenKind.ENROLMENT, name, secret, lifetime), secret


def create_code(session: Session, team_id: int) -> tuple[EnrolmentToken, str]:
    code = "-".join("".join(secrets.choice(_CODE_ALPHABET) for _ in range(4)) for _ in range(4))
    return _add(session, team_id, TokenKind.CLAIM, "", code, CLAIM_LIFETIME), code


def redeem(session: Session, kind: TokenKind, secret: str) -> EnrolmentToken:
    """Locks the token, so that a code is used once. The caller counts the use."""
    query = sa.select(EnrolmentToken).filter_by(kind=kind, digest=_digest(kind, secret))
    token = session.scalar(query.with_for_update())
    if token is None:
        raise refusal(kind, "is unknown")
    if token.revoked_at:
        raise refusal(kind, "was revoked")
    if token.expires_at <= datetime.now(UTC):
        raise refusal(kind, "has expired")
    return token


def refusal(kind: TokenKind, reason: str) -> Problem:
    code, what = ("bad-code", "code") if kind is TokenKind.CLAIM else ("bad-token", "token")
    return Problem(403, code, f"This {kind} {what} {reason}. Make a new one on the dashboard.")


def _add(
    session: Session, team_id: int, kind: TokenKind, name: str, secret: str, lifetime: timedelta
) -> EnrolmentToken:
    now = datetime.now(UTC)
    theirs = EnrolmentToken.team_id == team_id
    forgotten = EnrolmentToken.expires_at < now - _KEPT_AFTER_EXPIRY
    session.execute(sa.delete(EnrolmentToken).where(theirs, forgotten))
    live = sa.case(
        (
            EnrolmentToken.revoked_at.is_(None) & (EnrolmentToken.expires_at > now),
            EnrolmentToken.team_id,
        )
    )
    teams.check_room(session, team_id, live, MAX_TOKENS, "enrolment tokens and claim codes")
    token = EnrolmentToken(
        team_id=team_id,
        kind=kind,
        name=name,
        digest=_digest(kind, secret),
        created_at=now,
        expires_at=now + lifetime,
    )
    session.add(token)
    session.flush()
    return token


def _digest(kind: TokenKind, secret: str) -> bytes:
    if kind is TokenKind.CLAIM:
        return digest("".join(filter(str.isalnum, secret)).upper())
    return digest(secret.strip())
