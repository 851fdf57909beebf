"""Which account belongs to someone whom the sign-on provider vouches for."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.accounts import fields, logins, users
from trustbench.accounts.models import Identity, User
from trustbench.accounts.oidc import Person
from trustbench.problems import Problem
from trustbench.runs.fields import printable


def find(session: Session, person: Person) -> User | None:
    """By the provider's own id alone, because an address can pass to someone else."""
    known = (Identity.issuer == person.issuer) & (Identity.subject == person.subject)
    return session.scalar(sa.select(User).join(Identity).where(known))


def is_linked(session: Session, issuer: str, user: User) -> bool:
    return session.scalar(sa.select(Identity).filter_by(issuer=issuer, user_id=user.id)) is not None


def address_of(person: Person) -> str:
    if person.verified_email is None:
        detail = (
            "The sign-on provider has not verified your e-mail address, so no account can be made"
            " or linked for it. Verify it there, or tell the operator."
        )
        raise Problem(403, "unverified-address", detail)
    try:
        return fields.email_address(person.verified_email)
    except ValueError as error:
        detail = f"Your address at the sign-on provider {error}."
        raise Problem(403, "unusable-address", detail) from None


def name_of(person: Person) -> str:
    name = printable(person.name) or address_of(person).partition("@")[0]
    return name[: fields.MAX_TITLE_CHARACTERS]


def link(session: Session, person: Person, user: User, *, keep_password: bool) -> None:
    """Anyone could have signed up with this address, so their way in ends unless it is kept."""
    session.refresh(user, with_for_update={"key_share": True})
    if is_linked(session, person.issuer, user):
        detail = f"The account for {user.email} belongs to someone else at the sign-on provider."
        raise Problem(409, "other-identity", f"{detail} Tell the operator.")
    session.add(Identity(issuer=person.issuer, subject=person.subject, user_id=user.id))
    if not keep_password:
        users.set_password(session, user, None)


def unlink(session: Session, user: User) -> None:
    session.execute(sa.delete(Identity).filter_by(user_id=user.id))
    logins.end_all(session, user)
