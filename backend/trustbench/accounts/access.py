"""Who is asking, and whether they may. Routes name what they need as a typed dependency."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Annotated

import sqlalchemy as sa
from fastapi import Depends, Path, Request
from fastapi.security import APIKeyCookie, HTTPAuthorizationCredentials, HTTPBearer
from sqlalchemy.orm import Session

from trustbench.accounts import audit, logins, teams, tokens
from trustbench.accounts.credentials import same
from trustbench.accounts.models import ApiToken, Role, Scope, Team, User
from trustbench.accounts.routing import SAFE_METHODS
from trustbench.problems import Problem
from trustbench.web.dependencies import SessionDep

CSRF_HEADER = "X-CSRF-Token"

_cookie = APIKeyCookie(
    name=logins.COOKIE,
    scheme_name="session",
    description=f"Set by POST /api/v1/session. Writes also need its `csrf_token` in {CSRF_HEADER}.",
    auto_error=False,
)
_bearer = HTTPBearer(scheme_name="token", description="A team's API token.", auto_error=False)

CookieDep = Annotated[str | None, Depends(_cookie)]
_TeamId = Annotated[str, Path(description="The team's `id`.")]


@dataclass(frozen=True)
class Caller:
    user: User | None
    """With a personal token, its maker. None with a token that belongs to the team."""
    token: ApiToken | None = None

    @property
    def name(self) -> str:
        if self.user is None and self.token:
            return f"the token {self.token.name}"
        return self.user.name if self.user else ""


@dataclass
class TeamAccess:
    team: Team
    role: Role
    user: User | None
    actor: str
    """What teammates call whoever is asking."""
    logged: list[tuple[str, str | None]] = field(default_factory=list)

    def log(self, summary: str, page: str | None = None) -> None:
        """Tells the audit log what this request changed, as `audit.record` takes it."""
        self.logged.append((summary, page))


@dataclass
class PersonAccess(TeamAccess):
    user: User


def _user(request: Request, session: SessionDep, cookie: CookieDep) -> User:
    user = logins.user_of(session, cookie) if cookie else None
    if cookie is None or user is None:
        if "authorization" in request.headers:
            raise _unknown_caller("An API token cannot do this. Sign in.")
        raise _unknown_caller("Sign in first.")
    if request.method not in SAFE_METHODS:
        sent = request.headers.get(CSRF_HEADER, "")
        if not same(sent, logins.csrf_token(cookie)):
            detail = f"The {CSRF_HEADER} header does not match this session. Reload the page."
            raise Problem(403, "bad-csrf-token", detail)
    return user


UserDep = Annotated[User, Depends(_user)]
"""Someone who is signed in. A token will not do."""


def _operator(user: UserDep) -> User:
    if not user.is_operator:
        raise Problem(403, "not-operator", "Only this instance's operators may do this.")
    return user


OperatorDep = Annotated[User, Depends(_operator)]


def _caller(
    request: Request,
    session: SessionDep,
    cookie: CookieDep,
    bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)],
) -> Caller:
    if bearer is None:
        return Caller(_user(request, session, cookie))
    token = tokens.use(session, bearer.credentials)
    if token is None:
        raise _unknown_caller("This API token is unknown, expired or revoked.")
    return Caller(session.get_one(User, token.user_id) if token.user_id else None, token)


CallerDep = Annotated[Caller, Depends(_caller)]


def _person_with(needed: Role) -> object:
    def check(
        team: _TeamId, request: Request, session: SessionDep, user: UserDep
    ) -> Iterator[PersonAccess]:
        caller = Caller(user)
        access = PersonAccess(*_team_and_role(session, team, caller, needed), user, user.name)
        with _audited(request, session, caller, access):
            yield access

    return Depends(check, scope="function")


def _person_or_token_with(needed: Role, scope: Scope) -> object:
    def check(
        team: _TeamId, request: Request, session: SessionDep, caller: CallerDep
    ) -> Iterator[TeamAccess]:
        found, role = _team_and_role(session, team, caller, needed)
        if caller.token and not caller.token.allows(scope):
            raise Problem(403, "missing-scope", f"This needs a token with the scope {scope}.")
        access = TeamAccess(found, role, caller.user, caller.name)
        with _audited(request, session, caller, access):
            yield access

    return Depends(check, scope="function")


TeamMetricsDep = Annotated[TeamAccess, _person_or_token_with(Role.VIEWER, Scope.METRICS)]
TeamReadDep = Annotated[TeamAccess, _person_or_token_with(Role.VIEWER, Scope.READ)]
TeamWriteDep = Annotated[TeamAccess, _person_or_token_with(Role.MEMBER, Scope.WRITE)]

# No token may manage people, tokens or channels: a leaked one could outlast its revocation.
TeamViewerDep = Annotated[PersonAccess, _person_with(Role.VIEWER)]
TeamMemberDep = Annotated[PersonAccess, _person_with(Role.MEMBER)]
TeamOwnerDep = Annotated[PersonAccess, _person_with(Role.OWNER)]


def require_role(held: Role, needed: Role) -> None:
    if not held.includes(needed):
        raise Problem(403, "missing-role", f"This needs the role {needed}. Yours is {held}.")


def teams_of(session: Session, caller: Caller) -> list[tuple[Team, Role]]:
    """A token reaches only its own team, and the team's token does so as a member."""
    token = caller.token
    if caller.user is None:
        return [(session.get_one(Team, token.team_id), Role.MEMBER)] if token else []
    found = teams.of_user(session, caller.user)
    return [(team, role) for team, role in found if token is None or token.team_id == team.id]


def _team_and_role(
    session: Session, team_id: str, caller: Caller, needed: Role
) -> tuple[Team, Role]:
    for team, role in teams_of(session, caller):
        if team.public_id == team_id:
            require_role(role, needed)
            return team, role
    raise Problem(404, "unknown-team", "There is no such team, or you are not in it.")


@contextmanager
def _audited(
    request: Request, session: Session, caller: Caller, access: TeamAccess
) -> Iterator[None]:
    """Whatever grants a write also records it, so no route can change a team unnoticed."""
    act = audit.Act.of(request, caller.user, caller.token)
    yield
    if request.method in SAFE_METHODS:
        return
    session.flush()
    if not sa.inspect(access.team).was_deleted:
        for summary, page in access.logged or [(f"{request.method} {request.url.path}", None)]:
            audit.record(session, access.team.id, act, summary, page)


def _unknown_caller(detail: str) -> Problem:
    return Problem(401, "not-signed-in", detail, {"WWW-Authenticate": "Bearer"})
