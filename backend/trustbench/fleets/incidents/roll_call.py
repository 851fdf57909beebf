"""Tells a team of the hosts that have dropped out of sight, which no run would bring up."""

from datetime import UTC, datetime, timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.accounts.models import Team
from trustbench.alerts import Event, notify
from trustbench.fleets.models import HEALTH, Analysis, FleetHost
from trustbench.fleets.vocabulary import HostHealth, HostState
from trustbench.method.wording import counted

PAUSE = timedelta(hours=1)
"""Hosts fall due one by one, so an outage would otherwise send an alert for each."""

_TROUBLES = (HostHealth.SILENT, HostHealth.STALE, HostHealth.CLONED, HostHealth.UNCOMPARED)
_NAMED = 20
_UNTOLD = (
    (FleetHost.state == HostState.ACTIVE)
    & HEALTH.in_(_TROUBLES)
    & FleetHost.alerted.is_distinct_from(HEALTH)
)


def call_rolls(session: Session) -> None:
    """Commits for each team. A host is announced once, until it has been well again."""
    well = sa.select(FleetHost.id).where(FleetHost.alerted.is_not(None), HEALTH == HostHealth.WELL)
    back = FleetHost.id.in_(well.with_for_update(skip_locked=True, key_share=True))
    session.execute(sa.update(FleetHost).where(back).values(alerted=None))
    session.commit()
    rested = Analysis.alerted_at.is_(None) | (Analysis.alerted_at < sa.func.now() - PAUSE)
    due = sa.select(Analysis).where(
        rested, Analysis.team_id.in_(sa.select(FleetHost.team_id).where(_UNTOLD))
    )
    while analysis := session.scalar(
        due.limit(1).with_for_update(skip_locked=True, key_share=True)
    ):
        analysis.alerted_at = datetime.now(UTC)
        for health in _TROUBLES:
            _tell(session, session.get_one(Team, analysis.team_id), health)
        session.commit()


def _tell(session: Session, team: Team, health: HostHealth) -> None:
    untold = sa.select(FleetHost.id).where(
        FleetHost.team_id == team.id, _UNTOLD, FleetHost.health == health
    )
    locked = untold.order_by(FleetHost.id).with_for_update(key_share=True)
    mark = sa.update(FleetHost).where(FleetHost.id.in_(locked)).values(alerted=health)
    ids = sorted(session.scalars(mark.returning(FleetHost.id)))
    if not ids:
        return
    named = session.scalars(sa.select(FleetHost).where(FleetHost.id.in_(ids[:_NAMED]))).all()
    more = f" and {len(ids) - len(named):,} more" if len(ids) > len(named) else ""
    event = Event(
        type="hosts.silent" if health is HostHealth.SILENT else "hosts.unvouched",
        title=f"{counted(len(ids), 'host')} {'is' if len(ids) == 1 else 'are'} {health.why}",
        text=", ".join(sorted(host.name for host in named)) + more,
        path=f"/teams/{team.public_id}/hosts?health={health}",
        data={
            "health": health,
            "total": len(ids),
            "hosts": [{"id": host.public_id, "name": host.name} for host in named],
        },
    )
    notify(session, team.id, event)
