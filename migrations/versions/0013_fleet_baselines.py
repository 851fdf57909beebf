"""Baselines, the health of hosts, retention, and one name for a pool."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

revision = "0013"
down_revision = "0012"

_MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    _add_tables()
    _add_columns()
    _rename_pools()
    op.execute("""
        UPDATE fleet_hosts SET
            patience = CASE WHEN last_seen_at > joined_at THEN silent_at - last_seen_at
                ELSE patience END,
            alerted = CASE WHEN cloned THEN 'cloned' WHEN silent_at < now() THEN 'silent' END
    """)
    # The runs that detection looks at are read again, for their tails and failures.
    op.execute("""
        UPDATE fleet_runs SET unread = true FROM fleet_hosts host, LATERAL (
            SELECT run_id FROM fleet_runs WHERE fleet_host_id = host.id AND at IS NOT NULL
            ORDER BY at DESC, run_id DESC LIMIT 30
        ) recent
        WHERE fleet_runs.run_id = recent.run_id
    """)
    op.execute("UPDATE fleet_runs SET unread = true WHERE setup_id IS NULL")
    op.alter_column("fleet_runs", "unread", server_default=sa.true())
    op.drop_index("ix_fleet_runs_unread")
    op.create_index(
        "ix_fleet_runs_unread", "fleet_runs", ["fleet_host_id"], postgresql_where=sa.text("unread")
    )
    op.execute("INSERT INTO fleet_pending (team_id) SELECT team_id FROM fleet_analyses")


def _add_tables() -> None:
    op.create_table(
        "fleet_retentions",
        sa.Column("team_id", sa.BigInteger(), primary_key=True),
        sa.Column("days", sa.Integer(), nullable=False),
        sa.Column("rest_until", _MOMENT, nullable=False, server_default=sa.func.now()),
        sa.ForeignKeyConstraint(["team_id"], ["teams.id"], ondelete="CASCADE"),
    )
    op.create_table(
        "fleet_baselines",
        sa.Column("fleet_host_id", sa.BigInteger(), primary_key=True),
        sa.Column("pool", sa.Text(), primary_key=True),
        sa.Column("since", _MOMENT, nullable=False),
        sa.Column("levels", sa.LargeBinary(), nullable=False),
        sa.Column("accepted_at", _MOMENT),
        sa.ForeignKeyConstraint(["fleet_host_id"], ["fleet_hosts.id"], ondelete="CASCADE"),
    )


def _add_columns() -> None:
    added: dict[str, list[sa.Column[Any]]] = {
        "fleet_hosts": [
            _filled("patience", sa.Interval(), sa.text("interval '60 hours'")),
            sa.Column("fresh_until", _MOMENT),
            sa.Column("checked", sa.String(32)),
            sa.Column("alerted", sa.String(32)),
            sa.Column("pool", sa.Text()),
            _filled("versions", JSONB(), "{}"),
            _filled("changed_at", JSONB(), "{}"),
        ],
        "fleet_runs": [
            _filled("unread", sa.Boolean(), "false"),
            _filled("thinned", sa.Boolean(), "false"),
            sa.Column("troubles", sa.LargeBinary()),
        ],
        "fleet_analyses": [
            _filled("doubts", ARRAY(sa.Text()), "{}"),
            _filled("series", ARRAY(sa.Text()), "{}"),
            sa.Column("alerted_at", _MOMENT),
        ],
        "incidents": [
            _filled("symptom", sa.String(32), "slower"),
            _filled("extent", JSONB(), "{}"),
        ],
        "incident_hosts": [
            sa.Column("platform_id", sa.Text()),
            sa.Column("steps", sa.LargeBinary()),
            sa.Column("failed_percent", sa.Double()),
        ],
    }
    for table, columns in added.items():
        for column in columns:
            op.add_column(table, column)
    op.drop_column("fleet_analyses", "coverage")
    op.drop_column("incident_hosts", "previous")


def _filled(
    name: str, kind: sa.types.TypeEngine[Any], default: str | sa.TextClause
) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, server_default=default)


def _rename_pools() -> None:
    """From `full/device` to `standard/device/`. A host may now have two rows in one pool."""
    op.execute("""
        CREATE TEMPORARY TABLE renamed ON COMMIT DROP AS SELECT *,
            regexp_replace(pool, '^full/', 'standard/') || '/' || CASE
                WHEN EXISTS (SELECT FROM runs WHERE id = ANY(run_ids) AND passthrough)
                THEN 'passthrough' ELSE '' END AS new_pool
        FROM incident_hosts
    """)
    op.execute("CREATE INDEX ON renamed (incident_id, fleet_host_id)")
    op.execute("DELETE FROM incident_hosts")
    op.execute("""
        INSERT INTO incident_hosts (incident_id, fleet_host_id, pool, started_at, run_ids, series,
            before_ms, after_ms, recovered)
        SELECT DISTINCT ON (incident_id, fleet_host_id, new_pool)
            incident_id, fleet_host_id, new_pool, started_at,
            ARRAY(
                SELECT unnest(run_ids) FROM renamed twin
                WHERE (twin.incident_id, twin.fleet_host_id, twin.new_pool)
                    = (kept.incident_id, kept.fleet_host_id, kept.new_pool)
                ORDER BY 1
            ),
            series, before_ms, after_ms, recovered
        FROM renamed kept ORDER BY incident_id, fleet_host_id, new_pool, recovered, started_at
    """)
