"""Who is asking, as far as the network tells."""

from ipaddress import IPv4Address, IPv6Network, ip_address
from typing import Annotated

from fastapi import Depends, Request
from starlette.types import Scope

IPV6_PREFIX = 56
"""Providers commonly give one subscriber this much, so a /64 would count a home 256 times."""
UNKNOWN = "unknown"


def subscriber(host: str) -> str:
    """An IPv4 address, or an IPv6 prefix. All that is neither counts as one."""
    try:
        address = ip_address(host)
    except ValueError:
        return UNKNOWN
    if isinstance(address, IPv4Address):
        return str(address)
    if inner := address.ipv4_mapped or address.sixtofour:
        return str(inner)
    return str(IPv6Network((int(address), IPV6_PREFIX), strict=False))


def address_of(scope: Scope) -> str:
    return subscriber(scope["client"][0]) if scope.get("client") else UNKNOWN


async def _address(request: Request) -> str:
    return address_of(request.scope)


AddressDep = Annotated[str, Depends(_address)]
"""The client's address. Only a keyed hash of it may be stored, and none of it logged."""
