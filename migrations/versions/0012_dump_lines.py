"""Lines that dumps share, and the TPM identity that a board needs of a standing's typical run."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.create_table(
        "dump_lines",
        sa.Column("run_id", sa.BigInteger(), primary_key=True),
        sa.Column("added_by", sa.BigInteger(), primary_key=True),
        sa.Column("retired_by", sa.BigInteger()),
        sa.Column("stamp", sa.LargeBinary(), nullable=False),
        sa.Column("crc", sa.BigInteger(), nullable=False),
        sa.Column("length", sa.Integer(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
    )
    # It is compressed already.
    op.execute("ALTER TABLE dump_lines ALTER content SET STORAGE EXTERNAL")

    op.add_column("standings", sa.Column("tpm_identity", JSONB()))
    op.execute("""
        UPDATE standings SET tpm_identity = (facts -> 'tpm') - 'capabilities' FROM runs
        WHERE public_id = typical_run_ids[1] AND standings.firmware <> '*'
    """)
