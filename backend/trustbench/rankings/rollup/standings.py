"""Tallies the standings that changed votes were or are in."""

from collections.abc import Collection
from itertools import chain

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.database import one_of
from trustbench.method.tally import tally
from trustbench.method.vocabulary import LATEST
from trustbench.rankings.store import sketches, votes
from trustbench.rankings.store.models import PlatformCount, SlateKind
from trustbench.rankings.store.standings import replace_standings

VOTES_AT_ONCE = 280_000
"""In memory, at about 200 bytes each. A large platform is tallied a few series at a time."""

_DEVICES = sa.select(PlatformCount.platform_id, PlatformCount.devices).filter_by(firmware=LATEST)


def tally_changed(session: Session, kind_ids: Collection[bytes]) -> None:
    """Also sketches these kinds again. The platforms' counts must be up to date."""
    devices = {row.platform_id: row.devices for row in session.execute(_DEVICES)}
    sketches.forget(session, kind_ids)
    for (pool, platform_id), (series, firmwares) in votes.reach_of(session, kind_ids).items():
        here = (
            SlateKind.platform_id == platform_id,
            SlateKind.pool == pool,
            SlateKind.latest | one_of(SlateKind.firmware, firmwares),
        )
        keys, step = sorted(series), max(1, VOTES_AT_ONCE // devices.get(platform_id, 1))
        sketcher = sketches.Sketcher()
        for start in range(0, len(keys), step):
            some = set(keys[start : start + step])
            by_kind = votes.read_every_vote(session, some, *here)
            standings = tally(chain(*by_kind.values()), firmwares=firmwares)
            replace_standings(session, pool, platform_id, some, {LATEST, *firmwares}, standings)
            for kind_id in by_kind.keys() & kind_ids:
                sketcher.add(kind_id, by_kind[kind_id])
            by_kind.clear()  # Or these votes would stay in memory beside the next.
        sketcher.save(session)
    votes.forget_unused_kinds(session, kind_ids)
