"""Tables of runs, who made them, and what they measured."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa
import zstandard
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.orm import Mapped, mapped_column, relationship

from trustbench.catalog import Subject
from trustbench.database import Base
from trustbench.runs.summaries import RECORD, SeriesSummary, unpack
from trustbench.runs.vocabulary import Profile, RunStatus, Source, Tier, Transport, Visibility


class Device(Base):
    """What gets one vote."""

    __tablename__ = "devices"

    id: Mapped[int] = mapped_column(sa.BigInteger, sa.Identity(), primary_key=True)
    key: Mapped[str] = mapped_column(unique=True)
    """What makes two runs one device: `host:` and a key, or `import:` and a digest of timings."""
    approved: Mapped[bool] = mapped_column(server_default=sa.false())
    """The operator vouches for it, which puts it in the trusted view."""


class Host(Base):
    __tablename__ = "hosts"

    id: Mapped[int] = mapped_column(sa.BigInteger, sa.Identity(), primary_key=True)
    public_key: Mapped[bytes] = mapped_column(unique=True)
    device_id: Mapped[int] = mapped_column(sa.ForeignKey(Device.id), index=True)


class PlatformRow(Base):
    """A classifier's platform that some run or cited figure has."""

    __tablename__ = "platforms"

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    kind: Mapped[Subject]
    platform_class: Mapped[str] = mapped_column("class")
    vendor: Mapped[str]
    family: Mapped[str]
    generation: Mapped[str | None]


class Run(Base):
    """The server's reading of one document. Public reads must filter by `eligible()`."""

    __tablename__ = "runs"
    __table_args__ = (
        sa.Index(None, "device_id", "finished_at"),
        sa.Index(None, "tpm_platform_id", "id"),
        sa.Index(None, "cpu_platform_id", "id"),
        sa.Index(None, "firmware", "id"),
        sa.Index("ix_runs_imported", "id", postgresql_where=sa.text("source = 'import'")),
    )

    id: Mapped[int] = mapped_column(sa.BigInteger, sa.Identity(), primary_key=True)
    public_id: Mapped[str] = mapped_column(unique=True)
    digest: Mapped[bytes]
    """SHA-256 of the signed payload, or of an imported run's identity."""
    source: Mapped[Source]
    host_id: Mapped[int | None] = mapped_column(sa.ForeignKey(Host.id), index=True)
    device_id: Mapped[int] = mapped_column(sa.ForeignKey(Device.id))
    visibility: Mapped[Visibility]
    status: Mapped[RunStatus]
    """Follows from findings, bans and the next two columns: see `decisions.refresh_status`."""
    hidden: Mapped[bool] = mapped_column(server_default=sa.false())
    """The operator hid it."""
    released: Mapped[bool] = mapped_column(server_default=sa.false())
    """The operator overruled its findings."""

    sender: Mapped[str | None] = mapped_column(index=True)
    """A keyed hash of the address that it came from, or its host's team. Null for an import."""
    sender_capped: Mapped[bool] = mapped_column(server_default=sa.false())
    """False where it arrived while the instance's limits were off."""
    cloud_tpm: Mapped[bool] = mapped_column(server_default=sa.false())
    """Its certified TPM is one that a cloud makes anew for each virtual machine."""
    tdx_machine: Mapped[str | None]
    """A keyed hash of the physical machine under a verified TDX guest."""

    received_at: Mapped[datetime] = mapped_column(server_default=sa.func.now())
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]
    """By the host's own clock. Null, like `started_at`, for an import that names no time."""
    profile: Mapped[Profile]
    os: Mapped[str | None]

    tpm_platform_id: Mapped[str | None] = mapped_column(sa.ForeignKey(PlatformRow.id))
    tpm_tier: Mapped[Tier]
    """The tier of series whose subject is the TPM."""
    firmware: Mapped[str | None]
    transport: Mapped[Transport | None]
    passthrough: Mapped[bool]

    cpu_platform_id: Mapped[str | None] = mapped_column(sa.ForeignKey(PlatformRow.id))
    cpu_tier: Mapped[Tier]
    """The tier of series whose subject is the CPU, such as those of the DCAP and TLS suites."""

    facts: Mapped[dict[str, Any]] = mapped_column(deferred=True, deferred_raiseload=True)
    """A `RunFacts`: all that the document says apart from its samples."""

    tpm_platform: Mapped[PlatformRow | None] = relationship(
        foreign_keys=tpm_platform_id, lazy="raise"
    )
    cpu_platform: Mapped[PlatformRow | None] = relationship(
        foreign_keys=cpu_platform_id, lazy="raise"
    )


def eligible() -> sa.ColumnElement[bool]:
    """The one definition of a run that the public may see, count, rank or download."""
    return sa.and_(Run.visibility == Visibility.PUBLIC, Run.status == RunStatus.ACCEPTED)


def readable() -> sa.ColumnElement[bool]:
    """A run that answers to its id. A quarantined one does, so that its submitter learns why."""
    return sa.and_(Run.visibility == Visibility.PUBLIC, Run.status != RunStatus.HIDDEN)


class Document(Base):
    """The source of truth for a run, and the only copy of its samples."""

    __tablename__ = "documents"

    run_id: Mapped[int] = mapped_column(sa.ForeignKey(Run.id, ondelete="CASCADE"), primary_key=True)
    compressed: Mapped[bytes]
    """Zstandard: the exact signed payload, or an imported run as JSON."""
    signature: Mapped[bytes | None]

    @staticmethod
    def compress(content: bytes) -> bytes:
        # Distant matches between noisy digits are accidents that cost more than they save. A tiny
        # table finds only near ones, which makes a run 15% smaller than the defaults do.
        parameters = zstandard.ZstdCompressionParameters.from_level(
            1, source_size=len(content), min_match=6, hash_log=9
        )
        return zstandard.ZstdCompressor(compression_params=parameters).compress(content)

    def content(self) -> bytes:
        return zstandard.decompress(self.compressed)


class Summary(Base):
    """The statistics of those of a run's measurements that have samples."""

    __tablename__ = "summaries"

    run_id: Mapped[int] = mapped_column(sa.ForeignKey(Run.id, ondelete="CASCADE"), primary_key=True)
    series: Mapped[list[str]] = mapped_column(ARRAY(sa.Text))
    """Each `Series.key`, sorted."""
    records: Mapped[bytes]
    """A `summaries.RECORD` for each series, unless retention has thinned them."""

    def by_series(self) -> dict[str, SeriesSummary]:
        thinned = len(self.records) < len(self.series) * RECORD.itemsize
        return dict(zip(self.series, unpack(self.records, thinned=thinned), strict=True))


class Pending(Base):
    """Says that a device's runs have changed since its rollups were made. Never updated."""

    __tablename__ = "pending"

    id: Mapped[int] = mapped_column(sa.BigInteger, sa.Identity(), primary_key=True)
    device_id: Mapped[int] = mapped_column(sa.BigInteger)
    run_id: Mapped[int] = mapped_column(sa.BigInteger)
    can_wait: Mapped[bool] = mapped_column(server_default=sa.false())
    """True for a new run and what its evidence proves. A deletion or an operator's act cannot."""
    created_at: Mapped[datetime] = mapped_column(server_default=sa.func.now())


class Finding(Base):
    """A reason to quarantine a run."""

    __tablename__ = "findings"

    run_id: Mapped[int] = mapped_column(sa.ForeignKey(Run.id, ondelete="CASCADE"), primary_key=True)
    code: Mapped[str] = mapped_column(primary_key=True)
    reason: Mapped[str]


class Ban(Base):
    """Hides the public runs of one host or one sender, and refuses more."""

    __tablename__ = "bans"

    id: Mapped[int] = mapped_column(sa.BigInteger, sa.Identity(), primary_key=True)
    host_id: Mapped[int | None] = mapped_column(sa.ForeignKey(Host.id), unique=True)
    sender: Mapped[str | None] = mapped_column(unique=True)


class InstanceSecret(Base):
    """The one key of this instance's keyed hashes."""

    __tablename__ = "instance_secrets"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    value: Mapped[bytes]
