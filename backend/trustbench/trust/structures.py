"""Reads TPMT_PUBLIC and TPMS_ATTEST, as part 2 of the TPM 2.0 Library specification has them."""

from dataclasses import dataclass
from enum import IntFlag

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, rsa

ALG_RSA = 0x01
ALG_AES = 0x06
ALG_SHA256 = 0x0B
ALG_NULL = 0x10
ALG_RSASSA = 0x14
ALG_ECDSA = 0x18
ALG_ECC = 0x23
ALG_CFB = 0x43

_HASHES = {ALG_SHA256: hashes.SHA256(), 0x0C: hashes.SHA384(), 0x0D: hashes.SHA512()}
_CURVES = {3: ec.SECP256R1(), 4: ec.SECP384R1(), 5: ec.SECP521R1()}
_RSA_BITS = (2048, 3072, 4096)
_RSA_EXPONENT = 65537
_QUOTE_HEADER = b"\xffTCG\x80\x18"

PublicKey = rsa.RSAPublicKey | ec.EllipticCurvePublicKey


class BadEvidence(ValueError):
    """Its text can be published: it quotes nothing from the evidence."""


class Attribute(IntFlag):
    """The bits of TPMA_OBJECT that matter here, under the specification's names."""

    fixedTPM = 1 << 1
    fixedParent = 1 << 4
    sensitiveDataOrigin = 1 << 5
    restricted = 1 << 16
    decrypt = 1 << 17
    sign = 1 << 18


@dataclass(frozen=True)
class PublicArea:
    name: bytes
    name_hash: hashes.HashAlgorithm
    attributes: int
    cipher: tuple[int, int, int] | None
    """Algorithm, key bits and mode, for a key that protects others."""
    scheme: tuple[int, int] | None
    """Algorithm and hash."""
    key: PublicKey


@dataclass(frozen=True)
class Attest:
    signer: bytes
    """The signing key's qualified name."""
    data: bytes
    clock_ms: int
    resets: int
    restarts: int
    firmware: bytes


def read_public(area: bytes) -> PublicArea:
    fields = _Fields(area, "a key")
    kind, name_algorithm, attributes = fields.number(2), fields.number(2), fields.number(4)
    if kind not in (ALG_RSA, ALG_ECC) or name_algorithm not in _HASHES:
        raise BadEvidence("a key is neither RSA nor ECC, or is not named with SHA-2")
    fields.sized()  # the policy
    algorithm = fields.number(2)
    cipher = None if algorithm == ALG_NULL else (algorithm, fields.number(2), fields.number(2))
    scheme = fields.scheme()
    key = _rsa_key(fields) if kind == ALG_RSA else _ecc_key(fields)
    fields.end()
    name_hash = _HASHES[name_algorithm]
    name = name_algorithm.to_bytes(2) + hashes.Hash.hash(name_hash, area)
    return PublicArea(name, name_hash, attributes, cipher, scheme, key)


def read_quote(attest: bytes) -> Attest:
    fields = _Fields(attest, "a quote")
    if fields.take(len(_QUOTE_HEADER)) != _QUOTE_HEADER:
        raise BadEvidence("what was signed is not a TPM quote")
    signer, data = fields.sized(), fields.sized()
    clock_ms, resets, restarts = fields.number(8), fields.number(4), fields.number(4)
    fields.take(1)  # whether the clock is "safe"
    firmware = fields.take(8)
    for _bank in range(fields.number(4)):
        fields.take(2)
        fields.take(fields.number(1))
    fields.sized()  # the digest of the PCRs
    fields.end()
    return Attest(signer, data, clock_ms, resets, restarts, firmware)


class _Fields:
    def __init__(self, content: bytes, what: str) -> None:
        self._rest = content
        self._what = what

    def take(self, length: int) -> bytes:
        if length > len(self._rest):
            raise BadEvidence(f"{self._what} is cut short")
        taken, self._rest = self._rest[:length], self._rest[length:]
        return taken

    def number(self, length: int) -> int:
        return int.from_bytes(self.take(length))

    def sized(self) -> bytes:
        return self.take(self.number(2))

    def scheme(self) -> tuple[int, int] | None:
        algorithm = self.number(2)
        return None if algorithm == ALG_NULL else (algorithm, self.number(2))

    def end(self) -> None:
        if self._rest:
            raise BadEvidence(f"{self._what} has bytes after its end")


def _rsa_key(fields: _Fields) -> rsa.RSAPublicKey:
    bits, exponent, modulus = fields.number(2), fields.number(4), int.from_bytes(fields.sized())
    is_usual = bits in _RSA_BITS and exponent in (0, _RSA_EXPONENT)
    # Some chips make a modulus that is a bit short.
    if not is_usual or not bits - 8 < modulus.bit_length() <= bits or modulus % 2 == 0:
        raise BadEvidence("an RSA key has an unusual size, modulus or exponent")
    return rsa.RSAPublicNumbers(_RSA_EXPONENT, modulus).public_key()


def _ecc_key(fields: _Fields) -> ec.EllipticCurvePublicKey:
    curve = _CURVES.get(fields.number(2))
    fields.scheme()  # key derivation
    x, y = int.from_bytes(fields.sized()), int.from_bytes(fields.sized())
    if curve is None:
        raise BadEvidence("a key is not on P-256, P-384 or P-521")
    try:
        # Unlike a pair of numbers, an encoded point has one spelling only.
        size = (curve.key_size + 7) // 8
        point = b"\x04" + x.to_bytes(size) + y.to_bytes(size)
        return ec.EllipticCurvePublicKey.from_encoded_point(curve, point)
    except (ValueError, OverflowError):
        raise BadEvidence("a key is not a point on its curve") from None
