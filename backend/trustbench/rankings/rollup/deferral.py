"""When a large platform is tallied.

A tally reads every vote, and one more among thousands hardly moves a figure. So such a platform
rests between tallies, and has a transaction of its own, which keeps no other from being ranked.
"""

from collections import defaultdict
from collections.abc import Set
from datetime import datetime, timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.database import one_of
from trustbench.method.vocabulary import LATEST
from trustbench.rankings.store.models import DeferredTally, PlatformCount, SlateKind

LARGE_DEVICES = 5_000
REST = timedelta(seconds=20)

_NOW = sa.select(sa.func.clock_timestamp())


def defer(session: Session, changed: Set[bytes], urgent: Set[bytes]) -> set[bytes]:
    """Notes the changed kinds that can wait, and returns those that must be tallied now.

    One that is `urgent` brings all that its platform has waiting.
    """
    now = session.scalars(_NOW).one()
    due = set(changed)
    for platform_id, own in _of_large_platforms(session, changed).items():
        deferred = session.get(DeferredTally, platform_id)
        if deferred is None:
            deferred = DeferredTally(platform_id=platform_id, kind_ids=[], rest_until=now)
            session.add(deferred)
        if own & urgent:
            due |= _take(deferred, now)
        else:
            deferred.kind_ids = sorted(own.union(deferred.kind_ids))
            deferred.since = deferred.since or now
            due -= own
    session.flush()
    return due


def take_rested(session: Session) -> set[bytes]:
    """The changed kinds of the platform that has waited longest, among those that have rested."""
    now = session.scalars(_NOW).one()
    waiting = sa.select(DeferredTally).where(DeferredTally.since.is_not(None))
    rested = waiting.where(DeferredTally.rest_until <= now).order_by(DeferredTally.since)
    deferred = session.scalar(rested.limit(1))
    return _take(deferred, now) if deferred else set()


def _take(deferred: DeferredTally, now: datetime) -> set[bytes]:
    kind_ids = set(deferred.kind_ids)
    deferred.kind_ids, deferred.since, deferred.rest_until = [], None, now + REST
    return kind_ids


def _of_large_platforms(session: Session, kind_ids: Set[bytes]) -> dict[str, set[bytes]]:
    """One that has shrunk counts as large until nothing of it waits."""
    large = sa.union(
        sa.select(PlatformCount.platform_id).where(
            PlatformCount.firmware == LATEST, PlatformCount.devices > LARGE_DEVICES
        ),
        sa.select(DeferredTally.platform_id).where(DeferredTally.since.is_not(None)),
    )
    kinds = sa.select(SlateKind.platform_id, SlateKind.id).where(
        one_of(SlateKind.id, kind_ids), SlateKind.platform_id.in_(large)
    )
    by_platform = defaultdict(set)
    for platform_id, kind_id in session.execute(kinds):
        by_platform[platform_id].add(kind_id)
    return by_platform
