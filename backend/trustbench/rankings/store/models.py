"""Rollups. Every row here can be made again from the runs."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY, JSONB
from sqlalchemy.orm import Mapped, mapped_column

from trustbench.database import Base

Condition = sa.ColumnElement[bool]

ESTIMATE_PARTS = ("value", "low", "high", "min", "q1", "q3", "max")
"""The order in which a standing's row holds an `Estimate`. A stored format."""


class SlateKind(Base):
    """What the slates of many devices have in common."""

    __tablename__ = "slate_kinds"

    id: Mapped[bytes] = mapped_column(primary_key=True)
    """A digest of the other columns."""
    pool: Mapped[str]
    platform_id: Mapped[str] = mapped_column(index=True)
    firmware: Mapped[str]
    latest: Mapped[bool]
    tier: Mapped[str]
    trusted: Mapped[bool]
    traits: Mapped[dict[str, str]] = mapped_column(JSONB)
    series: Mapped[list[str]] = mapped_column(ARRAY(sa.Text))


class Slate(Base):
    """Those of a device's votes that differ only in their series and figures.

    The device is no foreign key: the votes of a deleted one say which standings to redo.
    """

    __tablename__ = "slates"

    device_id: Mapped[int] = mapped_column(sa.BigInteger, primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    kind_id: Mapped[bytes] = mapped_column(index=True)
    cap: Mapped[str | None]
    records: Mapped[bytes]
    """A vote's figures for each series of its kind."""


class Sketch(Base):
    """Stands in for the slates of a kind that has many, where a page tallies them on request."""

    __tablename__ = "sketches"

    kind_id: Mapped[bytes] = mapped_column(primary_key=True)
    size: Mapped[int]
    """How many of its slates count."""
    records: Mapped[bytes]
    """A `sketches.RECORD` for each series of its kind."""


class StandingRow(Base):
    """A `Standing`."""

    __tablename__ = "standings"
    __table_args__ = (sa.Index(None, "platform_id", "firmware"),)

    # In this collation, the index finds a metric's series by their prefix.
    series: Mapped[str] = mapped_column(sa.Text(collation="C"), primary_key=True)
    firmware: Mapped[str] = mapped_column(primary_key=True)
    platform_id: Mapped[str] = mapped_column(primary_key=True)
    pool: Mapped[str] = mapped_column(primary_key=True)
    view: Mapped[str] = mapped_column(primary_key=True)
    devices: Mapped[int]
    value: Mapped[list[float | None]] = mapped_column(ARRAY(sa.Double))
    """Like `throughput`, the `ESTIMATE_PARTS`."""
    throughput: Mapped[list[float | None] | None] = mapped_column(ARRAY(sa.Double))
    runs: Mapped[int]
    tiers: Mapped[list[str]] = mapped_column(ARRAY(sa.Text))
    traits: Mapped[dict[str, list[str]]] = mapped_column(JSONB)
    typical_run_ids: Mapped[list[str]] = mapped_column(ARRAY(sa.Text))
    tpm_identity: Mapped[dict[str, Any] | None]
    """For a firmware's row, what its first typical run says, so that a board reads no run."""


EVERY_PLATFORM = "*"


class DeviceCount(Base):
    """How many eligible runs a device has, in all and by platform and firmware."""

    __tablename__ = "device_counts"

    device_id: Mapped[int] = mapped_column(sa.BigInteger, primary_key=True)
    platform_id: Mapped[str] = mapped_column(primary_key=True)
    """Or `EVERY_PLATFORM`."""
    firmware: Mapped[str] = mapped_column(primary_key=True)
    """Or `LATEST`, for any."""
    runs: Mapped[int]
    trusted: Mapped[bool] = mapped_column(server_default=sa.false())


class PlatformCount(Base):
    """The sums of `DeviceCount`."""

    __tablename__ = "platform_counts"

    platform_id: Mapped[str] = mapped_column(primary_key=True)
    firmware: Mapped[str] = mapped_column(primary_key=True)
    devices: Mapped[int]
    runs: Mapped[int]
    trusted_devices: Mapped[int] = mapped_column(server_default="0")


class DeferredTally(Base):
    """What a large platform's standings have yet to follow."""

    __tablename__ = "deferred_tallies"

    platform_id: Mapped[str] = mapped_column(primary_key=True)
    kind_ids: Mapped[list[bytes]] = mapped_column(ARRAY(sa.LargeBinary))
    """Those whose slates have changed."""
    since: Mapped[datetime | None]
    """Null while none has."""
    rest_until: Mapped[datetime]


class RollupRules(Base):
    """One row, which tells what the rollups were made by."""

    __tablename__ = "rollup_rules"

    digest: Mapped[str] = mapped_column(primary_key=True)
