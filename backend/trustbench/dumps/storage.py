"""Makes dumps and reads them back, a little at a time.

A dump's file is its first chunk, the lines of its runs, and then its other chunks. One that an
earlier release made is all in its chunks.
"""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from itertools import count
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.database import BINARY, Lock, hold_lock, try_lock
from trustbench.dumps import deflate, lines
from trustbench.dumps.models import Dump, DumpChunk, DumpLine
from trustbench.dumps.records import Header
from trustbench.runs.models import Run, eligible

PAGE_BYTES = 2**20
_PAGE_LINES = 100

_Rows = Sequence[sa.Row[*tuple[Any, ...]]]


def make_dump(session: Session, *, keep: int, now: datetime | None = None) -> Dump:
    """Replaces the day's dump and drops the oldest. Nothing shows until the caller commits."""
    hold_lock(session, Lock.DUMP)
    now = now or datetime.now(UTC)
    session.execute(sa.delete(Dump).where(Dump.day == now.date()))
    dump = Dump(day=now.date(), created_at=now, runs=0, size=0, sha256="")
    session.add(dump)
    session.flush()

    lines.bring_up_to_date(session, dump.id)
    _enclose(session, dump)

    newest = sa.select(Dump.id).order_by(Dump.day.desc()).limit(keep)
    session.execute(sa.delete(Dump).where(Dump.id.not_in(newest)))
    lines.purge(session)
    return dump


def make_daily_dump(session: Session, *, keep: int) -> Dump | None:
    """Does nothing if today's exists or is being made, or if there is no run to publish."""
    if not try_lock(session, Lock.DUMP):
        return None
    exists = sa.exists().where(Dump.day == datetime.now(UTC).date())
    due = session.scalar(sa.select(~exists & sa.select(Run.id).where(eligible()).exists()))
    return make_dump(session, keep=keep) if due else None


def read_dump(engine: sa.Engine, dump_id: int, size: int) -> Iterator[bytes]:
    """Holds no connection between parts, so that slow downloads cannot use up the pool."""

    def fetch(query: sa.Executable) -> _Rows:
        with engine.connect() as connection:
            return _fetch(connection, query)

    chunk = sa.select(DumpChunk.content).where(DumpChunk.dump_id == dump_id)
    for position in count():
        if size <= 0:
            return
        # Raises if the dump was replaced meanwhile, so the download fails visibly.
        [(content,)] = fetch(chunk.where(DumpChunk.position == position))
        size -= len(content)
        yield content
        for page in _pages(fetch, dump_id) if position == 0 else ():
            content = b"".join(line.content for line in page)
            size -= len(content)
            yield content


def _enclose(session: Session, dump: Dump) -> None:
    """Writes the dump's start and end, and reads it through once for its checksums."""
    header, whole = deflate.piece(
        Header(created_at=dump.created_at).model_dump_json().encode() + b"\n"
    )
    start = deflate.START + header
    digest, runs, size = hashlib.sha256(start), 0, len(start)
    for page in _pages(partial(_fetch, session.connection()), dump.id):
        for line in page:
            digest.update(line.content)
            whole = whole.then(deflate.Checksum(line.crc, line.length))
            runs, size = runs + 1, size + len(line.content)
    end = deflate.end(whole)
    digest.update(end)
    dump.runs, dump.size, dump.sha256 = runs, size + len(end), digest.hexdigest()
    for position, content in enumerate((start, end)):
        session.add(DumpChunk(dump_id=dump.id, position=position, content=content))
    session.flush()


def _pages(fetch: Callable[[sa.Executable], _Rows], dump_id: int) -> Iterator[_Rows]:
    """The dump's lines in order, about `PAGE_BYTES` at a time."""
    size = sa.func.octet_length(DumpLine.content)
    before = sa.func.sum(size).over(order_by=DumpLine.run_id) - size
    ahead = (
        sa.select(DumpLine.run_id, DumpLine.content, DumpLine.crc, DumpLine.length)
        .add_columns(before.label("before"))
        .where(lines.in_dump(dump_id), DumpLine.run_id > sa.bindparam("after", 0, sa.BigInteger))
        .order_by(DumpLine.run_id)
        .limit(_PAGE_LINES)
        .subquery()
    )
    query = sa.select(ahead).where(ahead.c.before < PAGE_BYTES).order_by(ahead.c.run_id)
    after = 0
    while page := fetch(query.params(after=after)):
        after = page[-1].run_id
        yield page


def _fetch(connection: sa.Connection, query: sa.Executable) -> _Rows:
    return connection.execute(query, execution_options=BINARY).all()
