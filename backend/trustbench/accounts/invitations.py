"""Invitations: a link that lets one address join a team, once."""

from datetime import UTC, datetime, timedelta

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from trustbench.accounts import audit, teams
from trustbench.accounts.credentials import digest, new_secret
from trustbench.accounts.models import Invitation, Membership, Role, Team, User
from trustbench.problems import Problem
from trustbench.settings import Settings

LIFETIME = timedelta(days=7)
MAX_PER_TEAM = 100


def create(
    session: Session, team: Team, inviter: User, email: str, role: Role
) -> tuple[Invitation, str]:
    """Replaces an earlier one for the address. Also returns the link's path."""
    if any(user.email == email for user, _ in teams.members(session, team)):
        raise Problem(409, "already-member", f"{email} is already in this team.")
    teams.lock(session, team.id)
    stale = (Invitation.email == email) | (Invitation.expires_at < sa.func.now())
    session.execute(sa.delete(Invitation).where(Invitation.team_id == team.id, stale))
    teams.check_room(session, team.id, Invitation.team_id, MAX_PER_TEAM, "open invitations")
    secret = new_secret("tbi_")
    invitation = Invitation(
        team_id=team.id,
        user_id=inviter.id,
        email=email,
        role=role,
        digest=digest(secret),
        expires_at=datetime.now(UTC) + LIFETIME,
    )
    session.add(invitation)
    session.flush()
    return invitation, f"/invitation#{secret}"


def find(session: Session, secret: str) -> Invitation:
    invitation = session.scalar(
        sa.select(Invitation)
        .where(Invitation.digest == digest(secret), Invitation.expires_at > sa.func.now())
        .with_for_update()
    )
    if invitation is None:
        detail = "This invitation has expired, or was used or withdrawn. Ask for a new one."
        raise Problem(404, "unknown-link", detail)
    return invitation


def admit(
    session: Session, settings: Settings, email: str, secret: str | None
) -> Invitation | None:
    """Refuses a new account that this instance does not allow. Returns its invitation."""
    if secret:
        invitation = find(session, secret)
        _check_invitee(invitation, email)
        return invitation
    if settings.signup == "closed":
        raise Problem(403, "signup-closed", "Sign-up is closed. Ask a team's owner to invite you.")
    return None


def _check_invitee(invitation: Invitation, email: str) -> None:
    if invitation.email != email:
        detail = f"This invitation is for {invitation.email}. Use an account with that address."
        raise Problem(403, "other-invitee", detail)


def accept(session: Session, invitation: Invitation, user: User, act: audit.Act) -> None:
    _check_invitee(invitation, user.email)
    session.execute(
        insert(Membership)
        .values(team_id=invitation.team_id, user_id=user.id, role=invitation.role)
        .on_conflict_do_nothing()
    )
    audit.record(session, invitation.team_id, act, f"Joined by invitation, as {invitation.role}")
    session.delete(invitation)
