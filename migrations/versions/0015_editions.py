"""Editions of the public data, by which API processes know that a cached page is current."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"

_FIRST_CHANGE = "current_setting('trustbench.new_edition', true) IS DISTINCT FROM 'made'"
# A new run shows on no cached page before its rollup, so ingest fires none of these.
_OF_RUNS = ("summaries", "documents", "devices", "platforms")
_OTHERS = ("findings", "cited_figures", "slate_kinds", "slates", "standings", "platform_counts")


def upgrade() -> None:
    op.create_table("edition_marks", sa.Column("id", sa.Uuid(), primary_key=True))
    op.execute("INSERT INTO edition_marks VALUES (gen_random_uuid())")
    op.execute(f"""
        CREATE FUNCTION new_edition() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN
            IF {_FIRST_CHANGE} THEN
                PERFORM set_config('trustbench.new_edition', 'made', true);
                DELETE FROM edition_marks
                WHERE id IN (SELECT id FROM edition_marks FOR UPDATE SKIP LOCKED);
                INSERT INTO edition_marks VALUES (gen_random_uuid());
            END IF;
            RETURN NULL;
        END $$
    """)
    _watch("runs", "UPDATE", "'public' IN (OLD.visibility, NEW.visibility)")
    _watch("runs", "DELETE", "OLD.visibility = 'public'")
    for table in _OF_RUNS:
        _watch(table, "UPDATE OR DELETE")
    for table in _OTHERS:
        _watch(table, "INSERT OR UPDATE OR DELETE")


def _watch(table: str, events: str, condition: str = "true") -> None:
    op.execute(f"""
        CREATE TRIGGER new_edition_on_{events.lower().replace(" ", "_")}
        AFTER {events} ON {table} FOR EACH ROW WHEN ({condition} AND {_FIRST_CHANGE})
        EXECUTE FUNCTION new_edition()
    """)
