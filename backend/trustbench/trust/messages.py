"""What hosts send, each as the payload of an envelope. docs/result-format.md defines them."""

import base64
from typing import Annotated, TypeVar

from pydantic import BeforeValidator, Field, ValidationError

from trustbench.problems import Problem, describe_errors
from trustbench.runs import envelope
from trustbench.runs.fields import Flag
from trustbench.trust.vocabulary import Obstacle
from trustbench.web.schema import Schema

MAX_BYTES = 2**20
MAX_CHAIN = 1_000


def _from_base64(text: object) -> bytes:
    if not isinstance(text, str):
        raise ValueError("must be base64 text")
    return base64.b64decode(text, validate=True)


_Binary = Annotated[bytes, BeforeValidator(_from_base64)]
_Structure = Annotated[_Binary, Field(max_length=1024)]
_Blob = Annotated[_Binary, Field(max_length=32 * 1024)]


class Message(Schema):
    """Also the whole of a request for a run's standing."""

    run: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
    """SHA-256 of the run's payload."""

    @property
    def digest(self) -> bytes:
        return bytes.fromhex(self.run)


class SignedQuote(Schema):
    attest: _Structure
    signature: Annotated[_Binary, Field(min_length=64, max_length=256)]
    """ECDSA's r and s, or RSASSA."""
    disturbed: Flag = False
    """A resent command or a failed attempt came between the quote before and this one."""


class TpmEvidence(Schema):
    key: _Structure
    quote: SignedQuote
    chain: Annotated[list[SignedQuote], Field(max_length=MAX_CHAIN, fail_fast=True)] = Field(
        default_factory=list
    )


class EvidenceMessage(Message):
    tpm: TpmEvidence | None = None
    tpm_obstacle: Obstacle | None = None
    tdx_quote: _Blob | None = None


class ChallengeRequest(Message):
    endorsement_key: _Structure
    certificate: _Blob | None = None
    intermediates: _Blob | None = None


class ChallengeAnswer(Message):
    challenge: Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
    secret: _Structure


M = TypeVar("M", bound=Message)


def read(file: bytes, kind: str, shape: type[M]) -> tuple[M, envelope.Verified]:
    """Errors name fields and never their values, which may identify hardware."""
    if len(file) > MAX_BYTES:
        raise Problem(413, "too-large", f"The {kind} is over the limit of {MAX_BYTES:,} bytes.")
    signed = envelope.verify(file, envelope.payload_type_of(kind))
    try:
        return shape.model_validate(signed.content), signed
    except ValidationError as error:
        detail = describe_errors(error.errors(include_input=False, include_url=False))
        raise Problem(422, f"invalid-{kind}", f"The {kind} is not valid: {detail}") from None
