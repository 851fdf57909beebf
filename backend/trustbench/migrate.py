"""Brings a database's tables up to date."""

import importlib
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from trustbench.database import REVISION, Base, Lock, hold_lock
from trustbench.schema_version import refuse_newer, revision_of

_PACKAGE = Path(__file__).resolve().parent
_PACKAGED = _PACKAGE / "migrations"
_CHECKOUT = _PACKAGE.parents[1] / "migrations"


def migrate(engine: sa.Engine) -> None:
    """All or nothing, and safe to run from several machines at once."""
    with engine.begin() as connection:
        hold_lock(connection, Lock.MIGRATION)
        refuse_newer(revision_of(connection))
        # Better to fail than to queue every request behind a table lock.
        connection.execute(sa.text("SET LOCAL lock_timeout = '30s'"))
        command.upgrade(alembic_config(connection), REVISION)


def alembic_config(connection: sa.Connection) -> Config:
    config = Config(attributes={"connection": connection})
    scripts = _PACKAGED if _PACKAGED.is_dir() else _CHECKOUT
    config.set_main_option("script_location", str(scripts).replace("%", "%%"))
    return config


def all_tables() -> sa.MetaData:
    """The tables in every domain's `models.py`."""
    for path in sorted(_PACKAGE.rglob("models.py")):
        package = ".".join(path.parent.relative_to(_PACKAGE.parent).parts)
        importlib.import_module(f"{package}.models")
    return Base.metadata
