"""A team's audit log. An entry is written in the transaction of the change that it describes."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import sqlalchemy as sa
from fastapi import Request
from sqlalchemy.orm import Session

from trustbench.accounts.models import ApiToken, AuditEntry, User
from trustbench.accounts.schemas import AuditFilters
from trustbench.problems import Problem
from trustbench.runs.fields import printable

_MAX_SUMMARY_CHARACTERS = 2000


class Act(NamedTuple):
    """Who does what, and from where."""

    action: str
    email: str | None
    token: str | None
    address: str | None

    @classmethod
    def of(cls, request: Request, user: User | None, token: ApiToken | None = None) -> Self:
        """An action has its route's name, which is also its `operationId`."""
        return cls(
            action=request.scope["route"].name,
            email=user.email if user else None,
            token=token.label if token else None,
            address=request.client.host if request.client else None,
        )


def record(session: Session, team_id: int, act: Act, summary: str, page: str | None = None) -> None:
    """`page` is where the subject is shown, below the team's address, such as `hosts/ID`."""
    summary = printable(summary)[:_MAX_SUMMARY_CHARACTERS]
    session.add(AuditEntry(team_id=team_id, summary=summary, page=page, **act._asdict()))


def differences(before: Mapping[str, object], after: Mapping[str, object]) -> str:
    """For a summary, such as `state from active to retired, label rack from none to 7`."""
    return (
        ", ".join(
            f"{name} from {_word(before.get(name))} to {_word(after.get(name))}"
            for name in {**before, **after}
            if before.get(name) != after.get(name)
        )
        or "no difference"
    )


def newest(
    session: Session, team_id: int, wanted: AuditFilters, limit: int, cursor: str | None = None
) -> Sequence[AuditEntry]:
    query = sa.select(AuditEntry).filter_by(team_id=team_id)
    if cursor:
        last = session.scalar(query.filter_by(public_id=cursor))
        if last is None:
            raise Problem(400, "unknown-cursor", "The cursor names no entry. Start again.")
        query = query.where(AuditEntry.id < last.id)
    text = sa.func.concat_ws(
        " ", AuditEntry.email, AuditEntry.token, AuditEntry.address, AuditEntry.summary
    )
    query = query.where(*(text.icontains(word, autoescape=True) for word in wanted.q.split()))
    if wanted.action:
        query = query.where(AuditEntry.action.in_(wanted.action))
    if wanted.since:
        query = query.where(AuditEntry.created_at >= wanted.since)
    if wanted.until:
        query = query.where(AuditEntry.created_at < wanted.until)
    return session.scalars(query.order_by(AuditEntry.id.desc()).limit(limit)).all()


def _word(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "none" if value is None else str(value)
