"""Finding and describing a team's hosts."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal

import sqlalchemy as sa
from sqlalchemy.orm import Session, joinedload

from trustbench.fleets.models import FleetHost
from trustbench.fleets.schemas import FleetHostOut, HostOutlier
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


def of_team(team_id: int) -> sa.Select[FleetHost]:
    return sa.select(FleetHost).filter_by(team_id=team_id).options(joinedload(FleetHost.platform))


def find(session: Session, team_id: int, public_id: str) -> FleetHost:
    host = session.scalar(of_team(team_id).where(FleetHost.public_id == public_id))
    if host is None:
        raise Problem(404, "unknown-host", "The team has no such host.")
    return host


def platforms_by_id(session: Session, ids: Sequence[str]) -> dict[str, PlatformOut]:
    rows = session.scalars(sa.select(PlatformRow).where(PlatformRow.id.in_(ids)))
    return {row.id: PlatformOut.from_row(row) for row in rows}


def listing(host: FleetHost) -> FleetHostOut:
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
        advisories=host.advisories,
        outlier=HostOutlier.model_validate(host.outlier) if host.outlier else None,
    )
