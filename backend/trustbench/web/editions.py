"""Asks the database which edition of the public data it holds."""

import asyncio
from typing import Any

import psycopg
import sqlalchemy as sa

from trustbench.database import CONNECTION_OPTIONS, Patience

_MARKS = b"SELECT string_agg(uuid_send(id), '' ORDER BY id) FROM edition_marks"
_PATIENCE = Patience(1, 1)


class Editions:
    """Has a connection of its own on the event loop: a thread would cost more than the query."""

    def __init__(self, engine: sa.Engine) -> None:
        _, address = engine.dialect.create_connect_args(engine.url)
        self._address: dict[str, Any] = {**address, **CONNECTION_OPTIONS}
        self._cursor: psycopg.AsyncCursor[tuple[bytes | None]] | None = None
        self._turn = asyncio.Lock()
        self._asked = self._answered = 0
        self._latest: bytes | None = None

    async def current(self) -> bytes | None:
        """None if the database does not say. Callers share a query, but never one that began
        before they came, which could have missed a commit."""
        before = self._asked
        async with self._turn:
            if self._answered <= before:
                self._asked += 1
                self._latest = await self._ask()
                self._answered = self._asked
            return self._latest

    async def close(self) -> None:
        cursor, self._cursor = self._cursor, None
        if cursor is not None:
            await cursor.connection.close()

    async def _ask(self) -> bytes | None:
        try:
            if self._cursor is None:
                connection = await psycopg.AsyncConnection.connect(**self._address, autocommit=True)
                self._cursor = connection.cursor(binary=True)
                await self._cursor.execute(_PATIENCE.statement("SESSION").encode())
            await self._cursor.execute(_MARKS)
            [(marks,)] = await self._cursor.fetchall()
        except psycopg.Error:
            await self.close()
            return None
        return marks
