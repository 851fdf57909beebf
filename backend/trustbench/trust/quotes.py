"""Checks a run's TPM quotes against its payload. Who holds the key is not judged here."""

import hashlib
import re
from dataclasses import dataclass

from cryptography.hazmat.primitives.asymmetric import ec

from trustbench.runs.payload import Measurement, Payload, parse
from trustbench.runs.strict_json import read_object
from trustbench.trust import witness
from trustbench.trust.keys import AttestationKey
from trustbench.trust.messages import TpmEvidence
from trustbench.trust.schemas import Witness
from trustbench.trust.structures import Attest, BadEvidence, read_quote
from trustbench.trust.vocabulary import WitnessStatus

WITNESSED_METRIC = "tpm.quote.ecdsa-p256"

_CHAIN_LABEL = b"trustbench quote chain v1\0"


@dataclass(frozen=True)
class SignedRun:
    payload: Payload
    digest: bytes
    seed: bytes
    """The host's public key, then the run's nonce."""

    @classmethod
    def read(cls, document: bytes, host_key: bytes) -> "SignedRun":
        content = read_object(document, "payload")
        nonce = content.get("nonce")
        is_hex = isinstance(nonce, str) and re.fullmatch(r"([0-9a-f]{2})+", nonce)
        seed = host_key + (bytes.fromhex(str(nonce)) if is_hex else b"")
        return cls(parse(content), hashlib.sha256(document).digest(), seed)


def check(evidence: TpmEvidence, run: SignedRun) -> Witness:
    """Raises `BadEvidence` for what an honest agent cannot have sent."""
    if run.payload.tpm is None:
        raise BadEvidence("it has TPM quotes, but the run describes no TPM")
    key = AttestationKey.read(evidence.key)
    attest = key.open(evidence.quote)
    if attest.data != run.digest:
        raise BadEvidence("the TPM quoted another payload")
    if not key.is_endorsement_primary(attest):
        raise BadEvidence("the attestation key is no primary key of the endorsement hierarchy")
    if run.payload.tpm.firmware not in _spellings(attest.firmware):
        signed = _spellings(attest.firmware)[0]
        raise BadEvidence(f"the TPM signed firmware version {signed}, and the run claims another")

    series = _quote_series(run.payload)
    samples = (series.samples_ns or []) if series else []
    if len(samples) != len(evidence.chain):
        raise BadEvidence(f"{len(samples)} quote times have {len(evidence.chain)} chained quotes")
    if series is None:
        return witness.without_quotes(WitnessStatus.ABSENT, "The run did not time ECDSA quotes.")
    if not isinstance(key.key, ec.EllipticCurvePublicKey):
        raise BadEvidence("the run times ECDSA quotes, but its attestation key is RSA")
    disturbed = [quote.disturbed for quote in evidence.chain]
    if sum(disturbed) > series.retries + series.failures:
        raise BadEvidence("it excuses more quotes than the run has retries and failures")
    chain = _follow_chain(key, evidence, run.seed)
    if any(link.firmware != attest.firmware for link in chain):
        raise BadEvidence("the quotes come from different firmware versions")
    clocks = [link.clock_ms for link in chain]
    return witness.judge([sample / 1e6 for sample in samples], clocks, disturbed)


def signed_major_version(evidence: TpmEvidence) -> int:
    return int.from_bytes(read_quote(evidence.quote.attest).firmware[:2])


def _quote_series(payload: Payload) -> Measurement | None:
    return next((each for each in payload.measured if each.series.key == WITNESSED_METRIC), None)


def _follow_chain(key: AttestationKey, evidence: TpmEvidence, seed: bytes) -> list[Attest]:
    chain = [key.open(quote) for quote in evidence.chain]
    covered = [_CHAIN_LABEL + seed, *(quote.attest for quote in evidence.chain)]
    for link, before in zip(chain, covered, strict=False):
        if link.data != hashlib.sha256(before).digest():
            raise BadEvidence("the quotes do not form a chain from this host's key and nonce")
    if len({(link.resets, link.restarts) for link in chain}) > 1:
        raise BadEvidence("the TPM was restarted between two chained quotes")
    return chain


def _spellings(firmware: bytes) -> list[str]:
    """The version as the specification orders it, then as a chip would that swaps the two words
    or writes the 64-bit number in little-endian order."""
    return [
        ".".join(str(int.from_bytes(order[at : at + 2])) for at in range(0, 8, 2))
        for order in (firmware, firmware[4:] + firmware[:4], firmware[::-1])
    ]
