"""Limits on connections that uvicorn lacks: it would wait for a client for ever."""

import asyncio
import resource
from functools import cache
from typing import ClassVar

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

HEAD_SECONDS = 10
HEAD_BYTES = 32 * 2**10
UNREAD_SECONDS = 60
UNREAD_BYTES = 32 * 2**20
"""Of answers that their clients have yet to take, all together."""
CONNECTIONS = 1_000
PIPELINED = 16

_OTHER_FILES = 100


class BoundedProtocol(HttpToolsProtocol):
    """Where room runs out, whoever has kept us waiting longest goes, so a newcomer is served."""

    # Ordered sets, the longest wait first.
    _sending: ClassVar[dict["BoundedProtocol", None]] = {}
    _not_reading: ClassVar[dict["BoundedProtocol", None]] = {}

    _head_timer: asyncio.TimerHandle | None = None
    _unread_timer: asyncio.TimerHandle | None = None
    _head_bytes = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._await_head()
        if len(self.connections) > _most_connections():
            others = (each for each in (*self._sending, *self._not_reading) if each is not self)
            next(others, self)._cut()

    def connection_lost(self, exc: Exception | None) -> None:
        self._forget()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._head_bytes += len(data)
        super().data_received(data)
        if self._head_bytes > HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The request's headers are over {HEAD_BYTES:,} bytes.")

    def on_headers_complete(self) -> None:
        if len(self.pipeline) >= PIPELINED:
            raise ValueError("Too many requests ahead of their answers")  # The parser answers 400.
        self._head_bytes = 0
        _cancel(self._head_timer)
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        if not self.cycle.response_complete:
            self._sending.pop(self, None)
        super().on_message_complete()

    def on_response_complete(self) -> None:
        is_idle = not self.pipeline
        super().on_response_complete()
        if is_idle and self in self.connections:
            self._await_head()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._not_reading[self] = None
        self._watch_reader(before=None)
        while len(self._not_reading) > 1 and self._unread_in_all() > UNREAD_BYTES:
            next(iter(self._not_reading))._cut()

    def resume_writing(self) -> None:
        self._not_reading.pop(self, None)
        _cancel(self._unread_timer)
        super().resume_writing()

    def _await_head(self) -> None:
        """The time also covers the rest of a body that was refused."""
        self._sending.pop(self, None)
        if self not in self._not_reading:
            self._sending[self] = None
        _cancel(self._head_timer)
        self._head_timer = self.loop.call_later(HEAD_SECONDS, self._give_up)

    def _give_up(self) -> None:
        self.transport.close()
        # Closing waits until the last answer has been taken.
        if self.transport.get_write_buffer_size() and self not in self._not_reading:
            self._watch_reader(before=None)

    def _watch_reader(self, before: int | None) -> None:
        unread = self.transport.get_write_buffer_size()
        _cancel(self._unread_timer)
        if before is not None and unread >= before:
            self._cut()
        else:
            self._unread_timer = self.loop.call_later(UNREAD_SECONDS, self._watch_reader, unread)

    def _unread_in_all(self) -> int:
        return sum(each.transport.get_write_buffer_size() for each in self._not_reading)

    def _cut(self) -> None:
        self._forget()
        self.connections.discard(self)
        self.transport.abort()

    def _forget(self) -> None:
        self._sending.pop(self, None)
        self._not_reading.pop(self, None)
        _cancel(self._head_timer)
        _cancel(self._unread_timer)


def allow_enough_files() -> None:
    """The usual soft limit of 1,024 leaves no room for a burst of connections to be accepted."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 4 * CONNECTIONS if hard == resource.RLIM_INFINITY else min(4 * CONNECTIONS, hard)
    if 0 <= soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


@cache
def _most_connections() -> int:
    files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return CONNECTIONS if files < 0 else max(1, min(CONNECTIONS, files - _OTHER_FILES))


def _cancel(timer: asyncio.TimerHandle | None) -> None:
    if timer:
        timer.cancel()
