"""Keeps the rollups true to the runs.

No figure follows from its old value: a changed device's votes are cast afresh from its runs,
and the standings that it was or is in are tallied afresh from their votes.
"""

import logging
import math
import time
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.database import Lock, hold_lock, try_lock
from trustbench.method.score import score_votes
from trustbench.method.votes import Figures, Vote, cast
from trustbench.rankings.rollup import deferral, queue
from trustbench.rankings.rollup.counts import Recount
from trustbench.rankings.rollup.rules import follow_rules
from trustbench.rankings.rollup.standings import tally_changed
from trustbench.rankings.store import figures
from trustbench.rankings.store import votes as stored_votes
from trustbench.rankings.store.makers import save_shared_platforms
from trustbench.rankings.store.models import (
    DeferredTally,
    DeviceCount,
    PlatformCount,
    RollupRules,
    Sketch,
    Slate,
    SlateKind,
    StandingRow,
)
from trustbench.runs.models import Device

PENDING_BATCH = 500
_LONGEST_WAIT_SECONDS = 3
_REST_FOR_WORK = 3
_CASTING_SECONDS = 1.5
# What is held in memory at a time.
_DEVICES_AT_ONCE = 50
# A parallel plan scans all runs to find a few devices' own, and the default memory sorts on disk.
_PLANNING = sa.text("""
    SELECT set_config('max_parallel_workers_per_gather', '0', true),
        set_config('jit', 'off', true), set_config('work_mem', '32MB', true)
""")

_ROLLUPS = (
    *(Slate, SlateKind, Sketch, StandingRow, DeferredTally),
    *(DeviceCount, PlatformCount, RollupRules),
)

_log = logging.getLogger(__name__)


class _Group(NamedTuple):
    """Devices whose votes are cast together."""

    device_ids: Sequence[int]
    urgent: Container[int]
    """Those whose change must show at once, even on a large platform."""


def keep_up(engine: sa.Engine) -> None:
    """Drains and commits until nothing is due.

    A tally costs as much for one new run as for hundreds. So while it is keeping up, a worker
    rests for longer than it has worked, and leaves the processor to ingest.
    """
    while True:
        start = time.monotonic()
        with Session(engine) as session, session.begin():
            drained = drain_pending(session, PENDING_BATCH, _CASTING_SECONDS)
        with Session(engine) as session, session.begin():
            tallied = tally_deferred(session)
        if not drained and not tallied:
            return
        worked = time.monotonic() - start
        if 0 < drained < PENDING_BATCH and worked < _CASTING_SECONDS:
            # A run that has just missed this turn waits for it, for the rest and for the next.
            time.sleep(min(_REST_FOR_WORK * worked, _LONGEST_WAIT_SECONDS - 2 * worked))


def drain_pending(session: Session, limit: int = PENDING_BATCH, seconds: float = math.inf) -> int:
    """Rolls up one batch and returns its size: 0 if there is none, or another worker is at it.

    Pending rows are deleted before their runs are read. So a change is either seen here, or its
    row outlives this transaction, which the caller commits. After `seconds` of casting votes, the
    rest of the batch is left for the next.
    """
    if not try_lock(session, Lock.ROLLUPS):
        return 0
    follow_rules(session)
    waiting = queue.next_in_turn(session, limit)
    deadline, drained = time.monotonic() + seconds, 0

    def taken() -> Iterator[_Group]:
        nonlocal drained
        for some in _in_groups(list(waiting)):
            pending_ids = [row for device in some for row in waiting[device]]
            drained += len(pending_ids)
            yield _Group(some, urgent=queue.take(session, pending_ids))
            if time.monotonic() > deadline:
                return

    if waiting:
        _roll_up(session, taken())
    return drained


def tally_deferred(session: Session) -> bool:
    """Tallies one large platform. False if none is due, or another worker is at it."""
    kind_ids = deferral.take_rested(session) if try_lock(session, Lock.ROLLUPS) else set()
    if kind_ids:
        session.execute(_PLANNING)
        _tally(session, kind_ids)
    return bool(kind_ids)


def rebuild(session: Session) -> int:
    """Makes every rollup again, and returns the number of devices. Readers see the old ones until
    the commit."""
    hold_lock(session, Lock.ROLLUPS)
    for table in _ROLLUPS:
        session.execute(sa.delete(table))
    follow_rules(session)
    device_ids = session.scalars(sa.select(Device.id).order_by(Device.id)).all()
    _roll_up(session, (_Group(some, urgent=some) for some in _in_groups(device_ids)))
    return len(device_ids)


def _in_groups(device_ids: Sequence[int]) -> Iterator[Sequence[int]]:
    for start in range(0, len(device_ids), _DEVICES_AT_ONCE):
        yield device_ids[start : start + _DEVICES_AT_ONCE]


def _roll_up(session: Session, groups: Iterable[_Group]) -> None:
    session.execute(_PLANNING)
    changed_kinds: set[bytes] = set()
    urgent_kinds: set[bytes] = set()
    recount = Recount(session)
    for some, urgent in groups:
        by_device = _readable_votes(session, some)
        changes = stored_votes.withdraw(session, some) + stored_votes.write(session, by_device)
        changed_kinds.update(change.kind_id for change in changes)
        urgent_kinds.update(change.kind_id for change in changes if change.device_id in urgent)
        recount.count(some)
    recount.save()
    save_shared_platforms(session)
    if changed_kinds and (due := deferral.defer(session, changed_kinds, urgent_kinds)):
        _tally(session, due)


def _tally(session: Session, kind_ids: set[bytes]) -> None:
    tally_changed(session, kind_ids)
    session.execute(sa.update(RollupRules).values(digest=RollupRules.digest))


def _readable_votes(session: Session, device_ids: Sequence[int]) -> dict[int, list[Vote]]:
    """A device whose runs raise an error abstains, or its batch would be tried for ever."""
    try:
        with session.begin_nested():
            return _votes(session, device_ids)
    except sa.exc.OperationalError:
        raise  # The database's fault, not a run's.
    except Exception:
        if len(device_ids) > 1:
            return {one: _readable_votes(session, [one]).get(one, []) for one in device_ids}
        _log.exception("Device %d has no vote, because its runs cannot be read", device_ids[0])
        return {}


def _votes(session: Session, device_ids: Sequence[int]) -> dict[int, list[Vote]]:
    by_device: dict[int, list[Figures]] = defaultdict(list)
    for device_id, run in figures.of_devices(session, device_ids):
        by_device[device_id].append(run)
    measured = {device_id: cast(own) for device_id, own in by_device.items()}
    return {device_id: votes + score_votes(votes) for device_id, votes in measured.items()}
