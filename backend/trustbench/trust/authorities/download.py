"""One GET, with limits on its time and size."""

import asyncio
import logging
import socket
import ssl
from collections.abc import Mapping
from dataclasses import dataclass

import httpx2

_MAX_REDIRECTS = 5
# OpenSSL's X509_V_ERR_ codes. Its own messages can hold the host's name.
_OUT_OF_DATE = {9: "is not valid yet", 10: "has expired"}
_WRONG_NAME = (62, 64)

# It logs each address as information, and the address of an EK certificate identifies a chip.
logging.getLogger("httpx2").setLevel(logging.WARNING)


class DownloadError(Exception):
    """Its message completes "The server ...". It has no address, which could identify a chip."""


class NotFoundError(DownloadError):
    pass


class UntrustedServerError(DownloadError):
    """Naming the server's certificate would help."""


@dataclass(frozen=True)
class Download:
    body: bytes
    headers: Mapping[str, str]


def download(
    url: str,
    *,
    max_bytes: int,
    seconds: float,
    redirects: bool = False,
    tls: ssl.SSLContext | None = None,
) -> Download:
    """`seconds` covers the whole exchange, so a server that trickles cannot hold a worker."""
    try:
        return asyncio.run(asyncio.wait_for(_get(url, max_bytes, redirects, tls), seconds))
    except TimeoutError:
        raise DownloadError(f"did not answer within {seconds:g} s") from None
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise _explained(error) from None


def _explained(error: Exception) -> DownloadError:
    cause: BaseException | None = error
    while cause:
        match cause:
            case ssl.SSLCertVerificationError(verify_code=code) if code in _OUT_OF_DATE:
                return DownloadError(f"has a TLS certificate that {_OUT_OF_DATE[code]}")
            case ssl.SSLCertVerificationError(verify_code=code) if code in _WRONG_NAME:
                return UntrustedServerError("has a TLS certificate for another host name")
            case ssl.SSLCertVerificationError():
                return UntrustedServerError("has a TLS certificate that is not trusted")
            case ssl.SSLError() if not isinstance(cause, ssl.SSLWantReadError):
                return DownloadError("failed the TLS handshake, and may not speak https")
            case socket.gaierror():
                return DownloadError("has a name that does not resolve")
            case ConnectionRefusedError():
                return DownloadError("refused the connection")
            case BaseExceptionGroup():
                cause = cause.exceptions[0]
            case _:
                cause = cause.__cause__ or cause.__context__
    return DownloadError(f"could not be reached ({type(error).__name__})")


async def _get(url: str, max_bytes: int, redirects: bool, tls: ssl.SSLContext | None) -> Download:
    headers = {"Accept-Encoding": "identity"}
    async with httpx2.AsyncClient(timeout=None, headers=headers, verify=tls or True) as client:
        request = client.build_request("GET", url)
        for _ in range(_MAX_REDIRECTS + 1):
            response = await client.send(request, stream=True)
            try:
                if not (redirects and response.next_request):
                    return await _read(response, max_bytes)
            finally:
                await response.aclose()
            if request.url.scheme == "https" and response.next_request.url.scheme != "https":
                raise DownloadError("redirected to an address without TLS")
            request = response.next_request
    raise DownloadError("redirected too often")


async def _read(response: httpx2.Response, max_bytes: int) -> Download:
    if response.status_code != httpx2.codes.OK:
        kind = NotFoundError if response.status_code == httpx2.codes.NOT_FOUND else DownloadError
        raise kind(f"answered with status {response.status_code}")
    body = bytearray()
    async for chunk in response.aiter_raw():
        body += chunk
        if len(body) > max_bytes:
            raise DownloadError(f"sent more than {max_bytes:,} bytes")
    return Download(bytes(body), response.headers)
