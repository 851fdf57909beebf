"""A team's API tokens."""

from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.accounts import tokens
from trustbench.accounts.access import TeamMemberDep, TeamOwnerDep, require_role
from trustbench.accounts.models import ApiToken, Role, Scope, Team
from trustbench.accounts.routing import private_router
from trustbench.accounts.schemas import (
    ApiTokenChange,
    ApiTokenForm,
    ApiTokenInfo,
    ApiTokenList,
    NewApiToken,
)
from trustbench.problems import Problem
from trustbench.web.dependencies import SessionDep

router = private_router(prefix="/teams/{team}/tokens", tags=["teams"])


@router.get("")
def list_api_tokens(access: TeamMemberDep, session: SessionDep) -> ApiTokenList:
    found = sa.select(ApiToken).filter_by(team_id=access.team.id).order_by(ApiToken.id.desc())
    return ApiTokenList(tokens=[_info(token) for token in session.scalars(found)])


@router.post("", status_code=201)
def create_api_token(form: ApiTokenForm, access: TeamMemberDep, session: SessionDep) -> NewApiToken:
    """Unless it is `team_owned`, the token acts as the caller, and ends if they leave the team."""
    if form.team_owned:
        # Or a member could keep a way in that their removal does not close.
        require_role(access.role, Role.OWNER)
    lifetime = timedelta(days=form.expires_in_days) if form.expires_in_days else None
    token, secret = tokens.create(
        session,
        access.team,
        access.user,
        form.name,
        form.scopes,
        lifetime,
        team_owned=form.team_owned,
    )
    access.log(f"Made {_named(token)}, with the scope {', '.join(token.scopes)}")
    return NewApiToken(**dict(_info(token)), token=secret)


@router.patch("/{token}")
def change_api_token(
    token: str, _: ApiTokenChange, access: TeamOwnerDep, session: SessionDep
) -> ApiTokenInfo:
    """Makes a personal token the team's. Its secret stays, so whatever uses it keeps working."""
    found = _find(session, access.team, token)
    access.log(f"Gave {_named(found)} to the team")
    found.user_id = None
    return _info(found)


@router.delete("/{token}", status_code=204)
def revoke_api_token(token: str, access: TeamMemberDep, session: SessionDep) -> None:
    """`token` is its `id`. Members may revoke their own, and owners any."""
    found = _find(session, access.team, token)
    if found.user_id != access.user.id:
        require_role(access.role, Role.OWNER)
    access.log(f"Revoked {_named(found)}")
    session.delete(found)


def _find(session: Session, team: Team, public_id: str) -> ApiToken:
    token = session.scalar(sa.select(ApiToken).filter_by(team_id=team.id, public_id=public_id))
    if token is None:
        raise Problem(404, "unknown-token", "The team has no such token.")
    return token


def _named(token: ApiToken) -> str:
    return f"the {'personal' if token.user_id else 'team'} API token {token.label}"


def _info(token: ApiToken) -> ApiTokenInfo:
    return ApiTokenInfo(
        id=token.public_id,
        name=token.name,
        scopes=[Scope(scope) for scope in token.scopes],
        created_by=token.created_by,
        team_owned=token.user_id is None,
        created_at=token.created_at,
        expires_at=token.expires_at,
        last_used_at=token.last_used_at,
    )
