"""Snapshots to and from their table. The caller commits."""

import hashlib
import json
from itertools import accumulate, pairwise
from typing import NamedTuple

import sqlalchemy as sa
import zstandard
from sqlalchemy.orm import Session

from trustbench.database import Lock, hold_lock
from trustbench.problems import Problem
from trustbench.rankings.snapshots.basis import Basis, parts_without
from trustbench.rankings.snapshots.models import SnapshotRow
from trustbench.rankings.snapshots.parts import withdraw
from trustbench.rankings.snapshots.schemas import Frozen
from trustbench.runs.models import eligible

MAX_BYTES = 256 * 1024
"""Of one snapshot, as stored."""
_SWEPT_AT_ONCE = 100


class Packed(NamedTuple):
    id: str
    content: bytes
    basis: bytes


def pack(frozen: Frozen, basis: Basis) -> Packed:
    """The same figures from the same runs on the same day get the same id."""
    # Steps between ids compress far better than the ids.
    steps = {part: [b - a for a, b in pairwise([0, *ids])] for part, ids in sorted(basis.items())}
    plain = (frozen.model_dump_json().encode(), json.dumps(steps).encode())
    packed = Packed(
        hashlib.sha256(b"".join(plain)).hexdigest()[:20], *map(zstandard.compress, plain)
    )
    if len(packed.content) + len(packed.basis) > MAX_BYTES:
        detail = f"This view is over {MAX_BYTES // 1024} KiB as a snapshot. Cite a narrower one."
        raise Problem(422, "snapshot-too-large", detail)
    return packed


def add(session: Session, packed: Packed, most: int) -> bool:
    """False if it is there already. None is ever evicted, since its link was promised."""
    hold_lock(session, Lock.SNAPSHOTS)
    if session.scalar(sa.select(sa.exists().where(SnapshotRow.id == packed.id))):
        return False
    if session.scalars(sa.select(sa.func.count()).select_from(SnapshotRow)).one() >= most:
        detail = (
            f"This instance keeps {most:,} snapshots, and has no room for another. "
            "Download the figures instead, or ask its operator for more room."
        )
        raise Problem(409, "no-room-for-snapshots", detail)
    session.execute(sa.insert(SnapshotRow).values(packed._asdict()))
    return True


def read(session: Session, id_: str) -> tuple[Frozen, bool]:
    """What may be shown of it now, and whether that is less than was cited."""
    row = session.get(SnapshotRow, id_)
    if row is None:
        raise Problem(404, "unknown-snapshot", f"There is no snapshot {id_[:80]!r}.")
    frozen, gone = _content(row), parts_without(session, _basis(row), eligible())
    withdraw(frozen, gone)
    return frozen, bool(gone)


def sweep_snapshots(session: Session) -> None:
    """Erases the figures of deleted runs from those that were swept longest ago.

    A run that is hidden or private may come back, so its figures are only withheld on reading.
    """
    due = sa.select(SnapshotRow).order_by(SnapshotRow.swept_at).limit(_SWEPT_AT_ONCE)
    for row in session.scalars(due.with_for_update(skip_locked=True)).all():
        row.swept_at = sa.func.now()
        if deleted := parts_without(session, _basis(row)):
            frozen = _content(row)
            withdraw(frozen, deleted)
            row.content = zstandard.compress(frozen.model_dump_json().encode())


def _content(row: SnapshotRow) -> Frozen:
    return Frozen.model_validate_json(zstandard.decompress(row.content))


def _basis(row: SnapshotRow) -> Basis:
    steps = json.loads(zstandard.decompress(row.basis))
    return {part: list(accumulate(own)) for part, own in steps.items()}
