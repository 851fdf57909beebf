"""Teams and their members."""

import logging

from fastapi import Request

from trustbench.accounts import audit, teams
from trustbench.accounts.access import (
    CallerDep,
    TeamOwnerDep,
    TeamReadDep,
    TeamViewerDep,
    UserDep,
    require_role,
    teams_of,
)
from trustbench.accounts.models import Membership, Role, Team, User
from trustbench.accounts.routing import private_router
from trustbench.accounts.schemas import Member, MemberList, NameForm, RoleForm, TeamInfo, TeamList
from trustbench.web.dependencies import SessionDep

_log = logging.getLogger(__name__)

router = private_router(prefix="/teams", tags=["teams"])


@router.get("")
def list_teams(caller: CallerDep, session: SessionDep) -> TeamList:
    """The caller's teams. A token, of any scope, sees only its own."""
    return TeamList(teams=[_info(team, role) for team, role in teams_of(session, caller)])


@router.post("", status_code=201)
def create_team(form: NameForm, user: UserDep, request: Request, session: SessionDep) -> TeamInfo:
    """The caller becomes its owner."""
    team = teams.create(session, user, form.name)
    audit.record(session, team.id, audit.Act.of(request, user), f"Created the team {team.name}")
    return _info(team, Role.OWNER)


@router.get("/{team}")
def get_team(access: TeamReadDep) -> TeamInfo:
    return _info(access.team, access.role)


@router.patch("/{team}")
def rename_team(form: NameForm, access: TeamOwnerDep) -> TeamInfo:
    access.log(f"Renamed the team from {access.team.name} to {form.name}")
    access.team.name = form.name
    return _info(access.team, access.role)


@router.delete("/{team}", status_code=204)
def delete_team(access: TeamOwnerDep, session: SessionDep) -> None:
    """Deletes its fleet, incidents, tokens, channels and audit log too. This cannot be undone."""
    _log.info("%s deletes the team %s", access.user.email, access.team.public_id)
    session.delete(access.team)


@router.get("/{team}/members")
def list_members(access: TeamViewerDep, session: SessionDep) -> MemberList:
    return MemberList(members=[_member(*pair) for pair in teams.members(session, access.team)])


@router.patch("/{team}/members/{user}")
def set_member_role(user: str, form: RoleForm, access: TeamOwnerDep, session: SessionDep) -> Member:
    member, membership, former = teams.set_role(session, access.team, user, form.role)
    access.log(f"Changed the role of {member.email} from {former} to {form.role}")
    return _member(member, membership)


@router.delete("/{team}/members/{user}", status_code=204)
def remove_member(user: str, access: TeamViewerDep, session: SessionDep) -> None:
    """Anyone may leave, and an owner may remove others. Their own tokens and invitations end."""
    if user != access.user.public_id:
        require_role(access.role, Role.OWNER)
    removed = teams.remove_member(session, access.team, user)
    access.log("Left the team" if removed is access.user else f"Removed {removed.email}")


def _info(team: Team, role: Role) -> TeamInfo:
    return TeamInfo(id=team.public_id, name=team.name, role=role)


def _member(user: User, membership: Membership) -> Member:
    return Member(
        id=user.public_id,
        email=user.email,
        name=user.name,
        role=membership.role,
        joined_at=membership.created_at,
    )
