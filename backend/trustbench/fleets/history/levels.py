"""Where a fleet stands today: its outliers and its typical figures."""

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.catalog import Series, Subject
from trustbench.fleets.detection.history import groups
from trustbench.fleets.detection.outliers import outliers_in
from trustbench.fleets.detection.robust import Ints, count, median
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
    rows, found = _current_rows(timeline), []
    for series in KEY_SERIES:
        if series.key not in timeline.columns:
            continue
        levels = timeline.history.level_up_to(rows, np.array([timeline.columns[series.key]]))[:, 0]
        settings = [
            (each.tpm_platform, each.profile, each.transport, each.passthrough)
            if series.subject is Subject.TPM
            else (each.cpu_platform, each.profile, None, False)
            for each in timeline.setups
        ]
        for alike in groups(numbered(settings)[timeline.setup_numbers[rows]]):
            platform, profile, transport, passed = settings[timeline.setup_numbers[rows[alike[0]]]]
            if platform and (hosts := int(count(levels[alike]))):
                typical = Typical(
                    series=series.key,
                    platform=platform,
                    profile=profile,
                    transport=transport,
                    passthrough=passed,
                    hosts=hosts,
                    value_ms=milliseconds(float(median(levels[alike]))),
                )
                found.append(typical)
    return found


def typical_of(analysis: Analysis | None) -> list[Typical]:
    return [Typical.model_validate(each) for each in analysis.typical] if analysis else []


def mark_outliers(session: Session, team_id: int, timeline: Timeline) -> None:
    rows = _current_rows(timeline)
    kinds = [
        (each.pool, each.tpm_platform, *map(each.facts.get, _IDENTICAL_IN))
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


def _current_rows(timeline: Timeline) -> Ints:
    """Each host's latest run, whatever its pool."""
    history = timeline.history
    rows = history.latest[np.argsort(-history.time[history.latest], kind="stable")]
    current: Ints = rows[np.unique(history.host[rows], return_index=True)[1]]
    return current
