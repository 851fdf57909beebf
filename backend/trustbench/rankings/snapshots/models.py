"""Unlike the rollups, these rows cannot be made again."""

from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from trustbench.database import Base


class SnapshotRow(Base):
    """Nothing says who made it."""

    __tablename__ = "snapshots"

    id: Mapped[str] = mapped_column(primary_key=True)
    """A digest of the next two columns, as they first were."""
    content: Mapped[bytes]
    """A `Frozen`, as JSON in Zstandard."""
    basis: Mapped[bytes]
    """The row ids of the runs behind each of its parts, likewise."""
    swept_at: Mapped[datetime] = mapped_column(server_default=sa.func.now(), index=True)
    """When the figures of deleted runs were last erased from it."""
