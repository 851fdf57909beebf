"""Users, teams, and the secrets that stand for them."""

from datetime import datetime
from enum import StrEnum

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.orm import Mapped, mapped_column

from trustbench.accounts.credentials import new_id
from trustbench.database import Base


class Role(StrEnum):
    """Each role may do all that the ones before it may."""

    VIEWER = "viewer"
    MEMBER = "member"
    OWNER = "owner"

    def includes(self, other: "Role") -> bool:
        return list(Role).index(self) >= list(Role).index(other)


class Scope(StrEnum):
    """`metrics`: Prometheus and the gate. `read`: also what a viewer sees. `write`: also hosts
    and incidents."""

    METRICS = "metrics"
    READ = "read"
    WRITE = "write"

    def includes(self, other: "Scope") -> bool:
        return list(Scope).index(self) >= list(Scope).index(other)


class Addressable:
    """Columns of a row that the API names."""

    id: Mapped[int] = mapped_column(sa.BigInteger, sa.Identity(), primary_key=True, sort_order=-1)
    public_id: Mapped[str] = mapped_column(unique=True, default=new_id, sort_order=-1)
    created_at: Mapped[datetime] = mapped_column(server_default=sa.func.now())


class User(Addressable, Base):
    __tablename__ = "users"

    email: Mapped[str] = mapped_column(unique=True)
    """In lower case. Signing up does not prove that it is theirs, so it grants nothing."""
    name: Mapped[str]
    password_hash: Mapped[str | None]
    """None for an account that only single sign-on opens."""
    is_operator: Mapped[bool] = mapped_column(server_default=sa.false())


class Identity(Base):
    """Who a user is at a sign-on provider."""

    __tablename__ = "identities"
    __table_args__ = (sa.UniqueConstraint("user_id", "issuer"),)

    issuer: Mapped[str] = mapped_column(primary_key=True)
    subject: Mapped[str] = mapped_column(primary_key=True)
    user_id: Mapped[int] = mapped_column(sa.ForeignKey(User.id, ondelete="CASCADE"))


class Login(Base):
    """A browser's session."""

    __tablename__ = "logins"

    digest: Mapped[bytes] = mapped_column(primary_key=True)
    user_id: Mapped[int] = mapped_column(sa.ForeignKey(User.id, ondelete="CASCADE"), index=True)
    expires_at: Mapped[datetime] = mapped_column(index=True)


class PasswordReset(Base):
    __tablename__ = "password_resets"

    digest: Mapped[bytes] = mapped_column(primary_key=True)
    user_id: Mapped[int] = mapped_column(sa.ForeignKey(User.id, ondelete="CASCADE"), index=True)
    expires_at: Mapped[datetime]


class Team(Addressable, Base):
    __tablename__ = "teams"

    name: Mapped[str]


class Membership(Base):
    __tablename__ = "memberships"

    team_id: Mapped[int] = mapped_column(
        sa.ForeignKey(Team.id, ondelete="CASCADE"), primary_key=True
    )
    user_id: Mapped[int] = mapped_column(
        sa.ForeignKey(User.id, ondelete="CASCADE"), primary_key=True, index=True
    )
    role: Mapped[Role]
    created_at: Mapped[datetime] = mapped_column(server_default=sa.func.now())


def _ends_with_membership() -> sa.ForeignKeyConstraint:
    """Whoever leaves a team may have kept a copy of the secrets that they made."""
    return sa.ForeignKeyConstraint(
        ["team_id", "user_id"], [Membership.team_id, Membership.user_id], ondelete="CASCADE"
    )


class Invitation(Addressable, Base):
    __tablename__ = "invitations"
    __table_args__ = (_ends_with_membership(), sa.UniqueConstraint("team_id", "email"))

    team_id: Mapped[int] = mapped_column(sa.BigInteger)
    user_id: Mapped[int] = mapped_column(sa.BigInteger)
    """The inviter."""
    email: Mapped[str]
    role: Mapped[Role]
    digest: Mapped[bytes] = mapped_column(unique=True)
    expires_at: Mapped[datetime]


class ApiToken(Addressable, Base):
    """Acts in one team within its scopes. A personal one is also held to its maker's role."""

    __tablename__ = "api_tokens"
    __table_args__ = (_ends_with_membership(),)

    team_id: Mapped[int] = mapped_column(sa.ForeignKey(Team.id, ondelete="CASCADE"), index=True)
    user_id: Mapped[int | None] = mapped_column(sa.BigInteger)
    """None if it belongs to the team."""
    created_by: Mapped[str]
    """An e-mail address, which outlasts its account."""
    name: Mapped[str]
    scopes: Mapped[list[str]] = mapped_column(ARRAY(sa.Text))
    digest: Mapped[bytes] = mapped_column(unique=True)
    expires_at: Mapped[datetime | None]
    last_used_at: Mapped[datetime | None]

    @property
    def label(self) -> str:
        """Two tokens can have one name."""
        return f"{self.name} ({self.public_id})"

    def allows(self, needed: Scope) -> bool:
        return any(Scope(scope).includes(needed) for scope in self.scopes)


class AuditEntry(Addressable, Base):
    """One change to a team. It holds names as text, so that it outlasts what it names."""

    __tablename__ = "audit_entries"
    __table_args__ = (sa.Index(None, "team_id", "id"),)

    team_id: Mapped[int] = mapped_column(sa.ForeignKey(Team.id, ondelete="CASCADE"))
    action: Mapped[str]
    email: Mapped[str | None]
    token: Mapped[str | None]
    address: Mapped[str | None]
    summary: Mapped[str]
    page: Mapped[str | None]
