"""Where a fleet stands today: its outliers and its typical figures."""

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.catalog import Series, Subject
from trustbench.fleets.detection.history import groups
from trustbench.fleets.detection.outliers import outliers_in
from trustbench.fleets.detection.robust import Mask, count, median
from trustbench.fleets.history.timeline import Timeline, numbered
from trustbench.fleets.models import Analysis, FleetHost
from trustbench.fleets.schemas import HostOutlier
from trustbench.fleets.vocabulary import Fact
from trustbench.fleets.wording import milliseconds, percent, series_fields
from trustbench.runs.vocabulary import Profile, Transport
from trustbench.web.schema import Schema

KEY_SERIES = [
    Series.of(name)
    for name in ("tpm.quote.ecdsa-p256", "tpm.sign.ecdsa-p256", "dcap.verify", "tls.handshake")
]
_IDENTICAL_IN = (Fact.FIRMWARE, Fact.CPU, Fact.INSTANCE_TYPE)


class Typical(Schema):
    """The median over the hosts of one platform and pool."""

    series: str
    platform: str
    profile: Profile
    transport: Transport | None
    passthrough: bool
    hosts: int
    value_ms: float


def typical_figures(timeline: Timeline) -> list[Typical]:
    rows, found = timeline.history.current, []
    for series in KEY_SERIES:
        if series.key not in timeline.columns:
            continue
        levels = timeline.history.level_up_to(rows, np.array([timeline.columns[series.key]]))[:, 0]
        subject = series.subject
        kinds = [(each.platform_of(subject), each.pool_of(subject)) for each in timeline.setups]
        for alike in groups(numbered(kinds)[timeline.setup_numbers[rows]]):
            setup = timeline.setup(rows[alike[0]])
            platform, pool = setup.platform_of(subject), setup.pool_of(subject)
            if platform and (hosts := int(count(levels[alike]))):
                typical = Typical(
                    series=series.key,
                    platform=platform,
                    profile=Profile.QUICK if pool.quick else Profile.STANDARD,
                    transport=pool.transport,
                    passthrough=pool.passthrough,
                    hosts=hosts,
                    value_ms=milliseconds(float(median(levels[alike]))),
                )
                found.append(typical)
    return found


def typical_of(analysis: Analysis | None) -> list[Typical]:
    return [Typical.model_validate(each) for each in analysis.typical] if analysis else []


def mark_outliers(session: Session, team_id: int, timeline: Timeline, explained: Mask) -> None:
    """Leaves out the hosts whose level an incident explains, among `history.current`."""
    rows = timeline.history.current[~explained]
    kinds = [
        (each.pool_of(Subject.TPM), each.tpm_platform, *map(each.facts.get, _IDENTICAL_IN))
        for each in timeline.setups
    ]
    found = {
        int(timeline.history.host[outlier.row]): HostOutlier(
            **series_fields(timeline.series[outlier.column]),
            value_ms=milliseconds(outlier.level),
            typical_ms=milliseconds(outlier.typical),
            percent=percent(outlier.level - outlier.typical),
            peers=outlier.peers,
        ).model_dump()
        for outlier in outliers_in(
            timeline.history, rows, numbered(kinds)[timeline.setup_numbers[rows]]
        )
    }
    marked = sa.select(FleetHost.id, FleetHost.outlier).where(
        FleetHost.team_id == team_id, FleetHost.outlier.is_not(None)
    )
    known = dict(session.execute(marked).all())
    changes = [
        {"id": host, "outlier": found.get(host)}
        for host in sorted(found.keys() | known.keys())
        if found.get(host) != known.get(host)
    ]
    if changes:
        session.execute(sa.update(FleetHost), changes)
