"""Teams and their members. A team always has an owner."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.accounts.models import Invitation, Membership, Role, Team, User
from trustbench.problems import Problem

MAX_TEAMS_PER_USER = 50


def create(session: Session, owner: User, name: str) -> Team:
    if len(of_user(session, owner)) >= MAX_TEAMS_PER_USER:
        detail = f"You are in {MAX_TEAMS_PER_USER} teams, which is the limit. Leave one first."
        raise Problem(409, "too-many", detail)
    team = Team(name=name)
    session.add(team)
    session.flush()
    session.add(Membership(team_id=team.id, user_id=owner.id, role=Role.OWNER))
    return team


def of_user(session: Session, user: User) -> list[tuple[Team, Role]]:
    query = sa.select(Team, Membership.role).join(Membership).where(Membership.user_id == user.id)
    return [(team, role) for team, role in session.execute(query.order_by(Team.name, Team.id))]


def members(session: Session, team: Team) -> list[tuple[User, Membership]]:
    query = sa.select(User, Membership).join(Membership).where(Membership.team_id == team.id)
    rows = session.execute(query.order_by(User.email).execution_options(populate_existing=True))
    return [(user, membership) for user, membership in rows]


def set_role(
    session: Session, team: Team, user_id: str, role: Role
) -> tuple[User, Membership, Role]:
    """Also returns the former role."""
    user, membership = _member_to_change(session, team, user_id, stays_owner=role is Role.OWNER)
    former, membership.role = membership.role, role
    if role is not Role.OWNER:
        # Or a former owner could come back through a link that they kept.
        session.execute(sa.delete(Invitation).filter_by(team_id=team.id, user_id=user.id))
    return user, membership, former


def remove_member(session: Session, team: Team, user_id: str) -> User:
    user, membership = _member_to_change(session, team, user_id, stays_owner=False)
    session.delete(membership)
    session.flush()
    return user


def lock(session: Session, team_id: int) -> None:
    """Changes to one team take turns, so that two owners cannot both be the last but one."""
    session.execute(sa.select(Team.id).filter_by(id=team_id).with_for_update(key_share=True))


def check_room(
    session: Session, team_id: int, column: sa.SQLColumnExpression[int], limit: int, what: str
) -> None:
    """Refuses one more of the rows whose `column` names the team, once it has `limit`."""
    lock(session, team_id)
    if session.execute(sa.select(sa.func.count()).where(column == team_id)).scalar_one() >= limit:
        raise Problem(409, "too-many", f"A team can have {limit} {what}. Remove one first.")


def _member_to_change(
    session: Session, team: Team, user_id: str, *, stays_owner: bool
) -> tuple[User, Membership]:
    lock(session, team.id)
    everyone = {user.public_id: (user, membership) for user, membership in members(session, team)}
    if user_id not in everyone:
        raise Problem(404, "unknown-member", "The team has no such member.")
    changed = everyone.pop(user_id)
    if not stays_owner and all(other.role is not Role.OWNER for _, other in everyone.values()):
        detail = f"{team.name} would have no owner. Make someone else an owner, or delete the team."
        raise Problem(409, "last-owner", detail)
    return changed
