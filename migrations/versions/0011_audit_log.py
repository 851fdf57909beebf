"""The audit log, and API tokens that belong to a team. Existing tokens stay their makers'."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.create_table(
        "audit_entries",
        sa.Column("id", sa.BigInteger(), sa.Identity(), primary_key=True),
        sa.Column("public_id", sa.Text(), nullable=False, unique=True),
        sa.Column(
            "team_id",
            sa.BigInteger(),
            sa.ForeignKey("teams.id", ondelete="CASCADE"),
            nullable=False,
        ),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("email", sa.Text()),
        sa.Column("token", sa.Text()),
        sa.Column("address", sa.Text()),
        sa.Column("summary", sa.Text(), nullable=False),
        sa.Column("page", sa.Text()),
        sa.Column(
            "created_at", sa.DateTime(timezone=True), server_default=sa.func.now(), nullable=False
        ),
    )
    op.create_index("ix_audit_entries_team_id_id", "audit_entries", ["team_id", "id"])

    op.alter_column("api_tokens", "user_id", nullable=True)
    op.create_foreign_key(None, "api_tokens", "teams", ["team_id"], ["id"], ondelete="CASCADE")
    op.add_column("api_tokens", sa.Column("created_by", sa.Text()))
    op.execute("UPDATE api_tokens SET created_by = email FROM users WHERE users.id = user_id")
    op.alter_column("api_tokens", "created_by", nullable=False)
