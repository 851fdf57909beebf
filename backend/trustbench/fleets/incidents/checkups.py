"""Writes what an analysis made of each host into its row, where gates and pages read it."""

from typing import Any

import numpy as np
import sqlalchemy as sa

from trustbench.fleets.history.timeline import FACTS, Timeline
from trustbench.fleets.incidents.baselines import incomparable
from trustbench.fleets.incidents.cases import Look
from trustbench.fleets.incidents.casework import Review
from trustbench.fleets.models import FleetHost
from trustbench.fleets.vocabulary import HostHealth, HostState

_HOSTS_AT_ONCE = 500
_COLUMNS = FleetHost.id, FleetHost.checked, FleetHost.pool, FleetHost.versions, FleetHost.changed_at


def record(look: Look, review: Review) -> None:
    timeline, session = look.timeline, look.session
    worse, lacking = incomparable(timeline, look.baselines)
    worst_first = {
        HostHealth.AFFECTED: np.isin(list(timeline.places), list(review.affected)),
        HostHealth.DOUBTFUL: review.lapses.doubtful,
        HostHealth.UNCOMPARED: worse,
        HostHealth.ERRATIC: review.lapses.erratic,
        HostHealth.UNMEASURED: lacking,
        HostHealth.WELL: np.ones(len(timeline.places), dtype=bool),
    }
    healths, found = list(worst_first), np.argmax(list(worst_first.values()), axis=0)

    query = sa.select(*_COLUMNS).filter_by(
        team_id=look.team_id, state=HostState.ACTIVE, cloned=False
    )
    query = (
        query.where(FleetHost.fresh_until.is_not(None)).order_by(FleetHost.id).limit(_HOSTS_AT_ONCE)
    )
    last = 0
    while hosts := session.execute(query.where(FleetHost.id > last)).all():
        rows = []
        for host in hosts:
            known = host._asdict()
            if (place := timeline.places.get(host.id)) is None:
                # Its runs are deleted. If it was only just restored, another look is due.
                now = known | {"checked": HostHealth.UNMEASURED}
            else:
                now = known | {"checked": healths[found[place]]} | _setup(timeline, place, known)
            if now != known:
                rows.append(now)
        if rows:
            session.execute(sa.update(FleetHost), rows)
        last = hosts[-1].id


def _setup(timeline: Timeline, place: int, known: dict[str, Any]) -> dict[str, Any]:
    """A change is remembered after its runs have left the history."""
    history = timeline.history
    row = int(history.current[place])
    versions = known["versions"] | timeline.setup(row).facts
    changed_at = {
        fact: at
        for fact, at in known["changed_at"].items()
        if versions[fact] == known["versions"][fact]
    }
    first = int(history.tracks.start[row])
    for run, column in np.argwhere(history.changed[first : row + 1]).tolist():
        fact, value = FACTS[column], history.facts[first + run, column]
        if timeline.versions[value] == versions.get(fact):
            changed_at[fact] = float(history.time[first + run])
    return {"pool": timeline.track(row).pool, "versions": versions, "changed_at": changed_at}
