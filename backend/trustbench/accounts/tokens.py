"""API tokens."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.accounts import teams
from trustbench.accounts.credentials import digest, new_secret
from trustbench.accounts.models import ApiToken, Scope, Team, User

MAX_PER_TEAM = 100
_LAST_USE_PRECISION = timedelta(minutes=5)


def create(
    session: Session,
    team: Team,
    user: User,
    name: str,
    scopes: Iterable[Scope],
    lifetime: timedelta | None = None,
    *,
    team_owned: bool = False,
) -> tuple[ApiToken, str]:
    teams.check_room(session, team.id, ApiToken.team_id, MAX_PER_TEAM, "API tokens")
    secret = new_secret("tbt_")
    token = ApiToken(
        team_id=team.id,
        user_id=None if team_owned else user.id,
        created_by=user.email,
        name=name,
        scopes=sorted({scope.value for scope in scopes}),
        digest=digest(secret),
        expires_at=datetime.now(UTC) + lifetime if lifetime else None,
    )
    session.add(token)
    session.flush()
    return token, secret


def use(session: Session, secret: str) -> ApiToken | None:
    """The live token with this secret. Notes its use, without a write for every request."""
    now = datetime.now(UTC)
    token = session.scalar(sa.select(ApiToken).where(ApiToken.digest == digest(secret)))
    if token is None or (token.expires_at and token.expires_at <= now):
        return None
    if token.last_used_at is None or token.last_used_at < now - _LAST_USE_PRECISION:
        unless_busy = (
            sa.select(ApiToken.id).filter_by(id=token.id).with_for_update(skip_locked=True)
        )
        session.execute(
            sa.update(ApiToken).where(ApiToken.id.in_(unless_busy)).values(last_used_at=now)
        )
    return token
