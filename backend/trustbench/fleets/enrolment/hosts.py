"""Finding and describing a team's hosts."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal

import sqlalchemy as sa
from sqlalchemy.orm import Session, joinedload

from trustbench.fleets.enrolment.admission import mark_pending
from trustbench.fleets.models import FleetHost
from trustbench.fleets.schemas import FleetHostOut, HostOutlier, HostSelection
from trustbench.fleets.vocabulary import HostState
from trustbench.problems import Problem
from trustbench.runs.models import PlatformRow
from trustbench.runs.schemas import PlatformOut

Flag = Literal["silent", "cloned", "outlier"]
FLAGS: dict[Flag, sa.ColumnElement[bool]] = {
    "silent": FleetHost.silent_at < sa.func.now(),
    "cloned": FleetHost.cloned.is_(True),
    "outlier": FleetHost.outlier.is_not(None),
}


def selected(team_id: int, wanted: HostSelection) -> list[sa.ColumnElement[bool]]:
    labels = [label.split("=", 1) for label in wanted.label]
    labels += [[key, value] for key in ("site", "rack") if (value := getattr(wanted, key))]
    conditions = [FleetHost.labels[key].astext == value for key, value in labels]
    if wanted.platform:
        conditions.append(FleetHost.platform_id == wanted.platform)
    return [FleetHost.team_id == team_id, *conditions]


def of_team(team_id: int) -> sa.Select[FleetHost]:
    return sa.select(FleetHost).filter_by(team_id=team_id).options(joinedload(FleetHost.platform))


def find(session: Session, team_id: int, public_id: str) -> FleetHost:
    host = session.scalar(of_team(team_id).where(FleetHost.public_id == public_id))
    if host is None:
        raise Problem(404, "unknown-host", "The team has no such host.")
    return host


def await_analysis(session: Session, team_id: int, which: sa.ColumnElement[bool]) -> None:
    """No gate vouches for these hosts until the worker has looked again."""
    session.execute(sa.update(FleetHost).where(which).values(checked=None))
    mark_pending(session, team_id)


def platforms_by_id(session: Session, ids: Sequence[str]) -> dict[str, PlatformOut]:
    rows = session.scalars(sa.select(PlatformRow).where(PlatformRow.id.in_(ids)))
    return {row.id: PlatformOut.from_row(row) for row in rows}


def listing(host: FleetHost) -> FleetHostOut:
    health = host.health if host.state is HostState.ACTIVE else None
    return FleetHostOut(
        id=host.public_id,
        name=host.name,
        labels=host.labels,
        state=host.state,
        platform=PlatformOut.from_row(host.platform) if host.platform else None,
        firmware=host.firmware,
        bios=host.bios,
        kernel=host.kernel,
        agent=host.agent,
        joined_at=host.joined_at,
        last_seen_at=host.last_seen_at,
        silent=host.state is HostState.ACTIVE and host.silent_at < datetime.now(UTC),
        cloned=host.cloned,
        health=health,
        health_why=health and health.why,
        advisories=host.advisories,
        outlier=HostOutlier.model_validate(host.outlier) if host.outlier else None,
    )
