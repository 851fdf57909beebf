"""Keeps one slow or stuck route from taking every thread and database connection."""

from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext

import anyio
from fastapi import Depends, Request, params

from trustbench.web.errors import busy

READS_AT_ONCE = 4
DOCUMENT_READS_AT_ONCE = 1
"""These unpack a whole run, which can take 50 MB."""
WAIT_SECONDS = 10

_DOCUMENT_ROUTES = ("/samples", "/envelope")


def taking_turns() -> list[params.Depends]:
    """Dependencies for every route. A read that waits holds neither a thread nor a connection."""
    documents = anyio.Semaphore(DOCUMENT_READS_AT_ONCE, fast_acquire=True)
    by_route: dict[object, anyio.Semaphore] = defaultdict(
        lambda: anyio.Semaphore(READS_AT_ONCE, fast_acquire=True)
    )

    async def route_turn(request: Request) -> AsyncIterator[None]:
        # A slow upload would keep its turn.
        is_read = request.method == "GET"
        async with _turn(by_route[request.scope["endpoint"]]) if is_read else nullcontext():
            yield

    async def document_turn(request: Request) -> AsyncIterator[None]:
        is_document = request.method == "GET" and request.scope["path"].endswith(_DOCUMENT_ROUTES)
        async with _turn(documents) if is_document else nullcontext():
            yield

    # A document's turn lasts until its answer is compressed. Others end before a download starts.
    return [Depends(document_turn, scope="request"), Depends(route_turn, scope="function")]


@asynccontextmanager
async def _turn(turns: anyio.Semaphore) -> AsyncIterator[None]:
    try:
        with anyio.fail_after(WAIT_SECONDS):
            await turns.acquire()
    except TimeoutError:
        raise busy("Too many requests of this kind are waiting.") from None
    try:
        yield
    finally:
        turns.release()
