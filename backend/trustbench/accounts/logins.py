"""Browser sessions. The cookie holds a random secret, and the database its digest."""

from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.accounts.credentials import derive, digest, new_secret
from trustbench.accounts.models import Login, User

COOKIE = "trustbench_session"
LIFETIME = timedelta(days=14)
SIGN_ON_LIFETIME = timedelta(days=1)
"""Short, because the provider does not say when it shuts someone out."""


def start(session: Session, user: User, lifetime: timedelta = LIFETIME) -> str:
    session.execute(sa.delete(Login).where(Login.expires_at < sa.func.now()))
    secret = new_secret("tbs_")
    session.add(Login(digest=digest(secret), user_id=user.id, expires_at=sa.func.now() + lifetime))
    return secret


def user_of(session: Session, secret: str) -> User | None:
    live = (Login.digest == digest(secret)) & (Login.expires_at > sa.func.now())
    return session.scalar(sa.select(User).join(Login).where(live))


def end(session: Session, secret: str) -> None:
    session.execute(sa.delete(Login).where(Login.digest == digest(secret)))


def end_all(session: Session, user: User) -> None:
    session.execute(sa.delete(Login).where(Login.user_id == user.id))


def csrf_token(secret: str) -> str:
    """Belongs to one session, and does not give its secret away to scripts."""
    return derive(secret, "csrf")
