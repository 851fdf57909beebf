"""Large platforms are tallied apart, and rest between tallies."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import ARRAY

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    op.add_column(
        "pending", sa.Column("can_wait", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.create_table(
        "deferred_tallies",
        sa.Column("platform_id", sa.Text(), primary_key=True),
        sa.Column("kind_ids", ARRAY(sa.LargeBinary()), nullable=False),
        sa.Column("since", sa.DateTime(timezone=True), nullable=True),
        sa.Column("rest_until", sa.DateTime(timezone=True), nullable=False),
    )
