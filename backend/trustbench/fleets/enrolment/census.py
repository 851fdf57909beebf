"""Counts a team's hosts."""

from collections import Counter, defaultdict
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.fleets.enrolment import hosts
from trustbench.fleets.models import FleetHost
from trustbench.fleets.schemas import (
    HostCounts,
)
from trustbench.fleets.vocabulary import HostState

_COUNTED = {
    "silent": hosts.FLAGS["silent"],
    "cloned": hosts.FLAGS["cloned"],
    "outliers": hosts.FLAGS["outlier"],
}
_FLAGGED = sa.select(
    *(
        sa.select(sa.func.count())
        .where(FleetHost.team_id == sa.bindparam("team"), FleetHost.state == HostState.ACTIVE, flag)
        .label(counted)
        for counted, flag in _COUNTED.items()
    )
)


class Census(NamedTuple):
    counts: HostCounts
    firmware: dict[str, Counter[str | None]]
    """Active hosts by platform, then by firmware."""
    advisories: Counter[str]


def census(session: Session, team_id: int) -> Census:
    alike = FleetHost.state, FleetHost.platform_id, FleetHost.firmware, FleetHost.advisories
    query = sa.select(*alike, sa.func.count()).where(FleetHost.team_id == team_id)
    counts = Counter[str](session.execute(_FLAGGED, {"team": team_id}).one()._asdict())
    firmware: dict[str, Counter[str | None]] = defaultdict(Counter)
    advisories: Counter[str] = Counter()
    for state, platform, version, flaws, n in session.execute(query.group_by(*alike)):
        counts[state] += n
        if state is not HostState.ACTIVE:
            continue
        advisories.update(dict.fromkeys(flaws, n))
        if platform:
            firmware[platform][version] += n
        else:
            counts["awaiting_first_run"] += n
    totals = HostCounts(**{name: counts[name] for name in HostCounts.model_fields})
    return Census(totals, firmware, advisories)
