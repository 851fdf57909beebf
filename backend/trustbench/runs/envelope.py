"""DSSE envelopes: https://github.com/secure-systems-lab/dsse."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any

import pybase64
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from pydantic import Field, ValidationError

from trustbench.problems import Problem, describe_errors
from trustbench.runs.strict_json import read_object
from trustbench.web.schema import Schema


def payload_type_of(kind: str) -> str:
    return f"application/vnd.trustbench.{kind}.v1+json"


PAYLOAD_TYPE = payload_type_of("run")

_TO_STANDARD_BASE64 = bytes.maketrans(b"-_", b"+/")


class Signature(Schema):
    sig: str
    """Ed25519, in base64, by the payload's `host.public_key`."""


class Envelope(Schema):
    """A result file."""

    payload_type: str = Field(alias="payloadType", examples=[PAYLOAD_TYPE])
    payload: str
    """The run as JSON, in base64."""
    signatures: Annotated[list[Signature], Field(min_length=1, max_length=1)]


@dataclass(frozen=True)
class Verified:
    """A payload that the key named inside it has signed."""

    payload: bytes
    content: dict[str, Any]
    public_key: bytes
    signature: bytes
    evidence: object = None
    """The file's `evidence` member, unchecked: the signature does not cover it."""


def verify(file: bytes, payload_type: str = PAYLOAD_TYPE) -> Verified:
    """The type is signed too, so a request of one kind cannot pass for another."""
    payload, signature, evidence = _unwrap(file, payload_type)
    content = read_object(payload, "payload")
    public_key = _public_key(content)
    signed = b"DSSEv1 %d %b %d %b" % (
        len(payload_type),
        payload_type.encode(),
        len(payload),
        payload,
    )
    try:
        Ed25519PublicKey.from_public_bytes(public_key).verify(signature, signed)
    except InvalidSignature:
        detail = "The signature does not match: the payload was changed, or another key signed it."
        raise Problem(400, "bad-signature", detail) from None
    return Verified(payload, content, public_key, signature, evidence)


def wrap(payload: bytes, signature: bytes) -> Envelope:
    return Envelope(
        payload_type=PAYLOAD_TYPE,
        payload=pybase64.b64encode(payload).decode(),
        signatures=[Signature(sig=pybase64.b64encode(signature).decode())],
    )


def _unwrap(file: bytes, payload_type: str) -> tuple[bytes, bytes, object]:
    """Apart, so that the base64 text is freed before the payload is parsed."""
    what = "result file" if payload_type == PAYLOAD_TYPE else "signed request"
    members = read_object(file, what)
    try:
        envelope = Envelope.model_validate(members)
    except ValidationError as error:
        detail = f"This is not a {what} (a DSSE envelope): {describe_errors(error.errors())}"
        raise Problem(422, "invalid-envelope", detail) from None
    if envelope.payload_type != payload_type:
        detail = f"Unknown payloadType {envelope.payload_type[:80]!r}: expected {payload_type}."
        raise Problem(422, "unknown-format", detail)

    payload = _decode(envelope.payload, "payload")
    signature = _decode(envelope.signatures[0].sig, "signature")
    return payload, signature, members.get("evidence")


def _public_key(content: dict[str, Any]) -> bytes:
    match content:
        case {"host": {"public_key": str(text)}} if len(key := _decode(text, "public key")) == 32:
            return key
    detail = "host.public_key must be an Ed25519 key: 32 bytes in base64."
    raise Problem(422, "invalid-payload", detail)


def _decode(text: str, what: str) -> bytes:
    """Standard or URL-safe, as DSSE requires. Padding and line breaks are optional."""
    with suppress(ValueError):  # The usual form, which needs no copying.
        return pybase64.b64decode(text, validate=True)
    try:
        digits = text.encode("ascii").translate(_TO_STANDARD_BASE64, b"\r\n").rstrip(b"=")
        return pybase64.b64decode(digits + b"=" * (-len(digits) % 4), validate=True)
    except ValueError:
        raise Problem(422, "invalid-envelope", f"The {what} is not valid base64.") from None
