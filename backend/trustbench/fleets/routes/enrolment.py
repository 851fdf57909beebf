"""How hosts join a team."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

import sqlalchemy as sa
from fastapi import Depends, Request, Response
from sqlalchemy.orm import Session

from trustbench.accounts.access import TeamWriteDep
from trustbench.accounts.models import Team
from trustbench.accounts.routing import private_router
from trustbench.fleets.enrolment import membership, tokens
from trustbench.fleets.enrolment.admission import visibility_of
from trustbench.fleets.models import EnrolmentToken
from trustbench.fleets.schemas import (
    ClaimCode,
    EnrolmentTokenIn,
    EnrolmentTokenOut,
    Membership,
    NewEnrolmentToken,
)
from trustbench.fleets.vocabulary import TokenKind
from trustbench.limits.limiter import Rate, per_address
from trustbench.problems import Problem
from trustbench.web.dependencies import SessionDep, SiteUrlDep

router = private_router(tags=["fleets"])

# Room for the largest team to enrol at once.
ENROLMENTS = Rate("enrolments from this address in a day", membership.MAX_HOSTS, 86_400)

_SIGNED_BY_HOST: dict[str, Any] = {
    "dependencies": [Depends(per_address(ENROLMENTS))],
    "status_code": 201,
    "response_description": "The host has joined",
    "responses": {200: {"model": Membership, "description": "The host was a member already"}},
    "openapi_extra": {
        "requestBody": {
            "required": True,
            "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Envelope"}}},
        }
    },
}


async def _file(request: Request) -> bytes:
    return await request.body()


_FileDep = Annotated[bytes, Depends(_file)]


@router.post("/fleet/enroll", **_SIGNED_BY_HOST)
def enroll_host(
    file: _FileDep, session: SessionDep, response: Response, site_url: SiteUrlDep
) -> Membership:
    """Takes an envelope of kind `enrolment`, with `token` and optional `labels` and `machine`."""
    return _join(session, TokenKind.ENROLMENT, file, response, site_url)


@router.post("/fleet/claim", **_SIGNED_BY_HOST)
def claim_host(
    file: _FileDep, session: SessionDep, response: Response, site_url: SiteUrlDep
) -> Membership:
    """As enrolment, with an envelope of kind `claim` and a `code` in place of the token."""
    return _join(session, TokenKind.CLAIM, file, response, site_url)


@router.get("/teams/{team}/enrolment-tokens")
def list_enrolment_tokens(access: TeamWriteDep, session: SessionDep) -> list[EnrolmentTokenOut]:
    found = session.scalars(_tokens_of(access.team).order_by(EnrolmentToken.id.desc()))
    return [_describe(token) for token in found]


@router.post("/teams/{team}/enrolment-tokens", status_code=201)
def create_enrolment_token(
    form: EnrolmentTokenIn, access: TeamWriteDep, session: SessionDep
) -> NewEnrolmentToken:
    """Any number of hosts can enrol with it. It can read nothing."""
    lifetime = timedelta(days=form.expires_in_days)
    token, secret = tokens.create_token(session, access.team.id, form.name, lifetime)
    access.log(f"Made the enrolment token {token.name} ({token.public_id})")
    return NewEnrolmentToken(**dict(_describe(token)), token=secret)


@router.delete("/teams/{team}/enrolment-tokens/{id}", status_code=204)
def revoke_enrolment_token(id: str, access: TeamWriteDep, session: SessionDep) -> None:
    """Hosts that enrolled with it stay."""
    token = session.scalar(_tokens_of(access.team).filter_by(public_id=id))
    if token is None:
        raise Problem(404, "unknown-token", "The team has no such enrolment token.")
    token.revoked_at = token.revoked_at or datetime.now(UTC)
    access.log(f"Revoked the enrolment token {token.name} ({id})")


@router.post("/teams/{team}/claim-codes", status_code=201)
def create_claim_code(access: TeamWriteDep, session: SessionDep) -> ClaimCode:
    token, code = tokens.create_code(session, access.team.id)
    access.log("Made a code to claim a host")
    return ClaimCode(code=code, expires_at=token.expires_at)


def _join(
    session: Session, kind: TokenKind, file: bytes, response: Response, site_url: str
) -> Membership:
    host, is_new = membership.join(session, kind, file)
    team = session.get_one(Team, host.team_id)
    response.status_code = 201 if is_new else 200
    return Membership(
        id=host.public_id,
        team=team.public_id,
        team_name=team.name,
        name=host.name,
        labels=host.labels,
        visibility=visibility_of(session, team.id),
        url=f"{site_url}/teams/{team.public_id}/hosts/{host.public_id}",
    )


def _tokens_of(team: Team) -> sa.Select[EnrolmentToken]:
    return sa.select(EnrolmentToken).filter_by(team_id=team.id, kind=TokenKind.ENROLMENT)


def _describe(token: EnrolmentToken) -> EnrolmentTokenOut:
    return EnrolmentTokenOut(
        id=token.public_id,
        name=token.name,
        created_at=token.created_at,
        expires_at=token.expires_at,
        revoked_at=token.revoked_at,
        uses=token.uses,
    )
