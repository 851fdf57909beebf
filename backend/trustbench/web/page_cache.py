"""Keeps public pages, ready to send, for as long as the data that they show is unchanged."""

import asyncio
import re
import time
from collections import OrderedDict
from typing import NamedTuple

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from trustbench.web.revalidation import NOT_MODIFIED, is_known

CACHED_PATHS = re.compile(
    r"/api/v1/(?:"
    r"(?:method|metrics|overview|leaderboards|platforms|compare|capacity)(?:/.*)?"
    r"|runs/[^/]+(?:/standing|/conclusion|/badge\.svg)?"
    r")"
)
"""These may read only tables that call `new_edition()`, and no clock but the day in UTC."""

_SECONDS_PER_DAY = 86_400
_BOOKKEEPING_BYTES = 2_048
_PAGES_AT_LEAST = 8
_OF_THE_BODY = (b"content-length", b"content-encoding")


class _Question(NamedTuple):
    """All that a cached route is told of a request."""

    scheme: str
    host: bytes
    path: str
    query: bytes
    gzip: bool
    day: int


class _Page(NamedTuple):
    status: int
    headers: list[tuple[bytes, bytes]]
    body: bytes
    etag: str | None
    """Only a page that may be kept has one."""
    route: object
    """For the log and the metrics."""
    size: int


class PageCache:
    """Every request asks the database for its edition, so no process can serve an outdated page."""

    def __init__(self, app: ASGIApp, most_bytes: int) -> None:
        self.app = app
        self._most_bytes = most_bytes
        self._edition: bytes | None = None
        self._pages: OrderedDict[_Question, _Page] = OrderedDict()
        self._bytes = 0
        self._making: dict[tuple[_Question, bytes], asyncio.Event] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_cached = scope.get("method") == "GET" and CACHED_PATHS.fullmatch(scope["path"])
        # Asked before the page is made, so that a page is never older than its edition.
        edition = await scope["app"].state.editions.current() if is_cached else None
        if edition is None:
            await self.app(scope, receive, send)
            return
        if edition != self._edition:
            self._edition, self._bytes = edition, 0
            self._pages.clear()
        asked = dict(scope["headers"])
        question = _Question(
            scheme=scope["scheme"],
            host=asked.get(b"host", b""),
            path=scope["path"],
            query=scope["query_string"],
            gzip=b"gzip" in asked.get(b"accept-encoding", b""),
            day=int(time.time() // _SECONDS_PER_DAY),
        )
        page = await self._page(question, edition, scope, receive)
        await _send(page, asked.get(b"if-none-match", b"").decode("latin-1"), send)

    async def _page(
        self, question: _Question, edition: bytes, scope: Scope, receive: Receive
    ) -> _Page:
        """Those who ask for the same page at once wait for the first of them."""
        if made := self._making.get((question, edition)):
            await made.wait()
        if page := self._pages.get(question):
            self._pages.move_to_end(question)
            scope["route"] = page.route
            return page
        made = self._making.setdefault((question, edition), asyncio.Event())
        try:
            page = await self._make(question, scope, receive)
            if page.etag and edition == self._edition:
                self._keep(question, page)
            return page
        finally:
            self._making.pop((question, edition), None)
            made.set()

    async def _make(self, question: _Question, scope: Scope, receive: Receive) -> _Page:
        # The route sees no cookie and no token, so it cannot answer with anything private.
        scope["headers"] = [(b"host", question.host)] if question.host else []
        scope["headers"] += [(b"accept-encoding", b"gzip")] if question.gzip else []
        messages: list[Message] = []

        async def collect(message: Message) -> None:
            messages.append(message)

        await self.app(scope, receive, collect)
        start, body = messages[0], b"".join(each["body"] for each in messages[1:])
        headers = Headers(raw=start["headers"])
        is_public = start["status"] == 200 and headers.get("cache-control") == "no-cache"
        texts = (body, question.host, question.path, question.query, *headers.values())
        return _Page(
            status=start["status"],
            headers=start["headers"],
            body=body,
            etag=headers.get("etag") if is_public else None,
            route=scope.get("fastapi", {}).get("effective_route_context") or scope.get("route"),
            size=sum(map(len, texts)) + _BOOKKEEPING_BYTES,
        )

    def _keep(self, question: _Question, page: _Page) -> None:
        """The pages that were asked for longest ago make room."""
        if page.size * _PAGES_AT_LEAST > self._most_bytes or question in self._pages:
            return
        self._pages[question] = page
        self._bytes += page.size
        while self._bytes > self._most_bytes:
            self._bytes -= self._pages.popitem(last=False)[1].size


async def _send(page: _Page, known: str, send: Send) -> None:
    status, headers, body = page.status, list(page.headers), page.body
    if page.etag and is_known(page.etag, known):
        status, body = NOT_MODIFIED, b""
        headers = [(name, value) for name, value in headers if name not in _OF_THE_BODY]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})
