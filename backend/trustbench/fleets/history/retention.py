"""Drops the samples and evidence of old private runs, for the teams that ask for it."""

from datetime import UTC, datetime, timedelta

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from trustbench.accounts import teams
from trustbench.fleets.models import FleetHost, FleetRun, Retention
from trustbench.runs import summaries
from trustbench.runs.models import Document, Run, Summary
from trustbench.runs.vocabulary import Visibility
from trustbench.trust.models import Evidence

BATCH = 500
_REST = timedelta(hours=6)


def days_kept(session: Session, team_id: int) -> int | None:
    return session.scalar(sa.select(Retention.days).filter_by(team_id=team_id))


def set_days_kept(session: Session, team_id: int, days: int | None) -> None:
    if days is None:
        session.execute(sa.delete(Retention).filter_by(team_id=team_id))
        return
    policy = {"days": days, "rest_until": sa.func.now()}
    add = insert(Retention).values(team_id=team_id, **policy)
    session.execute(add.on_conflict_do_update(index_elements=["team_id"], set_=policy))


def thin_some(session: Session) -> bool:
    """One batch of one team. False when no team is due."""
    due = sa.select(Retention).where(Retention.rest_until <= sa.func.now())
    team_id = session.scalar(
        due.with_only_columns(Retention.team_id).order_by(Retention.rest_until)
    )
    if team_id is None:
        return False
    # Publishing takes this lock too, so no run becomes public as it loses its samples.
    teams.lock(session, team_id)
    if (policy := session.scalar(due.filter_by(team_id=team_id).with_for_update())) is None:
        return True
    now = datetime.now(UTC)
    cutoff = now - timedelta(days=policy.days)
    old = session.execute(
        sa.select(Summary.run_id, Summary.records)
        .join(Run)
        .join(FleetRun)
        .join(FleetHost, FleetHost.id == FleetRun.fleet_host_id)
        .where(FleetHost.team_id == team_id, FleetRun.at < cutoff, ~FleetRun.thinned)
        # By its arrival too, or a wrong clock would cost a new run its samples.
        .where(Run.visibility == Visibility.PRIVATE, Run.received_at < cutoff)
        .limit(BATCH)
    ).all()
    policy.rest_until = now if len(old) == BATCH else now + _REST
    if old:
        ids = [row.run_id for row in old]
        thin = [{"run_id": row.run_id, "records": summaries.thin(row.records)} for row in old]
        session.execute(sa.update(Summary), thin)
        session.execute(sa.delete(Evidence).where(Evidence.run_id.in_(ids)))
        session.execute(sa.delete(Document).where(Document.run_id.in_(ids)))
        facts = Run.facts.op("||")(sa.func.jsonb_build_object("has_samples", False))
        session.execute(sa.update(Run).where(Run.id.in_(ids)).values(facts=facts))
        session.execute(sa.update(FleetRun).where(FleetRun.run_id.in_(ids)).values(thinned=True))
    return True
