"""Bounds the memory that all request bodies take together."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import anyio
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from trustbench.problems import Problem
from trustbench.web.errors import busy

CROWDED_BYTES = 32 * 2**20
"""Past this, the sender who holds the most loses its oldest unfinished upload."""
FULL_BYTES = 48 * 2**20
"""Past this, nobody's upload is taken."""


@dataclass(eq=False)
class _Upload:
    sender: str
    size: int = 0
    finished: bool = False
    dropped: bool = False
    waiting: anyio.CancelScope = field(default_factory=anyio.CancelScope)


class BoundedUploads:
    """Counts bytes as they arrive, so that declaring a size reserves nothing."""

    def __init__(self, app: ASGIApp, sender_of: Callable[[Scope], str]) -> None:
        self.app = app
        self._sender_of = sender_of
        self._uploads: list[_Upload] = []
        self._total = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] in ("GET", "HEAD"):
            await self.app(scope, receive, send)
            return
        upload = _Upload(self._sender_of(scope))

        async def receive_within_bounds() -> Message:
            if upload.finished:
                return await receive()
            if not upload.dropped:
                with anyio.CancelScope() as upload.waiting:
                    message = await receive()
            if not upload.dropped:
                self._add(upload, len(message.get("body", b"")))
            if upload.dropped:
                raise _no_room()
            upload.finished = not message.get("more_body")
            return message

        self._uploads.append(upload)
        try:
            await self.app(scope, receive_within_bounds, send)
        finally:
            self._drop(upload)

    def _add(self, upload: _Upload, size: int) -> None:
        upload.size += size
        self._total += size
        while self._total > CROWDED_BYTES and (oldest := self._first_to_go()):
            self._drop(oldest)
        if self._total > FULL_BYTES:
            self._drop(upload)

    def _first_to_go(self) -> _Upload | None:
        held: Counter[str] = Counter()
        for upload in self._uploads:
            held[upload.sender] += upload.size
        [(heaviest, _)] = held.most_common(1)
        own = (each for each in self._uploads if each.sender == heaviest)
        return next((each for each in own if each.size and not each.finished), None)

    def _drop(self, upload: _Upload) -> None:
        if not upload.dropped:
            upload.dropped = True
            upload.waiting.cancel()
            self._uploads.remove(upload)
            self._total -= upload.size


def _no_room() -> Problem:
    return busy("Too many uploads are under way.")
