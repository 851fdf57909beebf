"""A vote's traits in one column, trusted counts, and the rules that rollups were made by.

The table of rules starts empty, so a worker casts every vote again.
"""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    for table, source, system in (
        ("slate_kinds", "source", "os"),
        ("standings", "sources", "systems"),
    ):
        op.add_column(table, sa.Column("traits", JSONB()))
        op.execute(
            f"UPDATE {table} SET traits = jsonb_build_object('source', {source}, 'os', {system})"
        )
        op.alter_column(table, "traits", nullable=False)
        op.drop_column(table, source)
        op.drop_column(table, system)
    op.execute("UPDATE slate_kinds SET traits = traits - 'os' WHERE traits ->> 'os' = ''")
    op.add_column(
        "device_counts",
        sa.Column("trusted", sa.Boolean(), nullable=False, server_default=sa.false()),
    )
    op.add_column(
        "platform_counts",
        sa.Column("trusted_devices", sa.Integer(), nullable=False, server_default="0"),
    )
    op.create_table("rollup_rules", sa.Column("digest", sa.Text(), primary_key=True))
