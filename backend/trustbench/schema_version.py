"""Whether this release can use a database, judged by its newest migration."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.database import REVISION

NOT_MIGRATED = "The database is not ready: run `trustbench migrate`."


class SchemaError(Exception):
    """Names the cause and the remedy, in a sentence."""


def revision_of(connection: sa.Connection | Session) -> str | None:
    """None for a database that holds no instance."""
    if connection.scalar(sa.select(sa.func.to_regclass("alembic_version").is_(None))):
        return None
    revision: str | None = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
    return revision


def refuse_newer(revision: str | None, what: str = "The database") -> None:
    """Migrations are numbered in order, so any other name is of a release that we do not know."""
    if revision and not (revision.isdecimal() and int(revision) <= int(REVISION)):
        raise SchemaError(
            f"{what} is from a newer release of trustbench (schema {revision[:32]}, where this one "
            f"knows up to {REVISION}), so upgrade trustbench to use it."
        )


def require_current(connection: sa.Connection | Session) -> None:
    revision = revision_of(connection)
    refuse_newer(revision)
    if revision != REVISION:
        raise SchemaError(NOT_MIGRATED)
