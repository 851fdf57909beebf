"""Tables of fleets. Nothing in them is ever public."""

from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY, JSONB
from sqlalchemy.orm import Mapped, column_property, mapped_column, relationship

from trustbench.accounts.credentials import new_id
from trustbench.accounts.models import Team, User
from trustbench.database import Base
from trustbench.fleets.vocabulary import HostHealth, HostState, IncidentStatus, Symptom, TokenKind
from trustbench.runs.models import Host, PlatformRow, Run

DEFAULT_INTERVAL = timedelta(days=1)
SILENT_INTERVALS = 2.5
DEFAULT_PATIENCE = DEFAULT_INTERVAL * SILENT_INTERVALS


class _OfTeam:
    id: Mapped[int] = mapped_column(sa.BigInteger, sa.Identity(), primary_key=True, sort_order=-1)
    team_id: Mapped[int] = mapped_column(sa.ForeignKey(Team.id, ondelete="CASCADE"), index=True)


class _Addressable(_OfTeam):
    public_id: Mapped[str] = mapped_column(unique=True, default=new_id)


class Publisher(Base):
    """A team that has opted in to publishing its runs."""

    __tablename__ = "fleet_publishers"

    team_id: Mapped[int] = mapped_column(
        sa.ForeignKey(Team.id, ondelete="CASCADE"), primary_key=True
    )


class Retention(Base):
    """A team that has opted in to dropping the samples of its old private runs."""

    __tablename__ = "fleet_retentions"

    team_id: Mapped[int] = mapped_column(
        sa.ForeignKey(Team.id, ondelete="CASCADE"), primary_key=True
    )
    days: Mapped[int]
    rest_until: Mapped[datetime] = mapped_column(server_default=sa.func.now())


class EnrolmentToken(_Addressable, Base):
    __tablename__ = "enrolment_tokens"

    kind: Mapped[TokenKind]
    name: Mapped[str]
    digest: Mapped[bytes] = mapped_column(unique=True)
    created_at: Mapped[datetime] = mapped_column(server_default=sa.func.now())
    expires_at: Mapped[datetime]
    revoked_at: Mapped[datetime | None]
    uses: Mapped[int] = mapped_column(default=0)


class FleetHost(_Addressable, Base):
    """A host in a team, with its latest state, so that no page has to read runs."""

    __tablename__ = "fleet_hosts"
    __table_args__ = (
        sa.UniqueConstraint("host_id", "team_id"),
        sa.Index(
            "ix_fleet_hosts_one_team",
            "host_id",
            unique=True,
            postgresql_where=sa.text("state = 'active'"),
        ),
        # The overview shows a few hosts of each flag.
        sa.Index(None, "team_id", "silent_at"),
        sa.Index("ix_fleet_hosts_cloned", "team_id", postgresql_where=sa.text("cloned IS TRUE")),
        sa.Index(
            "ix_fleet_hosts_outlier", "team_id", postgresql_where=sa.text("outlier IS NOT NULL")
        ),
    )

    host_id: Mapped[int] = mapped_column(sa.ForeignKey(Host.id, ondelete="CASCADE"))
    state: Mapped[HostState]
    labels: Mapped[dict[str, Any]]
    joined_at: Mapped[datetime]
    last_seen_at: Mapped[datetime | None]
    silent_at: Mapped[datetime]
    """When it will count as silent, unless it sends a run."""
    patience: Mapped[timedelta] = mapped_column(server_default=sa.text("interval '60 hours'"))
    """How long a run of this host counts as recent."""
    fresh_until: Mapped[datetime | None]
    """When its evidence goes stale, by the date of its last run and not by that run's arrival."""
    checked: Mapped[HostHealth | None]
    """What the last analysis made of it. `HEALTH` adds what has happened since."""
    alerted: Mapped[HostHealth | None]
    """The trouble of which the team has been told."""
    pool: Mapped[str | None]
    """The `Pool.key` of its latest run at the last analysis."""
    versions: Mapped[dict[str, Any]] = mapped_column(server_default="{}")
    """The value of each `Fact` at the last analysis."""
    changed_at: Mapped[dict[str, Any]] = mapped_column(server_default="{}")
    """The Unix time of the first run on each of those, if it has a run before to compare with."""

    machine: Mapped[str | None]
    former_machine: Mapped[str | None]
    """The last two distinct fingerprints sent with its key."""
    cloned: Mapped[bool] = mapped_column(default=False)

    platform_id: Mapped[str | None] = mapped_column(sa.ForeignKey(PlatformRow.id))
    firmware: Mapped[str | None]
    bios: Mapped[str | None]
    kernel: Mapped[str | None]
    agent: Mapped[str | None]
    advisories: Mapped[list[str]] = mapped_column(ARRAY(sa.Text), server_default="{}")
    outlier: Mapped[dict[str, Any] | None] = mapped_column(JSONB(none_as_null=True))
    """A `HostOutlier`."""

    platform: Mapped[PlatformRow | None] = relationship(lazy="raise")
    if TYPE_CHECKING:
        health: Mapped[HostHealth]

    @property
    def name(self) -> str:
        return str(self.labels.get("name") or self.public_id)


_HEALTH_BY_CAUSE = (
    (FleetHost.cloned, HostHealth.CLONED),
    (FleetHost.silent_at < sa.func.now(), HostHealth.SILENT),
    (FleetHost.platform_id.is_(None) & FleetHost.fresh_until.is_(None), HostHealth.AWAITING),
    (FleetHost.checked.is_(None), HostHealth.UNANALYSED),
    (FleetHost.fresh_until < sa.func.now(), HostHealth.STALE),
)
HEALTH: sa.ColumnElement[HostHealth] = sa.type_coerce(
    sa.case(
        # Written out, since PostgreSQL cannot group by an expression that has parameters.
        *((cause, sa.literal_column(f"'{health}'")) for cause, health in _HEALTH_BY_CAUSE),
        else_=FleetHost.checked,
    ),
    FleetHost.checked.type,
)
"""Of an active host, at this moment."""
FleetHost.health = column_property(HEALTH)


class SetupRow(_OfTeam, Base):
    """A `Setup`, which most runs share with thousands of others."""

    __tablename__ = "fleet_setups"
    __table_args__ = (sa.UniqueConstraint("team_id", "digest"),)

    digest: Mapped[bytes]
    content: Mapped[dict[str, Any]]


class FleetRun(Base):
    """A run in a host's history. A worker fills in the columns from `at` on."""

    __tablename__ = "fleet_runs"
    __table_args__ = (
        sa.Index(None, "fleet_host_id", "at"),
        sa.Index(None, "fleet_host_id", "sequence"),
        sa.Index("ix_fleet_runs_unread", "fleet_host_id", postgresql_where=sa.text("unread")),
    )

    run_id: Mapped[int] = mapped_column(sa.ForeignKey(Run.id, ondelete="CASCADE"), primary_key=True)
    fleet_host_id: Mapped[int | None] = mapped_column(
        sa.ForeignKey(FleetHost.id, ondelete="SET NULL")
    )
    """Null once the host or its team is deleted, until a worker has deleted the run too."""
    inherited: Mapped[bool]
    """It was public before the host joined, so the team's setting does not govern it."""
    sequence: Mapped[int | None] = mapped_column(sa.BigInteger)
    unread: Mapped[bool] = mapped_column(server_default=sa.true())
    """It is new, or is to be read again. Meanwhile the earlier reading stands."""
    thinned: Mapped[bool] = mapped_column(server_default=sa.false())
    """Retention has dropped its samples."""
    at: Mapped[datetime | None]
    setup_id: Mapped[int | None] = mapped_column(sa.BigInteger)
    values_ms: Mapped[bytes | None]
    """A little-endian float32 for each of the setup's series."""
    troubles: Mapped[bytes | None]
    """A `setups.TROUBLE` for each of them."""


class Baseline(Base):
    """The levels of a host's first runs in one pool, which outlast its history."""

    __tablename__ = "fleet_baselines"

    fleet_host_id: Mapped[int] = mapped_column(
        sa.ForeignKey(FleetHost.id, ondelete="CASCADE"), primary_key=True
    )
    pool: Mapped[str] = mapped_column(primary_key=True)
    since: Mapped[datetime]
    levels: Mapped[bytes]
    """A `ledger.LEVEL` for each series."""
    accepted_at: Mapped[datetime | None]
    """When a member said that this way of measuring stands, whatever came before it."""


class FleetPending(_OfTeam, Base):
    """Says that a fleet has changed since its last analysis. Never updated."""

    __tablename__ = "fleet_pending"

    created_at: Mapped[datetime] = mapped_column(server_default=sa.func.now())


class Analysis(Base):
    """What the last look at a fleet found. A worker locks the row while it looks again."""

    __tablename__ = "fleet_analyses"

    team_id: Mapped[int] = mapped_column(
        sa.ForeignKey(Team.id, ondelete="CASCADE"), primary_key=True
    )
    finished_at: Mapped[datetime | None]
    rest_until: Mapped[datetime] = mapped_column(server_default=sa.func.now())
    doubts: Mapped[list[str]] = mapped_column(ARRAY(sa.Text), server_default="{}")
    """Each `fact=value` whose hosts look slower, though chance is not yet ruled out."""
    series: Mapped[list[str]] = mapped_column(ARRAY(sa.Text), server_default="{}")
    """Numbers the series in stored levels. It only grows."""
    alerted_at: Mapped[datetime | None]
    """When the team was last told of hosts that cannot be vouched for."""
    typical: Mapped[list[dict[str, Any]]] = mapped_column(JSONB, server_default="[]")
    """Each a `Typical`."""


class Incident(_Addressable, Base):
    __tablename__ = "incidents"

    status: Mapped[IncidentStatus]
    symptom: Mapped[Symptom] = mapped_column(server_default=Symptom.SLOWER.value)
    causes: Mapped[list[dict[str, Any]]] = mapped_column(JSONB)
    effects: Mapped[list[dict[str, Any]]] = mapped_column(JSONB)
    hosts: Mapped[int] = mapped_column(default=0)
    recovered_hosts: Mapped[int] = mapped_column(default=0)
    extent: Mapped[dict[str, Any]] = mapped_column(server_default="{}")
    """The median step by platform and then by series: what Accept allows later hosts."""
    started_at: Mapped[datetime]
    opened_at: Mapped[datetime]
    updated_at: Mapped[datetime]
    closed_at: Mapped[datetime | None]
    handler_id: Mapped[int | None] = mapped_column(sa.ForeignKey(User.id, ondelete="SET NULL"))

    handler: Mapped[User | None] = relationship(lazy="raise")


class IncidentHost(Base):
    """Keeps the host's old level, which the incident may outlast in the history."""

    __tablename__ = "incident_hosts"

    incident_id: Mapped[int] = mapped_column(
        sa.ForeignKey(Incident.id, ondelete="CASCADE"), primary_key=True
    )
    fleet_host_id: Mapped[int] = mapped_column(
        sa.ForeignKey(FleetHost.id, ondelete="CASCADE"), primary_key=True, index=True
    )
    pool: Mapped[str] = mapped_column(primary_key=True)
    """The `Pool.key` of the runs that slowed."""
    started_at: Mapped[datetime]
    run_ids: Mapped[list[int]] = mapped_column(ARRAY(sa.BigInteger))
    """The first slow run: several if the host was rolled back and then changed again."""
    platform_id: Mapped[str | None]
    steps: Mapped[bytes | None]
    """A `ledger.STEP` for each series. The next columns show the most telling one."""
    series: Mapped[str]
    before_ms: Mapped[float]
    after_ms: Mapped[float]
    failed_percent: Mapped[float | None]
    recovered: Mapped[bool] = mapped_column(default=False)
