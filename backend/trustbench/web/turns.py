"""Keeps one slow or stuck route from taking every thread and database connection."""

from collections import defaultdict
from collections.abc import AsyncIterator

import anyio
from fastapi import Request

from trustbench.web.errors import busy

READS_AT_ONCE = 4
DOCUMENT_READS_AT_ONCE = 1
"""These unpack a whole run, which can take 50 MB."""
WAIT_SECONDS = 10

_DOCUMENT_ROUTES = ("/samples", "/envelope")


class Turns:
    """A dependency. A read that waits for its turn holds neither a thread nor a connection."""

    def __init__(self) -> None:
        self._documents = anyio.Semaphore(DOCUMENT_READS_AT_ONCE, fast_acquire=True)
        self._by_route: dict[object, anyio.Semaphore] = defaultdict(
            lambda: anyio.Semaphore(READS_AT_ONCE, fast_acquire=True)
        )

    async def __call__(self, request: Request) -> AsyncIterator[None]:
        if request.method != "GET":  # A slow upload would keep its turn.
            yield
            return
        reads_document = request.scope["path"].endswith(_DOCUMENT_ROUTES)
        turns = self._documents if reads_document else self._by_route[request.scope["endpoint"]]
        try:
            with anyio.fail_after(WAIT_SECONDS):
                await turns.acquire()
        except TimeoutError:
            raise busy("Too many requests of this kind are waiting.") from None
        try:
            yield
        finally:
            turns.release()
