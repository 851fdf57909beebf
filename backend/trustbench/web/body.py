"""Reads a request's body within a limit, however it is sent."""

import io
from collections.abc import Callable
from typing import Any

import anyio
import zstandard
from fastapi import Request
from isal import igzip, isal_zlib
from starlette.requests import ClientDisconnect

from trustbench.problems import Problem

UPLOAD_SECONDS = 120
SILENCE_SECONDS = 30
_MAX_ZSTD_WINDOW_BYTES = 2**25
# A reader sets aside all that it is asked for, and a larger block costs as much as the unpacking.
_PIECE_BYTES = 2**18
_UNPACKING_ERRORS: tuple[Any, ...] = (OSError, EOFError, isal_zlib.error, zstandard.ZstdError)


async def read_body(request: Request, limit: int) -> bytes:
    """The body as it was sent. Stops reading as soon as it passes the limit."""
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and (len(declared) > 20 or int(declared) > limit):
        raise too_large(limit)
    end = anyio.current_time() + UPLOAD_SECONDS
    try:
        # One growing block goes back to the system when it is freed. Many chunks would not.
        with io.BytesIO() as body, anyio.fail_after(SILENCE_SECONDS) as patience:
            async for chunk in request.stream():
                body.write(chunk)
                if body.tell() > limit:
                    raise too_large(limit)
                patience.deadline = min(end, anyio.current_time() + SILENCE_SECONDS)
            return body.getvalue()
    except TimeoutError:
        detail = f"The upload took over {UPLOAD_SECONDS} s, or paused for {SILENCE_SECONDS} s."
        raise Problem(408, "too-slow", detail) from None
    except ClientDisconnect:
        raise Problem(400, "invalid-request", "The upload was cut short.") from None


def decompress(body: bytes, content_encoding: str, limit: int) -> bytes:
    """Stops one byte past the limit, by which the caller can tell that it was passed."""
    encoding = content_encoding.strip().lower()
    try:
        match encoding:
            case "" | "identity":
                return body
            case "gzip" | "x-gzip":
                file = igzip.open(io.BytesIO(body))  # type: ignore[no-untyped-call]
                return _read_at_most(file.read, limit + 1)
            case "zstd":
                decompressor = zstandard.ZstdDecompressor(max_window_size=_MAX_ZSTD_WINDOW_BYTES)
                reader = decompressor.stream_reader(body, read_across_frames=True)
                return _read_at_most(reader.read, limit + 1)
            case _:
                detail = f"Content-Encoding {encoding[:40]!r} is not supported. Use gzip or zstd."
                raise Problem(415, "unknown-encoding", detail, {"Accept-Encoding": "gzip, zstd"})
    except _UNPACKING_ERRORS as error:
        raise Problem(400, "bad-encoding", f"The body is not valid {encoding}: {error}") from None


def _read_at_most(read: Callable[[int], bytes], size: int) -> bytes:
    whole = io.BytesIO()
    while size and (piece := read(min(size, _PIECE_BYTES))):
        size -= whole.write(piece)
    return whole.getvalue()


def too_large(limit: int) -> Problem:
    return Problem(413, "too-large", f"The body is larger than the limit of {limit:,} bytes.")
