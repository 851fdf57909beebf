"""Keeps the rollups true to the runs.

No figure follows from its old value: a changed device's votes are cast afresh from its runs,
and the standings that it was or is in are tallied afresh from their votes.
"""

import logging
import math
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.database import Lock, hold_lock, try_lock
from trustbench.method.score import score_votes
from trustbench.method.vocabulary import LATEST
from trustbench.method.votes import Figures, Vote, cast
from trustbench.rankings.rollup import queue
from trustbench.rankings.rollup.counts import Recount
from trustbench.rankings.rollup.rules import follow_rules
from trustbench.rankings.rollup.standings import tally_changed
from trustbench.rankings.store import figures
from trustbench.rankings.store import votes as stored_votes
from trustbench.rankings.store.makers import save_shared_platforms
from trustbench.rankings.store.models import (
    EVERY_PLATFORM,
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
_LONGEST_TURN_SECONDS = 2.5
_REST_FOR_WORK = 3
_CASTING_SECONDS = 1
_DEVICES_FOR_ANOTHER_BATCH = 25_000
# What is held in memory at a time.
_DEVICES_AT_ONCE = 50
# A parallel plan scans all runs to find a few devices' own, and the default memory sorts on disk.
_PLANNING = sa.text("""
    SELECT set_config('max_parallel_workers_per_gather', '0', true),
        set_config('jit', 'off', true), set_config('work_mem', '32MB', true)
""")

_log = logging.getLogger(__name__)


def keep_up(engine: sa.Engine) -> None:
    """Drains and commits until nothing is pending.

    A tally costs as much for one new run as for hundreds. So while it is keeping up, a worker
    rests for longer than it has worked, and leaves the processor to ingest.
    """
    while True:
        start = time.monotonic()
        with Session(engine) as session, session.begin():
            # A large instance takes long to tally, so each tally has to serve more runs.
            total = session.get(PlatformCount, (EVERY_PLATFORM, LATEST))
            batches = 1 + (total.devices if total else 0) // _DEVICES_FOR_ANOTHER_BATCH
            drained = drain_pending(session, batches * PENDING_BATCH, batches * _CASTING_SECONDS)
        if not drained:
            return
        worked = time.monotonic() - start
        if drained < PENDING_BATCH:
            time.sleep(max(0, min(_REST_FOR_WORK * worked, _LONGEST_TURN_SECONDS - worked)))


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

    def taken() -> Iterator[Sequence[int]]:
        nonlocal drained
        for some in _in_groups(list(waiting)):
            drained += queue.take(session, [row for device in some for row in waiting[device]])
            yield some
            if time.monotonic() > deadline:
                return

    if waiting:
        _roll_up(session, taken())
    return drained


def rebuild(session: Session) -> int:
    """Makes every rollup again, and returns the number of devices. Readers see the old ones until
    the commit."""
    hold_lock(session, Lock.ROLLUPS)
    for table in (Slate, SlateKind, Sketch, StandingRow, DeviceCount, PlatformCount, RollupRules):
        session.execute(sa.delete(table))
    follow_rules(session)
    device_ids = session.scalars(sa.select(Device.id).order_by(Device.id)).all()
    _roll_up(session, _in_groups(device_ids))
    return len(device_ids)


def _in_groups(device_ids: Sequence[int]) -> Iterator[Sequence[int]]:
    for start in range(0, len(device_ids), _DEVICES_AT_ONCE):
        yield device_ids[start : start + _DEVICES_AT_ONCE]


def _roll_up(session: Session, groups: Iterable[Sequence[int]]) -> None:
    session.execute(_PLANNING)
    changed_kinds: set[bytes] = set()
    recount = Recount(session)
    for some in groups:
        by_device = _readable_votes(session, some)
        changed_kinds |= stored_votes.withdraw(session, some)
        changed_kinds |= stored_votes.write(session, by_device)
        recount.count(some)
    recount.save()
    save_shared_platforms(session)
    if changed_kinds:
        tally_changed(session, changed_kinds)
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
