"""Counts a team's hosts."""

from collections import Counter, defaultdict
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.fleets.enrolment import hosts
from trustbench.fleets.models import HEALTH, FleetHost
from trustbench.fleets.schemas import (
    HostCounts,
)
from trustbench.fleets.vocabulary import HostHealth, HostState


class Census(NamedTuple):
    counts: HostCounts
    firmware: dict[str, Counter[str | None]]
    """Active hosts by platform, then by firmware."""
    advisories: Counter[str]
    health: dict[str | None, Counter[HostHealth]]
    """Active hosts by platform."""

    @property
    def by_health(self) -> Counter[HostHealth]:
        return sum(self.health.values(), Counter[HostHealth]())


def census(session: Session, team_id: int) -> Census:
    alike = FleetHost.state, FleetHost.platform_id, FleetHost.firmware, FleetHost.advisories
    flagged = (sa.func.count().filter(flag).label(name) for name, flag in hosts.FLAGS.items())
    query = sa.select(*alike, HEALTH.label("health"), sa.func.count().label("hosts"), *flagged)
    counts: Counter[str] = Counter()
    firmware: dict[str, Counter[str | None]] = defaultdict(Counter)
    health: dict[str | None, Counter[HostHealth]] = defaultdict(Counter)
    advisories: Counter[str] = Counter()
    for row in session.execute(query.filter_by(team_id=team_id).group_by(*alike, "health")):
        counts[row.state] += row.hosts
        if row.state is not HostState.ACTIVE:
            continue
        counts.update(silent=row.silent, cloned=row.cloned, outliers=row.outlier)
        advisories.update(dict.fromkeys(row.advisories, row.hosts))
        health[row.platform_id][row.health] += row.hosts
        if row.platform_id:
            firmware[row.platform_id][row.firmware] += row.hosts
        else:
            counts["awaiting_first_run"] += row.hosts
    totals = HostCounts(**{name: counts[name] for name in HostCounts.model_fields})
    return Census(totals, firmware, advisories, health)
