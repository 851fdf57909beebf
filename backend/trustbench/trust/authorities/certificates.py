"""Reads X.509 certificates as TPM vendors really write them, which is not always strict DER.

asn1crypto finds the fields. Nothing is encoded again: `cryptography` checks each signature over
the bytes that came in.
"""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from asn1crypto import core, parser, x509  # type: ignore[import-untyped]
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa
from cryptography.hazmat.primitives.serialization import load_der_public_key

MAX_CERTIFICATE_BYTES = 16 * 1024

PublicKey = rsa.RSAPublicKey | ec.EllipticCurvePublicKey

NV_WRAPPER = b"\x10\x01\x00"

_SEQUENCE = b"\x30"
_NV_WRAPPER_BYTES = 5
_PADDING = b"\x00\xff\r\n"
_MIN_RSA_BITS = 2048
_MIN_CURVE_BITS = 256
_HASHES: dict[str, hashes.HashAlgorithm] = {
    "sha256": hashes.SHA256(),
    "sha384": hashes.SHA384(),
    "sha512": hashes.SHA512(),
}
_TPM_MANUFACTURER = "2.23.133.2.1"
_MAY_BE_CRITICAL = {
    "authority_key_identifier",
    "basic_constraints",
    "certificate_policies",
    "extended_key_usage",
    "key_identifier",
    "key_usage",
    "subject_alt_name",
    "subject_directory_attributes",
}


class CertificateError(Exception):
    """Its message completes "The certificate ...", and repeats nothing from the input."""


@dataclass(frozen=True)
class Name:
    key: bytes
    """Equal for equal names, whatever their string types, case or order within a set."""
    text: str


@dataclass(frozen=True)
class Certificate:
    der: bytes
    signed: bytes
    signature: bytes
    algorithm: str
    """Such as `sha256_rsa` or `sha384_ecdsa`."""
    subject: Name
    issuer: Name
    not_before: datetime
    not_after: datetime
    public_key: PublicKey
    is_ca: bool
    max_path_length: int | None
    key_usage: frozenset[str] | None
    purposes: frozenset[str] | None
    """Extended key usages, as dotted OIDs."""
    has_unknown_critical: bool
    manufacturer: str | None
    issuer_urls: tuple[str, ...]

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.der).hexdigest()

    @property
    def may_issue(self) -> bool:
        return self.is_ca and (self.key_usage is None or "key_cert_sign" in self.key_usage)

    def is_signed_by(self, issuer: "Certificate") -> bool:
        hash_name, _, scheme = self.algorithm.partition("_")
        key, digest = issuer.public_key, _HASHES.get(hash_name)
        if digest is None:
            return False
        with suppress(InvalidSignature):
            if isinstance(key, rsa.RSAPublicKey):
                if scheme == "rsa" and key.key_size >= _MIN_RSA_BITS:
                    key.verify(self.signature, self.signed, padding.PKCS1v15(), digest)
                    return True
            elif scheme == "ecdsa" and key.key_size >= _MIN_CURVE_BITS:
                key.verify(self.signature, self.signed, ec.ECDSA(digest))
                return True
        return False


def read_certificate(data: bytes) -> Certificate:
    """The first certificate in a file or NV index. Whatever follows it is ignored."""
    der, _ = _first_der(data)
    try:
        return _parse(der)
    except UnsupportedAlgorithm:
        raise CertificateError("has a kind of key that is not supported") from None
    # asn1crypto parses lazily, and damage surfaces as any of these.
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError):
        raise CertificateError("is damaged") from None


def split_der(data: bytes) -> Iterator[bytes]:
    """Certificates that follow one another, as in Intel's chain in NV."""
    while data := data.lstrip(_PADDING):
        der, data = _first_der(data)
        yield der


def _first_der(data: bytes) -> tuple[bytes, bytes]:
    if data.startswith(NV_WRAPPER):
        data = data[_NV_WRAPPER_BYTES:]
    if not data.startswith(_SEQUENCE):
        raise CertificateError("is not in X.509 format")
    try:
        length = parser.peek(data[:MAX_CERTIFICATE_BYTES])
    except (ValueError, RecursionError):
        raise CertificateError(f"is cut short, or over {MAX_CERTIFICATE_BYTES:,} bytes") from None
    return data[:length], data[length:]


def _parse(der: bytes) -> Certificate:
    whole = x509.Certificate.load(der)
    body = whole["tbs_certificate"]
    contents = parser.parse(der)[4]
    key = load_der_public_key(body["subject_public_key_info"].dump())
    if not isinstance(key, PublicKey):
        raise UnsupportedAlgorithm("neither RSA nor ECC")
    extensions = {item["extn_id"].native: item for item in body["extensions"] or ()}
    if len(extensions) != len(body["extensions"] or ()):
        raise ValueError("an extension is repeated")

    def extension(name: str) -> Any:  # noqa: ANN401
        return extensions[name]["extn_value"].parsed if name in extensions else None

    constraints, usage = extension("basic_constraints"), extension("key_usage")
    purposes = extension("extended_key_usage")
    return Certificate(
        der=der,
        signed=contents[: parser.peek(contents)],
        signature=whole["signature_value"].native,
        algorithm=body["signature"]["algorithm"].native,
        subject=_name(body["subject"]),
        issuer=_name(body["issuer"]),
        not_before=_time(body["validity"]["not_before"]),
        not_after=_time(body["validity"]["not_after"]),
        public_key=key,
        is_ca=constraints is not None and constraints["ca"].native,
        max_path_length=None if constraints is None else constraints["path_len_constraint"].native,
        key_usage=None if usage is None else frozenset(usage.native),
        purposes=None if purposes is None else frozenset(item.dotted for item in purposes),
        has_unknown_critical=any(
            item["critical"].native and name not in _MAY_BE_CRITICAL
            for name, item in extensions.items()
        ),
        manufacturer=_manufacturer(extension("subject_alt_name") or ()),
        issuer_urls=tuple(
            item["access_location"].chosen.contents.decode("latin-1")
            for item in extension("authority_information_access") or ()
            if item["access_method"].native == "ca_issuers"
        ),
    )


def _attributes(name: x509.Name) -> list[list[tuple[str, str]]]:
    return [sorted(_attribute(item.contents) for item in group) for group in name.chosen]


def _attribute(contents: bytes) -> tuple[str, str]:
    """Read without its schema: Nuvoton, for one, uses other string types than the standard's."""
    oid = core.ObjectIdentifier.load(contents).dotted
    encoded = contents[parser.peek(contents) :]
    value = core.load(encoded)
    return oid, str(value.native) if isinstance(value, core.AbstractString) else encoded.hex()


def _name(name: x509.Name) -> Name:
    groups = _attributes(name)
    folded = [[(oid, " ".join(text.casefold().split())) for oid, text in g] for g in groups]
    values = dict(pair for group in groups for pair in group)
    common_name, unit, organisation = (values.get(f"2.5.4.{arc}") for arc in (3, 11, 10))
    text = ", ".join(filter(None, (common_name, unit, organisation)))
    return Name(
        key=hashlib.sha256(ascii(folded).encode()).digest(),
        text="".join(c if c.isprintable() else " " for c in text),
    )


def _time(time: x509.Time) -> datetime:
    value = time.native
    if not isinstance(value, datetime) or value.tzinfo is None:
        raise ValueError("not a time in UTC")
    return value.astimezone(UTC)


def _manufacturer(names: Iterable[x509.GeneralName]) -> str | None:
    """`id:53544D20` is STM."""
    for name in names:
        for group in _attributes(name.chosen) if name.name == "directory_name" else ():
            if value := dict(group).get(_TPM_MANUFACTURER):
                if value == "id:00001014":  # swtpm's certificates have IBM's PCI vendor ID
                    return "IBM"
                with suppress(ValueError):
                    return bytes.fromhex(value.removeprefix("id:")).decode("ascii").strip("\0 ")
    return None
