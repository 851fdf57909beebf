"""The connection to PostgreSQL, and what every table shares."""

import math
import time
from collections.abc import Collection
from datetime import datetime
from enum import Enum, IntEnum, StrEnum
from functools import partial
from typing import Any, ClassVar, Literal, NamedTuple

import psycopg
import sqlalchemy as sa
from psycopg_pool import ConnectionPool
from sqlalchemy.dialects.postgresql import ARRAY, JSONB
from sqlalchemy.engine.default import DefaultExecutionContext
from sqlalchemy.orm import DeclarativeBase, QueryableAttribute, Session
from sqlalchemy.pool import ConnectionPoolEntry

REVISION = "0018"
"""The newest migration, which this code needs."""
CONNECT_TIMEOUT_SECONDS = 5
POOL_SIZE = 10
_FRESH_SECONDS = 0.1
_LARGE_VALUE_BYTES = 2**18
# Without these, a query to a server whose machine has vanished waits for hours.
CONNECTION_OPTIONS = {
    "connect_timeout": str(CONNECT_TIMEOUT_SECONDS),
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "30000",
}
BINARY = {"binary": True}
"""Execution options that halve the time to read many floats or bytes."""


class Base(DeclarativeBase):
    metadata = sa.MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "ck": "ck_%(table_name)s_%(constraint_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        str: sa.Text,
        float: sa.Double,
        datetime: sa.DateTime(timezone=True),
        dict[str, Any]: JSONB,
        # Stored as their values in plain text, so that a new member needs no migration.
        StrEnum: sa.Enum(
            Enum,
            native_enum=False,
            length=32,
            values_callable=lambda members: [member.value for member in members],
        ),
    }


class Lock(IntEnum):
    """Keys of PostgreSQL advisory locks."""

    MIGRATION = 0x7B_0001
    REFERENCES = 0x7B_0002
    DUMP = 0x7B_0003
    ROLLUPS = 0x7B_0004
    EVIDENCE = 0x7B_0010
    DEVICES = 0x7B_0011
    SNAPSHOTS = 0x7B_0020


class Patience(NamedTuple):
    """How long one statement may wait for a lock, and take in all."""

    lock_seconds: int
    statement_seconds: int

    def statement(self, scope: Literal["SESSION", "LOCAL"]) -> str:
        local = scope == "LOCAL"
        return (
            f"SELECT set_config('lock_timeout', '{self.lock_seconds}s', {local}), "
            f"set_config('statement_timeout', '{self.statement_seconds}s', {local})"
        )


REQUESTS = Patience(4, 15)
"""The wait for a lock is shorter than that for a connection, so the pool outlasts a stuck table."""
WRITES = Patience(4, 120)
"""For what a person asks to change, which can touch all of a team's runs."""
JOBS = Patience(30, 600)


def create_engine(url: str, patience: Patience | None = None) -> sa.Engine:
    """Accepts any PostgreSQL address, such as `postgres://...`. Connects on first use."""
    engine = sa.create_engine(
        sa.make_url(url).set(drivername="postgresql+psycopg"),
        pool_size=POOL_SIZE,
        pool_use_lifo=True,  # The connection that was used last needs no ping.
        pool_timeout=CONNECT_TIMEOUT_SECONDS,
        hide_parameters=True,
        connect_args=CONNECTION_OPTIONS,
    )
    if patience:
        sa.event.listen(engine, "connect", partial(_set_timeouts, patience))
    sa.event.listen(engine, "do_execute", _choose_format)
    sa.event.listen(engine, "checkin", _note_use)
    sa.event.listen(engine, "checkout", _ping_if_idle)
    return engine


def _set_timeouts(patience: Patience, connection: psycopg.Connection, _entry: object) -> None:
    """Not options of the connection, which would replace those in the operator's address."""
    connection.execute(patience.statement("SESSION").encode())
    # The planner goes by the size of tables, and would compile or spread queries that read little.
    connection.execute(b"SET jit = off; SET max_parallel_workers_per_gather = 0")
    connection.commit()


def _note_use(_connection: object, entry: ConnectionPoolEntry) -> None:
    entry.info["used_at"] = time.monotonic()


def _ping_if_idle(connection: psycopg.Connection, entry: ConnectionPoolEntry, _: object) -> None:
    """Replaces a connection that died unused. `pool_pre_ping` would also test the busy ones."""
    if time.monotonic() - entry.info.get("used_at", math.inf) > _FRESH_SECONDS:
        try:
            ConnectionPool.check_connection(connection)
        except psycopg.Error as error:
            raise sa.exc.DisconnectionError from error


def _choose_format(
    cursor: psycopg.Cursor, _statement: str, _values: object, context: DefaultExecutionContext
) -> None:
    if context is not None and context.execution_options.get("binary"):
        cursor.format = psycopg.pq.Format.BINARY


def retire_if_large(session: Session, value: bytes) -> None:
    """Keeps the connection that carries a large value from going back to the pool.

    libpq never shrinks its buffers, so each would come to hold three times the largest value.
    """
    if len(value) > _LARGE_VALUE_BYTES:
        session.connection().detach()


def text_array(words: str | sa.BindParameter[str]) -> sa.ColumnElement[Any]:
    """From words with spaces between them. The driver is slow to send a long list."""
    return sa.func.string_to_array(words, " ")


def one_of(column: QueryableAttribute[Any], values: Collection[Any]) -> sa.ColumnElement[bool]:
    """As `in_`, but one statement for any number of values, which the server plans only once."""
    return column == sa.any_(sa.literal(list(values), ARRAY(column.type)))


def as_read(column: sa.SQLColumnExpression[Any]) -> sa.ColumnElement[Any]:
    """For an array of plain values, which SQLAlchemy would otherwise copy item by item."""
    return sa.type_coerce(column, sa.types.NullType())


def hold_lock(session: Session | sa.Connection, lock: Lock) -> None:
    """Waits for the lock, and keeps it until the transaction ends."""
    session.execute(sa.select(sa.func.pg_advisory_xact_lock(int(lock))))


def try_lock(session: Session, lock: Lock) -> bool:
    """As `hold_lock`, but false at once where another transaction has it."""
    return bool(session.scalar(sa.select(sa.func.pg_try_advisory_xact_lock(int(lock)))))
