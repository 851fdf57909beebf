"""An account's life: creation, passwords and deletion."""

from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from trustbench.accounts import audit, logins, passwords, teams
from trustbench.accounts.credentials import digest, new_secret
from trustbench.accounts.models import PasswordReset, User
from trustbench.problems import Problem

RESET_LIFETIME = timedelta(hours=1)


def create(session: Session, email: str, name: str, password: str | None) -> User:
    user: User | None = session.scalar(
        insert(User)
        .values(email=email, name=name, password_hash=_hash_of(password))
        .on_conflict_do_nothing(index_elements=[User.email])
        .returning(User)
    )
    if user is None:
        raise Problem(409, "email-taken", f"There is already an account for {email}.")
    return user


def find(session: Session, email: str) -> User | None:
    return session.scalar(sa.select(User).where(User.email == email))


def authenticate(session: Session, email: str, password: str) -> User:
    user = find(session, email)
    checked = user.password_hash if user else None
    if passwords.matches(checked, password) and user and checked:
        # Locked and read again, or a login that overlaps a reset would outlive it.
        session.refresh(user, with_for_update={"key_share": True})
        if user.password_hash == checked:
            if passwords.is_outdated(checked):
                user.password_hash = passwords.hash_password(password)
            return user
    raise Problem(401, "wrong-login", "The e-mail address or the password is wrong.")


def confirm_password(user: User, password: str) -> None:
    if not passwords.matches(user.password_hash, password):
        raise Problem(403, "wrong-password", "That is not your present password.")


def set_password(session: Session, user: User, password: str | None) -> None:
    """Ends every session and reset link of the user."""
    user.password_hash = _hash_of(password)
    session.flush()
    logins.end_all(session, user)
    session.execute(sa.delete(PasswordReset).where(PasswordReset.user_id == user.id))


def start_reset(session: Session, user: User) -> str:
    """The link's path. Its secret is in the fragment, which reaches no server's log."""
    session.execute(sa.delete(PasswordReset).where(PasswordReset.expires_at < sa.func.now()))
    secret = new_secret("tbr_")
    expires_at = sa.func.now() + RESET_LIFETIME
    session.add(PasswordReset(digest=digest(secret), user_id=user.id, expires_at=expires_at))
    return f"/reset-password#{secret}"


def finish_reset(session: Session, secret: str, password: str) -> User:
    user_id = session.scalar(
        sa.delete(PasswordReset)
        .where(PasswordReset.digest == digest(secret), PasswordReset.expires_at > sa.func.now())
        .returning(PasswordReset.user_id)
    )
    if user_id is None:
        raise Problem(404, "unknown-link", "This link has expired or was used. Ask for a new one.")
    user = session.get_one(User, user_id)
    set_password(session, user, password)
    return user


def delete(session: Session, user: User, act: audit.Act) -> None:
    """Also deletes the teams that nobody else is in."""
    for team, _ in sorted(teams.of_user(session, user), key=lambda pair: pair[0].id):
        teams.lock(session, team.id)
        if len(teams.members(session, team)) == 1:
            session.delete(team)
        else:
            teams.remove_member(session, team, user.public_id)
            audit.record(session, team.id, act, "Left the team by deleting their account")
    session.delete(user)


def _hash_of(password: str | None) -> str | None:
    return None if password is None else passwords.hash_password(password)
