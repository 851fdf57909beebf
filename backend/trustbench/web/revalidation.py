"""ETags on public reads, so that a client or proxy downloads only what has changed."""

import hashlib

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

NOT_MODIFIED = 304


class Revalidation:
    """Tags every whole answer to a GET whose route says nothing of its own about caching.

    `no-cache` lets it be stored but never reused unchecked, so a deleted run is gone at once.
    """

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "GET":
            await self.app(scope, receive, send)
            return
        held: Message | None = None

        async def send_tagged(message: Message) -> None:
            nonlocal held
            if message["type"] == "http.response.start" and _is_unmarked(message):
                held = message
                return
            if held:
                if message["type"] == "http.response.body" and not message.get("more_body"):
                    _tag(held, message, Headers(scope=scope).get("if-none-match", ""))
                await send(held)
                held = None
            await send(message)

        await self.app(scope, receive, send_tagged)


def is_known(tag: str, if_none_match: str) -> bool:
    known = (each.strip().removeprefix("W/") for each in if_none_match.split(","))
    return tag.removeprefix("W/") in known


def _is_unmarked(start: Message) -> bool:
    headers = Headers(raw=start["headers"])
    return start["status"] == 200 and "cache-control" not in headers and "etag" not in headers


def _tag(start: Message, body: Message, known: str) -> None:
    tag = f'"{hashlib.sha256(body.get("body", b"")).hexdigest()[:32]}"'
    headers = MutableHeaders(scope=start)
    headers["ETag"] = f"W/{tag}"  # weak, because the body may yet be compressed
    headers["Cache-Control"] = "no-cache"
    if is_known(tag, known):
        start["status"] = NOT_MODIFIED
        del headers["Content-Length"]
        body["body"] = b""
