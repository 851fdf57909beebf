"""What the routes of accounts and teams take and give."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from trustbench.accounts.fields import Email, Form, NewPassword, Password, Secret, Title
from trustbench.accounts.models import Role, Scope
from trustbench.web.schema import Schema


class Account(Schema):
    id: str
    email: str
    name: str
    operator: bool
    has_password: bool
    """Whether a password opens it now."""
    has_sign_on: bool
    """Whether it is linked to the sign-on provider."""


class TeamInfo(Schema):
    id: str
    name: str
    role: Role
    """The caller's."""


class TeamList(Schema):
    teams: list[TeamInfo]


class SessionInfo(Schema):
    user: Account | None = None
    csrf_token: str | None = None
    """Send it as the `X-CSRF-Token` header of every write."""
    teams: list[TeamInfo] = Field(default_factory=list)
    signup_open: bool
    """If not, only the invited can sign up."""
    sends_mail: bool
    """Whether invitations and reset links are mailed."""
    passwords: bool
    """If not, single sign-on is the only way in."""
    sign_on: str | None
    """The name of the sign-on provider, if there is one."""


class SignOnStart(Schema):
    url: str
    """The provider's page, to send the browser to."""


class SignOnForm(Form):
    code: str = Field(max_length=4096, repr=False)
    state: Secret
    invitation: Secret | None = None
    """Lets a new account be made where sign-up is closed. It is still to be accepted."""


class LoginForm(Form):
    email: Email
    password: Password


class SignupForm(Form):
    email: Email
    name: Title
    password: NewPassword
    invitation: Secret | None = None
    """The token of an invitation to this address. The new account joins its team."""


class NameForm(Form):
    name: Title


class DeletionForm(Form):
    password: Password = ""
    """Needed if the account `has_password`."""


class PasswordChangeForm(Form):
    password: Password
    """The present one."""
    new_password: NewPassword


class ResetRequestForm(Form):
    email: Email


class LinkForm(Form):
    token: Secret
    """What follows `#` in the link."""


class ResetForm(LinkForm):
    new_password: NewPassword


class Member(Schema):
    id: str
    email: str
    name: str
    role: Role
    joined_at: datetime


class MemberList(Schema):
    members: list[Member]


class RoleForm(Form):
    role: Role


class InvitationForm(RoleForm):
    email: Email


class InvitationInfo(Schema):
    id: str
    email: str
    role: Role
    expires_at: datetime


class NewInvitation(InvitationInfo):
    url: str
    """Shown only now."""
    mailed: bool
    """Whether the link is also being sent by e-mail."""


class InvitationList(Schema):
    invitations: list[InvitationInfo]


class InvitationPreview(Schema):
    team_name: str
    email: str
    role: Role


class ApiTokenForm(Form):
    name: Title
    scopes: list[Scope] = Field(min_length=1, max_length=len(Scope))
    expires_in_days: int | None = Field(default=None, ge=1, le=3650)
    """Without it, the token lasts until it is revoked."""
    team_owned: bool = False
    """Makes it the team's, so that it outlasts its maker's membership. Only an owner may."""


class ApiTokenChange(Form):
    team_owned: Literal[True]


class ApiTokenInfo(Schema):
    id: str
    name: str
    scopes: list[Scope]
    created_by: str
    """The e-mail address of its maker."""
    team_owned: bool
    """If not, it acts as its maker, and ends when they leave the team."""
    created_at: datetime
    expires_at: datetime | None
    last_used_at: datetime | None
    """To five minutes."""


class NewApiToken(ApiTokenInfo):
    token: str
    """Shown only now. Send it as `Authorization: Bearer TOKEN`."""


class ApiTokenList(Schema):
    tokens: list[ApiTokenInfo]


_Moment = Annotated[
    datetime, AfterValidator(lambda time: time if time.tzinfo else time.replace(tzinfo=UTC))
]


class AuditFilters(Form):
    q: str = Field(default="", max_length=200)
    """Words that must all occur in who acted, their address or the summary."""
    action: list[str] = Field(default_factory=list, max_length=50)
    since: _Moment | None = None
    """A day or a time, in UTC unless it names a zone."""
    until: _Moment | None = None
    """Only what came before this."""


class AuditPage(AuditFilters):
    cursor: str | None = None
    limit: int = Field(default=50, ge=1, le=1000)


class AuditInfo(Schema):
    id: str
    time: datetime
    email: str | None
    """Who acted. Null for a token that belongs to the team."""
    token: str | None
    """The name and id of the API token, if one was used."""
    address: str | None
    """The IP address that the request came from."""
    action: str
    """The route's `operationId`, such as `accept_incident`."""
    summary: str
    page: str | None
    """Where the dashboard shows the subject, below the team's address."""


class AuditLog(Schema):
    entries: list[AuditInfo]
    next_cursor: str | None
