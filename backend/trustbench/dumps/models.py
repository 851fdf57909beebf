"""Dumps live in the database, so that any API process can serve what any worker made."""

from datetime import date, datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from trustbench.database import Base


class Dump(Base):
    __tablename__ = "dumps"

    id: Mapped[int] = mapped_column(sa.BigInteger, sa.Identity(), primary_key=True)
    day: Mapped[date] = mapped_column(unique=True)
    created_at: Mapped[datetime]
    runs: Mapped[int]
    size: Mapped[int] = mapped_column(sa.BigInteger)
    sha256: Mapped[str]

    @property
    def file_name(self) -> str:
        return f"trustbench-{self.day}.jsonl.gz"


class DumpChunk(Base):
    __tablename__ = "dump_chunks"

    dump_id: Mapped[int] = mapped_column(
        sa.ForeignKey(Dump.id, ondelete="CASCADE"), primary_key=True
    )
    position: Mapped[int] = mapped_column(primary_key=True)
    content: Mapped[bytes]


class DumpLine(Base):
    """A run's line, shared by every dump from the one that added it to the one that retired it.

    Neither is a foreign key, and nor is the run: a line can outlive all three.
    """

    __tablename__ = "dump_lines"

    run_id: Mapped[int] = mapped_column(sa.BigInteger, primary_key=True)
    added_by: Mapped[int] = mapped_column(sa.BigInteger, primary_key=True)
    retired_by: Mapped[int | None] = mapped_column(sa.BigInteger)
    """The first dump without it."""
    stamp: Mapped[bytes]
    """A digest of what the line was made from."""
    crc: Mapped[int] = mapped_column(sa.BigInteger)
    length: Mapped[int]
    """Like `crc`, of the line before it was compressed."""
    content: Mapped[bytes]
