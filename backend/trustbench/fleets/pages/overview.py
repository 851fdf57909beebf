"""A fleet at a glance, from its hosts' rows and its last analysis. It reads no run."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.catalog import Series
from trustbench.fleets.enrolment import hosts
from trustbench.fleets.enrolment.admission import visibility_of
from trustbench.fleets.enrolment.census import census
from trustbench.fleets.history.levels import Typical, typical_of
from trustbench.fleets.history.progress import progress_of
from trustbench.fleets.incidents import records
from trustbench.fleets.incidents.evidence import Evidence, judge
from trustbench.fleets.models import FleetHost
from trustbench.fleets.schemas import (
    FleetAdvisory,
    FleetHostOut,
    FleetOverview,
    HealthCount,
    InventoryRow,
    PublicComparison,
    VersionCount,
)
from trustbench.fleets.vocabulary import UNSETTLED, HostHealth, HostState
from trustbench.fleets.wording import series_fields
from trustbench.method.pool import Pool
from trustbench.method.selection import in_view
from trustbench.method.vocabulary import LATEST, Cell
from trustbench.platforms.advisories import listed_advisories
from trustbench.rankings.store.models import StandingRow
from trustbench.rankings.store.standings import OWN_VIEWS, read_standings
from trustbench.runs.schemas import PlatformOut
from trustbench.runs.vocabulary import Visibility

HOSTS_SHOWN = 10
INCIDENTS_SHOWN = 5

_WORST_FIRST: dict[hosts.Flag, sa.ColumnElement[Any]] = {
    "silent": FleetHost.silent_at.desc(),
    "cloned": FleetHost.last_seen_at.desc(),
    "outlier": FleetHost.outlier["percent"].as_float().desc(),
}


def overview(session: Session, team_id: int) -> FleetOverview:
    progress, found = progress_of(session, team_id), census(session, team_id)
    counts, firmware, advisories = found.counts, found.firmware, found.advisories
    analysis, health = progress.analysis, found.by_health
    typical = typical_of(analysis)
    platforms = hosts.platforms_by_id(session, [*firmware, *(each.platform for each in typical)])
    unsettled = records.newest(session, team_id, UNSETTLED)
    inventory = [
        InventoryRow(
            platform=platforms[platform],
            hosts=versions.total(),
            firmware=[VersionCount(version=each, hosts=n) for each, n in versions.most_common()],
        )
        for platform, versions in firmware.items()
    ]
    judgement = judge(
        Evidence.of_fleet(found.health),
        incidents=len(unsettled),
        behind=progress.is_behind(counts.active),
    )
    return FleetOverview(
        verdict=judgement.verdict,
        reason=judgement.reason,
        unvouched=[
            HealthCount(health=each, why=each.why, hosts=health[each])
            for each in HostHealth
            if health[each] and each is not HostHealth.WELL
        ],
        backlog=progress.backlog,
        hosts=counts,
        publish=visibility_of(session, team_id) is Visibility.PUBLIC,
        analysed_at=analysis.finished_at if analysis else None,
        open_incidents=len(unsettled),
        incidents=[records.listing(each) for each in unsettled[:INCIDENTS_SHOWN]],
        inventory=sorted(inventory, key=lambda row: (-row.hosts, row.platform.name)),
        advisories=[
            FleetAdvisory.model_validate({**dict(entry), "hosts": advisories[entry.id]})
            for entry in listed_advisories()
            if entry.id in advisories
        ],
        silent=_flagged(session, team_id, "silent") if counts.silent else [],
        cloned=_flagged(session, team_id, "cloned") if counts.cloned else [],
        outliers=_flagged(session, team_id, "outlier") if counts.outliers else [],
        against_public=_against_public(session, typical, platforms),
    )


def _flagged(session: Session, team_id: int, flag: hosts.Flag) -> list[FleetHostOut]:
    query = hosts.of_team(team_id).where(FleetHost.state == HostState.ACTIVE, hosts.FLAGS[flag])
    found = session.scalars(query.order_by(_WORST_FIRST[flag], FleetHost.id).limit(HOSTS_SHOWN))
    return [hosts.listing(host) for host in found]


def _against_public(
    session: Session, typical: list[Typical], platforms: dict[str, PlatformOut]
) -> list[PublicComparison]:
    standings = read_standings(
        session,
        StandingRow.series.in_({each.series for each in typical}),
        StandingRow.platform_id.in_(platforms),
        StandingRow.firmware == LATEST,
        OWN_VIEWS,
    )
    medians = {standing.setting.cell: standing.value for standing in in_view(standings)}
    rows = []
    for own in sorted(typical, key=lambda each: (-each.hosts, each.platform)):
        series = Series.from_key(own.series)
        pool = Pool.of(series.subject, own.profile, own.transport, own.passthrough)
        public = medians.get(Cell(own.series, pool.key, own.platform))
        row = PublicComparison(
            **series_fields(series),
            platform=platforms[own.platform],
            profile=own.profile,
            transport=own.transport,
            hosts=own.hosts,
            fleet_ms=own.value_ms,
            public_ms=public.value if public else None,
            public_devices=public.size if public else 0,
            percent=round((own.value_ms / public.value - 1) * 100, 1) if public else None,
        )
        rows.append(row)
    return rows
