"""Sketches of large kinds of slate, and indexes for the list of runs.

A kind is sketched when its votes next change. Until then, pages read all of them.
"""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.create_table(
        "sketches",
        sa.Column("kind_id", sa.LargeBinary(), primary_key=True),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("records", sa.LargeBinary(), nullable=False),
    )
    # Uncompressed, one series can be cut out without reading the others.
    op.execute("ALTER TABLE sketches ALTER records SET STORAGE EXTERNAL")
    op.execute("""
        CREATE TRIGGER new_edition_on_insert_or_update_or_delete
        AFTER INSERT OR UPDATE OR DELETE ON sketches FOR EACH ROW EXECUTE FUNCTION new_edition()
    """)
    op.create_index(op.f("ix_runs_firmware_id"), "runs", ["firmware", "id"])
    op.create_index("ix_runs_imported", "runs", ["id"], postgresql_where="source = 'import'")
