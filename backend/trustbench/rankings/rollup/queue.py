"""Whose runs are rolled up next. Senders take turns, so one's backlog delays nobody else."""

from collections import defaultdict

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.orm import Session

from trustbench.runs.models import Pending, Run

_LIMIT = sa.bindparam("limit", type_=sa.Integer)
_ROWS = sa.select(Pending.id, Pending.device_id, Pending.run_id)
# Both ends of the queue, so that choosing costs the same however long it is.
_ENDS = sa.union(
    _ROWS.order_by(Pending.id).limit(_LIMIT), _ROWS.order_by(Pending.id.desc()).limit(4 * _LIMIT)
).subquery()
_SENDER = sa.select(Run.sender).where(Run.id == _ENDS.c.run_id).scalar_subquery()
_NEXT = (
    sa.select(_ENDS.c.id, _ENDS.c.device_id)
    .order_by(sa.func.row_number().over(partition_by=_SENDER, order_by=_ENDS.c.id), _ENDS.c.id)
    .limit(_LIMIT)
)
_TAKE = (
    sa.delete(Pending)
    .where(Pending.id == sa.any_(sa.bindparam("ids", type_=ARRAY(sa.BigInteger))))
    .returning(Pending.device_id, Pending.can_wait)
)


def next_in_turn(session: Session, limit: int) -> dict[int, list[int]]:
    """Up to `limit` pending rows' ids by device: each sender's first, then each one's second."""
    by_device = defaultdict(list)
    for pending_id, device_id in session.connection().execute(_NEXT, {"limit": limit}):
        by_device[device_id].append(pending_id)
    return by_device


def take(session: Session, pending_ids: list[int]) -> set[int]:
    """Deletes these rows, and returns the devices whose change cannot wait."""
    taken = session.connection().execute(_TAKE, {"ids": pending_ids})
    return {device_id for device_id, can_wait in taken if not can_wait}
