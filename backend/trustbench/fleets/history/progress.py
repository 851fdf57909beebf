"""How far the worker has come with a fleet."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.fleets.models import Analysis, FleetPending
from trustbench.fleets.schemas import Backlog

# A large fleet always has some run that is not yet analysed, and must still get an answer.
_UNREAD_SHARE = 0.01
_UNREAD_AGE = timedelta(minutes=5)


class Progress(NamedTuple):
    analysis: Analysis | None
    backlog: Backlog

    def is_behind(self, hosts: int) -> bool:
        return self.backlog.overdue or self.backlog.waiting > hosts * _UNREAD_SHARE


def progress_of(session: Session, team_id: int) -> Progress:
    """Read this first: an analysis that ends meanwhile then shows in what is read after it."""
    waiting = sa.select(
        sa.func.count().label("waiting"), sa.func.min(FleetPending.created_at).label("since")
    )
    pending = waiting.where(FleetPending.team_id == team_id).subquery()
    query = sa.select(pending, Analysis).outerjoin_from(
        pending, Analysis, Analysis.team_id == team_id
    )
    row = session.execute(query).one()
    overdue = row.since is not None and datetime.now(UTC) - row.since > _UNREAD_AGE
    return Progress(row.Analysis, Backlog(waiting=row.waiting, since=row.since, overdue=overdue))
