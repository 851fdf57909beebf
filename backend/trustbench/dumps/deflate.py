"""One gzip stream from pieces that were compressed apart (RFC 1952).

Gzip files can simply be joined, but many readers stop after the first.
"""

import struct
import zlib
from functools import cache
from typing import NamedTuple

START = b"\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff"

_LAST_BLOCK = b"\x03\x00"
# CRC-32 writes the coefficient of x^0 in its highest bit.
_POLYNOMIAL = 0xEDB88320
_ONE = 1 << 31


class Checksum(NamedTuple):
    """Of some uncompressed bytes."""

    crc: int
    length: int

    def then(self, other: "Checksum") -> "Checksum":
        """Of these bytes followed by the others, without reading either."""
        crc = self.crc
        for bit in range(other.length.bit_length()):
            if other.length >> bit & 1:
                crc = _times(crc, _shift_by_bytes(bit))
        return Checksum(crc ^ other.crc, self.length + other.length)


def piece(plain: bytes) -> tuple[bytes, Checksum]:
    """It ends on a whole byte and refers to nothing before it, so it can follow any other."""
    compressor = zlib.compressobj(5, wbits=-zlib.MAX_WBITS)
    packed = compressor.compress(plain) + compressor.flush(zlib.Z_SYNC_FLUSH)
    return packed, Checksum(zlib.crc32(plain), len(plain))


def end(whole: Checksum) -> bytes:
    return _LAST_BLOCK + struct.pack("<II", whole.crc, whole.length % 2**32)


@cache
def _shift_by_bytes(power: int) -> int:
    """x to the number of bits in 2^power bytes."""
    if power == 0:
        return _ONE >> 8
    half = _shift_by_bytes(power - 1)
    return _times(half, half)


def _times(one: int, other: int) -> int:
    product = 0
    while one:
        if one & _ONE:
            product ^= other
        one = one << 1 & 0xFFFFFFFF
        other = other >> 1 ^ (_POLYNOMIAL if other & 1 else 0)
    return product
